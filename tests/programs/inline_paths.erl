%% What native code does inline, beside the cases that it must leave to a helper or to the interpreter.
%% Each function first gets hot on the usual case, and is checked against a way round that is never inline.
-module(inline_paths).
-export([main/0]).

-record #point{x = 0, y = 0}.
-record #wider{w = 0, x = 0, y = 0}.

-define(WARM_UP, 3000).

main() ->
    Integers = [0, 1, -1, 255, 1 bsl 31, 1 bsl 32, (1 bsl 59) - 1, 1 bsl 59, (1 bsl 60) - 1, -(1 bsl 60), 1 bsl 60,
                (1 bsl 63) - 1, 1 bsl 63, (1 bsl 64) - 1, -(1 bsl 63), 1 bsl 70],
    each(fun masked/1, (1 bsl 58) + 12345, Integers),
    each(fun words/1, 77, Integers),
    each(fun utf8/1, $a, [0, 127, 128, 16#7ff, 16#800, 16#d7ff, 16#e000, 16#ffff, 16#10000, 16#10ffff]),
    each(fun no_character/1, -1, [16#d800, 16#dfff, 16#110000, a]),
    each(fun no_utf8/1, <<128>>, [<<16#c0, 16#80>>, <<16#c3>>, <<16#c3, $a>>, <<16#e0, 16#9f, 16#bf>>,
                                  <<16#ed, 16#a0, 16#80>>, <<16#e2, 16#82>>, <<16#ff>>, <<>>]),
    each(fun floats/1, 1.5, [0.0, -0.0, 1.0e308, -5.0e-324, 3]),
    each(fun not_finite/1, <<16#7ff0:16, 0:48>>, [<<16#fff0:16, 0:48>>, <<16#7ff8:16, 0:48>>]),
    Large = maps:from_keys([x, y | lists:seq(1, 40)], 5),
    each(fun map_fields/1, #{x => 1, y => 2}, [#{a => 0, x => 3, y => 4}, #{x => 3, y => 4, z => 0}, Large]),
    each(fun record_fields/1, #point{x = 1, y = 2}, [#wider{w = 9, x = 3, y = 4}]),
    each(fun traces/1, 2, [0, 1, 100, 5000]),
    each(fun lists/1, 3, [0, 1, 40000]).

each(Check, Usual, Others) ->
    lists:foreach(fun(_) -> Check(Usual) end, lists:seq(1, ?WARM_UP)),
    lists:foreach(Check, Others).

slowly(Operator, Left, Right) -> apply(erlang, binary_to_atom(Operator), [Left, Right]).

masked(N) ->
    Sum = slowly(~"band", slowly(~"+", slowly(~"*", N, 1103515245), 12345), 16#7fffffff),
    Sum = (N * 1103515245 + 12345) band 16#7fffffff,
    Shifted = slowly(~"band", slowly(~"bxor", slowly(~"bsl", N, 13), N), (1 bsl 59) - 1),
    Shifted = ((N bsl 13) bxor N) band ((1 bsl 59) - 1).

words(N) ->
    Unsigned = slowly(~"band", N, (1 bsl 64) - 1),
    Signed = if Unsigned >= 1 bsl 63 -> Unsigned - (1 bsl 64); true -> Unsigned end,
    Big = [(Unsigned bsr Shift) band 255 || Shift <- lists:seq(56, 0, -8)],
    Little = lists:reverse(Big),
    {Big, Little} = {binary_to_list(<<N:64>>), binary_to_list(<<N:64/little>>)},
    <<Unsigned:64, Signed:64/signed, A:64/little, B:64/little-signed>> = list_to_binary([Big, Big, Little, Little]),
    <<C:64, D:64/signed>> = list_to_binary([Big, Big]),
    {Unsigned, Signed, Unsigned, Signed} = {A, B, C, D}.

utf8(Character) ->
    Bytes = unicode:characters_to_binary([Character]),
    true = <<Character/utf8>> =:= Bytes,
    <<Aligned/utf8>> = Bytes,
    <<_:3, Unaligned/utf8>> = list_to_bitstring([<<0:3>>, Bytes]),
    {Character, Character} = {Aligned, Unaligned}.

no_character(Term) ->
    badarg = try <<Term/utf8>> catch error:Reason -> Reason end.

no_utf8(Bytes) ->
    none = case Bytes of <<Character/utf8, _/binary>> -> Character; _ -> none end.

floats(Number) ->
    <<131, 70, Bytes/binary>> = term_to_binary(float(Number)),
    Reversed = list_to_binary(lists:reverse(binary_to_list(Bytes))),
    true = <<Number/float, Number/float-little, 0:1, Number/float>> =:= list_to_bitstring([Bytes, Reversed, <<0:1>>, Bytes]),
    <<A/float, B/float-little, _:1, C/float>> = list_to_bitstring([Bytes, Reversed, <<0:1>>, Bytes]),
    true = [A, B, C] =:= lists:duplicate(3, float(Number)).

not_finite(Bytes) ->
    none = case Bytes of <<Float/float>> -> Float; _ -> none end.

map_fields(#{x := X, y := Y} = Map) ->
    {{ok, X}, {ok, Y}} = {apply(maps, binary_to_atom(~"find"), [x, Map]), apply(maps, binary_to_atom(~"find"), [y, Map])},
    true = Map#{x := Y, y := X} =:= maps:merge(Map, maps:from_list([{x, Y}, {y, X}])).

record_fields(#_{x = X, y = Y} = Record) ->
    {X, Y} = {records:get(x, Record), records:get(y, Record)},
    Swapped = Record#_{x = Y, y = X},
    {Y, X} = {records:get(x, Swapped), records:get(y, Swapped)},
    Own = try Record#point.x catch error:{badrecord, _} -> none end,
    Own = case records:get_name(Record) of point -> X; wider -> none end.

%% An exception at each level of a recursion sees past it, to the function that started it.
traces(Depth) ->
    Traces = descend(Depth),
    [] = [Names || Names <- Traces, not lists:prefix([descend, descend, traces], Names), not lists:prefix([descend, traces], Names)].

descend(0) -> [];
descend(Depth) ->
    Trace = try error(Depth) catch error:_:Entries -> [Name || {_, Name, _, _} <- Entries] end,
    [Trace | descend(Depth - 1)].

%% Long enough to be collected, to yield and to leave native code while half built.
lists(Length) ->
    Numbers = lists:seq(1, Length),
    Expected = lists:reverse(lists:foldl(fun(N, Acc) -> [{N, N / 2} | Acc] end, [], Numbers)),
    Expected = lists:map(fun(N) -> {N, N / 2} end, Numbers),
    Expected = collecting(Numbers),
    true = [Pair || {N, _} = Pair <- Expected, N rem 3 =:= 0] =:= lists:reverse(thirds(Expected, [])),
    true = doubled(Numbers ++ [0.5 | last]) =:= lists:foldr(fun(N, Rest) -> [2 * N | Rest] end, [1.0 | last], Numbers),
    [erlang, doubled, doubled, lists | _] =
        try doubled([1 | Numbers] ++ [a]) catch error:badarith:Trace -> [if M =:= erlang -> M; true -> F end || {M, F, _, _} <- Trace] end.

thirds([{N, _} = Pair | Rest], Acc) when N rem 3 =:= 0 -> thirds(Rest, [Pair | Acc]);
thirds([_ | Rest], Acc) -> thirds(Rest, Acc);
thirds([], Acc) -> Acc.

doubled([N | Rest]) -> [2 * N | doubled(Rest)];
doubled(End) -> End.

collecting([N | Rest]) ->
    N rem 1000 =:= 0 andalso garbage_collect(self(), [{type, minor}]),
    [{N, N / 2} | collecting(Rest)];
collecting([]) -> [].
