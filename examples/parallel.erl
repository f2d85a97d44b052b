%% Gives the same work to two processes, which run on two cores if there are two schedulers.
%%
%% ERL_FLAGS='+S 1' purlin run examples/parallel.erl [ROUNDS]
-module(parallel).
-export([main/1]).

-spec main([string()]) -> ok.
main([]) ->
    main(["3000000"]);
main([Rounds]) ->
    Work = fun() -> work(list_to_integer(Rounds), 0) end,
    Both = fun() ->
        Monitors = [spawn_monitor(Work), spawn_monitor(Work)],
        lists:foreach(fun({_, Monitor}) -> receive {'DOWN', Monitor, _, _, Reason} -> normal = Reason end end, Monitors)
    end,
    {Microseconds, ok} = timer:tc(Both),
    io:format("~b ms, schedulers: ~b~n", [Microseconds div 1000, erlang:system_info(schedulers_online)]).

-spec work(non_neg_integer(), integer()) -> integer().
work(0, Sum) ->
    Sum;
work(Round, Sum) ->
    Pairs = lists:map(fun(N) -> {N, Round} end, lists:seq(1, 100)),
    work(Round - 1, (Sum + length(Pairs)) rem 1000).
