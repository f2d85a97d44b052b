%% Processes set timers, cancel most, and wait for the rest.
-module(timers).
-export([run/3]).

-spec run(pos_integer(), pos_integer(), pos_integer()) -> integer().
run(Processes, Count, Rounds) ->
    Delays = bench_input:integers(Count, 60000, 1),
    Parent = self(),
    Round = fun(_) ->
        Timers = [erlang:start_timer(60000 + Delay, self(), late) || Delay <- Delays],
        _ = erlang:send_after(0, self(), soon),
        Cancelled = length([Timer || Timer <- Timers, is_integer(erlang:cancel_timer(Timer))]),
        receive soon -> Cancelled end
    end,
    Pids = [spawn_link(fun() -> Parent ! {self(), bench_input:checksum(Rounds, Round)} end) || _ <- lists:seq(1, Processes)],
    lists:sum([receive {Pid, Sum} -> Sum end || Pid <- Pids]).
