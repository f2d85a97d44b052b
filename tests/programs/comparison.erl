-module(comparison).
-include("check.hrl").

main() ->
    hot(fun(N) -> ?SAME(expected(0, 1), relations(N, N + 1)) end),
    Ascending = ?H([-1.0e40, -(1 bsl 70), -1, 0, 0.5, 1 bsl 53, (1 bsl 53) + 1, 1 bsl 70, 1.0e40, '', a, aa, b, 'é',
                    make_ref(), fun id/1, self(), {}, {z}, {1, 2}, {1, b}, #{}, #{z => 1}, #{a => 1, b => 2},
                    #{a => 1, c => 0}, [], [1 | 2], [1], [1, 2], [2], <<>>, <<0:1>>, <<0>>, <<0, 0>>, <<1>>]),
    Numbered = lists:enumerate(Ascending),
    Copies = binary_to_term(term_to_binary(Numbered)),
    [?SAME({A, B, expected(I, J)}, {A, B, relations(A, B)}) || {I, A} <- Numbered, {J, B} <- Copies],
    ?SAME(Ascending, lists:sort(lists:reverse(Ascending))),
    [?SAME({false, true, true, false, true, false}, relations(A, B))
     || {A, B} <- ?H([{1, 1.0}, {0.0, -0.0}, {{[1]}, {[1.0]}}, {#{a => 1}, #{a => 1.0}}, {1 bsl 70, float(1 bsl 70)}])],
    ?SAME(true, ?H(#{2 => a}) < ?H(#{1.0 => a})),
    ?SAME({1, 1}, {min(?H(1), ?H(1.0)), max(?H(1), ?H(1.0))}).

relations(A, B) -> {A < B, A =< B, A == B, A =:= B, if A >= B -> true; true -> false end, A > B}.

expected(I, I) -> {false, true, true, true, true, false};
expected(I, J) when I < J -> {true, true, false, false, false, false};
expected(_, _) -> {false, false, false, false, true, true}.
