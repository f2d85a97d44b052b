-module(sample_SUITE).
-compile([export_all, nowarn_export_all]).
-include_lib("common_test/include/ct.hrl").

all() -> [{group, together}].
groups() -> [{together, [parallel], [reads_its_configuration, starts_a_peer]}].

reads_its_configuration(_) -> 42 = ct:get_config(answer).

starts_a_peer(_) ->
    {ok, Peer, Node} = ?CT_PEER(),
    ct@localhost = node(),
    Runtime = os:getenv("RUNTIME"),
    Runtime = try erpc:call(Node, erlang, system_info, [purlin_version]) of _ -> "purlin" catch _:_ -> "stock" end,
    peer:stop(Peer).

fails(_) -> ct:fail(on_purpose).
