%% Builds a Huffman code for a text, then encodes and decodes it as lists of bits.
-module(huffman).
-export([run/2]).

-type tree() :: {leaf, char()} | {node, tree(), tree()}.
-type bits() :: [0 | 1].

-spec run(pos_integer(), pos_integer()) -> integer().
run(Words, Rounds) ->
    Text = lists:append(lists:join(" ", bench_input:words(Words, 1))),
    bench_input:checksum(Rounds, fun(_) -> round_trip(Text) end).

-spec round_trip(string()) -> non_neg_integer().
round_trip(Text) ->
    Tree = tree(lists:sort([{Count, {leaf, Char}} || {Char, Count} <- maps:to_list(frequencies(Text))])),
    Bits = encode(Text, maps:from_list(codes(Tree, []))),
    Text = decode(Bits, Tree, Tree),
    length(Bits).

-spec frequencies(string()) -> #{char() => pos_integer()}.
frequencies(Text) ->
    lists:foldl(fun(Char, Counts) -> Counts#{Char => maps:get(Char, Counts, 0) + 1} end, #{}, Text).

-spec tree([{pos_integer(), tree()}, ...]) -> tree().
tree([{_, Tree}]) -> Tree;
tree([{A, Left}, {B, Right} | Rest]) -> tree(lists:keymerge(1, Rest, [{A + B, {node, Left, Right}}])).

-spec codes(tree(), bits()) -> [{char(), bits()}].
codes({leaf, Char}, Path) -> [{Char, lists:reverse(Path)}];
codes({node, Left, Right}, Path) -> codes(Left, [0 | Path]) ++ codes(Right, [1 | Path]).

-spec encode(string(), #{char() => bits()}) -> bits().
encode([], _) -> [];
encode([Char | Text], Codes) -> maps:get(Char, Codes) ++ encode(Text, Codes).

-spec decode(bits(), tree(), tree()) -> string().
decode(Bits, {leaf, Char}, Root) -> [Char | decode(Bits, Root, Root)];
decode([0 | Bits], {node, Left, _}, Root) -> decode(Bits, Left, Root);
decode([1 | Bits], {node, _, Right}, Root) -> decode(Bits, Right, Root);
decode([], _, _) -> [].
