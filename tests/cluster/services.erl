%% OTP's libraries and tools that span nodes.
-module(services).
-export([libraries/0, mnesia/0, remote_shell/0, tls/0]).
-import(cluster, [await/1]).

libraries() ->
    {ok, Peer, Node} = peer:start(#{name => b, host => "127.0.0.1", exec => cluster:other_erl(), wait_boot => 120000}),
    Me = self(),
    Node = rpc:call(Node, erlang, node, []),
    {badrpc, {'EXIT', {badarith, _}}} = rpc:call(Node, erlang, '/', [1, 0]),
    [{ok, 3}, {throw, 3}] = erpc:multicall([Node], erlang, abs, [-3]) ++ erpc:multicall([Node], erlang, throw, [3]),

    ok = global:sync(),
    yes = global:register_name(shared, Me),
    Me = erpc:call(Node, global, whereis_name, [shared]),

    {ok, _} = pg:start(pg),
    {ok, _} = erpc:call(Node, pg, start, [pg]),
    ok = pg:join(team, Me),
    await(fun() -> erpc:call(Node, pg, get_members, [team]) =:= [Me] end),

    ok = file:write_file(".hosts.erlang", ""),
    [] = pool:start(workers),
    attached = pool:attach(Node),
    Workers = [pool:pspawn(erlang, send, [Me, worked]) || _ <- lists:seq(1, 20)],
    [receive worked -> ok end || _ <- Workers],
    true = lists:member(Node, [node(Worker) || Worker <- Workers]),

    ok = peer:stop(Peer),
    await(fun() -> nodes() =:= [] end).

mnesia() ->
    {_, Node} = cluster:start(b),
    Nodes = [node(), Node],
    ok = mnesia:create_schema(Nodes),
    [{ok, ok}, {ok, ok}] = erpc:multicall(Nodes, mnesia, start, []),
    {atomic, ok} = mnesia:create_table(squares, [{disc_copies, Nodes}]),
    Write = fun(First, Last) -> [mnesia:write({squares, N, N * N}) || N <- lists:seq(First, Last)], ok end,
    {atomic, ok} = mnesia:sync_transaction(Write, [1, 100]),
    [{squares, 7, 49}] = erpc:call(Node, mnesia, dirty_read, [squares, 7]),
    stopped = erpc:call(Node, mnesia, stop, []),
    {atomic, ok} = mnesia:transaction(Write, [101, 1000]),
    ok = erpc:call(Node, mnesia, start, []),
    ok = erpc:call(Node, mnesia, wait_for_tables, [[squares], infinity]),
    1000 = erpc:call(Node, mnesia, table_info, [squares, size]).

%% The shell's node has no name until this one gives it one.
remote_shell() ->
    register(waiting, self()),
    Shell = open_port({spawn_executable, cluster:other_erl()},
                      [{args, ["-name", "undefined@127.0.0.1", "-remsh", atom_to_list(node())]}]),
    port_command(Shell, "waiting ! {typed, node(), nodes(hidden)}.\n"),
    receive {typed, Node, Hidden} -> {Node, [_]} = {node(), Hidden} end,
    {os_pid, OsPid} = erlang:port_info(Shell, os_pid),
    cluster:signal("KILL", integer_to_list(OsPid)).

tls() ->
    Key = [{key, {namedCurve, secp256r1}}, {digest, sha256}],
    Chain = #{root => Key, peer => Key},
    #{server_config := Server, client_config := Client} =
        public_key:pkix_test_data(#{server_chain => Chain, client_chain => Chain}),
    Options = [{server, [{verify, verify_peer} | Server]},
               {client, [{verify, verify_peer}, {server_name_indication, disable} | Client]}],
    ok = file:write_file("tls.conf", io_lib:format("~w.~n", [Options])),
    Flags = ["-proto_dist", "inet_tls", "-ssl_dist_optfile", filename:absname("tls.conf")],
    {Peer, _} = cluster:start(b, cluster:own_erl(), Flags),
    {_, Other} = cluster:start(c, cluster:other_erl(), Flags),
    Check = fun() ->
        [Term = erpc:call(Other, fun() -> Term end) || Term <- [small, rand:bytes(3000000)]],
        [{Other, Controller}] = erlang:system_info(dist_ctrl),
        true = is_pid(Controller),
        monitor_node(Other, true),
        exit(Controller, kill),
        receive {nodedown, Other} -> ok end
    end,
    ok = peer:call(Peer, erlang, apply, [Check, []], infinity).
