%% Counts distinct and frequent items approximately, with 64-bit hashes, a tuple and an array.
-module(sketches).
-export([run/2]).

-define(MASK, 16#ffffffffffffffff).
-define(WIDTH, 512).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Items = [list_to_binary(Word) || Word <- bench_input:words(Count, 9)],
    bench_input:checksum(Rounds, fun(Round) ->
        Hashes = [scramble(fnv(Item, 14695981039346656037) + Round) || Item <- Items],
        Ranks = lists:foldl(fun observe/2, erlang:make_tuple(64, 0), Hashes),
        Counts = lists:foldl(fun tally/2, array:new(?WIDTH, {default, 0}), Hashes),
        round(0.709 * 64 * 64 / lists:sum([math:pow(2, -Rank) || Rank <- tuple_to_list(Ranks)]))
            + lists:max(array:to_list(Counts))
    end).

-spec fnv(binary(), integer()) -> integer().
fnv(<<Byte, Rest/binary>>, Hash) -> fnv(Rest, ((Hash bxor Byte) * 1099511628211) band ?MASK);
fnv(<<>>, Hash) -> Hash.

-spec scramble(integer()) -> integer().
scramble(Seed) ->
    A = (Seed + 16#9e3779b97f4a7c15) band ?MASK,
    B = ((A bxor (A bsr 30)) * 16#bf58476d1ce4e5b9) band ?MASK,
    C = ((B bxor (B bsr 27)) * 16#94d049bb133111eb) band ?MASK,
    C bxor (C bsr 31).

-spec observe(integer(), tuple()) -> tuple().
observe(Hash, Ranks) ->
    {Index, Rank} = {1 + (Hash band 63), rank(Hash bsr 6, 1)},
    case element(Index, Ranks) < Rank of
        true -> setelement(Index, Ranks, Rank);
        false -> Ranks
    end.

-spec rank(integer(), pos_integer()) -> pos_integer().
rank(Bits, Rank) when Bits band 1 =:= 1; Rank > 58 -> Rank;
rank(Bits, Rank) -> rank(Bits bsr 1, Rank + 1).

-spec tally(integer(), array:array()) -> array:array().
tally(Hash, Counts) ->
    Index = Hash rem ?WIDTH,
    array:set(Index, array:get(Index, Counts) + 1, Counts).
