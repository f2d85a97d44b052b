%% The dot product of two lists of floats.
-module(dot_product).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Length, Rounds) ->
    {Xs, Ys} = {bench_input:floats(Length, 1), bench_input:floats(Length, 2)},
    bench_input:checksum(Rounds, fun(Round) -> round(1000 * dot(Xs, Ys, float(Round))) end).

-spec dot([float()], [float()], float()) -> float().
dot([X | Xs], [Y | Ys], Sum) when is_float(X), is_float(Y) -> dot(Xs, Ys, Sum + X * Y);
dot([], [], Sum) -> Sum.
