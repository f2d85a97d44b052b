-module(table_names).
-include("check.hrl").

main() ->
    %% A continuation follows its table, not the name.
    Fill = fun() -> ets:insert(ets:new(first, [named_table, public]), [{1}, {2}, {3}]) end,
    Fill(),
    {[_], More} = ets:select(first, [{{'$1'}, [], ['$$']}], 1),
    ets:rename(first, second),
    ?SAME(1, length(element(1, ets:select(More)))),
    ets:delete(second),
    Fill(),
    ?RAISES(badarg, ets:select(More)),
    ?RAISES(badarg, ets:next(first, '$end_of_table')),
    ?RAISES(badarg, ets:info(make_ref())),
    ets:insert(first, {4, binary:copy(<<0>>, 1000)}),
    ?SAME([1000], [Size || {_, Size, _} <- ets:info(first, binary)]),

    %% What is in the table only under another name is never seen under this one.
    {Reader, Monitor} = spawn_monitor(fun read/0),
    hot(fun(_) -> ets:insert(ets:rename(first, second), {key}), ets:delete(second, key), ets:rename(second, first) end),
    exit(Reader, done),
    ?SAME(done, receive {'DOWN', Monitor, _, _, Why} -> Why end).

read() ->
    try ets:member(first, key) of true -> exit(seen); false -> ok catch error:badarg -> ok end,
    read().
