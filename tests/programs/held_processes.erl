%% Processes that hibernate or are suspended, and the order of an exit.
-module(held_processes).
-export([wake/0]).
-include("check.hrl").

main() ->
    inspecting_a_hibernated_process(),
    asynchronous_suspension(),
    paused_timers(),
    ports_close_before_links_hear().

wake() -> ok.

until(Condition) -> Condition() orelse begin timer:sleep(1), until(Condition) end.

inspecting_a_hibernated_process() ->
    Pid = spawn_opt(erlang, hibernate, [?MODULE, wake, []], [{min_heap_size, 10000}]),
    until(fun() -> process_info(Pid, status) =:= {status, waiting} end),
    [process_info(Pid) || _ <- lists:seq(1, 20)],
    {total_heap_size, Words} = process_info(Pid, total_heap_size),
    ?SAME(true, Words < 20),
    Pid ! wake.

asynchronous_suspension() ->
    Pid = spawn(fun() -> receive stop -> ok end end),
    true = erlang:suspend_process(Pid, [{asynchronous, held}]),
    ?SAME(suspended, receive {held, State} -> State end),
    ?SAME({suspending, [{Pid, 1, 0}]}, process_info(self(), suspending)),
    true = erlang:resume_process(Pid),
    ?SAME({suspending, []}, process_info(self(), suspending)),
    Pid ! stop.

paused_timers() ->
    Self = self(),
    Pid = spawn(fun() -> receive Message -> Self ! Message end end),
    erlang:send_after(500, Pid, tick),
    true = erlang:suspend_process(Pid),
    timer:sleep(600),
    ?SAME({messages, []}, process_info(Pid, messages)),
    true = erlang:resume_process(Pid),
    receive tick -> ok end.

ports_close_before_links_hear() ->
    process_flag(trap_exit, true),
    [begin
         Owner = spawn_link(fun() -> exit(gen_udp:open(0, [{ip, loopback}])) end),
         receive {'EXIT', Owner, {ok, Port}} -> ?SAME(undefined, erlang:port_info(Port)) end
     end || _ <- lists:seq(1, 50)].
