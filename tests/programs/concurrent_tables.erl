%% Tables that are tuned for concurrency behave as the others do.
-module(concurrent_tables).
-include("check.hrl").

main() ->
    [Check(ets:new(t, [public, Kind | [{Option, true} || Option <- Options]]))
     || Check <- [fun traversals/1, fun lists_go_in_at_once/1], Kind <- [set, ordered_set, bag],
        Options <- [[read_concurrency], [write_concurrency], [read_concurrency, write_concurrency]]],
    counters_lose_nothing(ets:new(counted, [public, named_table, {write_concurrency, auto}, {read_concurrency, true}])).

traversals(Table) ->
    Keys = lists:seq(1, 300),
    ets:insert(Table, [{Key, Key} || Key <- Keys]),
    Spec = [{{'$1', '_'}, [], ['$1']}],
    ?SAME(Keys, lists:sort(ets:select(Table, Spec))),
    ?SAME(Keys, lists:sort(chunks(ets:select(Table, Spec, 7)))),
    ?SAME(Keys, lists:sort(slots(Table, 0))),
    ?SAME(false, ets:insert_new(Table, [{0, 0}, {300, 0}])),
    ?SAME(2, ets:select_delete(Table, [{{Key, '_'}, [], [true]} || Key <- [0, 299, 300]])),
    ets:safe_fixtable(Table, true),
    ?SAME(lists:seq(1, 298), lists:sort(drain(Table, ets:first(Table)))),
    ?SAME(0, ets:info(Table, size)).

chunks('$end_of_table') -> [];
chunks({Chunk, Continuation}) -> Chunk ++ chunks(ets:select(Continuation)).

slots(Table, Slot) ->
    case ets:slot(Table, Slot) of
        '$end_of_table' -> [];
        Objects -> [Key || {Key, _} <- Objects] ++ slots(Table, Slot + 1)
    end.

drain(_, '$end_of_table') -> [];
drain(Table, Key) -> ets:delete(Table, Key), [Key | drain(Table, ets:next(Table, Key))].

%% Of several processes that claim the same keys, one gets them all.
lists_go_in_at_once(Table) ->
    together(fun() -> [ets:insert_new(Table, [{{Round, N}, self()} || N <- [1, 2, 3]]) || Round <- lists:seq(1, 30)] end),
    [[Owner, Owner, Owner] = ets:match(Table, {{Round, '_'}, '$1'}) || Round <- lists:seq(1, 30)].

counters_lose_nothing(Table) ->
    together(fun() -> [ets:update_counter(Table, N rem 10, 1, {key, 0}) || N <- lists:seq(1, 500)] end),
    ?SAME([{Key, 200} || Key <- lists:seq(0, 9)], lists:sort(ets:tab2list(Table))).

together(Work) ->
    [receive {'DOWN', Monitor, _, _, Why} -> normal = Why end || {_, Monitor} <- [spawn_monitor(Work) || _ <- [1, 2, 3, 4]]].
