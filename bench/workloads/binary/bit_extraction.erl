%% Reads a stream of fields that have varying widths and no byte alignment.
-module(bit_extraction).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Bytes, Rounds) ->
    Stream = bench_input:bytes(Bytes, 1),
    bench_input:checksum(Rounds, fun(Round) -> fields(Stream, Round) + length(samples(Stream)) end).

-spec fields(bitstring(), integer()) -> integer().
fields(<<0:2, Small:5, Rest/bits>>, Sum) -> fields(Rest, Sum + Small);
fields(<<1:2, Delta:11/signed, Rest/bits>>, Sum) -> fields(Rest, Sum + Delta);
fields(<<2:2, Red:5, Green:6, Blue:5, Rest/bits>>, Sum) -> fields(Rest, Sum + Red + Green + Blue);
fields(<<3:2, Width:4, Value:Width, Rest/bits>>, Sum) -> fields(Rest, Sum bxor Value);
fields(_, Sum) -> Sum.

-spec samples(binary()) -> [integer()].
samples(Stream) -> [Sample || <<Valid:1, _:3, Sample:12>> <= Stream, Valid =:= 1].
