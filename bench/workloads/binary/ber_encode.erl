%% Encodes SNMP-like messages with ASN.1's Basic Encoding Rules.
-module(ber_encode).
-export([run/2, samples/1, encode/1]).

-export_type([value/0]).

-type value() ::
    null | boolean() | integer() | binary() | {oid, [integer()]} | {tagged, 0..30, value()} | [value()].

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Messages = samples(Count),
    Encode = fun(_) -> lists:sum([byte_size(encode(Message)) || Message <- Messages]) end,
    bench_input:checksum(Rounds, Encode) + erlang:phash2(encode(Messages)).

-spec samples(pos_integer()) -> [value()].
samples(Count) ->
    [[1, <<"public">>, {tagged, 2, [Id, 0, 0, [binding(N) || N <- bench_input:integers(Id rem 9, 99999, Id)]]}]
     || Id <- lists:seq(1, Count)].

-spec binding(integer()) -> value().
binding(N) ->
    Value = element(N rem 5 + 1, {null, N > 50000, N * N, -N, bench_input:bytes(N rem 40, N)}),
    [{oid, [1, 3, 6, 1, 4, 1, N, N rem 200]}, Value].

-spec encode(value()) -> binary().
encode(null) -> <<5, 0>>;
encode(true) -> <<1, 1, 255>>;
encode(false) -> <<1, 1, 0>>;
encode(Integer) when is_integer(Integer) -> tlv(0, 0, 2, <<Integer:(width(Integer))/unit:8>>);
encode(Octets) when is_binary(Octets) -> tlv(0, 0, 4, Octets);
encode({oid, [A, B | Arcs]}) -> tlv(0, 0, 6, << <<(arc(Arc, 0))/binary>> || Arc <- [A * 40 + B | Arcs] >>);
encode({tagged, Tag, Value}) -> tlv(2, 1, Tag, encode(Value));
encode(Values) -> tlv(0, 1, 16, << <<(encode(Value))/binary>> || Value <- Values >>).

-spec tlv(0..3, 0 | 1, 0..30, binary()) -> binary().
tlv(Class, Constructed, Tag, Body) when byte_size(Body) < 128 ->
    <<Class:2, Constructed:1, Tag:5, (byte_size(Body)), Body/binary>>;
tlv(Class, Constructed, Tag, Body) ->
    Width = width(byte_size(Body)),
    <<Class:2, Constructed:1, Tag:5, 1:1, Width:7, (byte_size(Body)):Width/unit:8, Body/binary>>.

-spec width(integer()) -> pos_integer().
width(N) when N >= -128, N < 128 -> 1;
width(N) -> 1 + width(N bsr 8).

-spec arc(integer(), 0 | 1) -> binary().
arc(N, More) when N < 128 -> <<More:1, N:7>>;
arc(N, More) -> <<(arc(N bsr 7, 1))/binary, More:1, N:7>>.
