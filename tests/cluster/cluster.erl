%% Runs one scenario on this node, against nodes that another `erl` starts.
-module(cluster).
-export([main/0, start/1, start/3, other_erl/0, own_erl/0, await/1, next/0, signal/2]).

main() ->
    [Module, Function | _] = init:get_plain_arguments(),
    {_, Ref} = spawn_monitor(list_to_atom(Module), list_to_atom(Function), []),
    receive
        {'DOWN', Ref, _, _, normal} -> halt();
        {'DOWN', Ref, _, _, Why} -> io:format("~p~n", [Why]), halt(1)
    end.

own_erl() -> lists:nth(3, init:get_plain_arguments()).
other_erl() -> lists:nth(4, init:get_plain_arguments()).

%% A node that is not connected yet, and that ends with this one.
start(Name) -> start(Name, other_erl(), []).

start(Name, Erl, Arguments) ->
    {ok, Peer, Node} = peer:start(#{name => Name, host => "127.0.0.1", longnames => true, exec => Erl,
                                    connection => standard_io, wait_boot => 120000,
                                    args => ["-pa", filename:dirname(code:which(?MODULE)) | Arguments]}),
    {Peer, Node}.

await(Condition) ->
    Condition() orelse begin timer:sleep(10), await(Condition) end.

next() -> receive Message -> Message end.

signal(Name, OsPid) -> "" = os:cmd("kill -" ++ Name ++ " " ++ OsPid).
