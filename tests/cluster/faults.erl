%% What goes wrong between nodes, and the names that they go by.
-module(faults).
-export([refusals/0, malformed_packets/0, vanishing_peers/0, names/0]).
-import(cluster, [next/0]).

refusals() ->
    {_, Node} = cluster:start(b),
    erlang:set_cookie(Node, wrong),
    pang = net_adm:ping(Node),
    erlang:set_cookie(Node, erlang:get_cookie()),
    pong = net_adm:ping(Node),
    Output = os:cmd("'" ++ cluster:other_erl() ++ "' -noinput -name b@127.0.0.1 -s erlang halt"),
    true = string:find(Output, "seems to be in use by another Erlang node") =/= nomatch,
    pong = net_adm:ping(Node).

%% A second connection of the node that gets them must stay up.
malformed_packets() ->
    {Peer, Node} = cluster:start(b, cluster:other_erl(), ["-hidden", "-kernel", "logger_level", "error"]),
    {_, Bystander} = cluster:start(c),
    pong = peer:call(Peer, net_adm, ping, [Bystander], infinity),
    Connections = fun() ->
        lists:keyfind(Bystander, 1, peer:call(Peer, erlang, nodes, [connected, #{connection_id => true}], infinity))
    end,
    {Bystander, _} = Before = Connections(),
    Packets = [<<"nonsense">>, <<131, 68>>, <<131, 68, 3, 0>>, <<131, 68, 0, 104, 9>>,
               [112, term_to_binary({99, self()})], [112, term_to_binary({1, not_a_pid, self()})],
               [112, term_to_binary(no_tuple)]],
    [begin
         pong = net_adm:ping(Node),
         monitor_node(Node, true),
         {Node, Socket} = lists:keyfind(Node, 1, erlang:system_info(dist_ctrl)),
         ok = gen_tcp:send(Socket, Packet),
         {nodedown, Node} = next(),
         cluster:await(fun() -> net_adm:ping(Node) =:= pong end)
     end || Packet <- Packets],
    Before = Connections().

vanishing_peers() ->
    Flags = ["-hidden", "-kernel", "net_ticktime", "4", "-kernel", "logger_level", "critical"],
    {Peer, _} = cluster:start(b, cluster:own_erl(), Flags),
    Lose = fun(Name, Signal) ->
        {_, Node} = cluster:start(Name, cluster:other_erl(), Flags),
        OsPid = peer:call(Peer, erpc, call, [Node, os, getpid, []], infinity),
        Watch = fun() ->
            ok = net_kernel:monitor_nodes(true, #{node_type => all, nodedown_reason => true}),
            Call = erpc:send_request(Node, timer, sleep, [infinity]),
            cluster:signal(Signal, OsPid),
            {'EXIT', {{erpc, noconnection}, _}} = (catch erpc:receive_response(Call)),
            receive {nodedown, Node, #{nodedown_reason := Reason}} -> Reason end
        end,
        try peer:call(Peer, erlang, apply, [Watch, []], infinity) after os:cmd("kill -KILL " ++ OsPid) end
    end,
    connection_closed = Lose(c, "KILL"),
    net_tick_timeout = Lose(d, "STOP").

%% A node takes a short name, gives it up, and is then named by its peer.
names() ->
    Start = fun(Options) ->
        Path = ["-pa", filename:dirname(code:which(?MODULE))],
        peer:start(Options#{connection => standard_io, wait_boot => 120000, args => Path})
    end,
    {ok, _, Short} = Start(#{name => b, host => "localhost", longnames => false, exec => cluster:other_erl()}),
    {ok, Peer, _} = Start(#{exec => cluster:own_erl()}),
    Rename = fun() ->
        {Me, Ref} = {self(), make_ref()},
        ok = net_kernel:monitor_nodes(true),
        {ok, _} = net_kernel:start(c@localhost, #{name_domain => shortnames}),
        {nodeup, c@localhost} = next(),
        {Me, Ref, c@localhost} = erpc:call(Short, fun() -> {Me, Ref, node(Me)} end),
        {nodeup, Short} = next(),
        ok = net_kernel:stop(),
        [{nodedown, Short}, {nodedown, c@localhost}] = [next(), next()],
        {nonode@nohost, false, true} = {node(Me), is_alive(), is_process_alive(Me)},
        {ok, _} = net_kernel:start(undefined@localhost, #{name_domain => shortnames}),
        true = net_kernel:connect_node(Short),
        [Given] = erpc:call(Short, erlang, nodes, [hidden]),
        Given = node(Me),
        ok
    end,
    ok = peer:call(Peer, erlang, apply, [Rename, []], infinity).
