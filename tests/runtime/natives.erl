%% Prints the native functions of OTP that are not built. Each has a stub that calls `erlang:nif_error'.
-module(natives).
-export([main/0]).

main() ->
    Built = maps:from_keys(erlang:system_info(snifs), true),
    Stubs = [Stub || App <- [erts, kernel, stdlib], File <- beam_files(App), Stub <- stubs(File)],
    true = length(Stubs) > 500,
    [io:format("~s:~s/~b~n", [M, F, A]) || {M, F, A} = Stub <- lists:sort(Stubs), not is_map_key(Stub, Built)],
    ok.

beam_files(App) ->
    filelib:wildcard(filename:join([code:lib_dir(App), "ebin", "*.beam"])).

stubs(File) ->
    {ok, {Module, [{imports, Imports}]}} = beam_lib:chunks(File, [imports]),
    [{Module, Name, Arity} || lists:keymember(nif_error, 2, Imports),
                              {function, Name, Arity, _, Code} <- element(6, beam_disasm:file(File)),
                              lists:any(fun is_nif_error/1, Code)].

is_nif_error(Instruction) ->
    is_tuple(Instruction) andalso
        [] =/= [found || {extfunc, erlang, nif_error, _} <- tuple_to_list(Instruction)].
