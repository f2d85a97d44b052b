%% Lists, tuples and comparison.
-module(sweep_lists).
-export([lines/1]).

-spec lines(pos_integer()) -> [{atom(), fun(() -> term())}].
lines(Size) ->
    Numbers = bench_input:integers(Size, 1000000, 1),
    {Pairs, Others} = {lists:enumerate(Numbers), lists:enumerate(Numbers)},
    {Tuple, Words} = {list_to_tuple(Numbers), [list_to_binary(Word) || Word <- bench_input:words(Size, 2)]},
    [{length, fun() -> length(Numbers) end},
     {reverse, fun() -> lists:reverse(Numbers) end},
     {append, fun() -> Numbers ++ Words end},
     {subtract, fun() -> Numbers -- tl(Numbers) end},
     {member, fun() -> lists:member(-1, Numbers) end},
     {member_binary, fun() -> lists:member(<<"none">>, Words) end},
     {keyfind, fun() -> lists:keyfind(Size, 1, Pairs) end},
     {sort, fun() -> lists:sort(Numbers) end},
     {sort_binaries, fun() -> lists:sort(Words) end},
     {equal, fun() -> Pairs =:= Others end},
     {less, fun() -> Pairs < Others end},
     {list_to_tuple, fun() -> list_to_tuple(Numbers) end},
     {tuple_to_list, fun() -> tuple_to_list(Tuple) end},
     {setelement, fun() -> setelement(Size, Tuple, new) end},
     {make_tuple, fun() -> erlang:make_tuple(Size, empty) end},
     {append_element, fun() -> erlang:append_element(Tuple, last) end}].
