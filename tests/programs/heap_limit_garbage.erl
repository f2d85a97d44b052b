%% Garbage that has grown old does not count against `max_heap_size'.
-module(heap_limit_garbage).
-include("check.hrl").

main() ->
    Limit = {max_heap_size, #{size => 5000, error_logger => false}},
    {Pid, Monitor} = spawn_opt(fun() -> churn(20000, []) end, [monitor, Limit]),
    ?SAME(normal, receive {'DOWN', Monitor, process, Pid, Reason} -> Reason end).

%% The latest list is alive at each collection, and is garbage soon after.
churn(0, _) -> ok;
churn(N, Former) ->
    List = lists:seq(1, ?H(100)),
    true = length(Former) =< length(List),
    churn(N - 1, List).
