%% Ports to programs.
-module(os_ports).
-include("check.hrl").

main() ->
    process_flag(trap_exit, true),
    framing(),
    deaths(),
    busy_limits(),
    {error, Reason} = erl_ddll:load_driver(".", "absent"),
    ?SAME(true, io_lib:printable_list(erl_ddll:format_error(Reason))).

next(Port) ->
    receive {Port, Event} -> Event; {'EXIT', Port, Reason} -> {exit, Reason} end.

framing() ->
    [begin
         Port = open_port({spawn, "cat"}, [binary, {packet, Width}]),
         [port_command(Port, Data) || Data <- [<<>>, binary:copy(<<"x">>, Size), <<"last">>]],
         [?SAME({data, Data}, next(Port)) || Data <- [<<>>, binary:copy(<<"x">>, Size), <<"last">>]],
         port_close(Port)
     end || {Width, Size} <- [{1, 255}, {2, 65535}, {4, 300000}]],
    Lines = open_port({spawn, "printf 'abcde\\r\\nf\\n'"}, [{line, 3}, eof]),
    ?SAME([{data, {noeol, "abc"}}, {data, {eol, "de"}}, {data, {eol, "f"}}, eof], [next(Lines) || _ <- "1234"]).

deaths() ->
    Failing = open_port({spawn, "sh -c 'exit 3'"}, [exit_status]),
    ?SAME([{exit_status, 3}, {exit, normal}], [next(Failing) || _ <- "12"]),
    Killed = open_port({spawn, "sh -c 'kill -9 $$'"}, [exit_status]),
    ?SAME({exit_status, 137}, next(Killed)),
    Deaf = open_port({spawn, "true"}, [out]),
    port_command(Deaf, binary:copy(<<"x">>, 1000000)),
    ?SAME({exit, epipe}, next(Deaf)),
    Directory = open_port({spawn_executable, "/"}, [exit_status]),
    ?SAME({exit_status, 13}, next(Directory)),
    ?RAISES(enoent, open_port({spawn_executable, "/no/such/program"}, [])).

busy_limits() ->
    Block = binary:copy(<<"x">>, 500000),
    Accepted = fun(Limits) ->
        Port = open_port({spawn, "sleep 3"}, [{busy_limits_port, Limits}, {busy_limits_msgq, disabled}]),
        Count = length([sent || _ <- "1234", port_command(Port, Block, [nosuspend])]),
        unlink(Port),
        exit(Port, kill),
        Count
    end,
    ?SAME([1, 3, 4], [Accepted(Limits) || Limits <- [{10, 20}, {10, 1200000}, disabled]]).
