%% Ancillary data, buffers, interfaces and sendfile in gen_tcp, gen_udp and inet.
-module(inet_extras).
-include("check.hrl").

-define(HOST, {127, 0, 0, 1}).

main() ->
    ancillary_data(),
    buffers(),
    interfaces(),
    sent_file().

ancillary_data() ->
    {ok, Socket} = gen_udp:open(0, [{ip, ?HOST}, {recvttl, true}, {recvtos, true}, {active, false}]),
    {ok, Port} = inet:port(Socket),
    ok = gen_udp:send(Socket, ?HOST, Port, [{ttl, 9}, {tos, 16}], "passive"),
    {ok, {?HOST, Port, Items, "passive"}} = gen_udp:recv(Socket, 0),
    ?SAME([{tos, 16}, {ttl, 9}], lists:sort(Items)),
    ok = inet:setopts(Socket, [{active, true}, {recvtos, false}, {ttl, 5}]),
    ok = gen_udp:send(Socket, ?HOST, Port, "active"),
    ?SAME({udp, Socket, ?HOST, Port, [{ttl, 5}], "active"}, receive Message -> Message end).

buffers() ->
    {ok, Socket} = gen_udp:open(0, [{ip, ?HOST}, {recbuf, 100000}, {active, false}]),
    ?SAME({ok, [{buffer, 65536}]}, inet:getopts(Socket, [buffer])),
    ok = inet:setopts(Socket, [{buffer, 3}]),
    ok = inet:setopts(Socket, [{recbuf, 50000}]),
    {ok, Port} = inet:port(Socket),
    ok = gen_udp:send(Socket, ?HOST, Port, "truncated"),
    ?SAME({ok, {?HOST, Port, "tru"}}, gen_udp:recv(Socket, 0)).

interfaces() ->
    {ok, Properties} = inet:ifget("lo", [addr, netmask, flags]),
    ?SAME([{addr, ?HOST}, {flags, [up, loopback, running]}, {netmask, {255, 0, 0, 0}}], lists:sort(Properties)),
    ?SAME({ok, []}, inet:ifget("absent", [addr])),
    {ok, Names} = inet:getiflist(),
    ?SAME(true, lists:member("lo", Names)).

sent_file() ->
    {ok, Listener} = gen_tcp:listen(0, [binary, {ip, ?HOST}, {active, false}]),
    {ok, Port} = inet:port(Listener),
    {ok, Client} = gen_tcp:connect(?HOST, Port, [{sndbuf, 65536}]),
    {ok, Server} = gen_tcp:accept(Listener),
    Data = binary:copy(<<"0123456789">>, 300000),
    ok = file:write_file("sent", Data),
    {ok, File} = file:open("sent", [raw, read]),
    ?SAME({error, einval}, file:read(File, 1 bsl 100)),
    Expected = <<Data/binary, Data/binary, "345end">>,
    %% Most of this is still queued when the file's turn comes.
    ok = gen_tcp:send(Client, Data),
    Self = self(),
    spawn_link(fun() -> Self ! {got, gen_tcp:recv(Server, byte_size(Expected))} end),
    ?SAME({ok, byte_size(Data)}, file:sendfile("sent", Client)),
    ?SAME({ok, 3}, file:sendfile(File, Client, 3, 3, [])),
    ok = gen_tcp:send(Client, "end"),
    ?SAME(true, {ok, Expected} =:= receive {got, Got} -> Got end).
