%% Runs inside each measured node: `erl -run bench_node main WORKLOAD INTEGER...`.
-module(bench_node).
-export([main/1]).

%% Prints `{Checksum, Microseconds, CpuMicroseconds}.` The clock starts at the workload's first call.
-spec main([string(), ...]) -> no_return().
main([Name | Texts]) ->
    {module, Workload} = code:ensure_loaded(list_to_atom(Name)),
    {module, _} = code:ensure_loaded(bench_input),
    Arguments = [list_to_integer(Text) || Text <- Texts],
    {_, Monitor} = spawn_monitor(fun() -> measure(Workload, Arguments) end),
    receive
        {'DOWN', Monitor, _, _, normal} ->
            halt(0);
        {'DOWN', Monitor, _, _, Reason} ->
            io:format("~p~n", [Reason]),
            halt(1)
    end.

-spec measure(module(), [integer()]) -> ok.
measure(Workload, Arguments) ->
    {CpuStart, _} = statistics(runtime),
    Start = erlang:monotonic_time(microsecond),
    Checksum = apply(Workload, run, Arguments),
    Elapsed = erlang:monotonic_time(microsecond) - Start,
    {CpuEnd, _} = statistics(runtime),
    io:format("~w.~n", [{Checksum, Elapsed, (CpuEnd - CpuStart) * 1000}]).
