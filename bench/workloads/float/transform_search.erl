%% Counts the chains of rigid links that stay within a sphere and clear of themselves.
-module(transform_search).
-export([run/2]).

-type point() :: {float(), float(), float()}.
%% The rows of a rotation, and then a translation.
-type transform() :: {point(), point(), point(), point()}.

-spec run(pos_integer(), pos_integer()) -> non_neg_integer().
run(Length, Choices) ->
    Links = lists:zipwith(fun joint/2, bench_input:floats(Choices, 1), bench_input:floats(Choices, 2)),
    search(Length, joint(0.0, 0.0), [], Links, Length * Length / 4).

-spec joint(float(), float()) -> transform().
joint(Bend, Twist) ->
    {SinB, CosB} = {math:sin(Bend * 2), math:cos(Bend * 2)},
    {SinT, CosT} = {math:sin(Twist * 6), math:cos(Twist * 6)},
    {{CosB, SinB * CosT, SinB * SinT}, {-SinB, CosB * CosT, CosB * SinT}, {0.0, -SinT, CosT}, {1.0, 0.0, 0.0}}.

-spec search(non_neg_integer(), transform(), [point()], [transform()], float()) -> non_neg_integer().
search(0, _, _, _, _) ->
    1;
search(Left, Frame, Placed, Links, Limit) ->
    Try = fun(Link, Found) ->
        {_, _, _, Tip} = Next = compose(Link, Frame),
        case square_distance(Tip, {0.0, 0.0, 0.0}) < Limit andalso is_clear(Tip, Placed) of
            true -> Found + search(Left - 1, Next, [Tip | Placed], Links, Limit);
            false -> Found
        end
    end,
    lists:foldl(Try, 0, Links).

-spec compose(transform(), transform()) -> transform().
compose({A, B, C, Origin}, {_, _, _, {DX, DY, DZ}} = Frame) ->
    {X, Y, Z} = rotate(Origin, Frame),
    {rotate(A, Frame), rotate(B, Frame), rotate(C, Frame), {X + DX, Y + DY, Z + DZ}}.

-spec rotate(point(), transform()) -> point().
rotate({X, Y, Z}, {{A, B, C}, {D, E, F}, {G, H, I}, _}) when is_float(X), is_float(Y), is_float(Z) ->
    {X * A + Y * D + Z * G, X * B + Y * E + Z * H, X * C + Y * F + Z * I}.

-spec is_clear(point(), [point()]) -> boolean().
is_clear(_, []) -> true;
is_clear(Point, [Other | Rest]) -> square_distance(Point, Other) > 0.8 andalso is_clear(Point, Rest).

-spec square_distance(point(), point()) -> float().
square_distance({X1, Y1, Z1}, {X2, Y2, Z2}) ->
    {DX, DY, DZ} = {X1 - X2, Y1 - Y2, Z1 - Z2},
    DX * DX + DY * DY + DZ * DZ.
