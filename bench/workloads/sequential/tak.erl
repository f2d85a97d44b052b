%% Takeuchi's function: nested calls with three arguments.
-module(tak).
-export([run/3]).

-spec run(integer(), integer(), integer()) -> integer().
run(X, Y, Z) -> tak(X, Y, Z).

-spec tak(integer(), integer(), integer()) -> integer().
tak(X, Y, Z) when Y < X -> tak(tak(X - 1, Y, Z), tak(Y - 1, Z, X), tak(Z - 1, X, Y));
tak(_, _, Z) -> Z.
