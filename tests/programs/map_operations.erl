-module(map_operations).
-include("check.hrl").

main() ->
    Pairs = [{N rem 50000, N} || N <- lists:seq(1, ?H(70000))],
    ?SAME(lists:foldl(fun({K, V}, Map) -> Map#{K => V} end, #{}, Pairs), maps:from_list(Pairs)),
    ?RAISES(badarg, maps:from_list(Pairs ++ [no_pair])),
    hot(fun(N) -> ?SAME(#{x => N + 1, y => 1}, step(#{x => N, y => 1})) end),
    ?SAME(#{a => 0, x => 3, y => 2}, step(?H(#{a => 0, x => 1, y => 2}))),
    Large = #{N => N || N <- lists:seq(1, ?H(100))},
    ?SAME(Large#{x => 1.5, y => 1}, step(Large#{x => 0.5, y => 1})),
    ?SAME([none, none], [step(M) || M <- ?H([#{x => 1, z => 1}, {x, y}])]),
    [grow_and_shrink(Size) || Size <- ?H([0, 1, 31, 32, 33, 300])],
    ?SAME(2, map_size((?H(#{1 => a}))#{1.0 => b})),
    ?SAME(#{k => 2}, #{?H(k) => 1, ?H(k) => 2}),
    ?SAME(#{a => 1, b => 3, c => 4}, maps:merge(?H(#{a => 1, b => 2}), ?H(#{b => 3, c => 4}))),
    ?SAME(5050, lists:sum([V || _ := V <- Large])),
    ?SAME([yes, no, no], [if map_get(a, M) =:= 1 -> yes; true -> no end || M <- ?H([#{a => 1}, #{}, 1])]),
    ?RAISES({badkey, b}, (?H(#{a => 1}))#{b := 1}),
    ?RAISES({badkey, 1}, (?H(#{}))#{1.0 := a, 1 := b}),
    ?RAISES({badkey, b}, maps:get(b, Large)),
    ?RAISES({badmap, []}, (?H([]))#{b => 1}).

step(#{x := X, y := Y} = Map) -> Map#{x := X + Y};
step(_) -> none.

grow_and_shrink(Size) ->
    Pairs = [{key(N), N} || N <- lists:seq(1, Size)],
    Map = lists:foldl(fun({K, V}, M) -> M#{K => V} end, #{}, Pairs),
    ?SAME(Map, maps:from_list(lists:reverse(Pairs))),
    ?SAME(lists:sort(Pairs), lists:sort(maps:to_list(Map))),
    [?SAME(V, map_get(K, Map)) || {K, V} <- Pairs],
    {Kept, Removed} = lists:split(Size div 10, Pairs),
    ?SAME(maps:from_list(Kept), lists:foldl(fun({K, _}, M) -> maps:remove(K, M) end, Map, Removed)).

key(N) -> element(N rem 6 + 1, {N, N + 0.5, N bsl 70, {N}, integer_to_binary(N), list_to_atom([$k, N])}).
