-module(floats).
-include("check.hrl").

main() ->
    hot(fun(N) -> ?SAME(N * 1.0, norm(N * 1.0, 0.0)) end),
    ?SAME(5.0, norm(?H(3), ?H(4))),
    %% Rounded a word at a time, which is not to the nearest.
    ?SAME(1 bsl 117, trunc(float(?H((1 bsl 117) + (1 bsl 64) + 1)))),
    ?SAME(float(1 bsl 70), norm(?H(1 bsl 70), ?H(0))),
    ?RAISES(badarith, norm(?H(1.0e200), ?H(1.0))),
    ?RAISES(badarith, norm(?H(1 bsl 2000), ?H(1.0))),
    ?RAISES(badarith, norm(?H(x), ?H(1.0))),
    ?SAME({1500.0, -750.0}, walk(?H(3000), 0.0, 0.0)),
    ?SAME({overflow, math:pow(2, 1023)}, double(?H(1.0))),
    ?RAISES(badarith, ?H(1.0) / ?H(0)),
    ?RAISES(badarith, math:sqrt(?H(-1))),
    ?SAME(<<128, 0:56>>, <<(-(?H(0.0) * 1.0))/float>>),
    ?SAME([{3, 2, 2, 3}, {-3, -2, -3, -2}], [{round(X), trunc(X), floor(X), ceil(X)} || X <- ?H([2.5, -2.5])]),
    ?SAME(100000000000000000000, trunc(?H(1.0e20))),
    ?SAME("0.30000000000000004", float_to_list(?H(0.1) + 0.2, [short])),
    ?SAME(<<"3.14">>, float_to_binary(?H(3.14159), [{decimals, 2}])),
    ?SAME(1.5e-7, list_to_float(?H("1.5e-7"))).

norm(X, Y) ->
    F = X * 1.0,
    G = Y * 1.0,
    math:sqrt(F * F + G * G).

walk(0, X, Y) -> {X, Y};
walk(N, X, Y) when is_float(X), is_float(Y) -> walk(N - 1, X + 0.5, Y - 0.25).

double(X) when is_float(X) ->
    try X * 2.0 of Twice -> double(Twice) catch error:badarith -> {overflow, X} end.
