%% Finds the longest common run of lines between versions of a document, and prints a patch.
-module(text_diff).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Lines, Rounds) ->
    Old = [lists:append(lists:join(" ", bench_input:words(4, N))) || N <- lists:seq(1, Lines)],
    bench_input:checksum(Rounds, fun(Round) ->
        New = lists:append(lists:zipwith(fun edit/2, Old, bench_input:integers(Lines, 12, Round))),
        erlang:crc32(unicode:characters_to_binary(patch(Old, New, common(Old, New))))
    end).

-spec edit(string(), integer()) -> [string()].
edit(_, 0) -> [];
edit(Line, 1) -> [string:uppercase(Line)];
edit(Line, 2) -> [Line, lists:reverse(Line)];
edit(Line, _) -> [Line].

%% Each cell of a row has the length of the best run, and that run backward.
-spec common([string()], [string()]) -> [string()].
common(Old, New) ->
    Row = lists:foldl(fun(Line, Above) -> row(Line, New, Above, {0, []}, {0, []}) end, [{0, []} || _ <- New], Old),
    lists:reverse(element(2, lists:last([{0, []} | Row]))).

-spec row(string(), [string()], [Cell], Cell, Cell) -> [Cell] when Cell :: {integer(), [string()]}.
row(_, [], [], _, _) ->
    [];
row(Line, [Other | New], [Up | Above], {Length, Run}, Left) ->
    Cell = if Line =:= Other -> {Length + 1, [Line | Run]};
              element(1, Up) >= element(1, Left) -> Up;
              true -> Left
           end,
    [Cell | row(Line, New, Above, Up, Cell)].

-spec patch([string()], [string()], [string()]) -> [string()].
patch([Line | Old], [Line | New], [Line | Common]) -> ["  " ++ Line ++ "\n" | patch(Old, New, Common)];
patch([Line | Old], New, Common) when Common =:= []; Line =/= hd(Common) ->
    ["- " ++ Line ++ "\n" | patch(Old, New, Common)];
patch(Old, [Line | New], Common) -> ["+ " ++ Line ++ "\n" | patch(Old, New, Common)];
patch([], [], _) -> [].
