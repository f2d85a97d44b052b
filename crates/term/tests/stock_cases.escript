%% Writes stock.etf, the results that stock.rs expects. Run it with Erlang/OTP 29.
-module(stock_cases).
-export([main/1]).

main([File]) ->
    Integers = [S * N || S <- [1, -1],
                         N <- [0, 1, 7, 64, 1 bsl 27, 1 bsl 31, (1 bsl 53) + 1, (1 bsl 60) - 1, 1 bsl 60,
                               (1 bsl 64) - 1, 1 bsl 64, 1 bsl 127, (1 bsl 128) - 1, (7 bsl 190) + 12345]],
    Floats = [0.0, -0.0, 1.0, -7.5, 9007199254740992.0, 1.8446744073709552e19, -1.0e200],
    Numbers = Integers ++ Floats,
    Large = maps:from_list([{K, K} || K <- lists:seq(1, 40)]),
    Foreign = [binary_to_term(<<131, B/binary>>) ||
                  B <- [<<88, 119, 1, "a", 5:32, 6:32, 7:32>>, <<88, 119, 1, "b", 6:32, 5:32, 7:32>>,
                        <<120, 119, 1, "a", 0:32, 6:32, 7:32>>, <<90, 3:16, 119, 1, "a", 5:32, 6:32, 7:32, 8:32>>]],
    Terms = Numbers ++ Foreign ++
        [a, 'é', '\x{400}b', [], "hello", [1, 300 | x], [[], "ab", 2], {}, {1, a}, {1.0, a}, {1, [b]}, <<>>,
         <<"thirteen bytes and then some">>, <<1, 2:3>>, #{}, #{1 => a}, #{1.0 => a}, #{a => 1, {b} => 2.0},
         Large, Large#{7 := 7.0}, Large#{7 := 0, 9 := x}, maps:remove(3, Large#{a => 1}), fun lists:map/2],
    Arithmetic = [{Op, A, B, try erlang:Op(A, B) catch error:R -> R end} ||
                     Op <- ['+', '-', '*', '/', 'div', 'rem', 'band', 'bor', 'bxor', 'bsl', 'bsr'],
                     A <- Numbers, B <- Numbers],
    Order = [[{if A < B -> -1; A == B -> 0; true -> 1 end, erts_internal:cmp_term(A, B)} || B <- Terms] || A <- Terms],
    Facts = [{term_to_binary(T, [deterministic]), erlang:phash2(T, 1 bsl 32), apply(erlang, phash, [T, 1 bsl 32]) - 1}
             || T <- Terms],
    Text = [{F, float_to_binary(F, [short]), float_to_binary(F), float_to_binary(F, [{decimals, 2}])} ||
               F <- Floats ++ [100.0, 1000.0, 12000.0, 0.001, 0.0001, 0.00012, 0.125, 2.675, 1.0e15, 123456789012345.6]],
    Segments = [{I, L, <<I:L>>, <<I:L/little>>, begin <<S:L/signed>> = <<I:L>>, S end} ||
                   I <- Integers, L <- [0, 5, 13, 64, 67, 130]],
    ok = file:write_file(File, term_to_binary({Arithmetic, {Terms, Order, Facts}, Text, Segments}, [compressed])).
