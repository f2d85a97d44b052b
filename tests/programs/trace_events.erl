%% The events of exits, ports and schedulers, saved calls, and what carries a sequential trace token.
-module(trace_events).
-export([take/0]).
-include("check.hrl").

main() ->
    [alone(Check) || Check <- [fun saved_calls/0, fun applied_exit/0, fun heap_limit/0, fun message_memory/0, fun ports/0,
                               fun runnable_processes/0, fun tokens_of_signals/0, fun tracer_module/0]].

alone(Fun) ->
    {Pid, Monitor} = spawn_monitor(fun() -> Fun(), ok end),
    receive {'DOWN', Monitor, process, Pid, Reason} -> ?SAME(normal, Reason) end.

take() -> receive Message -> Message end.

session(Pid, Flags) ->
    Session = trace:session_create(?MODULE, self(), []),
    1 = trace:process(Session, Pid, true, Flags),
    Session.

saved_calls() ->
    Run = fun(_) -> self() ! hello, ?MODULE:take(), receive never -> ok after 0 -> ok end end,
    hot(Run),
    0 = process_flag(save_calls, 5),
    hot(Run, 3),
    {last_calls, Calls} = process_info(self(), last_calls),
    ?SAME([send, {?MODULE, take, 0}, 'receive', timeout, {erlang, process_info, 2}], Calls),
    ?SAME(5, process_flag(save_calls, 0)),
    ?SAME({last_calls, false}, process_info(self(), last_calls)).

applied_exit() ->
    Pid = spawn(fun() -> apply(erlang, take(), [now]) end),
    Session = session(Pid, [call]),
    1 = trace:function(Session, {erlang, exit, 1}, true, []),
    Pid ! exit,
    ?SAME({trace, Pid, call, {erlang, exit, [now]}}, take()),
    trace:session_destroy(Session).

heap_limit() ->
    Pid = spawn_opt(fun() -> lists:seq(1, take()) end, [{max_heap_size, #{size => 1000, error_logger => false}}]),
    Session = session(Pid, [garbage_collection]),
    Pid ! 1000000,
    receive {trace, Pid, gc_max_heap_size, Sizes} -> true = is_integer(proplists:get_value(heap_size, Sizes)) end,
    trace:session_destroy(Session).

%% A message counts where it is taken, even if an earlier `receive' has looked at it.
message_memory() ->
    {Pid, Monitor} = spawn_monitor(fun() -> [receive go -> take() end || _ <- [1, 2]] end),
    Session = session(Pid, [call]),
    1 = trace:function(Session, {?MODULE, take, 0}, true, [call_memory]),
    [Pid ! Message || Message <- [lists:seq(1, ?H(5)), go, lists:seq(1, ?H(50)), go]],
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    ?SAME({call_memory, [{Pid, 2, 110}]}, trace:info(Session, {?MODULE, take, 0}, call_memory)),
    trace:session_destroy(Session).

ports() ->
    {Self, Session} = {self(), trace:session_create(?MODULE, self(), [])},
    trace:port(Session, new, true, [ports, send, 'receive']),
    Port = open_port({spawn, "cat"}, [binary]),
    port_command(Port, <<"x">>),
    receive {Port, {data, _}} -> port_close(Port) end,
    ?SAME([{trace, Port, open, Self, cat}, {trace, Port, getting_linked, Self},
           {trace, Port, 'receive', {Self, {command, <<"x">>}}}, {trace, Port, send, {Port, {data, <<"x">>}}, Self},
           {trace, Port, 'receive', {Self, close}}, {trace, Port, closed, normal}],
          [take() || _ <- lists:seq(1, 6)]),
    trace:session_destroy(Session).

runnable_processes() ->
    Pid = spawn(fun() -> take(), take() end),
    until(fun() -> process_info(Pid, status) =:= {status, waiting} end),
    undefined = erlang:system_profile(self(), [runnable_procs, monotonic_timestamp]),
    Pid ! one,
    receive {profile, Pid, active, _, Start} -> ok end,
    receive {profile, Pid, inactive, Place, End} -> ?SAME({{?MODULE, take, 0}, true}, {Place, Start =< End}) end,
    ?SAME({self(), [runnable_procs]}, erlang:system_profile(self(), [scheduler])),
    receive {profile, scheduler, _, inactive, _, {_, _, _}} -> erlang:system_profile(undefined, []) end,
    exit(Pid, kill).

until(Condition) -> Condition() orelse begin timer:sleep(1), until(Condition) end.

tokens_of_signals() ->
    process_flag(trap_exit, true),
    Self = self(),
    Plain = spawn(fun() -> take(), seq_trace:set_token([]), Self ! plain end),
    seq_trace:set_token(label, 7),
    Child = spawn_link(fun() -> exit(done) end),
    {'EXIT', Child, done} = take(),
    ?SAME({0, 7, 3, Child, 1}, seq_trace:get_token()),
    erlang:send_after(0, self(), tick),
    tick = take(),
    ?SAME({label, 7}, seq_trace:get_token(label)),
    Plain ! go,
    plain = take(),
    ?SAME([], seq_trace:get_token()),
    seq_trace:reset_trace().

tracer_module() ->
    Tracee = group_leader(),
    ?SAME(trace, erl_tracer:enabled(call, self(), Tracee)),
    ?SAME(discard, erl_tracer:enabled(call, self(), self())),
    erl_tracer:trace(send, self(), Tracee, hello, #{extra => somebody}),
    ?SAME({trace, Tracee, send, hello, somebody}, take()).
