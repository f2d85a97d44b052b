-module(external_terms).
-include("check.hrl").

main() ->
    Self = self(),
    Terms = ?H([0, 255, 256, -1, 1 bsl 31, 1 bsl 64, -(1 bsl 3000), -0.0, 'åäö', '漢', [], "text", [1 | 2], [300], {},
                erlang:make_tuple(300, x), <<>>, <<1:3>>, <<7:9000>>, #{a => #{}}, #{N => N || N <- lists:seq(1, 50)},
                Self, make_ref(), fun lists:sort/1, fun() -> Self end]),
    [?SAME(T, binary_to_term(term_to_binary(T, Options))) || T <- [Terms | Terms], Options <- [[], [compressed]]],
    Bytes = <<131, 104, 3, 119, 1, $a, 107, 0, 2, 1, 2, 98, 255, 255, 255, 255>>,
    ?SAME(Bytes, term_to_binary(?H({a, [1, 2], -1}))),
    [?RAISES(badarg, binary_to_term(binary:part(Bytes, 0, N))) || N <- lists:seq(0, byte_size(Bytes) - 1)],
    ?SAME({{a, [1, 2], -1}, 16}, binary_to_term(<<Bytes/binary, 0>>, [used])),
    ?RAISES(badarg, binary_to_term(?H(<<131, 119, 9, "unheardof">>), [safe])),
    ?SAME(Self, (binary_to_term(term_to_binary(lists:last(Terms))))()),
    ?SAME([97, 103122609, 10380315, 17957711, 92748073, 111636889],
          [erlang:phash2(T) || T <- ?H([a, 1 bsl 64, 1.5, "text", <<"text">>, {#{a => 1}}])]).
