%% ram_file and zstd.
-module(memory_files).
-include("check.hrl").

main() ->
    ram_files(),
    compression(),
    streaming().

ram_files() ->
    {ok, File} = file:open("hello", [ram, read, write, binary]),
    ?SAME({ok, <<"he">>}, file:read(File, 2)),
    ok = file:write(File, "LP"),
    ok = file:pwrite(File, 7, "!"),
    ?SAME({ok, <<"heLPo", 0, 0, "!">>}, ram_file:get_file(File)),
    ?SAME({ok, 3}, file:position(File, {eof, -5})),
    ok = file:truncate(File),
    ?SAME(eof, file:read(File, 1)),
    ?SAME({ok, [<<"eL">>, eof]}, file:pread(File, [{1, 9}, {9, 1}])),
    ?SAME({error, einval}, file:position(File, -1)),
    ok = file:close(File),
    {ok, ReadOnly} = file:open(<<"text">>, [ram]),
    ?SAME({ok, "text"}, file:read(ReadOnly, 9)),
    ?SAME({error, ebadf}, file:write(ReadOnly, "more")).

compression() ->
    Large = << <<(erlang:phash2(N)):32>> || N <- lists:seq(1, 20000) >>,
    [?SAME(Data, iolist_to_binary(zstd:decompress(zstd:compress(Data, #{checksumFlag => true}))))
     || Data <- [<<>>, <<"small">>, binary:copy(Large, 30)]],
    Frame = zstd:compress(<<"abc">>),
    {ok, #{frameContentSize := 3, frameType := 'ZSTD_frame'}} = zstd:get_frame_header(Frame),
    ?SAME(<<"abcabc">>, iolist_to_binary(zstd:decompress(iolist_to_binary([Frame, Frame])))),
    Noise = binary:part(Large, 0, 2000),
    {ok, Dictionary} = zstd:dict(compress, Noise),
    Packed = zstd:compress(Noise, #{dictionary => Dictionary}),
    ?SAME(true, iolist_size(Packed) < 100),
    ?SAME(Noise, iolist_to_binary(zstd:decompress(Packed, #{dictionary => Noise}))),
    ?RAISES({zstd_error, <<"Unknown frame descriptor">>}, zstd:decompress(<<"not a frame">>)),
    ?RAISES({badarg, {invalid_value, quick}}, zstd:compress(<<>>, #{strategy => quick})).

streaming() ->
    {ok, Context} = zstd:context(compress, #{strategy => lazy}),
    ?SAME(lazy, zstd:get_parameter(Context, strategy)),
    {continue, First} = zstd:stream(Context, <<"one ">>),
    {continue, Second} = zstd:flush(Context),
    ?SAME(<<"one ">>, iolist_to_binary(zstd:decompress([First, Second]))),
    {done, Third} = zstd:finish(Context, <<"two">>),
    ?SAME(<<"one two">>, iolist_to_binary(zstd:decompress([First, Second, Third]))),
    ok = zstd:close(Context),
    ?RAISES(badarg, zstd:reset(Context)).
