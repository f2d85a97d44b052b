-module(fairness).
-include("../check.hrl").

%% With every scheduler busy, timers still fire, others still run, and the busy can be killed.
main() ->
    Loops = [fun spin/0, fun() -> count(0.0) end, fun Loop() -> Loop() end, fun() -> reverse(lists:seq(1, 100000)) end],
    Busy = [spawn_monitor(Loop) || Loop <- Loops, _ <- lists:seq(1, erlang:system_info(schedulers_online))],
    Self = self(),
    [begin
         spawn_opt(fun() -> receive after 5 -> Self ! Priority end end, [{priority, Priority}]),
         ?SAME(Priority, receive Reply -> Reply end)
     end || _ <- lists:seq(1, 5), Priority <- [low, normal, high, max]],
    [exit(Pid, kill) || {Pid, _} <- Busy],
    [receive {'DOWN', Monitor, _, _, Why} -> ?SAME(killed, Why) end || {_, Monitor} <- Busy].

spin() -> spin().
count(X) -> count(X + 1.0).
reverse(List) -> reverse(lists:reverse(List)).
