%% Times messages between two nodes of one runtime: `erl -noshell -sname a@localhost -run bench_cluster main SCALE`.
-module(bench_cluster).
-export([main/1]).

%% Prints the elapsed time of each workload, and the CPU time of both nodes together.
-spec main([string(), ...]) -> no_return().
main([Text | Only]) ->
    Scale = list_to_integer(Text),
    {ok, Peer, Node} = peer:start(#{name => peer:random_name(), host => "localhost",
                                    args => ["-pa", filename:dirname(code:which(?MODULE))]}),
    Order = fun(N) -> {order, N, #{item => <<"a small thing">>, state => open, tags => [new, paid], price => N / 7}} end,
    Workloads = [{"round_trips", fun() -> round_trips(Node, 1, 200 * Scale, ping) end},
                 {"many_round_trips", fun() -> round_trips(Node, 100, 20 * Scale, Order(1)) end},
                 {"erpc", fun() -> repeat(100 * Scale, fun() -> erpc:call(Node, erlang, abs, [1], 5000) end) end},
                 {"small_stream", fun() -> stream(Node, 5000 * Scale, Order(1)) end},
                 {"term_stream", fun() -> stream(Node, 10 * Scale, [Order(N) || N <- lists:seq(1, 1000)]) end},
                 {"binary_stream", fun() -> stream(Node, 500 * Scale, rand:bytes(10000)) end},
                 {"large_binaries", fun() -> stream(Node, 2 * Scale, rand:bytes(4000000)) end}],
    _ = [measure(Node, Name, Run) || {Name, Run} <- Workloads, Only =:= [] orelse lists:member(Name, Only)],
    peer:stop(Peer),
    halt().

-spec measure(node(), string(), fun(() -> ok)) -> ok.
measure(Node, Name, Run) ->
    Cpu = fun() -> lists:sum([Total || {ok, {Total, _}} <- erpc:multicall([node(), Node], erlang, statistics, [runtime])]) end,
    Before = Cpu(),
    {Elapsed, ok} = timer:tc(Run, millisecond),
    io:format("~-18s ~6b ms ~6b ms of CPU~n", [Name, Elapsed, Cpu() - Before]).

-spec round_trips(node(), pos_integer(), pos_integer(), term()) -> ok.
round_trips(Node, Clients, Count, Message) ->
    Client = fun() ->
        Echo = spawn(Node, fun() -> repeat(Count, fun() -> receive {From, Term} -> From ! Term end end) end),
        repeat(Count, fun() -> Echo ! {self(), Message}, receive _ -> ok end end)
    end,
    lists:foreach(fun await/1, [spawn_monitor(Client) || _ <- lists:seq(1, Clients)]).

-spec stream(node(), pos_integer(), term()) -> ok.
stream(Node, Count, Message) ->
    {Sink, _} = Monitored = erlang:spawn_monitor(Node, fun() -> repeat(Count, fun() -> receive _ -> ok end end) end),
    repeat(Count, fun() -> Sink ! Message end),
    await(Monitored).

-spec await({pid(), reference()}) -> ok.
await({_, Monitor}) -> receive {'DOWN', Monitor, _, _, normal} -> ok end.

-spec repeat(non_neg_integer(), fun(() -> term())) -> ok.
repeat(0, _) -> ok;
repeat(Count, Step) -> _ = Step(), repeat(Count - 1, Step).
