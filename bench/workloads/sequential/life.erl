%% Conway's Game of Life on a torus, held as lists of rows.
-module(life).
-export([run/2]).

-type row() :: [0 | 1].

-spec run(pos_integer(), pos_integer()) -> integer().
run(Side, Generations) ->
    erlang:phash2(evolve(Generations, [bench_input:integers(Side, 2, Row) || Row <- lists:seq(1, Side)])).

-spec evolve(non_neg_integer(), [row()]) -> [row()].
evolve(0, Board) -> Board;
evolve(Generations, Board) -> evolve(Generations - 1, rows(wrap([wrap(Row) || Row <- Board]))).

-spec wrap([T, ...]) -> [T, ...].
wrap([First | _] = List) -> [lists:last(List) | List] ++ [First].

-spec rows([row()]) -> [row()].
rows([Above | [Row, Below | _] = Rest]) -> [cells(Above, Row, Below) | rows(Rest)];
rows(_) -> [].

-spec cells(row(), row(), row()) -> row().
cells([NW | [N, NE | _] = Above], [W | [Cell, E | _] = Row], [SW | [S, SE | _] = Below]) ->
    [fate(Cell, NW + N + NE + W + E + SW + S + SE) | cells(Above, Row, Below)];
cells(_, _, _) ->
    [].

-spec fate(0 | 1, 0..8) -> 0 | 1.
fate(_, 3) -> 1;
fate(1, 2) -> 1;
fate(_, _) -> 0.
