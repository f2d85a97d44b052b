%% Decodes SNMP-like messages in ASN.1's Basic Encoding Rules.
-module(ber_decode).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Messages = ber_encode:samples(Count),
    Encoded = [ber_encode:encode(Message) || Message <- Messages],
    Messages = values(iolist_to_binary(Encoded)),
    Decode = fun(_) -> lists:sum([request_id(values(Binary)) || Binary <- Encoded]) end,
    bench_input:checksum(Rounds, Decode).

-spec request_id([ber_encode:value()]) -> integer().
request_id([[_Version, _Community, {tagged, _, [Id, _, _, Bindings]}]]) -> Id + length(Bindings).

-spec values(binary()) -> [ber_encode:value()].
values(<<>>) ->
    [];
values(<<Class:2, _:1, Tag:5, 0:1, Size:7, Body:Size/binary, Rest/binary>>) ->
    [value(Class, Tag, Body) | values(Rest)];
values(<<Class:2, _:1, Tag:5, 1:1, Width:7, Size:Width/unit:8, Body:Size/binary, Rest/binary>>) ->
    [value(Class, Tag, Body) | values(Rest)].

-spec value(0..3, 0..31, binary()) -> ber_encode:value().
value(0, 1, <<Byte>>) ->
    Byte =/= 0;
value(0, 2, Body) ->
    Bits = bit_size(Body),
    <<Integer:Bits/signed>> = Body,
    Integer;
value(0, 4, Octets) ->
    Octets;
value(0, 5, <<>>) ->
    null;
value(0, 6, Body) ->
    [First | Arcs] = arcs(Body, 0),
    {oid, [First div 40, First rem 40 | Arcs]};
value(0, 16, Body) ->
    values(Body);
value(2, Tag, Body) ->
    [Value] = values(Body),
    {tagged, Tag, Value}.

-spec arcs(binary(), integer()) -> [integer()].
arcs(<<1:1, Bits:7, Rest/binary>>, High) -> arcs(Rest, High bsl 7 bor Bits);
arcs(<<0:1, Bits:7, Rest/binary>>, High) -> [High bsl 7 bor Bits | arcs(Rest, 0)];
arcs(<<>>, _) -> [].
