%% OTP's HTTP server answers `wrk' on loopback with a JSON document.
-module(http_server).
-export([run/2, do/1]).

-include_lib("inets/include/httpd.hrl").

-spec run(pos_integer(), pos_integer()) -> integer().
run(Connections, Requests) ->
    {ok, _} = application:ensure_all_started(inets),
    persistent_term:put(?MODULE, {self(), atomics:new(1, []), Requests}),
    {ok, Server} = inets:start(httpd, [{port, 0}, {bind_address, {127, 0, 0, 1}}, {server_name, "bench"}, {server_root, "."},
                                       {document_root, "."}, {modules, [?MODULE]}, {socket_type, {ip_comm, [{nodelay, true}]}}]),
    [{port, Port}] = httpd:info(Server, [port]),
    Arguments = ["-t1", "-d30s", "-c" ++ integer_to_list(Connections), lists:concat(["http://127.0.0.1:", Port, "/orders?user=7&limit=5"])],
    Wrk = open_port({spawn_executable, os:find_executable("wrk")}, [{args, Arguments}, exit_status]),
    {os_pid, Load} = erlang:port_info(Wrk, os_pid),
    receive
        {served, Body} ->
            ok = logger:set_primary_config(level, none),
            _ = os:cmd("kill " ++ integer_to_list(Load)),
            iolist_size(Body);
        {Wrk, {exit_status, Status}} ->
            error({wrk, Status})
    end.

-spec do(#mod{}) -> {proceed, list()}.
do(#mod{request_uri = Uri}) ->
    #{query := Query} = uri_string:parse(Uri),
    #{"user" := User, "limit" := Limit} = maps:from_list(uri_string:dissect_query(Query)),
    Body = json:encode([#{id => N, user => list_to_binary(User), state => paid, total => N * 100}
                        || N <- lists:seq(1, list_to_integer(Limit))]),
    {Parent, Served, Requests} = persistent_term:get(?MODULE),
    _ = [Parent ! {served, Body} || atomics:add_get(Served, 1, 1) =:= Requests],
    Head = [{code, 200}, {content_type, "application/json"}, {content_length, integer_to_list(iolist_size(Body))}],
    {proceed, [{response, {response, Head, Body}}]}.
