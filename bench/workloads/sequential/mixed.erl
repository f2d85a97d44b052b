%% A bit of everything: lists, trees, records, exceptions, conversions, ETS and messages.
-module(mixed).
-export([run/2]).

-record(account, {balance = 0 :: integer(), deposits = 0 :: integer(), refusals = 0 :: integer()}).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Size, Rounds) ->
    Numbers = bench_input:integers(Size, 10000, 1),
    Parts = [fun pipeline/1, fun tree/1, fun ledger/1, fun convert/1, fun table/1, fun dictionary/1, fun calls/1],
    bench_input:checksum(Rounds, fun(_) -> lists:sum([Part(Numbers) || Part <- Parts]) end).

-spec pipeline([integer()]) -> integer().
pipeline(Numbers) ->
    {Even, Odd} = lists:partition(fun(N) -> N rem 2 =:= 0 end, Numbers),
    Pairs = lists:zip(lists:sort(Numbers), lists:reverse(Even, Odd)),
    lists:foldl(fun({A, B}, Sum) -> Sum + abs(A - B) end, 0, Pairs).

-spec tree([integer()]) -> integer().
tree(Numbers) ->
    Tree = lists:foldl(fun(N, Acc) -> gb_trees:enter(N, N * N, Acc) end, gb_trees:empty(), Numbers),
    length([N || N <- Numbers, gb_trees:is_defined(N + 1, Tree)]).

-spec ledger([integer()]) -> integer().
ledger(Numbers) ->
    Apply = fun(N, Account) ->
        try
            transact(N - 5500, Account)
        catch
            throw:overdrawn -> Account#account{refusals = Account#account.refusals + 1}
        end
    end,
    #account{balance = Balance, refusals = Refusals} = lists:foldl(Apply, #account{}, Numbers),
    Balance + Refusals.

-spec transact(integer(), #account{}) -> #account{}.
transact(Amount, #account{balance = Balance, deposits = Deposits} = Account) when Amount > 0 ->
    Account#account{balance = Balance + Amount, deposits = Deposits + 1};
transact(Amount, #account{balance = Balance} = Account) when Balance + Amount >= 0 ->
    Account#account{balance = Balance + Amount};
transact(_, _) ->
    throw(overdrawn).

-spec convert([integer()]) -> integer().
convert(Numbers) ->
    lists:sum([binary_to_integer(list_to_binary([$1 | integer_to_list(N)])) + trunc(N / 3) || N <- Numbers]).

-spec table([integer()]) -> integer().
table(Numbers) ->
    Table = ets:new(?MODULE, [set]),
    lists:foreach(fun(N) -> ets:insert(Table, {N, {square, N * N}}) end, Numbers),
    Sum = lists:sum([Square || N <- Numbers, {_, {square, Square}} <- ets:lookup(Table, N + 1)]),
    ets:delete(Table),
    Sum.

-spec dictionary([integer()]) -> integer().
dictionary(Numbers) ->
    lists:foreach(fun(N) -> put(N rem 64, N) end, Numbers),
    lists:sum([get(N rem 64) || N <- Numbers]).

-spec calls([integer()]) -> integer().
calls(Numbers) ->
    Server = spawn_link(fun() -> serve(0) end),
    Totals = [call(Server, N) || N <- Numbers, N rem 4 =:= 0],
    Server ! stop,
    lists:sum(Totals).

-spec call(pid(), integer()) -> integer().
call(Server, N) ->
    Tag = make_ref(),
    Server ! {add, self(), Tag, N},
    receive {Tag, Total} -> Total end.

-spec serve(integer()) -> ok.
serve(Total) ->
    receive
        {add, From, Tag, N} ->
            From ! {Tag, Total + N},
            serve(Total + N);
        stop ->
            ok
    end.
