%% Starts a monitored process for each small task, in batches.
-module(spawning).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Batch, Rounds) ->
    Tasks = bench_input:integers(Batch, 1000, 1),
    Parent = self(),
    bench_input:checksum(Rounds, fun(Round) ->
        Started = [spawn_monitor(fun() -> Parent ! {self(), Task * Round} end) || Task <- Tasks],
        lists:sum([receive {Pid, Result} -> demonitor(Monitor, [flush]), Result end || {Pid, Monitor} <- Started])
    end).
