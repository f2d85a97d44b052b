%% Passes a token around a ring of processes.
-module(ring).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> non_neg_integer().
run(Processes, Laps) ->
    First = lists:foldl(fun(_, Next) -> spawn(fun() -> relay(Next) end) end, self(), lists:seq(2, Processes)),
    Lap = fun(_, Hops) ->
        First ! {token, Hops},
        receive {token, Total} -> Total end
    end,
    lists:foldl(Lap, 0, lists:seq(1, Laps)).

-spec relay(pid()) -> no_return().
relay(Next) ->
    receive {token, Hops} -> Next ! {token, Hops + 1} end,
    relay(Next).
