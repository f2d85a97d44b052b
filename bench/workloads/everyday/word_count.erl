%% Splits text into words, and counts and ranks them in a large map.
-module(word_count).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Words, Rounds) ->
    Text = iolist_to_binary(lists:join(" ", bench_input:words(Words, 1))),
    bench_input:checksum(Rounds, fun(_) -> erlang:phash2(commonest(Text)) end).

-spec commonest(binary()) -> [{integer(), binary()}].
commonest(Text) ->
    Count = fun(Word, Counts) -> maps:update_with(string:uppercase(Word), fun(N) -> N + 1 end, 1, Counts) end,
    Counts = lists:foldl(Count, #{}, binary:split(Text, <<" ">>, [global, trim_all])),
    lists:sublist(lists:sort([{-N, Word} || {Word, N} <- maps:to_list(Counts)]), 10).
