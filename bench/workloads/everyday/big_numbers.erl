%% Computes with integers of thousands of digits.
-module(big_numbers).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Size, Rounds) ->
    bench_input:checksum(Rounds, fun(Round) ->
        Factorial = lists:foldl(fun erlang:'*'/2, 1, lists:seq(1, Size + Round)),
        Fibonacci = fibonacci(4 * Size, 0, 1),
        length(integer_to_list(Factorial div Fibonacci)) + power(Round + 2, Size, Fibonacci) rem 1000003
    end).

-spec fibonacci(non_neg_integer(), integer(), integer()) -> integer().
fibonacci(0, A, _) -> A;
fibonacci(N, A, B) -> fibonacci(N - 1, B, A + B).

-spec power(integer(), non_neg_integer(), integer()) -> integer().
power(_, 0, _) -> 1;
power(Base, Exponent, Modulus) when Exponent rem 2 =:= 0 -> power(Base * Base rem Modulus, Exponent div 2, Modulus);
power(Base, Exponent, Modulus) -> Base * power(Base, Exponent - 1, Modulus) rem Modulus.
