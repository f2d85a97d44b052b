%% Many processes send small tuples to one that adds them up.
-module(many_senders).
-export([run/3]).

-spec run(pos_integer(), pos_integer(), pos_integer()) -> integer().
run(Senders, Messages, Rounds) ->
    Receiver = self(),
    bench_input:checksum(Rounds, fun(Round) ->
        lists:foreach(fun(Id) -> spawn_link(fun() -> send(Receiver, Id + Round, Messages) end) end, lists:seq(1, Senders)),
        add(Senders * Messages, 0)
    end).

-spec send(pid(), integer(), non_neg_integer()) -> ok.
send(_, _, 0) -> ok;
send(Receiver, Id, Left) ->
    Receiver ! {reading, Id, Left},
    send(Receiver, Id, Left - 1).

-spec add(non_neg_integer(), integer()) -> integer().
add(0, Sum) -> Sum;
add(Left, Sum) -> receive {reading, Id, Value} -> add(Left - 1, Sum + Id * Value) end.
