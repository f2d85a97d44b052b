%% Steps five replicas of a log through appends and acknowledgements, on a network that drops messages.
-module(consensus).
-export([run/2]).

-record(replica, {id :: integer(), log = [] :: [{integer(), term()}], last = 0 :: integer(), committed = 0 :: integer(),
                  matched = #{} :: #{integer() => integer()}, store = #{} :: map(), peers :: [integer()]}).
-record(append, {from :: integer(), previous :: integer(), entries :: [{integer(), term()}], committed :: integer()}).
-record(appended, {from :: integer(), last :: integer()}).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Commands = [{put, N rem 50, N} || N <- bench_input:integers(Count, 100000, 21)],
    Ids = lists:seq(1, 5),
    bench_input:checksum(Rounds, fun(Round) ->
        Cluster = maps:from_list([{Id, #replica{id = Id, peers = Ids -- [Id]}} || Id <- Ids]),
        Submit = fun(Command, {Replicas, Luck}) -> deliver(queue:from_list([{1, Command}]), Replicas, Luck) end,
        {Final, _} = lists:foldl(Submit, {Cluster, Round}, Commands),
        lists:sum([Committed + lists:sum(maps:values(Store)) || #replica{committed = Committed, store = Store} <- maps:values(Final)])
    end).

-spec deliver(queue:queue(), map(), integer()) -> {map(), integer()}.
deliver(Network, Replicas, Luck) ->
    Next = (Luck * 1103515245 + 12345) rem 2147483648,
    case queue:out(Network) of
        {empty, _} ->
            {Replicas, Luck};
        {{value, {_, #append{}}}, Rest} when Next div 65536 rem 10 =:= 0 ->
            deliver(Rest, Replicas, Next);
        {{value, {To, Message}}, Rest} ->
            {Replica, Sent} = handle(Message, maps:get(To, Replicas)),
            deliver(lists:foldl(fun queue:in/2, Rest, Sent), Replicas#{To := Replica}, Next)
    end.

-spec handle(term(), #replica{}) -> {#replica{}, [{integer(), term()}]}.
handle({put, _, _} = Command, #replica{id = Id, last = Last, log = Log, matched = Matched} = Leader) ->
    Longer = [{Last + 1, Command} | Log],
    Append = fun(Peer) ->
        Previous = maps:get(Peer, Matched, 0),
        {Peer, #append{from = Id, previous = Previous, entries = newer(Previous, Longer), committed = Leader#replica.committed}}
    end,
    {Leader#replica{last = Last + 1, log = Longer}, lists:map(Append, Leader#replica.peers)};
handle(#append{from = From, entries = [{Last, _} | _] = Entries, committed = Committed}, #replica{id = Id} = Follower) ->
    Log = newer(Follower#replica.last, Entries) ++ Follower#replica.log,
    {commit(min(Committed, Last), Follower#replica{log = Log, last = Last}), [{From, #appended{from = Id, last = Last}}]};
handle(#appended{from = From, last = Last}, #replica{matched = Matched, peers = Peers} = Leader) ->
    Updated = Matched#{From => Last},
    Majority = lists:nth(3, lists:sort([maps:get(Peer, Updated, 0) || Peer <- Peers])),
    {commit(Majority, Leader#replica{matched = Updated}), []}.

-spec newer(integer(), [{integer(), term()}]) -> [{integer(), term()}].
newer(Index, Log) -> lists:takewhile(fun({I, _}) -> I > Index end, Log).

-spec commit(integer(), #replica{}) -> #replica{}.
commit(Index, #replica{committed = Committed} = Replica) when Index =< Committed -> Replica;
commit(Index, #replica{committed = Committed, log = Log, store = Store} = Replica) ->
    Apply = fun({I, {put, Key, Value}}, Acc) when I =< Index -> Acc#{Key => Value};
               (_, Acc) -> Acc
            end,
    Replica#replica{committed = Index, store = lists:foldr(Apply, Store, newer(Committed, Log))}.
