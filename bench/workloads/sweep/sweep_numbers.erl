%% Conversion of numbers, and integers of as many digits as the size.
-module(sweep_numbers).
-export([lines/1]).

-spec lines(pos_integer()) -> [{atom(), fun(() -> term())}].
lines(Size) ->
    Digits = << <<($1 + Digit)>> || Digit <- bench_input:integers(Size, 9, 1) >>,
    {Big, Float, SmallText, FloatText} = {binary_to_integer(Digits), Size / 7, integer_to_binary(Size), float_to_binary(Size / 7, [short])},
    {Square, Other} = {Big * Big, Big div 3 + 1},
    [{small_to_binary, fun() -> integer_to_binary(Size) end},
     {small_to_list, fun() -> integer_to_list(Size) end},
     {binary_to_small, fun() -> binary_to_integer(SmallText) end},
     {float_short, fun() -> float_to_binary(Float, [short]) end},
     {float_decimals, fun() -> float_to_binary(Float, [{decimals, 2}]) end},
     {float_scientific, fun() -> float_to_list(Float) end},
     {binary_to_float, fun() -> binary_to_float(FloatText) end},
     {math, fun() -> round(math:pow(Float, 0.5) + math:log(Float) + math:sin(Float)) end},
     {add, fun() -> Square + Other end},
     {multiply, fun() -> Square * Other end},
     {divide, fun() -> Square div Other end},
     {remainder_small, fun() -> Square rem 1000003 end},
     {shift, fun() -> Square bsl 67 end},
     {bitwise, fun() -> Square bxor -Other end},
     {big_to_binary, fun() -> integer_to_binary(Square) end},
     {binary_to_big, fun() -> binary_to_integer(Digits) end},
     {big_to_bytes, fun() -> binary:decode_unsigned(binary:encode_unsigned(Square)) end}].
