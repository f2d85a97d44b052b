-module(versioned).
-export([load/0]).

load() -> io:format("~0p", [erlang:load_nif("./versioned", 0)]), halt().
