-module(bit_syntax).
-include("check.hrl").

main() ->
    ?SAME([], [B || <<B:8, _:16#1_0000_0000_0000_0000>> <- [?H(<<0:200>>)]]),
    hot(fun(_) -> all_is_no_size(?H(all), ?H(<<1>>)) end),
    hot(fun(N) -> fixed(<<>>, N) end),
    [fixed(<<-1:Offset>>, Value) || Offset <- lists:seq(0, 16), Value <- ?H([0, -2, 16#0123456789abcdef01])],
    [sized(Offset, Size) || Offset <- lists:seq(0, 8), Size <- lists:seq(1, 72) ++ [127, 128, 600]],
    [characters(Offset, C) || Offset <- lists:seq(0, 7), C <- ?H([0, 127, 128, 16#7ff, 16#800, 16#ffff, 16#10ffff])],
    ?SAME([], [C || Bad <- ?H([<<16#c0, 16#80>>, <<16#ed, 16#a0, 16#80>>, <<16#e2, 16#82>>]), <<C/utf8>> <- [Bad]]),
    ?SAME([], [F || <<F/float>> <- [?H(<<16#7ff:12, 0:52>>)]]),
    ?SAME(<<16#34, 16#2:4>>, <<(?H(16#234)):12/little>>),
    ?SAME([<<16#5b7fffff:32>>, <<16#dcffffff:32>>, <<16#5d800000:32>>],
          [<<N:32/float>> || N <- ?H([(1 bsl 56) - (1 bsl 31) - 1, (1 bsl 34) + 1 - (1 bsl 59), (1 bsl 60) - (1 bsl 35) - 1])]),
    appending(),
    zipped(lists:seq(1, ?H(3000))),
    Bytes = << <<N>> || N <- lists:seq(1, ?H(3000)) >>,
    ?SAME({376060, <<>>}, add_bytes(Bytes, 0)),
    <<_:3, Shifted/bits>> = ?H(<<0:3, Bytes/binary, 1:2>>),
    ?SAME({376060, <<1:2>>}, add_bytes(Shifted, 0)),
    ?SAME([{get, <<"/">>}, {post, 3}, other, other], [request(R) || R <- ?H([<<"GET /">>, <<"POST abc">>, <<"GE">>, 1])]),
    ?RAISES(badarg, <<(?H(a)):8>>),
    ?RAISES(badarg, <<1:(?H(-1))>>),
    ?RAISES(badarg, <<(?H(<<1:7>>))/binary>>),
    ?RAISES(badarg, <<(?H(<<1>>)):2/binary>>),
    ?RAISES(badarg, <<(?H(16#d800))/utf8>>).

fixed(Prefix, V) ->
    Offset = bit_size(Prefix),
    <<Prefix:Offset/bits, A:1, B:8, C:13/signed, D:16/little, E:32/signed-little, F:60, G:64, H:64/signed,
      X:64/float, Y:32/float-little, Z:16/float, "end">> =
        ?H(<<Prefix/bits, V:1, V:8, V:13, V:16/little, V:32/little, V:60, V:64, V:64,
             (?H(0.1)):64/float, (?H(-2)):32/float-little, (?H(1.5)):16/float, "end">>),
    ?SAME([low(V, 1), low(V, 8), signed(V, 13), low(V, 16), signed(V, 32), low(V, 60), low(V, 64), signed(V, 64),
           0.1, -2.0, 1.5],
          [A, B, C, D, E, F, G, H, X, Y, Z]).

sized(Offset, Size) ->
    V = -16#9e3779b97f4a7c15f39cc0605cedc835 * Size,
    Built = ?H(<<0:Offset, V:Size, V:Size/little, 5:3>>),
    <<0:Offset, Big:Size, Little:Size/little-signed, 5:3>> = Built,
    ?SAME({low(V, Size), signed(V, Size)}, {Big, Little}),
    <<_:Offset, Part:Size/bits, _/bits>> = Built,
    ?SAME(low(V, Size), lists:foldl(fun(Bit, Sum) -> 2 * Sum + Bit end, 0, [Bit || <<Bit:1>> <= Part])).

characters(Offset, C) ->
    <<_:Offset, A/utf8, B/utf16, D/utf16-little, E/utf32>> = ?H(<<0:Offset, C/utf8, C/utf16, C/utf16-little, C/utf32>>),
    ?SAME([C, C, C, C], [A, B, D, E]).

%% Appending twice to one value must leave the first result as it was.
appending() ->
    Base = lists:foldl(fun(N, Bits) -> <<Bits/bits, N:5>> end, <<>>, lists:seq(1, ?H(301))),
    First = <<Base/bits, (?H(1))>>,
    Second = <<Base/bits, (?H(2))>>,
    ?SAME([{Base, 1}, {Base, 2}], [{Start, Last} || <<Start:1505/bits, Last>> <- ?H([First, Second])]).

%% The compiler expects the bitstring that these build to grow in place, past any estimate of its size.
zipped(Numbers) ->
    Expected = list_to_binary([<<N:16, N:16>> || N <- Numbers]),
    ?SAME(Expected, << (?H(<<A:16, B:16>>)) || A <- Numbers && B <- Numbers >>),
    ?SAME(Expected, << <<N:16>> || A <- Numbers && B <- Numbers, N <- ?H([A, B]) >>).

add_bytes(<<Byte, Rest/bits>>, Sum) -> add_bytes(Rest, Sum + Byte);
add_bytes(Rest, Sum) -> {Sum, Rest}.

request(<<"GET ", Path/binary>>) -> {get, Path};
request(<<"POST ", Body/binary>>) -> {post, byte_size(Body)};
request(_) -> other.

low(V, Size) -> V band ((1 bsl Size) - 1).
signed(V, Size) -> low(V + (1 bsl (Size - 1)), Size) - (1 bsl (Size - 1)).

all_is_no_size(Size, Bits) ->
    ?RAISES(badarg, <<Bits:Size/binary>>),
    ?SAME(no, case Bits of <<Taken:Size/binary>> -> Taken; <<_:Size/bits, _/bits>> -> skipped; _ -> no end).
