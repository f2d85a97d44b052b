%% Maps with integer, binary and tuple keys. Results are reduced to what does not depend on order.
-module(sweep_maps).
-export([lines/1]).

-spec lines(pos_integer()) -> [{atom(), fun(() -> term())}].
lines(Size) ->
    Pairs = lists:enumerate(bench_input:integers(Size, 1000000, 1)),
    Named = [{<<"key", (integer_to_binary(Key))/binary>>, Value} || {Key, Value} <- Pairs],
    {Map, ByName, Same} = {maps:from_list(Pairs), maps:from_list(Named), maps:from_list(lists:reverse(Pairs))},
    {ByPair, Other} = {#{{node, Key} => Value || {Key, Value} <- Pairs}, #{Key + Size div 2 => Value || {Key, Value} <- Pairs}},
    {{Name, _}, Pair} = {lists:last(Named), {node, Size}},
    [{get, fun() -> maps:get(Size, Map) end},
     {get_binary, fun() -> maps:get(Name, ByName) end},
     {find_tuple, fun() -> maps:find(Pair, ByPair) end},
     {put, fun() -> Map#{-Size => new} end},
     {put_binary, fun() -> ByName#{<<"new">> => new} end},
     {update, fun() -> Map#{Size := new} end},
     {remove, fun() -> maps:remove(Size, Map) end},
     {put_all, fun() -> lists:foldl(fun({Key, Value}, Into) -> Into#{Key => Value} end, #{}, Pairs) end},
     {from_list, fun() -> maps:from_list(Pairs) end},
     {from_list_binary, fun() -> maps:from_list(Named) end},
     {to_list, fun() -> length(maps:to_list(Map)) end},
     {keys, fun() -> length(maps:keys(Map)) end},
     {fold, fun() -> maps:fold(fun(_, Value, Sum) -> Sum + Value end, 0, Map) end},
     {map, fun() -> maps:map(fun(_, Value) -> Value + 1 end, Map) end},
     {merge, fun() -> maps:merge(Map, Other) end},
     {equal, fun() -> Map =:= Same end}].
