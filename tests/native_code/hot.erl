%% Runs a loop that inlines `step', until it is native, and prints its result and where the code came from.
-module(hot).
-export([main/0, main/1, loop/2]).

main() -> main(["integers"]).

main([Kind]) ->
    First = case Kind of "integers" -> 0; "floats" -> 0.0 end,
    Result = settle(First, 300),
    #{compiled := Compiled, restored := Restored} = purlin:statistics(),
    io:format("~w ~w~n", [Result, [restored || Restored > 0] ++ [compiled || Compiled > 0]]).

%% Gives the compiler's thread time, without a test of how much it needs.
settle(First, 0) -> loop(3000, First);
settle(First, Rounds) ->
    loop(100, First),
    receive after 1 -> settle(First, Rounds - 1) end.

loop(0, Sum) -> {Sum, step:name()};
loop(N, Sum) -> loop(N - 1, Sum + step:of_number(N rem 2)).
