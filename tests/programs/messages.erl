-module(messages).
-export([woken/1]).
-include("check.hrl").

main() ->
    Self = self(),
    [Self ! M || M <- ?H([{b, 1}, {a, 2}, {b, 3}])],
    ?SAME(2, receive {a, A} -> A end),
    ?SAME(none, receive c -> c after 0 -> none end),
    ?SAME(none, receive c -> c after 2 -> none end),
    Sleeper = spawn_link(fun() -> timer:sleep(?H(20)), receive after 1 -> Self ! {slept, flush()} end end),
    Sleeper ! early,
    receive {slept, Unread} -> ?SAME([], Unread -- [early]) end,
    ?RAISES(timeout_value, receive c -> c after ?H(-1) -> none end),
    Echo = spawn_link(fun echo/0),
    hot(fun(N) -> ?SAME(N, call(Echo, N)) end),
    [?SAME(T, call(Echo, T)) || T <- [1.5, 1 bsl 99, <<1:999>>, #{a => [Self]}, fun() -> Self end]],
    ?SAME([{b, 1}, {b, 3}], flush()),
    [spawn_link(fun() -> [Self ! {Sender, N} || N <- lists:seq(1, 200)] end) || Sender <- [1, 2, 3]],
    [?SAME(lists:seq(1, 200), [receive {Sender, N} -> N end || _ <- lists:seq(1, 200)]) || Sender <- [3, 2, 1]],
    register(echo, Echo),
    ?SAME({Echo, named}, {whereis(echo), call(echo, named)}),
    ?RAISES(badarg, register(echo, Self)),
    ?RAISES(badarg, ?H(nobody) ! hello),
    Alias = alias([reply]),
    [Echo ! {Alias, tag, N} || N <- [1, 2]],
    call(Echo, done),
    ?SAME([{tag, 1}], flush()),
    spawn_link(erlang, hibernate, [?MODULE, woken, [Self]]) ! wake,
    ?SAME({woken, [wake]}, receive Message -> Message end).

echo() -> receive {From, Tag, Term} -> From ! {Tag, Term}, echo() end.

call(Server, Term) ->
    Tag = make_ref(),
    Server ! {self(), Tag, Term},
    receive {Tag, Reply} -> Reply end.

flush() -> receive Message -> [Message | flush()] after 0 -> [] end.

woken(Parent) -> Parent ! {woken, flush()}.
