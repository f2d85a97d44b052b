%% Rejects bad input with exceptions, some of them from BIFs.
-module(validation).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Forms = [form(N) || N <- bench_input:integers(Count, 1000, 1)],
    bench_input:checksum(Rounds, fun(_) -> length([ok || Form <- Forms, {ok, _} <- [validate(Form)]]) end).

-spec form(integer()) -> [{atom(), binary()}].
form(N) when N rem 7 =:= 0 -> [{name, <<"x">>}];
form(N) when N rem 5 =:= 0 -> [{name, <<"x">>}, {age, <<"old">>}];
form(N) -> [{name, <<"somebody">>}, {city, <<"somewhere">>}, {age, integer_to_binary(N div 4)}].

-spec validate([{atom(), binary()}]) -> {ok, {binary(), integer()}} | {error, term()}.
validate(Form) ->
    try
        {ok, {required(name, Form), within(binary_to_integer(required(age, Form)), 18, 130)}}
    catch
        throw:Reason -> {error, Reason};
        error:badarg -> {error, not_a_number}
    end.

-spec required(atom(), [{atom(), binary()}]) -> binary().
required(Key, Form) ->
    case proplists:get_value(Key, Form) of
        undefined -> throw({missing, Key});
        Value -> Value
    end.

-spec within(integer(), integer(), integer()) -> integer().
within(N, Low, High) when N >= Low, N =< High -> N;
within(N, _, _) -> throw({out_of_range, N}).
