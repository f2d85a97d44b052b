%% Starts a second node, and counts words there while this one counts too.
%%
%% purlin erlc examples/cluster.erl
%% purlin erl -noshell -sname first@localhost -run cluster main -s init stop
-module(cluster).
-export([main/0]).

-spec main() -> ok.
main() ->
    {ok, Peer, Second} = peer:start_link(#{name => second, host => "localhost"}),
    {Module, Code, File} = code:get_object_code(?MODULE),
    {module, Module} = erpc:call(Second, code, load_binary, [Module, File, Code]),
    Work = [{node(), "the first node counts these words"}, {Second, "and the second counts those"}],
    Requests = [{Node, erpc:send_request(Node, fun() -> count(Text) end)} || {Node, Text} <- Work],
    _ = [io:format("~s counted ~b words~n", [Node, erpc:receive_response(Request)]) || {Node, Request} <- Requests],
    true = monitor_node(Second, true),
    ok = peer:stop(Peer),
    receive {nodedown, Second} -> io:format("~s has stopped~n", [Second]) end.

-spec count(string()) -> non_neg_integer().
count(Text) -> length(string:lexemes(Text, " ")).
