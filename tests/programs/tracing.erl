-module(tracing).
-export([double/1, fails/1]).
-include("check.hrl").

main() ->
    messages_and_processes(),
    calls(),
    exceptions(),
    builtins(),
    profiles(),
    pattern_set_during_a_hot_loop(),
    sequential(),
    ?SAME([{legacy, default}], trace:session_info(all)).

double(X) -> 2 * X.
fails(X) -> throw(X).
twice(X) -> {double(X), ?MODULE:double(X + 1)}.

%% Runs Fun in a process with these flags and patterns, and gives its events without their first two elements.
events(Flags, Patterns, Fun) ->
    Session = trace:session_create(?MODULE, self(), []),
    {Pid, Monitor} = spawn_monitor(fun() -> receive go -> Fun(), ok end end),
    1 = trace:process(Session, Pid, true, Flags),
    [1 = trace:function(Session, Function, Spec, Options) || {Function, Spec, Options} <- Patterns],
    Pid ! go,
    receive {'DOWN', Monitor, _, _, Reason} -> ?SAME(normal, Reason) end,
    Delivered = trace:delivered(Session, all),
    receive {trace_delivered, all, Delivered} -> ok end,
    true = trace:session_destroy(Session),
    collect(Pid).

collect(Pid) ->
    receive
        Event when element(1, Event) =:= trace, element(2, Event) =:= Pid ->
            [list_to_tuple(tl(tl(tuple_to_list(Event)))) | collect(Pid)]
    after 0 -> []
    end.

messages_and_processes() ->
    Self = self(),
    ?SAME([{'receive', go}, {register, traced}, {send, hello, Self}, {unregister, traced}, {exit, normal}],
          events([send, 'receive', procs], [], fun() -> register(traced, self()), Self ! hello, unregister(traced) end)),
    receive hello -> ok end.

calls() ->
    Double = {?MODULE, double, 1},
    Run = fun() -> twice(?H(1)) end,
    hot(fun twice/1),
    ?SAME([{call, {?MODULE, double, [2]}}], events([call], [{Double, true, [global]}], Run)),
    ?SAME([{call, Double, {?MODULE, twice, 1}}, {return_from, Double, 2}, {return_to, {?MODULE, twice, 1}}],
          events([call, arity, return_to], [{Double, [{[1], [], [{return_trace}, {message, {caller}}]}], [local]}], Run)).

exceptions() ->
    Fails = {?MODULE, fails, 1},
    Run = fun() -> try ?MODULE:fails(up) catch throw:up:Stack -> [{?MODULE, fails, 1, _}, {?MODULE, _, 0, _} | _] = Stack end end,
    hot(fun(_) -> Run() end),
    ?SAME([{call, {?MODULE, fails, [up]}}, {exception_from, Fails, {throw, up}}],
          events([call], [{Fails, [{'_', [], [{exception_trace}]}], []}], Run)).

builtins() ->
    Run = fun() -> ?H(integer_to_list(?H(12))) end,
    hot(fun(_) -> Run() end),
    ?SAME([{call, {erlang, integer_to_list, [12]}}, {return_from, {erlang, integer_to_list, 1}, "12"}],
          events([call], [{{erlang, integer_to_list, 1}, [{'_', [], [{return_trace}]}], []}], Run)).

profiles() ->
    Session = trace:session_create(?MODULE, self(), []),
    Twice = {?MODULE, twice, 1},
    1 = trace:function(Session, Twice, true, [call_count, call_time, call_memory]),
    1 = trace:process(Session, self(), true, [call, silent]),
    hot(fun twice/1),
    ?SAME({call_count, 3000}, trace:info(Session, Twice, call_count)),
    ?SAME({call_memory, [{self(), 3000, 9000}]}, trace:info(Session, Twice, call_memory)),
    {call_time, [{_, 3000, _, _}]} = trace:info(Session, Twice, call_time),
    true = trace:session_destroy(Session).

%% The loop is native and has inlined double/1 by the time that gets a pattern.
pattern_set_during_a_hot_loop() ->
    Shared = atomics:new(2, []),
    {_, Monitor} = spawn_monitor(fun() -> exit({rounds, spin(Shared, 0)}) end),
    wait_until(fun() -> atomics:get(Shared, 1) > 400_000 end),
    Double = {?MODULE, double, 1},
    1 = erlang:trace_pattern(Double, true, [call_count]),
    First = atomics:get(Shared, 1) div 2,
    wait_until(fun() -> atomics:get(Shared, 1) div 2 > First + 1000 end),
    atomics:put(Shared, 2, 1),
    Rounds = receive {'DOWN', Monitor, _, _, {rounds, Count}} -> Count end,
    {call_count, Counted} = erlang:trace_info(Double, call_count),
    ?SAME(true, Counted >= Rounds - First - 1 andalso Counted < Rounds),
    1 = erlang:trace_pattern(Double, false, [call_count]).

spin(Shared, Round) ->
    atomics:put(Shared, 1, double(Round)),
    case atomics:get(Shared, 2) of
        0 -> spin(Shared, Round + 1);
        _ -> Round
    end.

wait_until(Condition) ->
    Condition() orelse receive after 1 -> wait_until(Condition) end.

sequential() ->
    Self = self(),
    Echo = spawn(fun() -> receive ping -> Self ! {label, seq_trace:get_token(label)} end end),
    seq_trace:set_token(label, 17),
    Echo ! ping,
    seq_trace:set_token([]),
    receive {label, Label} -> ?SAME({label, 17}, Label) end,
    ?SAME({serial, {1, 2}}, seq_trace:get_token(serial)),
    seq_trace:reset_trace(),
    ?SAME([], seq_trace:get_token()).
