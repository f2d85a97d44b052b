%% Encodes IPv4 packets that carry TCP or UDP, with header checksums.
-module(packet_encode).
-export([run/2, samples/1, encode/1]).

-export_type([packet/0]).

-record(packet, {id :: integer(), source :: tuple(), target :: tuple(), segment :: segment()}).

-opaque packet() :: #packet{}.
-type segment() :: {tcp, integer(), integer(), [tuple()], binary()} | {udp, integer(), binary()}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Packets = samples(Count),
    Encode = fun(_) -> << <<(encode(Packet))/binary>> || Packet <- Packets >> end,
    bench_input:checksum(Rounds, fun(Round) -> byte_size(Encode(Round)) end) + erlang:phash2(Encode(0)).

-spec samples(pos_integer()) -> [packet()].
samples(Count) ->
    [#packet{id = N band 16#ffff, source = {192, 0, 2, N rem 251}, target = {198, 51, 100, N rem 241},
             segment = sample(N, bench_input:bytes(N rem 97, N))}
     || N <- bench_input:integers(Count, 1 bsl 22, 1)].

-spec sample(integer(), binary()) -> segment().
sample(N, Data) when N rem 3 =:= 0 -> {udp, 53, Data};
sample(N, Data) when N rem 3 =:= 1 -> {tcp, 80, N * 1000, [{timestamps, N, N div 2}], Data};
sample(N, Data) -> {tcp, 443, N * 999, [{segment_size, 1460}, {timestamps, N, 0}], Data}.

-spec encode(packet()) -> binary().
encode(#packet{id = Id, source = {A, B, C, D}, target = {E, F, G, H}, segment = Segment}) ->
    {Protocol, Body} = segment(Segment),
    Front = <<4:4, 5:4, 0, (byte_size(Body) + 20):16, Id:16, 2:3, 0:13, 64, Protocol>>,
    Addresses = <<A, B, C, D, E, F, G, H>>,
    <<Front/binary, (bnot sum(Addresses, sum(Front, 0))):16, Addresses/binary, Body/binary>>.

-spec segment(segment()) -> {byte(), binary()}.
segment({tcp, Port, Sequence, Options, Data}) ->
    Extra = << <<(option(Option))/binary>> || Option <- Options >>,
    Offset = 5 + byte_size(Extra) div 4,
    {6, <<49152:16, Port:16, Sequence:32, 0:32, Offset:4, 0:4, 16#18, 8192:16, 0:32, Extra/binary,
          Data/binary>>};
segment({udp, Port, Data}) ->
    {17, <<49152:16, Port:16, (byte_size(Data) + 8):16, 0:16, Data/binary>>}.

-spec option(tuple()) -> binary().
option({segment_size, Size}) -> <<2, 4, Size:16>>;
option({timestamps, Sent, Echo}) -> <<1, 1, 8, 10, Sent:32, Echo:32>>.

-spec sum(binary(), integer()) -> integer().
sum(<<Word:16, Rest/binary>>, Sum) -> sum(Rest, Sum + Word);
sum(<<>>, Sum) when Sum > 16#ffff -> sum(<<>>, (Sum band 16#ffff) + (Sum bsr 16));
sum(<<>>, Sum) -> Sum.
