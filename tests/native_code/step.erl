-module(step).
-export([of_number/1, name/0]).

of_number(N) -> map_get(N, #{0 => ?STEP, 1 => 0}).

name() -> {step, [?STEP]}.
