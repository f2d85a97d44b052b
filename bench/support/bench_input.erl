%% Inputs that are the same on every runtime and release.
-module(bench_input).
-export([integers/3, floats/2, bytes/2, words/2, checksum/2]).

-define(MODULUS, 2147483647).

%% Count integers from 0 to Limit - 1.
-spec integers(non_neg_integer(), pos_integer(), term()) -> [non_neg_integer()].
integers(Count, Limit, Seed) -> draw(Count, Limit, erlang:phash2(Seed) + 1).

-spec draw(non_neg_integer(), pos_integer(), pos_integer()) -> [non_neg_integer()].
draw(0, _, _) ->
    [];
draw(Count, Limit, State) ->
    Next = State * 48271 rem ?MODULUS,
    [Next rem Limit | draw(Count - 1, Limit, Next)].

%% Count floats from 0 up to 1.
-spec floats(non_neg_integer(), integer()) -> [float()].
floats(Count, Seed) -> [N / ?MODULUS || N <- integers(Count, ?MODULUS, Seed)].

-spec bytes(non_neg_integer(), term()) -> binary().
bytes(Count, Seed) -> list_to_binary(integers(Count, 256, Seed)).

%% Words in which letters early in the alphabet are the most common.
-spec words(non_neg_integer(), integer()) -> [string()].
words(Count, Seed) ->
    [[$a + trunc(26 * X * X) || X <- floats(2 + N rem 8, N)] || N <- integers(Count, 1000000, Seed)].

%% Calls Fun(Rounds) down to Fun(1) and mixes the results.
-spec checksum(non_neg_integer(), fun((pos_integer()) -> integer())) -> integer().
checksum(Rounds, Fun) -> checksum(Rounds, Fun, 0).

-spec checksum(non_neg_integer(), fun((pos_integer()) -> integer()), integer()) -> integer().
checksum(0, _, Sum) -> Sum;
checksum(Rounds, Fun, Sum) -> checksum(Rounds - 1, Fun, (Sum * 31 + Fun(Rounds)) rem ?MODULUS).
