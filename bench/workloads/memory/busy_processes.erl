%% Many processes that are all runnable and all allocate.
-module(busy_processes).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Parent = self(),
    Work = fun(Round) -> erlang:yield(), length([{N, Round} || N <- lists:reverse(lists:seq(1, 50 + Round rem 50))]) end,
    Workers = [spawn_link(fun() -> receive go -> Parent ! bench_input:checksum(Rounds, Work) end end) || _ <- lists:seq(1, Count)],
    _ = process_flag(priority, high),
    _ = [Worker ! go || Worker <- Workers],
    lists:sum([receive Sum -> Sum end || _ <- Workers]).
