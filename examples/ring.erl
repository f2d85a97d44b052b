%% Passes a token around a ring of processes.
%%
%% purlin run examples/ring.erl [PROCESSES [LAPS]]
-module(ring).
-export([main/1]).

-spec main([string()]) -> ok.
main([]) ->
    main(["10000"]);
main([Processes]) ->
    main([Processes, "100"]);
main(Arguments) ->
    case [string:to_integer(Argument) || Argument <- Arguments] of
        [{Processes, ""}, {Laps, ""}] when Processes > 0, Laps > 0 ->
            {Microseconds, Hops} = timer:tc(fun() -> run(Processes, Laps) end),
            io:format("~b processes passed ~b messages in ~b ms~n", [Processes, Hops, Microseconds div 1000]);
        _ ->
            io:format(standard_error, "usage: ring.erl [PROCESSES [LAPS]]~n", []),
            halt(2)
    end.

%% The caller is one of the ring's processes. The token counts its own hops.
-spec run(pos_integer(), pos_integer()) -> non_neg_integer().
run(Processes, Laps) ->
    Link = fun(_, Next) -> spawn_link(fun() -> relay(Next) end) end,
    First = lists:foldl(Link, self(), lists:seq(2, Processes)),
    Hops = laps(First, Laps, 0),
    First ! stop,
    receive stop -> Hops end.

-spec laps(pid(), non_neg_integer(), non_neg_integer()) -> non_neg_integer().
laps(_First, 0, Hops) ->
    Hops;
laps(First, Left, Hops) ->
    First ! {token, Hops + 1},
    receive {token, Total} -> laps(First, Left - 1, Total) end.

-spec relay(pid()) -> stop.
relay(Next) ->
    receive
        {token, Hops} ->
            Next ! {token, Hops + 1},
            relay(Next);
        stop ->
            Next ! stop
    end.
