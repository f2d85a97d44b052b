%% Clients exchange framed messages with an echo server on loopback.
-module(tcp_echo).
-export([run/3]).

-spec run(pos_integer(), pos_integer(), pos_integer()) -> integer().
run(Clients, Bytes, Rounds) ->
    Options = [binary, {packet, 4}, {active, false}, {nodelay, true}, {ip, loopback}],
    {ok, Listener} = gen_tcp:listen(0, [{backlog, Clients} | Options]),
    {ok, Port} = inet:port(Listener),
    {Parent, Message} = {self(), bench_input:bytes(Bytes, 1)},
    Client = fun() ->
        {ok, Socket} = gen_tcp:connect({127, 0, 0, 1}, Port, Options),
        Parent ! {self(), bench_input:checksum(Rounds, fun(_) ->
            ok = gen_tcp:send(Socket, Message),
            {ok, Echo} = gen_tcp:recv(Socket, 0),
            byte_size(Echo)
        end)}
    end,
    _ = [spawn_link(fun() -> {ok, Socket} = gen_tcp:accept(Listener), echo(Socket) end) || _ <- lists:seq(1, Clients)],
    lists:sum([receive {Pid, Sum} -> Sum end || Pid <- [spawn_link(Client) || _ <- lists:seq(1, Clients)]]).

-spec echo(gen_tcp:socket()) -> ok.
echo(Socket) ->
    ok = inet:setopts(Socket, [{active, once}]),
    receive
        {tcp, Socket, Message} -> ok = gen_tcp:send(Socket, Message), echo(Socket);
        {tcp_closed, Socket} -> ok
    end.
