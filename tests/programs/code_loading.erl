-module(code_loading).
-include("check.hrl").

main() ->
    register(?MODULE, self()),
    {module, versioned} = load(1),
    hot(fun(_) -> ?SAME({1}, version()) end),
    {Literal, Closure} = {versioned:literal(), versioned:closure()},
    [{Stale, Monitor}, {Upgraded, _}] = [spawn_monitor(versioned, serve, []) || _ <- [1, 2]],
    ?SAME([1, 1], [ask(Stale), ask(Upgraded)]),

    {module, versioned} = load(2),
    Upgraded ! upgrade,
    ?SAME({{2}, 1, 1, 2}, {version(), Closure(), ask(Stale), ask(Upgraded)}),
    ?SAME([true, false], [check_process_code(Pid, versioned) || Pid <- [Stale, Upgraded]]),
    ?SAME(false, code:soft_purge(versioned)),
    ?SAME(true, code:purge(versioned)),
    receive {'DOWN', Monitor, _, _, killed} -> ok end,
    ?RAISES({badfun, Closure}, Closure()),
    garbage_collect(),
    ?SAME({1, "literal", <<0:800>>}, Literal),

    logger:set_primary_config(level, none),
    ?SAME({error, on_load_failure}, load(3)),
    ?SAME({2}, version()),
    ?SAME({module, versioned}, load(4)),
    Started = [receive {on_load, Version, Server} -> {Version, is_process_alive(Server)} end || _ <- [1, 2]],
    ?SAME([{3, false}, {4, true}], Started),

    %% The version changes under a loop that is running.
    ?SAME(4 * 3000 + 3000, add_versions(?H(6000), 0)),
    code:purge(versioned),
    Late = spawn(versioned, serve, []),
    ?SAME(true, code:delete(versioned)),
    ?SAME(1, ask(Late)),
    ?RAISES(undef, version()),
    ?SAME({error, badfile}, code:load_binary(versioned, "cut", binary:part(beam(1), 0, 100))).

version() -> {versioned:version()}.

add_versions(0, Sum) -> Sum;
add_versions(N, Sum) ->
    N =:= 3000 andalso load(1),
    add_versions(N - 1, Sum + versioned:version()).

ask(Server) ->
    Server ! self(),
    receive {version, Version} -> Version end.

load(Version) -> code:load_binary(versioned, "versioned", beam(Version)).

beam(Version) ->
    {ok, Beam} = file:read_file(filename:join([filename:dirname(code:which(?MODULE)), integer_to_list(Version), "versioned.beam"])),
    Beam.
