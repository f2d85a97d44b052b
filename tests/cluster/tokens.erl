%% Traces that cross a connection.
-module(tokens).
-export([traces/0]).
-import(cluster, [next/0]).

traces() ->
    {_, Node} = cluster:start(b),
    pong = net_adm:ping(Node),
    %% Loading a module would send messages.
    [{module, _} = erpc:call(Each, code, ensure_loaded, [Module]) || Each <- [node(), Node], Module <- [?MODULE, seq_trace]],
    process_flag(trap_exit, true),
    [Check(Node) || Check <- [fun messages/1, fun exits/1, fun spawns/1, fun links/1, fun busy_connection/1]].

%% Runs Fun in a new process that has a token, and gives what it returns and the token that it is left with.
with_token(Fun) ->
    {Pid, Monitor} = spawn_monitor(fun() ->
        process_flag(trap_exit, true),
        seq_trace:set_token(label, {any, term}),
        Result = Fun(),
        exit({Result, seq_trace:set_token([])})
    end),
    {'DOWN', Monitor, process, Pid, Outcome} = next(),
    Outcome.

messages(Node) ->
    Self = self(),
    Echo = spawn(Node, fun() ->
        register(echo, self()),
        Self ! alias([priority]),
        [receive From -> From ! seq_trace:get_token(serial) end || _ <- [1, 2, 3, 4]]
    end),
    Alias = next(),
    Sends = [{Echo, []}, {{echo, Node}, []}, {Alias, []}, {Alias, [priority]}],
    {[{serial, {0, 1}}, {serial, {2, 3}}, {serial, {4, 5}}, {serial, {6, 7}}], {0, {any, term}, 8, Echo, 7}} =
        with_token(fun() -> [begin erlang:send(To, self(), Options), next() end || {To, Options} <- Sends] end).

exits(Node) ->
    Other = spawn(Node, fun() -> receive Reason -> exit(Reason) end end),
    {{'EXIT', Other, done}, {0, {any, term}, 2, Other, 1}} = with_token(fun() -> link(Other), Other ! done, next() end).

spawns(Node) ->
    {{Child, {0, {any, term}, 2, _, 0}}, {0, {any, term}, 3, Child, 2}} = with_token(fun() ->
        Self = self(),
        {spawn(Node, fun() -> Self ! seq_trace:get_token() end), next()}
    end),
    {{spawn_reply, _, error, badopt}, {0, {any, term}, 2, Node, 1}} =
        with_token(fun() -> spawn_request(Node, fun() -> ok end, [unknown]), next() end).

links(Node) ->
    Traced = spawn(fun() -> receive stop -> ok end end),
    1 = erlang:trace(Traced, true, [procs]),
    Other = spawn(Node, fun() -> link(Traced), unlink(Traced), Traced ! stop end),
    [{trace, Traced, getting_linked, Other}, {trace, Traced, getting_unlinked, Other}, {trace, Traced, exit, normal}] =
        [next() || _ <- [1, 2, 3]].

busy_connection(Node) ->
    erlang:system_monitor(self(), [busy_dist_port]),
    Sender = spawn(fun Flood() -> {nobody, Node} ! <<0:80000000>>, Flood() end),
    {monitor, Sender, busy_dist_port, Port} = next(),
    exit(Sender, kill),
    [{Node, Port}] = erlang:system_info(dist_ctrl).
