-module(port_endings).
-include("check.hrl").

main() ->
    ?SAME({name, "forker"}, erlang:port_info(lists:min(erlang:ports()), name)),
    Port = open_port({spawn, "printf 'one\\ntwo'"}, [{line, 80}, exit_status]),
    Next = fun() -> receive {Port, Event} -> Event end end,
    ?SAME({data, {eol, "one"}}, Next()),
    ?SAME({exit_status, 0}, Next()),
    ?SAME({data, {noeol, "two"}}, Next()).
