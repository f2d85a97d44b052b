%% gen_tcp and gen_udp, on loopback.
-module(sockets).
-include("check.hrl").

main() ->
    [stream(Address) || Address <- [{127, 0, 0, 1}, {local, <<"stream.sock">>} | ipv6()]],
    [datagrams(Ip) || Ip <- [{127, 0, 0, 1} | ipv6()]],
    ok = file:delete("stream.sock"),
    active_modes(),
    packets(),
    failures(),
    half_close(),
    back_pressure(),
    queued_data_outlives_its_sender(),
    files().

ipv6() ->
    {ok, Interfaces} = inet:getifaddrs(),
    {ok, Entries} = net:getifaddrs(inet),
    ?SAME([Ip || {_, Properties} <- Interfaces, {addr, {127, _, _, _} = Ip} <- Properties],
          [Ip || #{addr := #{addr := {127, _, _, _} = Ip}} <- Entries]),
    [Ip || {_, Properties} <- Interfaces, {addr, {0, 0, 0, 0, 0, 0, 0, 1} = Ip} <- Properties].

pair(Options) -> pair({127, 0, 0, 1}, Options).

pair(Address, Options) ->
    All = [binary, {active, false} | Options],
    {ok, Listener} = gen_tcp:listen(0, [{ifaddr, Address} | All]),
    Port = case inet:sockname(Listener) of {ok, {local, _}} -> 0; {ok, {_, Number}} -> Number end,
    {ok, Client} = gen_tcp:connect(Address, Port, All),
    {ok, Server} = gen_tcp:accept(Listener),
    ok = gen_tcp:close(Listener),
    {Client, Server}.

next() -> receive Message -> Message after 20000 -> error(no_message) end.

stream(Address) ->
    {Client, Server} = pair(Address, []),
    ?SAME(inet:sockname(Server), inet:peername(Client)),
    ok = gen_tcp:send(Client, ["he", <<"llo">>]),
    ?SAME({ok, <<"hel">>}, gen_tcp:recv(Server, 3)),
    ?SAME({error, timeout}, gen_tcp:recv(Server, 3, 10)),
    ?SAME({ok, <<"lo">>}, gen_tcp:recv(Server, 0)),
    ?SAME({ok, [{send_oct, 5}]}, inet:getstat(Client, [send_oct])),
    ok = gen_tcp:close(Client),
    ?SAME({error, closed}, gen_tcp:recv(Server, 0)),
    ?SAME({error, enotconn}, gen_tcp:recv(Server, 0)),
    ?SAME({error, closed}, gen_tcp:send(Server, "late")),
    ok = gen_tcp:close(Server).

datagrams(Ip) ->
    {ok, Passive} = gen_udp:open(0, [binary, {ip, Ip}, {active, false}]),
    {ok, Active} = gen_udp:open(0, [{ip, Ip}, {active, 1}]),
    [{ok, PassivePort}, {ok, ActivePort}] = [inet:port(Passive), inet:port(Active)],
    ?SAME({error, timeout}, gen_udp:recv(Passive, 0, 0)),
    ok = gen_udp:send(Active, Ip, PassivePort, "ping"),
    ?SAME({ok, {Ip, ActivePort, <<"ping">>}}, gen_udp:recv(Passive, 0)),
    ok = gen_udp:connect(Passive, Ip, ActivePort),
    ok = gen_udp:send(Passive, "pong"),
    ?SAME({udp, Active, Ip, PassivePort, "pong"}, next()),
    ?SAME({udp_passive, Active}, next()).

active_modes() ->
    {Client, Server} = pair([{packet, 2}, {nodelay, true}]),
    ?SAME({ok, [{packet, 2}, {nodelay, true}]}, inet:getopts(Server, [packet, nodelay])),
    [ok = gen_tcp:send(Client, <<N>>) || N <- [1, 2, 3, 4]],
    ok = gen_tcp:close(Client),
    ok = inet:setopts(Server, [{active, once}]),
    ?SAME({tcp, Server, <<1>>}, next()),
    ok = inet:setopts(Server, [{active, 2}]),
    ?SAME([{tcp, Server, <<2>>}, {tcp, Server, <<3>>}, {tcp_passive, Server}], [next() || _ <- [1, 2, 3]]),
    process_flag(trap_exit, true),
    Monitor = monitor(port, Server),
    ok = inet:setopts(Server, [list, {active, true}]),
    ?SAME([{tcp, Server, [4]}, {tcp_closed, Server}, {'DOWN', Monitor, port, Server, normal}],
          [next() || _ <- [1, 2, 3]]),
    process_flag(trap_exit, false),
    ?SAME({messages, []}, process_info(self(), messages)).

packets() ->
    {Client, Server} = pair([]),
    ok = gen_tcp:send(Client, ["one\nGET /a HTTP/1.1\r\nHost: b\r\n\r\n", <<1, 0, 200>>]),
    ok = inet:setopts(Server, [{packet, line}]),
    ?SAME({ok, <<"one\n">>}, gen_tcp:recv(Server, 0)),
    ok = inet:setopts(Server, [{packet, http_bin}]),
    ?SAME({ok, {http_request, 'GET', {abs_path, <<"/a">>}, {1, 1}}}, gen_tcp:recv(Server, 0)),
    {ok, {http_header, _, 'Host', _, <<"b">>}} = gen_tcp:recv(Server, 0),
    ?SAME({ok, http_eoh}, gen_tcp:recv(Server, 0)),
    ok = inet:setopts(Server, [{packet, 1}, {packet_size, 100}]),
    ?SAME({ok, <<0>>}, gen_tcp:recv(Server, 0)),
    ?SAME({error, emsgsize}, gen_tcp:recv(Server, 0)).

failures() ->
    {ok, Listener} = gen_tcp:listen(0, [{ip, loopback}]),
    {ok, Port} = inet:port(Listener),
    ?SAME({error, timeout}, gen_tcp:accept(Listener, 10)),
    ?SAME({error, eaddrinuse}, gen_tcp:listen(Port, [{ip, loopback}])),
    {ok, Id} = prim_inet:async_accept(Listener, -1),
    ok = gen_tcp:close(Listener),
    ?SAME({inet_async, Listener, Id, {error, closed}}, next()),
    ?SAME({error, econnrefused}, gen_tcp:connect({127, 0, 0, 1}, Port, [])),
    {Client, Server} = pair([{show_econnreset, true}, {linger, {true, 0}}]),
    ok = gen_tcp:close(Client),
    ?SAME({error, econnreset}, gen_tcp:recv(Server, 0)).

half_close() ->
    {Client, Server} = pair([{exit_on_close, false}]),
    ok = gen_tcp:shutdown(Client, write),
    ?SAME({error, closed}, gen_tcp:recv(Server, 0)),
    ok = gen_tcp:send(Server, "still"),
    ?SAME({ok, <<"still">>}, gen_tcp:recv(Client, 5)).

back_pressure() ->
    {Client, _Server} = pair([{send_timeout, 20}, {sndbuf, 4096}, {recbuf, 4096}]),
    Results = fun Send() -> case gen_tcp:send(Client, <<0:4096/unit:8>>) of ok -> Send(); Other -> Other end end,
    ?SAME({error, timeout}, Results()).

queued_data_outlives_its_sender() ->
    {Client, Server} = pair([{packet, 4}, {sndbuf, 65536}]),
    Large = binary:copy(<<"0123456789">>, 300000),
    {Sender, Monitor} = spawn_monitor(fun() -> receive go -> ok = gen_tcp:send(Client, Large) end end),
    ok = gen_tcp:controlling_process(Client, Sender),
    Sender ! go,
    ?SAME({'DOWN', Monitor, process, Sender, normal}, next()),
    ?SAME(true, {ok, Large} =:= gen_tcp:recv(Server, 0)),
    ?SAME({error, closed}, gen_tcp:recv(Server, 0)).

files() ->
    {Client, Server} = pair([]),
    ok = file:write_file("sent.txt", "contents"),
    ?SAME({ok, 8}, file:sendfile("sent.txt", Client)),
    ?SAME({ok, <<"contents">>}, gen_tcp:recv(Server, 8)).
