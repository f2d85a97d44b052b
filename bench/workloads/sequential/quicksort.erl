%% Quicksort of random integers: list building and comparison.
-module(quicksort).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Length, Rounds) ->
    List = bench_input:integers(Length, 1000000, 1),
    bench_input:checksum(Rounds, fun(Round) -> lists:nth(Round rem Length + 1, sort(List, [])) end).

-spec sort([integer()], [integer()]) -> [integer()].
sort([], Sorted) ->
    Sorted;
sort([Pivot | Rest], Sorted) ->
    {Smaller, Larger} = partition(Pivot, Rest, [], []),
    sort(Smaller, [Pivot | sort(Larger, Sorted)]).

-spec partition(integer(), [integer()], [integer()], [integer()]) -> {[integer()], [integer()]}.
partition(_, [], Smaller, Larger) -> {Smaller, Larger};
partition(Pivot, [X | Rest], Smaller, Larger) when X < Pivot -> partition(Pivot, Rest, [X | Smaller], Larger);
partition(Pivot, [X | Rest], Smaller, Larger) -> partition(Pivot, Rest, Smaller, [X | Larger]).
