-module(signals).
-include("check.hrl").

main() ->
    process_flag(trap_exit, true),
    links(),
    monitors(),
    timers(),
    ?SAME({messages, []}, process_info(self(), messages)).

links() ->
    ?SAME(normal, exit_of(spawn_link(fun() -> ok end))),
    ?SAME({chained, [1]}, exit_of(spawn_link(fun() -> spawn_link(fun() -> exit({chained, ?H([1])}) end), idle() end))),
    Stubborn = spawn_link(fun() -> process_flag(trap_exit, true), idle() end),
    exit(Stubborn, kill),
    ?SAME(killed, exit_of(Stubborn)),
    link(Stubborn),
    ?SAME(noproc, exit_of(Stubborn)),
    Unlinked = spawn_link(fun idle/0),
    exit(Unlinked, normal),
    ?SAME(true, is_process_alive(Unlinked)),
    unlink(Unlinked),
    exit(Unlinked, stop),
    ?SAME(false, is_process_alive(Unlinked)),
    Limit = {max_heap_size, #{size => 2000, kill => true, error_logger => false}},
    ?SAME(killed, exit_of(spawn_opt(fun() -> hoard([]) end, [link, Limit]))).

monitors() ->
    {Pid, Monitor} = spawn_monitor(fun idle/0),
    Dropped = monitor(process, Pid),
    Tagged = monitor(process, Pid, [{tag, gone}]),
    ?SAME(true, demonitor(Dropped, [info])),
    exit(Pid, stop),
    receive {'DOWN', Monitor, process, Pid, stop} -> ok end,
    receive {gone, Tagged, process, Pid, stop} -> ok end,
    ?SAME(true, monitor_node(node(), true)),
    ?RAISES(notalive, monitor_node(other@host, true)),
    Named = monitor(process, nobody),
    receive {'DOWN', Named, process, {nobody, _}, noproc} -> ok end.

timers() ->
    Distant = erlang:send_after(3600000, self(), never),
    ?SAME(true, is_integer(erlang:read_timer(Distant))),
    Near = erlang:start_timer(2, self(), ?H({near, <<0:800>>})),
    receive {timeout, Near, {near, <<0:800>>}} -> ok end,
    ?SAME({false, true}, {erlang:cancel_timer(Near), is_integer(erlang:cancel_timer(Distant))}).

exit_of(Pid) -> receive {'EXIT', Pid, Reason} -> Reason end.
idle() -> receive never -> ok end.
hoard(Kept) -> hoard([?H({Kept}) | Kept]).
