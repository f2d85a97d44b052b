%% Calls, round trips and streams of messages between two nodes of the runtime, on loopback.
-module(two_nodes).
-export([run/2]).
%% The port is in each node's name, so that no epmd is needed.
-export([start_link/0, register_node/3, listen_port_please/2, port_please/2, address_please/3]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Kind, Scale) ->
    {Peer, Node} = start_nodes(),
    Order = fun(N) -> {order, N, #{item => <<"a small thing">>, state => open, tags => [new, paid], price => N / 7}} end,
    bench_node:restart_clock(),
    Counts =
        case Kind of
            1 -> [round_trips(Node, 1, 40 * Scale, ping), round_trips(Node, 100, 10 * Scale, Order(1)),
                  bench_input:checksum(20 * Scale, fun(N) -> erpc:call(Node, erlang, abs, [N], 5000) end)];
            2 -> [stream(Node, 2000 * Scale, Order(1)), stream(Node, 3 * Scale, [Order(N) || N <- lists:seq(1, 1000)]),
                  stream(Node, 200 * Scale, bench_input:bytes(10000, 1))]
        end,
    peer:cast(Peer, erlang, halt, []),
    lists:sum(Counts).

-spec start_nodes() -> {pid(), node()}.
start_nodes() ->
    Settings = [{epmd_module, ?MODULE}, {inet_dist_use_interface, {127, 0, 0, 1}}],
    ok = application:set_env([{kernel, Settings}]),
    {ok, _} = net_kernel:start(list_to_atom(free_name() ++ "@127.0.0.1"), #{name_domain => longnames}),
    Flags = [["-kernel", atom_to_list(Key), lists:flatten(io_lib:write(Value))] || {Key, Value} <- Settings],
    Arguments = ["-start_epmd", "false", "-pa", filename:dirname(code:which(?MODULE)) | lists:append(Flags)],
    {ok, Peer, Node} = peer:start(#{name => free_name(), host => "127.0.0.1", connection => standard_io, args => Arguments}),
    pong = net_adm:ping(Node),
    {Peer, Node}.

-spec free_name() -> string().
free_name() ->
    {ok, Socket} = gen_tcp:listen(0, [{ip, loopback}]),
    {ok, Port} = inet:port(Socket),
    ok = gen_tcp:close(Socket),
    "n" ++ integer_to_list(Port).

-spec round_trips(node(), pos_integer(), pos_integer(), term()) -> integer().
round_trips(Node, Clients, Count, Message) ->
    Client = fun() ->
        Echo = spawn(Node, fun() -> repeat(Count, fun() -> receive {From, Term} -> From ! Term end end) end),
        repeat(Count, fun() -> Echo ! {self(), Message}, receive Message -> ok end end)
    end,
    lists:foreach(fun await/1, [spawn_monitor(Client) || _ <- lists:seq(1, Clients)]),
    Clients * Count.

-spec stream(node(), pos_integer(), term()) -> integer().
stream(Node, Count, Message) ->
    {Sink, _} = Monitored = erlang:spawn_monitor(Node, fun() -> repeat(Count, fun() -> receive _ -> ok end end) end),
    repeat(Count, fun() -> Sink ! Message end),
    await(Monitored),
    Count.

-spec await({pid(), reference()}) -> ok.
await({_, Monitor}) -> receive {'DOWN', Monitor, _, _, Reason} -> normal = Reason, ok end.

-spec repeat(non_neg_integer(), fun(() -> term())) -> ok.
repeat(0, _) -> ok;
repeat(Count, Step) -> _ = Step(), repeat(Count - 1, Step).

-spec start_link() -> ignore.
start_link() -> ignore.

-spec register_node(term(), inet:port_number(), term()) -> {ok, pos_integer()}.
register_node(_, Port, _) -> {ok, Port}.

-spec listen_port_please(atom() | string(), term()) -> {ok, inet:port_number()}.
listen_port_please(Name, _) -> {ok, list_to_integer(tl(lists:concat([Name])))}.

-spec port_please(atom() | string(), term()) -> {port, inet:port_number(), 6}.
port_please(Name, Host) -> {port, element(2, listen_port_please(Name, Host)), 6}.

-spec address_please(term(), term(), term()) -> {ok, inet:ip_address()}.
address_please(_, _, _) -> {ok, {127, 0, 0, 1}}.
