%% Binaries and I/O lists.
-module(sweep_binaries).
-export([lines/1]).

-spec lines(pos_integer()) -> [{atom(), fun(() -> term())}].
lines(Size) ->
    Words = [list_to_binary(Word) || Word <- bench_input:words(Size, 1)],
    Data = lists:join($\s, Words),
    {Text, Same} = {iolist_to_binary(Data), iolist_to_binary([Data])},
    {Bytes, Patterns} = {binary_to_list(Text), binary:compile_pattern([<<"zz">>, <<"yx">>, <<"\n">>])},
    [{iolist_to_binary, fun() -> iolist_to_binary(Data) end},
     {iolist_size, fun() -> iolist_size(Data) end},
     {iolist_to_iovec, fun() -> iolist_size(erlang:iolist_to_iovec(Data)) end},
     {list_to_binary, fun() -> list_to_binary(Bytes) end},
     {binary_to_list, fun() -> binary_to_list(Text) end},
     {concatenate, fun() -> <<"head", Text/binary, Same/binary>> end},
     {append, fun() -> lists:foldl(fun(Word, Into) -> <<Into/binary, Word/binary>> end, <<>>, Words) end},
     {unaligned, fun() -> <<1:3, Text/binary, 0:5>> end},
     {equal, fun() -> Text =:= Same end},
     {copy, fun() -> binary:copy(Text) end},
     {part, fun() -> binary:part(Text, 1, Size) end},
     {match, fun() -> binary:match(Text, <<"none!">>) end},
     {match_several, fun() -> binary:match(Text, Patterns) end},
     {matches, fun() -> binary:matches(Text, <<"a">>) end},
     {split, fun() -> binary:split(Text, <<" ">>, [global]) end},
     {replace, fun() -> binary:replace(Text, <<"a">>, <<"bc">>, [global]) end},
     {common_prefix, fun() -> binary:longest_common_prefix([Text, Same]) end},
     {decode_packet, fun() -> erlang:decode_packet(httph_bin, <<"X-Name: ", Text/binary, "\r\n\r\n">>, []) end},
     {base64, fun() -> base64:decode(base64:encode(Text)) end}].
