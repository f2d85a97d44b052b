%% Signals that find a process ended, suspended or hibernating.
-module(late_signals).
-include("check.hrl").

main() ->
    after_a_kill(),
    while_suspended(),
    while_hibernating(),
    Large = spawn_opt(fun idle/0, [{min_heap_size, 10000}]),
    ?SAME(true, element(2, process_info(Large, heap_size)) >= 10000),
    Binary = binary:copy(<<"x">>, 100),
    Term = {Binary, fun() -> Binary end, <<Binary/binary, 1:1>>},
    ?SAME(term_to_binary(Term), iolist_to_binary(erlang:term_to_iovec(Term))),
    ?SAME(true, lists:member(Binary, erlang:term_to_iovec(Term))).

idle() -> receive never -> ok end.

await_waiting(Pid) -> process_info(Pid, status) =:= {status, waiting} orelse await_waiting(Pid).

after_a_kill() ->
    Pid = spawn(fun idle/0),
    exit(Pid, kill),
    Ref = monitor(process, Pid),
    receive {'DOWN', Ref, _, _, Reason} -> ?SAME(noproc, Reason) end.

%% The clock of a `receive`, which stops meanwhile, must start again.
while_suspended() ->
    {Pid, Ref} = spawn_monitor(fun() -> receive never -> ok after 300 -> exit(timed_out) end end),
    try erlang:suspend_process(Pid) of
        true -> timer:sleep(350), erlang:resume_process(Pid)
    catch
        error:_ -> too_late
    end,
    receive {'DOWN', Ref, _, _, Reason} -> ?SAME(timed_out, Reason) end.

while_hibernating() ->
    Pid = spawn(fun doze/0),
    await_waiting(Pid),
    ?SAME({current_function, {?MODULE, doze, 0}}, process_info(Pid, current_function)).

doze() -> erlang:hibernate(), idle().
