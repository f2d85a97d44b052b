-module(collection).
-include("check.hrl").

main() ->
    put(kept, item(0)),
    self() ! item(1),
    ?SAME([item(N) || N <- lists:seq(3000, 1, -1)], descend(?H(3000))),
    ?SAME({item(0), item(1)}, {get(kept), receive Message -> Message end}),
    ?SAME(4095, nodes_in(tree(?H(12)))),
    Shared = lists:foldl(fun(_, Term) -> {Term, Term} end, leaf, lists:seq(1, ?H(100))),
    garbage_collect(),
    ?SAME(100, depth(Shared)),
    <<_:1000/binary, Part:100/binary, _/binary>> = binary:copy(?H(<<"ab">>), 1000),
    hot(fun(N) -> <<N:80000>> end),
    ?SAME(binary:copy(<<"ab">>, 50), Part).

item(N) -> {N + 0.5, N bsl 80, <<N:(N rem 700)>>, #{N => [N]}, fun() -> N end}.

%% Every frame holds terms across collections, and some frames are handlers.
descend(0) ->
    garbage_collect(),
    [];
descend(N) when N rem 100 =:= 0 ->
    Item = item(N),
    try throw(descend(N - 1)) catch Rest -> garbage_collect(self(), [{type, minor}]), [Item | Rest] end;
descend(N) ->
    Item = item(N),
    [Item | descend(N - 1)].

tree(0) -> leaf;
tree(N) -> {tree(N - 1), tree(N - 1)}.

nodes_in(leaf) -> 0;
nodes_in({Left, Right}) -> nodes_in(Left) + 1 + nodes_in(Right).

depth(leaf) -> 0;
depth({Left, _}) -> 1 + depth(Left).
