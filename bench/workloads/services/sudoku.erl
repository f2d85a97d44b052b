%% Fills grids by backtracking, with candidates in ordered sets and `throw` for the first solution.
-module(sudoku).
-export([run/2]).

-type cell() :: {0..8, 0..8}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Clues, Rounds) ->
    bench_input:checksum(Rounds, fun(Round) ->
        Solved = solve(puzzle(Clues, Round)),
        lists:sum([Digit * (Row + Column) || {{Row, Column}, Digit} <- maps:to_list(Solved)])
    end).

-spec puzzle(pos_integer(), integer()) -> #{cell() => 1..9}.
puzzle(Clues, Seed) ->
    maps:from_list([{{N div 9, N rem 9}, 1 + (Seed + N div 9 * 3 + N div 27 + N) rem 9}
                    || N <- bench_input:integers(Clues, 81, Seed)]).

-spec solve(#{cell() => 1..9}) -> #{cell() => 1..9}.
solve(Grid) ->
    Open = [{Row, Column} || Row <- lists:seq(0, 8), Column <- lists:seq(0, 8), not maps:is_key({Row, Column}, Grid)],
    try search([{Cell, candidates(Cell, Grid)} || Cell <- Open], Grid) of
        stuck -> Grid
    catch
        throw:{solved, Full} -> Full
    end.

-spec search([{cell(), [1..9]}], #{cell() => 1..9}) -> stuck.
search([], Grid) ->
    throw({solved, Grid});
search(Open, Grid) ->
    {_, Cell, Digits} = lists:min([{length(Ds), C, Ds} || {C, Ds} <- Open]),
    Others = lists:keydelete(Cell, 1, Open),
    lists:foreach(fun(Digit) ->
        Narrowed = [case sees(Cell, Other) of
                        true -> {Other, ordsets:del_element(Digit, Ds)};
                        false -> {Other, Ds}
                    end || {Other, Ds} <- Others],
        search(Narrowed, Grid#{Cell => Digit})
    end, Digits),
    stuck.

-spec candidates(cell(), #{cell() => 1..9}) -> [1..9].
candidates(Cell, Grid) ->
    Used = maps:fold(fun(Other, Digit, Set) ->
        case sees(Cell, Other) of
            true -> ordsets:add_element(Digit, Set);
            false -> Set
        end
    end, ordsets:new(), Grid),
    ordsets:subtract(lists:seq(1, 9), Used).

-spec sees(cell(), cell()) -> boolean().
sees({R1, C1}, {R2, C2}) -> R1 =:= R2 orelse C1 =:= C2 orelse {R1 div 3, C1 div 3} =:= {R2 div 3, C2 div 3}.
