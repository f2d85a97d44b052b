-module(record_kinds).
-export_record([point]).
-include("check.hrl").

-record #point{x = 0, y = 0}.
-record #box{content}.
-record(pair, {left = 0, right = []}).

main() ->
    hot(fun(N) -> ?SAME(N + 1, (move(#point{x = N}))#point.x) end),
    ?SAME(#point{x = 1.5, y = 7}, move(?H(#point{x = 0.5, y = 7}))),
    ?SAME(#box{content = moved}, move(?H(#box{content = 1}))),
    ?RAISES(function_clause, move(?H({point, 1, 2}))),
    Point = ?H(#record_kinds:point{y = 2}),
    ?SAME({record_kinds, point, [x, y]},
          {records:get_module(Point), records:get_name(Point), records:get_field_names(Point)}),
    ?SAME([{#{is_exported => true}, [{x, 0}, {y, 0}]}, {#{is_exported => false}, [content]}],
          [records:get_definition(?MODULE, Name) || Name <- [point, box]]),
    ?RAISES(badarg, records:get_definition(?MODULE, pair)),
    ?SAME({true, false, false}, {is_record(Point), is_tuple(Point), is_record(Point, box)}),
    ?SAME(Point, binary_to_term(term_to_binary(Point))),
    ?RAISES({badrecord, Point}, Point#box.content),
    Original = ?H(#pair{}),
    ?SAME(#pair{left = 3000, right = [1]}, count(3000, Original)),
    ?SAME({pair, 0, []}, Original),
    ?RAISES({badrecord, Point}, Point#pair.left).

move(#point{x = X} = Point) -> Point#point{x = X + 1};
move(#box{} = Box) -> Box#box{content = moved}.

count(0, Pair) -> Pair;
count(N, #pair{left = Left} = Pair) -> count(N - 1, Pair#pair{left = Left + 1, right = [N]}).
