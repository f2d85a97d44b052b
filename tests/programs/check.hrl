%% What the test programs share. Include it before any function.
-export([main/0, id/1]).
-compile([nowarn_deprecated_catch, {nowarn_unused_function, [hot/1, hot/2, outcome/1]}]).

%% Hides a value from the source compiler.
-define(H(Value), ?MODULE:id(Value)).

-define(SAME(Expected, Actual),
    (fun(Same__, Same__) -> ok; (Wanted__, Got__) -> error({line, ?LINE, expected, Wanted__, got, Got__}) end)(
        ?H(Expected), ?H(Actual))).
-define(RAISES(Reason, Expression), ?SAME({error, Reason}, outcome(fun() -> Expression end))).

id(Value) -> Value.

outcome(Fun) ->
    try Fun() of Value -> {value, Value} catch Class:Reason -> {Class, Reason} end.

%% Calls Fun often enough for it to be compiled for what it has seen.
hot(Fun) -> hot(Fun, 3000).

hot(Fun, 1) -> Fun(1);
hot(Fun, N) -> Fun(N), hot(Fun, N - 1).
