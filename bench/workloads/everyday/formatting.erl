%% Formats terms as text, and parses them back.
-module(formatting).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Entries = lists:zip(bench_input:integers(Count, 1000000, 1), bench_input:words(Count, 2)),
    bench_input:checksum(Rounds, fun(_) -> lists:sum([round_trip(Entry) || Entry <- Entries]) end).

-spec round_trip({integer(), string()}) -> integer().
round_trip({N, Word}) ->
    Text = lists:flatten(io_lib:format("{entry, ~8b, \"~s\", ~.2f, ~p}.", [N, Word, N / 7, [{level, N rem 5}]])),
    {ok, Tokens, _} = erl_scan:string(Text),
    {ok, {entry, N, Word, _, [{level, Level}]}} = erl_parse:parse_term(Tokens),
    Level + length(Text).
