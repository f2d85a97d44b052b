-module(deep_recursion).
-include("../check.hrl").

main() ->
    ?SAME(10000000, depth(?H(10000000))),
    [Nested, Twin] = [nest(?H(1000000), []) || _ <- [1, 2]],
    ?SAME(true, Nested =:= Twin andalso Nested >= Twin),
    ?SAME(erlang:phash2(Nested), erlang:phash2(binary_to_term(term_to_binary(Twin)))),
    Self = self(),
    spawn_link(fun() -> Self ! Nested end),
    ?SAME(true, receive Copy -> Copy =:= Twin end).

depth(0) -> 0;
depth(N) -> 1 + depth(N - 1).

nest(0, Term) -> Term;
nest(N, Term) -> nest(N - 1, {[Term], N}).
