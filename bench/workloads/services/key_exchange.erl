%% Searches for primes of 60 to 124 bits, and agrees on secrets modulo them.
-module(key_exchange).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Bits, Rounds) ->
    bench_input:checksum(Rounds, fun(Round) ->
        [Start, Mine, Yours] = [binary:decode_unsigned(bench_input:bytes(16, {Round, N})) rem (1 bsl (Bits + Round rem 64))
                                || N <- [1, 2, 3]],
        Prime = next_prime(Start bor 1),
        Secret = power(power(5, Mine, Prime), Yours, Prime),
        Secret = power(power(5, Yours, Prime), Mine, Prime),
        1 = Secret * inverse(Secret, Prime) rem Prime,
        lists:sum([Digit - $0 || Digit <- integer_to_list(Secret)])
    end).

-spec next_prime(integer()) -> integer().
next_prime(N) ->
    IsPrime = lists:all(fun(P) -> N rem P =/= 0 end, [3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47])
        andalso lists:all(fun(Base) -> is_witnessed(Base, N) end, [2, 3, 5, 7]),
    if IsPrime -> N; true -> next_prime(N + 2) end.

-spec is_witnessed(integer(), integer()) -> boolean().
is_witnessed(Base, N) ->
    {Odd, Twos} = halve(N - 1, 0),
    X = power(Base, Odd, N),
    X =:= 1 orelse reaches_minus_one(X, Twos, N).

-spec halve(integer(), integer()) -> {integer(), integer()}.
halve(N, Count) when N band 1 =:= 0 -> halve(N bsr 1, Count + 1);
halve(N, Count) -> {N, Count}.

-spec reaches_minus_one(integer(), integer(), integer()) -> boolean().
reaches_minus_one(_, 0, _) -> false;
reaches_minus_one(X, Left, N) -> X =:= N - 1 orelse reaches_minus_one(X * X rem N, Left - 1, N).

-spec power(integer(), integer(), integer()) -> integer().
power(_, 0, _) -> 1;
power(Base, Exponent, Modulus) when Exponent rem 2 =:= 0 -> power(Base * Base rem Modulus, Exponent div 2, Modulus);
power(Base, Exponent, Modulus) -> Base * power(Base, Exponent - 1, Modulus) rem Modulus.

-spec inverse(integer(), integer()) -> integer().
inverse(A, Modulus) ->
    {X, _} = euclid(A, Modulus),
    (X rem Modulus + Modulus) rem Modulus.

-spec euclid(integer(), integer()) -> {integer(), integer()}.
euclid(_, 0) -> {1, 0};
euclid(A, B) ->
    {X, Y} = euclid(B, A rem B),
    {Y, X - A div B * Y}.
