%% Packs documents of maps, lists, numbers and text into a tagged binary format, and reads them back.
-module(packer).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Documents = [#{<<"id">> => N * N * N, <<"name">> => list_to_binary(Word), <<"score">> => N / 7, <<"active">> => N rem 2 =:= 0,
                   <<"visits">> => bench_input:integers(N rem 12, 70000, N), <<"owner">> => #{<<"id">> => N rem 100, <<"team">> => nil}}
                 || {N, Word} <- lists:zip(bench_input:integers(Count, 2000000, 17), bench_input:words(Count, 17))],
    bench_input:checksum(Rounds, fun(Round) ->
        Packed = iolist_to_binary(pack(Documents)),
        {ok, Documents} = unpack(Packed),
        {error, truncated} = unpack(binary:part(Packed, 0, Round rem 500)),
        byte_size(Packed)
    end).

-spec pack(term()) -> iodata().
pack(nil) -> <<16#c0>>;
pack(false) -> <<16#c2>>;
pack(true) -> <<16#c3>>;
pack(N) when is_integer(N), N < 128 -> <<N>>;
pack(N) when is_integer(N), N < 65536 -> <<16#cd, N:16>>;
pack(N) when is_integer(N) -> <<16#cf, N:64>>;
pack(X) when is_float(X) -> <<16#cb, X/float>>;
pack(Text) when is_binary(Text) -> [<<16#d9, (byte_size(Text))>>, Text];
pack(List) when is_list(List) -> [<<16#dc, (length(List)):16>> | [pack(Item) || Item <- List]];
pack(Map) -> maps:fold(fun(Key, Value, Acc) -> [Acc, pack(Key), pack(Value)] end, <<16#de, (map_size(Map)):16>>, Map).

-spec unpack(binary()) -> {ok, term()} | {error, truncated}.
unpack(Binary) ->
    try value(Binary) of
        {Value, <<>>} -> {ok, Value}
    catch
        throw:Reason -> {error, Reason}
    end.

-spec value(binary()) -> {term(), binary()}.
value(<<0:1, N:7, Rest/binary>>) -> {N, Rest};
value(<<16#c0, Rest/binary>>) -> {nil, Rest};
value(<<16#c2, Rest/binary>>) -> {false, Rest};
value(<<16#c3, Rest/binary>>) -> {true, Rest};
value(<<16#cd, N:16, Rest/binary>>) -> {N, Rest};
value(<<16#cf, N:64, Rest/binary>>) -> {N, Rest};
value(<<16#cb, X/float, Rest/binary>>) -> {X, Rest};
value(<<16#d9, Size, Text:Size/binary, Rest/binary>>) -> {Text, Rest};
value(<<16#dc, Count:16, Rest/binary>>) -> items(Count, Rest, []);
value(<<16#de, Count:16, Rest/binary>>) -> pairs(Count, Rest, []);
value(_) -> throw(truncated).

-spec items(integer(), binary(), list()) -> {list(), binary()}.
items(0, Rest, Items) -> {lists:reverse(Items), Rest};
items(Count, Binary, Items) ->
    {Item, Rest} = value(Binary),
    items(Count - 1, Rest, [Item | Items]).

-spec pairs(integer(), binary(), list()) -> {map(), binary()}.
pairs(0, Rest, Pairs) -> {maps:from_list(Pairs), Rest};
pairs(Count, Binary, Pairs) ->
    {Key, AfterKey} = value(Binary),
    {Value, Rest} = value(AfterKey),
    pairs(Count - 1, Rest, [{Key, Value} | Pairs]).
