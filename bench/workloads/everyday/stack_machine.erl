%% Interprets a small instruction set, with its state in a record.
-module(stack_machine).
-export([run/2]).

-record(machine, {counter = 1 :: pos_integer(), stack = [] :: [integer()], slots :: tuple(), steps = 0 :: integer()}).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Iterations, Rounds) ->
    Program = {{push, Iterations}, {store, 1}, {load, 2}, {load, 1}, dup, multiply, add, {push, 65521}, modulo,
               {store, 2}, {load, 1}, {push, -1}, add, dup, {store, 1}, {jump_unless_zero, 3}, stop},
    bench_input:checksum(Rounds, fun(Round) -> execute(Program, #machine{slots = {0, Round, 0, 0}}) end).

-spec execute(tuple(), #machine{}) -> integer().
execute(Program, #machine{counter = Counter, steps = Steps} = Machine) ->
    case step(element(Counter, Program), Machine#machine{counter = Counter + 1, steps = Steps + 1}) of
        {ok, Next} -> execute(Program, Next);
        {halt, Result} -> Result
    end.

-spec step(atom() | {atom(), integer()}, #machine{}) -> {ok, #machine{}} | {halt, integer()}.
step({push, N}, #machine{stack = Stack} = M) -> {ok, M#machine{stack = [N | Stack]}};
step({load, Slot}, #machine{stack = Stack, slots = Slots} = M) -> {ok, M#machine{stack = [element(Slot, Slots) | Stack]}};
step({store, Slot}, #machine{stack = [N | Stack], slots = Slots} = M) ->
    {ok, M#machine{stack = Stack, slots = setelement(Slot, Slots, N)}};
step({jump_unless_zero, _}, #machine{stack = [0 | Stack]} = M) -> {ok, M#machine{stack = Stack}};
step({jump_unless_zero, To}, #machine{stack = [_ | Stack]} = M) -> {ok, M#machine{stack = Stack, counter = To}};
step(dup, #machine{stack = [N | _] = Stack} = M) -> {ok, M#machine{stack = [N | Stack]}};
step(add, #machine{stack = [B, A | Stack]} = M) -> {ok, M#machine{stack = [A + B | Stack]}};
step(multiply, #machine{stack = [B, A | Stack]} = M) -> {ok, M#machine{stack = [A * B | Stack]}};
step(modulo, #machine{stack = [B, A | Stack]} = M) -> {ok, M#machine{stack = [A rem B | Stack]}};
step(stop, #machine{slots = Slots, steps = Steps}) -> {halt, element(2, Slots) + Steps}.
