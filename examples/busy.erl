%% Something for `purlin top`, `profile` and `explain` to find: a process that burns CPU, and one that never reads
%% its mail. It runs until it is stopped, or for as many seconds as its argument says.
-module(busy).
-export([main/1, sum/2]).

-spec main([string()]) -> ok.
main(Arguments) ->
    register(hoarder, spawn(fun() -> receive stop -> ok end end)),
    [hoarder ! {job, N} || N <- lists:seq(1, 5000)],
    register(burner, spawn(fun burn/0)),
    io:format("node ~s is busy~n", [os:getpid()]),
    case Arguments of
        [] -> timer:sleep(infinity);
        [Seconds] -> timer:sleep(1000 * list_to_integer(Seconds))
    end.

burn() ->
    put(total, sum(lists:seq(1, 10000), 0)),
    burn().

-spec sum([integer()], integer()) -> integer().
sum([X | Rest], Total) -> sum(Rest, Total + mix(X));
sum([], Total) -> Total.

mix(X) -> (X * X) rem (X + 7).
