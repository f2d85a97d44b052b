%% Processes that wait for a message. With none, this is the size of a node.
-module(idle_processes).
-export([run/1]).

-spec run(non_neg_integer()) -> integer().
run(Count) ->
    Sum = bench_input:checksum(Count, fun(N) -> _ = spawn(fun() -> receive stop -> ok end end), N end),
    {_, Last} = spawn_opt(fun() -> ok end, [monitor, {priority, low}]),
    receive {'DOWN', Last, _, _, _} -> Sum end.
