%% Uses the standard library's lists, dict, array, queue and ordsets.
-module(collections).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Numbers = bench_input:integers(Count, Count, 1),
    bench_input:checksum(Rounds, fun(_) -> grouped(Numbers) + tallied(Numbers) + queued(Numbers) + mapped(Numbers) end).

-spec grouped([integer()]) -> integer().
grouped(Numbers) -> dict:size(lists:foldl(fun(N, Groups) -> dict:append(N div 3, N, Groups) end, dict:new(), Numbers)).

-spec tallied([integer()]) -> integer().
tallied(Numbers) ->
    Tally = lists:foldl(fun(N, Array) -> array:set(N, array:get(N, Array) + 1, Array) end, array:new({default, 0}), Numbers),
    lists:max(array:to_list(Tally)).

-spec queued([integer()]) -> integer().
queued(Numbers) ->
    Step = fun(N, Queue) when N rem 3 =:= 0 -> element(2, queue:out(Queue)); (N, Queue) -> queue:in(N, Queue) end,
    queue:len(lists:foldl(Step, queue:new(), Numbers)).

-spec mapped([integer()]) -> integer().
mapped(Numbers) ->
    Doubled = lists:map(fun(N) -> 2 * N end, lists:filter(fun(N) -> N rem 4 > 0 end, Numbers)),
    length(ordsets:union(ordsets:from_list(Doubled), ordsets:from_list(Numbers))).
