%% Finds shortest paths in a grid, with gb_sets as the queue and tuples as map keys.
-module(shortest_paths).
-export([run/2]).

-type cell() :: {integer(), integer()}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Side, Rounds) ->
    Cells = [{X, Y} || X <- lists:seq(1, Side), Y <- lists:seq(1, Side)],
    Costs = maps:from_list(lists:zip(Cells, bench_input:integers(Side * Side, 9, 1))),
    bench_input:checksum(Rounds, fun(Round) ->
        lists:sum(maps:values(search(gb_sets:singleton({0, {1 + Round rem Side, 1}}), #{}, Costs)))
    end).

-spec search(gb_sets:set({integer(), cell()}), #{cell() => integer()}, #{cell() => integer()}) -> #{cell() => integer()}.
search(Queue, Settled, Costs) ->
    case gb_sets:is_empty(Queue) orelse gb_sets:take_smallest(Queue) of
        true ->
            Settled;
        {{_, Cell}, Rest} when is_map_key(Cell, Settled) ->
            search(Rest, Settled, Costs);
        {{Distance, {X, Y} = Cell}, Rest} ->
            Steps = [{Distance + 1 + Cost, Next} || Next <- [{X + 1, Y}, {X - 1, Y}, {X, Y + 1}, {X, Y - 1}],
                                                    not maps:is_key(Next, Settled), {ok, Cost} <- [maps:find(Next, Costs)]],
            search(lists:foldl(fun gb_sets:add/2, Rest, Steps), Settled#{Cell => Distance}, Costs)
    end.
