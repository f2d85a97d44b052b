%% Hashes bytes with 64-bit arithmetic, which overflows small integers.
-module(hashing).
-export([run/2]).

-define(MASK, 16#ffffffffffffffff).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Bytes, Rounds) ->
    Data = bench_input:bytes(Bytes, 1),
    bench_input:checksum(Rounds, fun(Round) -> scramble(Bytes div 4, multiplicative(Data, Round)) rem 1000003 end).

-spec multiplicative(binary(), integer()) -> integer().
multiplicative(<<Byte, Rest/binary>>, Hash) -> multiplicative(Rest, ((Hash bxor Byte) * 1099511628211) band ?MASK);
multiplicative(<<>>, Hash) -> Hash.

-spec scramble(non_neg_integer(), integer()) -> integer().
scramble(0, State) ->
    State;
scramble(Count, State) ->
    A = State bxor ((State bsl 13) band ?MASK),
    B = A bxor (A bsr 7),
    scramble(Count - 1, B bxor ((B bsl 17) band ?MASK)).
