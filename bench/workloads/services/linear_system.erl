%% Solves equations exactly, with fractions whose parts grow into big integers.
-module(linear_system).
-export([run/2]).

-record(fraction, {over :: integer(), under :: pos_integer()}).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Size, Rounds) ->
    bench_input:checksum(Rounds, fun(Round) ->
        Rows = [[fraction(N - 50, 1) || N <- bench_input:integers(Size + 1, 101, Round * Size + Row)] || Row <- lists:seq(1, Size)],
        try solve(Rows) of
            Solution -> lists:sum([abs(Over) rem 1000 + Under rem 1000 || #fraction{over = Over, under = Under} <- Solution])
        catch
            error:singular -> 0
        end
    end).

-spec solve([[#fraction{}]]) -> [#fraction{}].
solve([]) ->
    [];
solve(Rows) ->
    case lists:splitwith(fun([#fraction{over = Over} | _]) -> Over =:= 0 end, Rows) of
        {_, []} ->
            error(singular);
        {Before, [[Lead | Rest] | After]} ->
            Pivot = [divide(X, Lead) || X <- Rest],
            Others = solve([lists:zipwith(fun(X, P) -> subtract(X, multiply(First, P)) end, Row, Pivot)
                            || [First | Row] <- Before ++ After]),
            {Factors, [Constant]} = lists:split(length(Others), Pivot),
            [lists:foldl(fun({F, X}, Sum) -> subtract(Sum, multiply(F, X)) end, Constant, lists:zip(Factors, Others)) | Others]
    end.

-spec fraction(integer(), integer()) -> #fraction{}.
fraction(Over, Under) when Under < 0 -> fraction(-Over, -Under);
fraction(Over, Under) ->
    Common = gcd(abs(Over), Under),
    #fraction{over = Over div Common, under = Under div Common}.

-spec gcd(integer(), integer()) -> integer().
gcd(A, 0) -> A;
gcd(A, B) -> gcd(B, A rem B).

-spec subtract(#fraction{}, #fraction{}) -> #fraction{}.
subtract(#fraction{over = A, under = B}, #fraction{over = C, under = D}) -> fraction(A * D - C * B, B * D).

-spec multiply(#fraction{}, #fraction{}) -> #fraction{}.
multiply(#fraction{over = A, under = B}, #fraction{over = C, under = D}) -> fraction(A * C, B * D).

-spec divide(#fraction{}, #fraction{}) -> #fraction{}.
divide(#fraction{over = A, under = B}, #fraction{over = C, under = D}) -> fraction(A * D, B * C).
