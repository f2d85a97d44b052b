%% Doubly recursive Fibonacci numbers: calls and small integers.
-module(fib).
-export([run/1]).

-spec run(non_neg_integer()) -> non_neg_integer().
run(N) -> fib(N).

-spec fib(non_neg_integer()) -> non_neg_integer().
fib(0) -> 0;
fib(1) -> 1;
fib(N) -> fib(N - 1) + fib(N - 2).
