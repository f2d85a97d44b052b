%% Processes read one table and count in another, at the same time.
-module(shared_table).
-export([run/3]).

-spec run(pos_integer(), pos_integer(), pos_integer()) -> integer().
run(Processes, Count, Rounds) ->
    Users = ets:new(users, [public, {read_concurrency, true}]),
    Visits = ets:new(visits, [public, {write_concurrency, true}]),
    ets:insert(Users, [{Id, integer_to_binary(Id), [reader, Id rem 7]} || Id <- lists:seq(0, Count - 1)]),
    Visit = fun(Id) ->
        [{_, _, [_, Weight]}] = ets:lookup(Users, Id),
        ets:update_counter(Visits, Id, Weight, {Id, 0})
    end,
    Work = fun(Seed) ->
        Ids = bench_input:integers(Count, Count, Seed),
        lists:foreach(fun(_) -> lists:foreach(Visit, Ids) end, lists:seq(1, Rounds))
    end,
    Started = [spawn_monitor(fun() -> Work(Seed) end) || Seed <- lists:seq(1, Processes)],
    _ = [receive {'DOWN', Monitor, _, _, normal} -> ok end || {_, Monitor} <- Started],
    ets:foldl(fun({Id, Total}, Sum) -> Sum + Id * Total end, 0, Visits).
