%% Gravity in a plane, with distant bodies merged through a quadtree.
-module(barnes_hut).
-export([run/2]).

-define(STEP, 0.001).
-define(SOFTENING, 0.01).
-define(OPENING_ANGLE, 0.5).

-record(body, {mass :: float(), x :: float(), y :: float(), vx = 0.0 :: float(), vy = 0.0 :: float()}).

%% Mass, centre of mass, side and quadrants.
-type tree() :: {float(), float(), float(), float(), [tree()]}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Steps) ->
    [Masses, Xs, Ys] = [bench_input:floats(Count, Seed) || Seed <- [1, 2, 3]],
    Start = lists:zipwith3(fun(M, X, Y) -> #body{mass = (M + 0.1) / Count, x = X, y = Y} end, Masses, Xs, Ys),
    End = lists:foldl(fun(_, Bodies) -> step(Bodies) end, Start, lists:seq(1, Steps)),
    round(1.0e6 * lists:sum([abs(VX) + abs(VY) || #body{vx = VX, vy = VY} <- End])).

-spec step([#body{}]) -> [#body{}].
step(Bodies) ->
    Tree = tree(Bodies, 0.5, 0.5, 4.0),
    [move(Body, pull([Tree], X, Y, {0.0, 0.0})) || #body{x = X, y = Y} = Body <- Bodies].

-spec tree([#body{}, ...], float(), float(), float()) -> tree().
tree([#body{mass = Mass, x = X, y = Y}], _, _, _) ->
    {Mass, X, Y, 0.0, []};
tree(Bodies, MidX, MidY, Side) ->
    Quadrants = [tree(Inside, MidX + DX * Side, MidY + DY * Side, Side / 2)
                 || {DX, Half} <- split(Bodies, #body.x, MidX), {DY, Inside} <- split(Half, #body.y, MidY)],
    Add = fun({M, X, Y, _, _}, {Sum, SumX, SumY}) -> {Sum + M, SumX + M * X, SumY + M * Y} end,
    {Mass, MomentX, MomentY} = lists:foldl(Add, {0.0, 0.0, 0.0}, Quadrants),
    {Mass, MomentX / Mass, MomentY / Mass, Side, Quadrants}.

-spec split([#body{}], pos_integer(), float()) -> [{float(), [#body{}, ...]}].
split(Bodies, Axis, Middle) ->
    {Low, High} = lists:partition(fun(Body) -> element(Axis, Body) < Middle end, Bodies),
    [Part || {_, [_ | _]} = Part <- [{-0.25, Low}, {0.25, High}]].

-spec pull([tree()], float(), float(), {float(), float()}) -> {float(), float()}.
pull([], _, _, Acceleration) ->
    Acceleration;
pull([{Mass, CentreX, CentreY, Side, Quadrants} | Rest], X, Y, {AX, AY} = Acceleration) ->
    DX = CentreX - X,
    DY = CentreY - Y,
    Square = DX * DX + DY * DY + ?SOFTENING * ?SOFTENING,
    case Side * Side < ?OPENING_ANGLE * ?OPENING_ANGLE * Square of
        true ->
            Scale = Mass / (Square * math:sqrt(Square)),
            pull(Rest, X, Y, {AX + DX * Scale, AY + DY * Scale});
        false ->
            pull(Rest, X, Y, pull(Quadrants, X, Y, Acceleration))
    end.

-spec move(#body{}, {float(), float()}) -> #body{}.
move(#body{x = X, y = Y, vx = VX, vy = VY} = Body, {AX, AY}) ->
    Body#body{x = X + VX * ?STEP, y = Y + VY * ?STEP, vx = VX + AX * ?STEP, vy = VY + AY * ?STEP}.
