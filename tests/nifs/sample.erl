%% A library in the old style: no -nifs attribute, and loaded after its stubs have become hot.
-module(sample).
-compile([export_all, nowarn_export_all]).
-include("../programs/check.hrl").

main() ->
    Call = fun(N) -> {?MODULE:normal(N), normal(N)} end,
    ?SAME({stub, stub}, hot(Call, 20000)),
    {error, {load_failed, _}} = erlang:load_nif("./absent", 0),
    {error, {load, _}} = load(refuse),
    ok = load(0),
    {error, {reload, _}} = load(0),
    ?SAME({{1, 1}, {1, 1}}, hot(Call)),
    values(),
    resources(),
    {module, _} = code:load_abs("sample"),
    ?RAISES(not_loaded, ?MODULE:generation()),
    ok = ?MODULE:load(0),
    ?SAME({1, 2}, {generation(), ?MODULE:generation()}).

values() ->
    ?SAME({3, [<<0:8000>>]}, dirty([<<0:8000>>])),
    ?RAISES(oops, fail(oops)),
    {'EXIT', {badarg, [{sample, fail, [1], _} | _]}} = catch fail(1),
    ?SAME([true, false], [is_ok({ok, 1}), is_ok({error, 1})]),
    {'EXIT', {badarg, [{sample, count_down, [-5, []], _} | _]}} = catch count_down(-5, []),
    ?SAME(lists:seq(1, 10), count_down(10, [])),
    ?SAME(#{-N => N || N <- lists:seq(1, 50)}, invert(#{N => -N || N <- lists:seq(1, 50)})),
    <<_:3, Unaligned:800/bits, _/bits>> = ?H(<<-1:900>>),
    ?SAME([<<>>, <<"abab">>, <<-1:1600>>], [twice(Data) || Data <- [[], ["a", $b], Unaligned]]),
    ?SAME("007 x {a,1} 1.5", print({a, 1})),
    [A, B, C] = [binary:copy(<<N>>, Size) || {N, Size} <- [{1, 2}, {2, 70000}, {3, 70000}]],
    ?SAME({binary:part(B, 1, 69999), 139999, []}, queue_head([A, B, C])),
    ?SAME(0, from_thread()),
    ?SAME([hello, 1 bsl 64 - 1], next()).

resources() ->
    Watched = spawn(fun() -> next() end),
    put(thing, new_thing(Watched)),
    ?SAME({monitored_by, [get(thing)]}, process_info(Watched, monitored_by)),
    Watched ! stop,
    ?SAME(down, next()),
    Pipe = select_pipe(get(thing)),
    ?SAME({select, get(thing), undefined, ready_input}, next()),
    ?SAME(ok, stop_pipe(get(thing), Pipe)),
    put(part, binary:part(lend(erase(thing)), 6, 67)),
    garbage_collect(),
    ?SAME(kept, receive Early -> Early after 50 -> kept end),
    ?SAME(<<"that the library">>, binary:copy(binary:part(erase(part), 0, 16))),
    garbage_collect(),
    ?SAME(destroyed, next()).

next() -> receive Message -> Message after 20000 -> error(no_message) end.

load(Information) -> ?H(erlang:load_nif("./sample", Information)).

normal(_) -> ?H(stub).
dirty(_) -> erlang:nif_error(not_loaded).
generation() -> erlang:nif_error(not_loaded).
fail(_) -> erlang:nif_error(not_loaded).
is_ok(_) -> erlang:nif_error(not_loaded).
count_down(_, _) -> erlang:nif_error(not_loaded).
invert(_) -> erlang:nif_error(not_loaded).
twice(_) -> erlang:nif_error(not_loaded).
print(_) -> erlang:nif_error(not_loaded).
from_thread() -> erlang:nif_error(not_loaded).
new_thing(_) -> erlang:nif_error(not_loaded).
select_pipe(_) -> erlang:nif_error(not_loaded).
stop_pipe(_, _) -> erlang:nif_error(not_loaded).
queue_head(_) -> erlang:nif_error(not_loaded).
lend(_) -> erlang:nif_error(not_loaded).
