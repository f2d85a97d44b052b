%% What inlining and loops must not change.
-module(inlining).
-export([wait/1]).
-include("check.hrl").

main() ->
    dead_argument(),
    purged_tail_caller(),
    purged_literal(),
    stack_traces().

%% A loop that yields must not leave garbage in the register of an argument that it never reads.
dead_argument() ->
    hot(fun(N) ->
            %% The BIF leaves a young list in the second register, and a collection makes that stale.
            true = lists:member(N, [0, N]),
            erlang:yield(),
            Fresh = {N, N, N, N, N},
            ?SAME({0, {N, N, N, N, N}}, {count(?H(9000), Fresh), Fresh})
        end, 1200).

count(0, _) -> 0;
count(N, _) -> count(N - 1, N).

%% A module that has left by a tail call is not running, even if it inlined its callee.
purged_tail_caller() ->
    load(1),
    hot(fun(_) -> self() ! go, ?SAME({woken, [1]}, versioned:leave()) end),
    timer:sleep(50),
    {Pid, Monitor} = spawn_monitor(fun() -> exit({left, versioned:leave()}) end),
    until_waiting(Pid),
    load(2),
    ?SAME(false, check_process_code(Pid, versioned)),
    ?SAME(false, code:purge(versioned)),
    Pid ! go,
    receive {'DOWN', Monitor, _, _, Reason} -> ?SAME({left, {woken, [1]}}, Reason) end.

wait(Value) -> {sleep(), Value}.

sleep() -> receive go -> woken end.

%% A constant that came from inlined code outlives that code.
purged_literal() ->
    load(1),
    hot(fun(_) -> self() ! go, keep_literal() end),
    timer:sleep(50),
    {Pid, Monitor} = spawn_monitor(fun() -> exit(keep_literal()) end),
    until_waiting(Pid),
    [load(Version) || Version <- [2, 2]],
    garbage_collect(Pid),
    Pid ! go,
    receive {'DOWN', Monitor, _, _, Reason} -> ?SAME({{1, "literal", <<0:800>>}, woken, 1}, Reason) end.

keep_literal() ->
    Literal = versioned:literal(),
    Closure = versioned:closure(),
    Early = Closure(),
    {Literal, sleep(), Early}.

stack_traces() ->
    Names = fun(Trace) -> [Name || {?MODULE, Name, _, _} <- lists:sublist(Trace, 3)] end,
    hot(fun(_) -> ?SAME([inner, middle, outer], Names(hd(hd(hd(outer(?H(1))))))) end),
    try outer(?H(0)) of
        _ -> error(returned)
    catch
        error:badarith:Trace -> ?SAME([inner, middle, outer], Names(tl(Trace)))
    end.

outer(N) -> [middle(N), N].
middle(N) -> [inner(N), N].
inner(N) -> [element(2, process_info(self(), current_stacktrace)), 1 div N].

until_waiting(Pid) ->
    process_info(Pid, status) =:= {status, waiting} orelse begin erlang:yield(), until_waiting(Pid) end.

load(Version) ->
    code:purge(versioned),
    Path = filename:join([filename:dirname(code:which(?MODULE)), integer_to_list(Version), "versioned"]),
    {module, versioned} = code:load_abs(Path).
