-module(long_calls).
-include("../check.hrl").

%% With every scheduler in a comparison that takes hours and cannot yield, others still run.
main() ->
    Self = self(),
    Count = erlang:system_info(schedulers_online) + 1,
    [spawn(fun() -> compare(Self) end) || _ <- lists:seq(1, Count)],
    [receive started -> ok end || _ <- lists:seq(1, Count)],
    [receive after 20 -> ok end || _ <- lists:seq(1, 5)].

compare(Parent) ->
    %% Stock would never come back from it.
    Depth = case outcome(fun() -> erlang:system_info(purlin_version) end) of {value, _} -> 45; _ -> 5 end,
    [Left, Right] = [tree(?H(Depth)) || _ <- [1, 2]],
    Parent ! started,
    ?H(Left =:= Right).

tree(0) -> leaf;
tree(Depth) -> Half = tree(Depth - 1), {Half, Half}.
