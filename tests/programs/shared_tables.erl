-module(shared_tables).
-include("check.hrl").

main() ->
    [keyed(ets:new(table, [Kind, public])) || Kind <- [set, ordered_set]],
    Ordered = ets:new(ordered, [ordered_set]),
    ets:insert(Ordered, [{b}, {1}, {a}, {1.0}]),
    ?SAME({[{1.0}, {a}, {b}], b, '$end_of_table'}, {ets:tab2list(Ordered), ets:next(Ordered, a), ets:next(Ordered, b)}),
    [begin
         Bag = ets:new(bag, [Kind]),
         [ets:insert(Bag, {k, V}) || V <- [1, 2, 1]],
         ?SAME(Values, lists:sort(ets:lookup_element(Bag, k, 2)))
     end || {Kind, Values} <- [{bag, [1, 2]}, {duplicate_bag, [1, 1, 2]}]],
    History = ets:new(history, [duplicate_bag]),
    [ets:insert(History, {k, V}) || V <- [1, 2, 3, 4, 5]],
    {Newest, More} = ets:select(History, [{{k, '$1'}, [], ['$1']}], 2),
    ?SAME({[4, 5], [2, 3]}, {Newest, element(1, ets:select(More))}),
    Self = self(),
    finish([fun() -> ets:new(lost, [named_table]), ets:new(left, [named_table, {heir, Self, will}]) end]),
    receive {'ETS-TRANSFER', left, _, will} -> ok end,
    ?SAME({undefined, Self}, {ets:info(lost), ets:info(left, owner)}),
    persistent(),
    Atomics = atomics:new(1, []),
    finish(lists:duplicate(3, fun() -> hot(fun(_) -> atomics:add(Atomics, 1, 1) end) end)),
    ?SAME(9000, atomics:get(Atomics, 1)).

keyed(Table) ->
    ets:insert(Table, [{N, N * N, <<N:800>>} || N <- lists:seq(1, 100)]),
    ?SAME([{7, 49, <<7:800>>}], ets:lookup(Table, 7)),
    ?SAME(false, ets:insert_new(Table, {7})),
    ?SAME([{99}, {100}], lists:sort(ets:select(Table, [{{'$1', '$2', '_'}, [{'>', '$2', 9700}], [{{'$1'}}]}]))),
    ?SAME(50, ets:select_delete(Table, [{{'$1', '_', '_'}, [{'>', '$1', 50}], [true]}])),
    ?SAME(1275, ets:foldl(fun(Row, Sum) -> element(1, Row) + Sum end, 0, Table)),
    finish(lists:duplicate(3, fun() -> hot(fun(_) -> ets:update_counter(Table, n, 1, {n, 0}) end) end)),
    ?SAME([{n, 9000}], ets:take(Table, n)),
    ets:delete(Table),
    ?RAISES(badarg, ets:lookup(Table, 1)).

%% A value stays whole in the processes that hold it after it has been replaced.
persistent() ->
    Value = fun(N) -> {lists:seq(1, N), <<N:800>>} end,
    Held = [begin persistent_term:put(key, Value(N)), persistent_term:get(key) end || N <- lists:seq(1, 20)],
    ?SAME(true, persistent_term:erase(key)),
    receive after 20 -> garbage_collect() end,
    ?SAME([Value(N) || N <- lists:seq(1, 20)], Held),
    ?SAME(default, persistent_term:get(key, default)).

finish(Funs) ->
    [receive {'DOWN', Monitor, _, _, Why} -> ?SAME(normal, Why) end || {_, Monitor} <- [spawn_monitor(F) || F <- Funs]].
