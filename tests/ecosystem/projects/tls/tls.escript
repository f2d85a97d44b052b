#!/usr/bin/env escript
%% tls.escript client|server VERSION KEY_KIND: one connection on port 4433, on which both sides check certificates.
-mode(compile).

main([Role, Version, Kind]) ->
    {ok, _} = application:ensure_all_started(ssl),
    Options = [{versions, [list_to_atom(Version)]}, {verify, verify_peer}, {cacertfile, "authority.crt"},
               {certfile, Kind ++ ".crt"}, {keyfile, Kind ++ ".key"}, {active, false}, {packet, line}, binary],
    Socket = talk(Role, Options),
    {ok, [{protocol, Protocol}]} = ssl:connection_information(Socket, [protocol]),
    io:format("spoke ~s~n", [Protocol]),
    ssl:close(Socket).

%% `openssl s_server -rev` sends each line back reversed.
talk("client", Options) ->
    {ok, Socket} = ssl:connect("localhost", 4433, Options),
    [begin
         ok = ssl:send(Socket, [Line, $\n]),
         Reversed = list_to_binary(lists:reverse(Line, "\n")),
         {ok, Reversed} = ssl:recv(Socket, 0)
     end || N <- lists:seq(1, 500), Line <- [integer_to_list(N bsl N)]],
    Socket;
talk("server", Options) ->
    {ok, Listener} = ssl:listen(4433, [{ip, loopback}, {reuseaddr, true} | Options]),
    {ok, Accepted} = ssl:transport_accept(Listener),
    {ok, Socket} = ssl:handshake(Accepted),
    {ok, <<"send the file\n">>} = ssl:recv(Socket, 0),
    {ok, Contents} = file:read_file("file"),
    ok = ssl:send(Socket, Contents),
    Socket.
