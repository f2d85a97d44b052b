-module(core_round_trip).
-include("../check.hrl").

%% Leaves greeting.core in the current directory, with `hello` changed to `goodbye`.
main() ->
    ok = file:write_file("greeting.erl", "-module(greeting). -export([main/0]).\n"
                                         "main() -> io:format(\"~p~n\", [[{hello, N} || N <- lists:seq(1, 2)]]).\n"),
    {ok, greeting, Core} = compile:file("greeting.erl", [to_core, binary, no_copt]),
    Change = fun(Node) ->
        case cerl:is_c_atom(Node) andalso cerl:atom_val(Node) of
            hello -> cerl:c_atom(goodbye);
            _ -> Node
        end
    end,
    ok = file:write_file("greeting.core", cerl_prettypr:format(cerl_trees:map(Change, Core))),
    {ok, greeting, Beam} = compile:file("greeting.core", [from_core, binary]),
    {ok, {greeting, [{atoms, Atoms}]}} = beam_lib:chunks(Beam, [atoms]),
    ?SAME({true, false}, {lists:keymember(goodbye, 2, Atoms), lists:keymember(hello, 2, Atoms)}).
