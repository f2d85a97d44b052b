%% Files and sockets. A raw file belongs to the process that opens it, so each line opens its own.
-module(sweep_io).
-export([lines/1]).

-spec lines(pos_integer()) -> [{atom(), fun(() -> term())}].
lines(Size) ->
    Bytes = bench_input:bytes(10 * Size, 1),
    Path = filename:join(filename:dirname(code:which(?MODULE)), "sweep" ++ integer_to_list(Size)),
    ok = file:write_file(Path, Bytes),
    File = fun() -> once(fun() -> element(2, file:open(Path, [raw, binary, read, write])) end) end,
    [{read_file, fun() -> file:read_file(Path, [raw]) end},
     {write_file, fun() -> file:write_file(Path, Bytes, [raw]) end},
     {file_info, fun() -> element(1, file:read_file_info(Path, [raw, {time, posix}])) end},
     {pread, fun() -> file:pread(File(), 0, 10 * Size) end},
     {pwrite, fun() -> file:pwrite(File(), 0, Bytes) end},
     {tcp, fun() -> {Near, Far} = once(fun connect/0), ok = gen_tcp:send(Near, Bytes), gen_tcp:recv(Far, 0) end},
     {tcp_connect, fun() -> {Near, Far} = connect(), {gen_tcp:close(Near), gen_tcp:close(Far)} end},
     {udp, fun() ->
         {Socket, Port} = once(fun bind/0),
         ok = gen_udp:send(Socket, {127, 0, 0, 1}, Port, binary:part(Bytes, 0, min(Size, 8000))),
         element(3, element(2, gen_udp:recv(Socket, 0)))
     end}].

-spec once(fun(() -> Value)) -> Value.
once(Make) ->
    case get(?MODULE) of
        undefined -> put(?MODULE, Make()), get(?MODULE);
        Made -> Made
    end.

-spec connect() -> {gen_tcp:socket(), gen_tcp:socket()}.
connect() ->
    Options = [binary, {packet, 4}, {active, false}, {nodelay, true}, {ip, loopback}, {linger, {true, 0}}],
    {ok, Listener} = gen_tcp:listen(0, Options),
    {ok, Port} = inet:port(Listener),
    {ok, Near} = gen_tcp:connect({127, 0, 0, 1}, Port, Options),
    {ok, Far} = gen_tcp:accept(Listener),
    ok = gen_tcp:close(Listener),
    {Near, Far}.

-spec bind() -> {gen_udp:socket(), inet:port_number()}.
bind() ->
    {ok, Socket} = gen_udp:open(0, [binary, {active, false}, {ip, loopback}]),
    {ok, Port} = inet:port(Socket),
    {Socket, Port}.
