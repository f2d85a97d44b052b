%% Counts the cells of a list with a tail-recursive loop.
-module(list_length).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> non_neg_integer().
run(Length, Rounds) -> repeat(Rounds, lists:seq(1, Length), 0).

-spec repeat(non_neg_integer(), list(), non_neg_integer()) -> non_neg_integer().
repeat(0, _, Total) -> Total;
repeat(Rounds, List, Total) -> repeat(Rounds - 1, List, count(List, Total)).

-spec count(list(), non_neg_integer()) -> non_neg_integer().
count([], Count) -> Count;
count([_ | Rest], Count) -> count(Rest, Count + 1).
