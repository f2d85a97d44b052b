%% Local alignment of DNA sequences with affine gap costs, a row at a time.
-module(smith_waterman).
-export([run/2]).

-define(GAP_OPEN, 4).
-define(GAP_EXTEND, 1).

%% The best score that ends here, and the best that ends in a vertical gap.
-type cell() :: {integer(), integer()}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Length, Sequences) ->
    Query = sequence(Length, 0),
    bench_input:checksum(Sequences, fun(Seed) -> align(Query, sequence(Length, Seed)) end).

-spec sequence(pos_integer(), integer()) -> string().
sequence(Length, Seed) -> [element(N + 1, {$A, $C, $G, $T}) || N <- bench_input:integers(Length, 4, Seed)].

-spec align(string(), string()) -> integer().
align(Query, Subject) ->
    Step = fun(Base, {Above, Best}) -> row(Base, Query, Above, 0, 0, 0, Best, []) end,
    {_, Score} = lists:foldl(Step, {[{0, 0} || _ <- Query], 0}, Subject),
    Score.

-spec row(char(), string(), [cell()], integer(), integer(), integer(), integer(), [cell()]) ->
    {[cell()], integer()}.
row(_, [], [], _, _, _, Best, Row) ->
    {lists:reverse(Row), Best};
row(Base, [Other | Query], [{Up, UpGap} | Above], Diagonal, Left, LeftGap, Best, Row) ->
    Vertical = max(Up - ?GAP_OPEN, UpGap - ?GAP_EXTEND),
    Horizontal = max(Left - ?GAP_OPEN, LeftGap - ?GAP_EXTEND),
    Score = max(max(0, Diagonal + similarity(Base, Other)), max(Vertical, Horizontal)),
    row(Base, Query, Above, Up, Score, Horizontal, max(Best, Score), [{Score, Vertical} | Row]).

-spec similarity(char(), char()) -> integer().
similarity(Base, Base) -> 3;
similarity(_, _) -> -2.
