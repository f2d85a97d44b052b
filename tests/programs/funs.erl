-module(funs).
-export([rotate/13]).
-include("check.hrl").

main() ->
    hot(fun(N) -> ?SAME(N + 2, twice(adder(1), N)) end),
    ?SAME(2.0, twice(adder(0.5), 1)),
    ?SAME({{x}}, twice(?H(fun(X) -> {X} end), x)),
    ?SAME(3, twice(?H(fun erlang:abs/1), -3)),
    ?SAME("ab", twice(?H(fun lists:reverse/1), "ab")),
    ?RAISES({badfun, 1}, twice(?H(1), 1)),
    Binary = ?H(fun erlang:max/2),
    ?RAISES({badarity, {Binary, [1]}}, twice(Binary, 1)),
    ?RAISES(undef, twice(?H(fun no_such_module:f/1), 1)),
    ?RAISES(badarg, (?H(1)):f()),
    ?SAME({true, false}, {adder(1) =:= adder(?H(1)), adder(1) =:= adder(?H(2))}),
    ?SAME([{arity, 1}, {module, funs}, {type, local}], [erlang:fun_info(adder(1), I) || I <- [arity, module, type]]),
    ?SAME(done, (fun Loop(0) -> done; Loop(N) -> Loop(N - 1) end)(?H(5000))),
    ?SAME(lists:seq(2, 12) ++ [1], apply(?H(?MODULE), ?H(rotate), [3001 | lists:seq(1, 12)])),
    [A, B, C, D, E, F, G, H, I, J] = ?H(lists:seq(1, 10)),
    Wide = ?H(fun(K, L) -> [A, B, C, D, E, F, G, H, I, J, K, L] end),
    hot(fun(_) -> ?SAME(lists:seq(1, 12), Wide(11, 12)) end),
    ?SAME(true, bounce(?H(5000)) < 100).

adder(N) -> fun(X) -> X + N end.
twice(Fun, X) -> Fun(Fun(X)).

rotate(0, A, B, C, D, E, F, G, H, I, J, K, L) -> [A, B, C, D, E, F, G, H, I, J, K, L];
rotate(N, A, B, C, D, E, F, G, H, I, J, K, L) -> ?MODULE:rotate(N - 1, B, C, D, E, F, G, H, I, J, K, L, A).

%% Tail calls through funs and apply take no stack.
bounce(0) -> element(2, process_info(self(), stack_size));
bounce(N) when N rem 2 =:= 0 -> (?H(fun bounce/1))(N - 1);
bounce(N) -> apply(?H(fun bounce/1), ?H([N - 1])).
