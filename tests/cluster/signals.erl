%% Each kind of signal, across a connection.
-module(signals).
-export([all/0]).
-import(cluster, [next/0, await/1]).

all() ->
    {_, Node} = cluster:start(b),
    process_flag(trap_exit, true),
    noconnect = erlang:send({nobody, Node}, hello, [noconnect]),
    [begin Check(Node), {messages, []} = process_info(self(), messages) end
     || Check <- [fun before_the_handshake/1, fun terms/1, fun order/1, fun links/1, fun monitors/1,
                  fun aliases/1, fun spawns/1, fun group_leaders/1, fun back_pressure/1, fun loss/1]].

echo() -> receive {From, Message} -> From ! Message, echo() end.

idle(Node) -> spawn(Node, fun() -> receive Reason -> exit(Reason) end end).

before_the_handshake(Node) ->
    Ref = monitor(process, {nobody, Node}),
    {'DOWN', Ref, process, {nobody, Node}, noproc} = next(),
    [Node] = nodes(),
    [{Node, #{node_type := visible}}] = nodes(connected, #{node_type => true}),
    [{Node, _}] = erlang:system_info(dist_ctrl).

terms(Node) ->
    Echo = spawn(Node, fun echo/0),
    Atoms = [list_to_atom("ätom" ++ integer_to_list(N)) || N <- lists:seq(1, 5000)],
    Terms = [1 bsl 200, 0.5, <<1:3>>, #{self() => Echo}, make_ref(), alias(), hd(erlang:ports()), fun echo/0,
             fun lists:sort/1, list_to_atom(lists:duplicate(255, 16#1F600)), Atoms, lists:seq(1, 200000)
             | [rand:bytes(Size) || Size <- [5000000 | lists:seq(65440, 65540, 4)]]],
    [begin Echo ! {self(), Term}, Term = next() end || Term <- Terms ++ Terms].

order(Node) ->
    Send = fun() ->
        Echo = spawn(Node, fun echo/0),
        Messages = [{N, <<0:(8 * Size)>>} || N <- lists:seq(1, 5), Size <- [3000000, 1, 70000, 2]],
        [Echo ! {self(), Message} || Message <- Messages],
        Messages = [next() || _ <- Messages]
    end,
    Senders = [spawn_opt(Send, [link, {async_dist, Async}]) || Async <- [false, false, true]],
    [receive {'EXIT', Pid, Reason} -> normal = Reason end || Pid <- Senders].

links(Node) ->
    Linked = idle(Node),
    link(Linked),
    {links, [Linked]} = process_info(self(), links),
    {links, [Me]} = erpc:call(Node, erlang, process_info, [Linked, links]),
    Me = self(),
    Large = {large, <<0:2000000>>},
    Linked ! Large,
    {'EXIT', Linked, Large} = next(),
    link(Linked),
    {'EXIT', Linked, noproc} = next(),
    Unlinked = idle(Node),
    [begin link(Unlinked), unlink(Unlinked) end || _ <- lists:seq(1, 100)],
    Ref = monitor(process, Unlinked),
    exit(Unlinked, kill),
    {'DOWN', Ref, process, Unlinked, killed} = next(),
    Killer = spawn(Node, fun() -> exit(Me, because) end),
    {'EXIT', Killer, because} = next().

monitors(Node) ->
    Pid = idle(Node),
    true = erpc:call(Node, erlang, register, [watched, Pid]),
    [ByName, Dropped] = [monitor(process, {watched, Node}, [{tag, gone}]), monitor(process, Pid)],
    true = demonitor(Dropped, [info]),
    {monitors, [{process, {watched, Node}}]} = process_info(self(), monitors),
    {monitored_by, [Me]} = erpc:call(Node, erlang, process_info, [Pid, monitored_by]),
    Me = self(),
    {watched, Node} ! done,
    {gone, ByName, process, {watched, Node}, done} = next().

aliases(Node) ->
    [Once, Urgent] = [alias([reply]), alias([priority])],
    erpc:call(Node, fun() ->
        Once ! first,
        Once ! second,
        erlang:send(Urgent, urgent, [priority]),
        erlang:exit_signal(Urgent, stop, [priority])
    end),
    [urgent, {'EXIT', _, stop}, first] = [next(), next(), next()].

spawns(Node) ->
    Me = self(),
    Request = spawn_request(Node, fun() -> exit(process_info(self(), [parent, priority])) end,
                            [link, monitor, {priority, high}, {reply_tag, started}]),
    {started, Request, ok, Child} = next(),
    Reason = [{parent, Me}, {priority, high}],
    [{'EXIT', Child, Reason}, {'DOWN', Request, process, Child, Reason}] = lists:sort([next(), next()]),
    Bad = spawn_request(Node, fun() -> ok end, [nonsense]),
    {spawn_reply, Bad, error, badopt} = next(),
    Unreachable = spawn_request('nobody@127.0.0.1', fun() -> ok end),
    {spawn_reply, Unreachable, error, noconnection} = next().

group_leaders(Node) ->
    Pid = idle(Node),
    Leader = group_leader(),
    {group_leader, Leader} = erpc:call(Node, erlang, process_info, [Pid, group_leader]),
    Me = self(),
    group_leader(Me, Pid),
    {group_leader, Me} = erpc:call(Node, erlang, process_info, [Pid, group_leader]).

back_pressure(Node) ->
    OsPid = erpc:call(Node, os, getpid, []),
    Data = <<0:400000>>,
    cluster:signal("STOP", OsPid),
    Sender = spawn(fun Flood() -> {nobody, Node} ! Data, Flood() end),
    try
        await(fun() -> erlang:send({nobody, Node}, Data, [nosuspend]) =:= nosuspend end),
        await(fun() -> process_info(Sender, status) =:= {status, suspended} end)
    after
        exit(Sender, kill),
        cluster:signal("CONT", OsPid)
    end,
    Node = erpc:call(Node, erlang, node, []).

loss(Node) ->
    Pid = idle(Node),
    link(Pid),
    Ref = monitor(process, Pid),
    monitor_node(Node, true),
    ok = net_kernel:monitor_nodes(true, #{nodedown_reason => true}),
    true = disconnect_node(Node),
    Losses = lists:sort([next(), next(), next()]),
    [{nodedown, Node}, {'EXIT', Pid, noconnection}, {'DOWN', Ref, process, Pid, noconnection}] = Losses,
    {nodedown, Node, #{nodedown_reason := disconnect}} = next(),
    pong = net_adm:ping(Node),
    {nodeup, Node, #{}} = next().
