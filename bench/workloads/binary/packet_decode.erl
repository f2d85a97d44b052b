%% Decodes a capture of IPv4 packets that carry TCP or UDP, checking header checksums.
-module(packet_decode).
-export([run/2]).

-record(packet, {source :: tuple(), target :: tuple(), ttl :: byte(), segment :: segment()}).

-type segment() :: {tcp, integer(), integer(), [tuple()], binary()} | {udp, integer(), binary()}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Packets, Rounds) ->
    Capture = iolist_to_binary([packet_encode:encode(Packet) || Packet <- packet_encode:samples(Packets)]),
    bench_input:checksum(Rounds, fun(_) -> lists:sum([weight(Packet) || Packet <- packets(Capture)]) end).

-spec packets(binary()) -> [#packet{}].
packets(<<>>) ->
    [];
packets(<<Header:20/binary, Tail/binary>>) ->
    <<4:4, 5:4, _:8, Length:16, _Id:16, _Flags:3, 0:13, Ttl, Protocol, _:16, Source:4/binary,
      Target:4/binary>> = Header,
    16#ffff = sum(Header, 0),
    Size = Length - 20,
    <<Body:Size/binary, Rest/binary>> = Tail,
    Packet = #packet{source = address(Source), target = address(Target), ttl = Ttl,
                     segment = segment(Protocol, Body)},
    [Packet | packets(Rest)].

-spec sum(binary(), integer()) -> integer().
sum(<<Word:16, Rest/binary>>, Sum) -> sum(Rest, Sum + Word);
sum(<<>>, Sum) when Sum > 16#ffff -> sum(<<>>, (Sum band 16#ffff) + (Sum bsr 16));
sum(<<>>, Sum) -> Sum.

-spec address(binary()) -> tuple().
address(<<A, B, C, D>>) -> {A, B, C, D}.

-spec segment(byte(), binary()) -> segment().
segment(6, <<_:16, Port:16, Sequence:32, _Ack:32, Offset:4, _:4, _Flags, _Window:16, _:32, Rest/binary>>) ->
    Size = Offset * 4 - 20,
    <<Options:Size/binary, Data/binary>> = Rest,
    {tcp, Port, Sequence, options(Options), Data};
segment(17, <<_:16, Port:16, _Length:16, _:16, Data/binary>>) ->
    {udp, Port, Data}.

-spec options(binary()) -> [tuple()].
options(<<>>) -> [];
options(<<1, Rest/binary>>) -> options(Rest);
options(<<2, 4, Size:16, Rest/binary>>) -> [{segment_size, Size} | options(Rest)];
options(<<8, 10, Sent:32, Echo:32, Rest/binary>>) -> [{timestamps, Sent, Echo} | options(Rest)].

-spec weight(#packet{}) -> integer().
weight(#packet{source = {_, _, _, Host}, segment = {tcp, Port, Sequence, Options, Data}}) ->
    Host + Port + Sequence + length(Options) + byte_size(Data);
weight(#packet{target = {_, _, _, Host}, ttl = Ttl, segment = {udp, Port, Data}}) ->
    Host + Ttl + Port + byte_size(Data).
