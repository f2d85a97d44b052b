%% ETS and the other shared stores.
-module(sweep_tables).
-export([lines/1]).

-spec lines(pos_integer()) -> [{atom(), fun(() -> term())}].
lines(Size) ->
    Rows = [{N, list_to_binary(Word), N rem 7} || {N, Word} <- lists:enumerate(bench_input:words(Size, 1))],
    [Set, Ordered, Scratch] = Tables = [ets:new(sweep, [public, Kind]) || Kind <- [set, ordered_set, set]],
    _ = [ets:insert(Table, Rows) || Table <- Tables],
    {Row, Atomics, Counters} = {lists:last(Rows), atomics:new(Size, []), counters:new(Size, [write_concurrency])},
    persistent_term:put({sweep, Size}, Rows),
    [{lookup, fun() -> ets:lookup(Set, Size) end},
     {lookup_element, fun() -> ets:lookup_element(Set, Size, 2) end},
     {insert, fun() -> ets:insert(Set, Row) end},
     {insert_delete, fun() -> ets:insert(Set, {new, Size}), ets:delete(Set, new) end},
     {update_counter, fun() -> ets:update_counter(Scratch, Size, {3, 1}) end},
     {ordered_lookup, fun() -> ets:lookup(Ordered, Size) end},
     {ordered_insert, fun() -> ets:insert(Ordered, Row) end},
     {ordered_next, fun() -> ets:next(Ordered, 1) end},
     {select, fun() -> length(ets:select(Set, [{{'$1', '_', '$2'}, [{'<', '$2', 2}], ['$1']}])) end},
     {match_key, fun() -> ets:match(Set, {Size, '$1', '_'}) end},
     {tab2list, fun() -> length(ets:tab2list(Set)) end},
     {fill_new, fun() -> Table = ets:new(sweep, []), ets:insert(Table, Rows), ets:delete(Table) end},
     {atomics, fun() -> atomics:add(Atomics, Size, 1) end},
     {counters, fun() -> counters:add(Counters, Size, 1) end},
     {persistent_term, fun() -> persistent_term:get({sweep, Size}) end}].
