-module(units).
-export([version/0, inches_in_a_foot/0]).

version() -> 1.
inches_in_a_foot() -> 12.
