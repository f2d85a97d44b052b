-module(arithmetic).
-include("check.hrl").

main() ->
    hot(fun(N) -> laws(N, N + 3) end),
    Edges = [Sign * ((1 bsl Bits) + Step) || Bits <- ?H([0, 31, 32, 59, 60, 61, 63, 64, 128]),
                                             Step <- [-1, 0, 1], Sign <- [1, -1]],
    [laws(A, B) || A <- Edges, B <- Edges],
    [shifts(A, N) || A <- Edges, N <- [0, 1, 3, 31, 59, 60, 61, 63, 64, 65, 200]],
    ?SAME(1152921504606846976, ?H(1152921504606846975) + 1),
    ?SAME(-1152921504606846977, ?H(-1152921504606846976) - 1),
    ?SAME(1152921504606846976, ?H(-1152921504606846976) div ?H(-1)),
    ?SAME(1152921504606846976, abs(?H(-1152921504606846976))),
    ?SAME({-3, -1, -3, 1}, {?H(-7) div 2, ?H(-7) rem 2, ?H(7) div -2, ?H(7) rem -2}),
    ?SAME("265252859812191058636308480000000", integer_to_list(factorial(?H(30)))),
    ?SAME(-255, binary_to_integer(?H(<<"-fF">>), 16)),
    ?SAME(4501500, sum(lists:seq(1, ?H(3000)), 0)),
    ?SAME((1 bsl 60) + 4501400, sum(lists:seq(1, ?H(3000)), (1 bsl 60) - 100)),
    ?SAME(4501501.5, sum(lists:seq(1, ?H(3000)) ++ [0.5, 1], 0)),
    ?RAISES(badarith, sum(lists:seq(1, ?H(3000)) ++ [one], 0)),
    ?RAISES(badarith, ?H(1) div ?H(0)),
    ?RAISES(badarith, ?H(1 bsl 70) rem ?H(0)),
    ?RAISES(badarith, ?H(1.0) band 1),
    ?RAISES(system_limit, ?H(1) bsl ?H(1 bsl 50)),
    ?SAME({0, -1}, {?H(5) bsr ?H(1 bsl 70), ?H(-5) bsr ?H(1 bsl 70)}),
    ?SAME([yes, no, no], [if X + 1 > 1 -> yes; true -> no end || X <- ?H([1, 0, atom])]).

laws(A, B) ->
    ?SAME(A, ?H(A + B) - B),
    ?SAME(A - B, A + ?H(-B)),
    ?SAME(A + B, (A bxor B) + 2 * (A band B)),
    ?SAME(A bor B, bnot (?H(bnot A) band ?H(bnot B))),
    ?SAME(A * B + A, A * ?H(B + 1)),
    ?SAME(A < B, A - B < 0),
    B =:= 0 orelse ?SAME(A, A div B * B + A rem B).

shifts(A, N) ->
    ?SAME(A * lists:foldl(fun(_, P) -> P + P end, 1, lists:seq(1, N)), A bsl N),
    ?SAME(A, ?H(A bsl N) bsr N),
    ?SAME(A bsr N, A bsl -N).

factorial(0) -> 1;
factorial(N) -> N * factorial(N - 1).

sum([], Total) -> Total;
sum([X | Rest], Total) -> sum(Rest, Total + X).
