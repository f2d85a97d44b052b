-module(process_limits).
-include("check.hrl").

main() ->
    heap_limit(),
    full_sweeps(),
    inspection(),
    reply_alias(),
    held_back_by_priority().

%% A process is killed even if it is asleep when it is collected.
heap_limit() ->
    Options = [monitor, {max_heap_size, #{size => 1000, error_logger => false}}],
    {Pid, Monitor} = spawn_opt(fun() -> receive never -> ok end end, Options),
    [Pid ! lists:seq(1, 100) || _ <- lists:seq(1, 50)],
    process_info(Pid, messages),
    garbage_collect(Pid),
    ?SAME(killed, receive {'DOWN', Monitor, _, _, Why} -> Why end).

full_sweeps() ->
    {Before, _, 0} = statistics(garbage_collection),
    Former = process_flag(fullsweep_after, 0),
    [garbage_collect(self(), [{type, minor}]) || _ <- [1, 2, 3]],
    {garbage_collection, Settings} = process_info(self(), garbage_collection),
    ?SAME(0, proplists:get_value(minor_gcs, Settings)),
    ?SAME(true, element(1, statistics(garbage_collection)) >= Before + 3),
    process_flag(fullsweep_after, Former).

inspection() ->
    Binary = binary:copy(?H(<<1>>), 12345),
    garbage_collect(),
    {binary, Held} = process_info(self(), binary),
    ?SAME([1], [Count || {_, 12345, Count} <- Held]),
    ?SAME(12345, byte_size(?H(Binary))),
    Depth = erlang:system_flag(backtrace_depth, 0),
    ?SAME(1, try error(?H(shallow)) catch _:_:Trace -> length(Trace) end),
    ?SAME({current_stacktrace, []}, process_info(self(), current_stacktrace)),
    erlang:system_flag(backtrace_depth, Depth).

%% An exit signal does not use it up.
reply_alias() ->
    Traps = process_flag(trap_exit, true),
    Alias = alias([reply]),
    exit_signal(Alias, first),
    Alias ! second,
    ?SAME([{'EXIT', self(), first}, second], [receive Message -> Message after 5000 -> none end || _ <- [1, 2]]),
    process_flag(trap_exit, Traps).

%% A process that never gets a turn can still be collected on request.
held_back_by_priority() ->
    process_flag(priority, max),
    Schedulers = lists:seq(1, erlang:system_info(schedulers_online)),
    Busy = [spawn_opt(fun spin/0, [{priority, high}, {scheduler, N}]) || N <- Schedulers, _ <- [1, 2]],
    Low = spawn_opt(fun spin/0, [{priority, low}]),
    ?SAME(true, garbage_collect(Low)),
    [exit(Pid, kill) || Pid <- [Low | Busy]].

spin() -> spin().
