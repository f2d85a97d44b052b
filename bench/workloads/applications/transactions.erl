%% Moves amounts between accounts in Mnesia transactions, from several processes.
-module(transactions).
-export([run/3]).

-spec run(pos_integer(), pos_integer(), pos_integer()) -> integer().
run(Accounts, Processes, Transfers) ->
    ok = mnesia:start(),
    {atomic, ok} = mnesia:create_table(account, [{attributes, [id, balance]}]),
    lists:foreach(fun(Id) -> mnesia:dirty_write({account, Id, 0}) end, lists:seq(0, Accounts - 1)),
    Transfer = fun(N) ->
        {atomic, ok} = mnesia:transaction(fun() -> add(N rem Accounts, -1), add(N div Accounts, 1) end)
    end,
    Started = [spawn_monitor(fun() -> lists:foreach(Transfer, bench_input:integers(Transfers, Accounts * Accounts, Seed)) end)
               || Seed <- lists:seq(1, Processes)],
    _ = [receive {'DOWN', Monitor, _, _, normal} -> ok end || {_, Monitor} <- Started],
    lists:sum([Id * Balance || {account, Id, Balance} <- mnesia:dirty_match_object({account, '_', '_'})]).

-spec add(integer(), integer()) -> ok.
add(Id, Amount) ->
    [{account, Id, Balance}] = mnesia:read(account, Id, write),
    mnesia:write({account, Id, Balance + Amount}).
