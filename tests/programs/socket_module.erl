%% The socket and net modules, and gen_tcp and gen_udp on top of them.
-module(socket_module).
-include("check.hrl").

main() ->
    streams(),
    waiting(),
    back_pressure(),
    datagrams(),
    passed_descriptor(),
    owner_exit(),
    files(),
    bad_input(),
    as_backend(),
    names().

pair() ->
    {ok, Listener} = socket:open(inet, stream),
    ok = socket:bind(Listener, loopback),
    ok = socket:listen(Listener),
    {ok, Address} = socket:sockname(Listener),
    {ok, Client} = socket:open(inet, stream),
    ok = socket:connect(Client, Address),
    {ok, Server} = socket:accept(Listener),
    ?SAME({error, timeout}, socket:accept(Listener, 10)),
    ok = socket:close(Listener),
    {Client, Server}.

streams() ->
    {Client, Server} = pair(),
    ?SAME(socket:sockname(Client), socket:peername(Server)),
    ok = socket:sendv(Client, [<<"ab">>, <<"cde">>]),
    ?SAME({ok, <<"ab">>}, socket:recv(Server, 2, [peek])),
    ?SAME({ok, <<"abc">>}, socket:recv(Server, 3)),
    ?SAME({error, {timeout, <<"de">>}}, socket:recv(Server, 3, 10)),
    ok = socket:setopt(Client, {tcp, nodelay}, true),
    ?SAME({ok, true}, socket:getopt(Client, {tcp, nodelay})),
    ok = socket:sendmsg(Client, #{iov => lists:duplicate(2500, <<"x">>)}),
    ?SAME({ok, binary:copy(<<"x">>, 2500)}, socket:recv(Server, 2500)),
    #{counters := #{read_byte := 2507}, protocol := tcp} = socket:info(Server),
    ok = socket:shutdown(Client, write),
    ?SAME({error, closed}, socket:recv(Server)),
    ok = socket:close(Server),
    ?SAME({error, closed}, socket:send(Server, <<"late">>)).

waiting() ->
    {Client, Server} = pair(),
    {select, Cancelled} = socket:recv(Server, 0, nowait),
    ok = socket:cancel(Server, Cancelled),
    {select, {select_info, recv, Handle}} = socket:recv(Server, 0, nowait),
    Self = self(),
    spawn_link(fun() -> Self ! {second, socket:recv(Server, 1)} end),
    ok = socket:send(Client, <<"12">>),
    receive {'$socket', Server, select, Handle} -> ok end,
    ?SAME({ok, <<"1">>}, socket:recv(Server, 1, nowait)),
    ?SAME({ok, <<"2">>}, receive {second, Got} -> Got end),
    {select, {select_info, recv, Last}} = socket:recv(Server, 0, nowait),
    ok = socket:close(Server),
    ?SAME({Last, closed}, receive {'$socket', Server, abort, Why} -> Why end).

back_pressure() ->
    {Client, Server} = pair(),
    ok = socket:setopt(Client, {socket, sndbuf}, 65536),
    Data = binary:copy(<<"0123456789">>, 400000),
    {error, {timeout, Rest}} = socket:send(Client, Data, 20),
    spawn_link(fun() -> ok = socket:send(Client, Rest) end),
    ?SAME(true, {ok, Data} =:= socket:recv(Server, byte_size(Data))).

datagrams() ->
    {ok, Socket} = socket:open(inet, dgram),
    ok = socket:bind(Socket, loopback),
    {ok, Address} = socket:sockname(Socket),
    ok = socket:sendto(Socket, <<>>, Address),
    ?SAME({ok, {Address, <<>>}}, socket:recvfrom(Socket)),
    ok = socket:setopt(Socket, {ip, recvttl}, true),
    Ttl = #{level => ip, type => ttl, value => 7},
    ok = socket:sendmsg(Socket, #{addr => Address, iov => [<<"abc">>], ctrl => [Ttl]}),
    Expected = #{addr => Address, iov => [<<"ab">>], flags => [trunc], ctrl => [Ttl#{data => <<7:32/native>>}]},
    ?SAME({ok, Expected}, socket:recvmsg(Socket, 2, 0)),
    ok = socket:sendmmsg(Socket, [#{addr => Address, iov => [<<N>>]} || N <- [1, 2]], [], infinity),
    {ok, [#{iov := [<<1>>]}, #{iov := [<<2>>]}]} = socket:recvmmsg(Socket, 5, 0, 0, [], infinity),
    ok = socket:setopt(Socket, {ip, tos}, lowdelay),
    {ok, #{native := 16, tos := #{tos := lowdelay}}} = socket:getopt(Socket, {ip, tos}),
    {ok, [#{name := "lo", addr := #{addr := {127, 0, 0, 1}}} | _]} = socket:ioctl(Socket, gifconf),
    {ok, Index} = socket:ioctl(Socket, gifindex, "lo"),
    ?SAME({ok, "lo"}, net:if_index2name(Index)).

passed_descriptor() ->
    {Client, Server} = pair(),
    {ok, Local} = socket:open(local, dgram),
    Address = #{family => local, path => <<"passing">>},
    ok = socket:bind(Local, Address),
    ?SAME({ok, Address}, socket:sockname(Local)),
    {ok, Number} = socket:getopt(Client, {otp, fd}),
    Rights = #{level => socket, type => rights, data => <<Number:32/native>>},
    ok = socket:sendmsg(Local, #{addr => Address, iov => [<<"!">>], ctrl => [Rights]}),
    {ok, #{ctrl := [#{type := rights, data := <<Passed:32/native>>}]}} = socket:recvmsg(Local),
    {ok, Copy} = socket:open(Passed),
    ok = socket:send(Copy, <<"hello">>),
    ?SAME({ok, <<"hello">>}, socket:recv(Server, 5)),
    ok = file:delete("passing").

owner_exit() ->
    {Client, Server} = pair(),
    Owner = spawn(fun() -> receive stop -> ok end end),
    ok = socket:setopt(Client, {otp, controlling_process}, Owner),
    ?SAME({error, {invalid, not_owner}}, socket:setopt(Client, {otp, controlling_process}, self())),
    Monitor = socket:monitor(Client),
    Owner ! stop,
    receive {'DOWN', Monitor, socket, Client, closed} -> ok end,
    ?SAME({error, closed}, socket:recv(Server)).

files() ->
    {Client, Server} = pair(),
    Data = binary:copy(<<"0123456789">>, 400000),
    ok = file:write_file("sent", Data),
    Self = self(),
    spawn_link(fun() -> Self ! {got, socket:recv(Server, byte_size(Data) - 5)} end),
    {ok, File} = file:open("sent", [raw, read]),
    ?SAME({ok, byte_size(Data) - 5}, socket:sendfile(Client, File, 5, 0)),
    ?SAME(true, {ok, binary:part(Data, 5, byte_size(Data) - 5)} =:= receive {got, Got} -> Got end).

bad_input() ->
    ?SAME({error, {invalid, {domain, nothing}}}, socket:open(nothing, stream)),
    {ok, Socket} = socket:open(inet, stream),
    Address = #{family => inet, addr => {1, 2, 3, 256}},
    ?SAME({error, {invalid, {sockaddr, Address}}}, socket:bind(Socket, Address)),
    ?SAME({error, {invalid, {socket_option, {ip, ttl}, far}}}, socket:setopt(Socket, {ip, ttl}, far)),
    ?SAME({error, {invalid, {iov, {element_not_binary, 1}}}}, socket:sendmsg(Socket, #{iov => [text]})),
    ?SAME({error, enotconn}, socket:recv(Socket, 0, 0)),
    ?RAISES(badarg, socket:recv({'$socket', make_ref()})).

as_backend() ->
    Options = [{inet_backend, socket}, binary, {packet, 2}, {ip, loopback}],
    {ok, Listener} = gen_tcp:listen(0, Options),
    {ok, Port} = inet:port(Listener),
    {ok, Client} = gen_tcp:connect({127, 0, 0, 1}, Port, Options),
    {ok, Server} = gen_tcp:accept(Listener),
    ok = gen_tcp:send(Client, "packet"),
    ?SAME(<<"packet">>, receive {tcp, Server, Data} -> Data end),
    ok = gen_tcp:close(Client),
    receive {tcp_closed, Server} -> ok end,
    {ok, Udp} = gen_udp:open(0, [{inet_backend, socket}, {ip, loopback}]),
    {ok, Own} = inet:sockname(Udp),
    ok = gen_udp:send(Udp, Own, "datagram"),
    ?SAME("datagram", receive {udp, Udp, _, _, Text} -> Text end).

names() ->
    Loopback = #{family => inet, addr => {127, 0, 0, 1}, port => 80},
    {ok, [#{addr := Loopback} | _]} = net:getaddrinfo("127.0.0.1", "80"),
    ?SAME({ok, #{host => "127.0.0.1", service => "80"}}, net:getnameinfo(Loopback, [numerichost, numericserv])),
    ?SAME({error, eservice}, net:getaddrinfo("127.0.0.1", "no such service")),
    {ok, [#{name := "lo"} | _]} = net:getifaddrs(#{family => inet, flags => [loopback]}),
    ?SAME(inet:gethostname(), net:gethostname()).
