%% @doc Converts lengths, with the help of a dependency.
-module(ruler).
-export([main/1, inches/1, report/0]).

-ifdef(LOUD).
-define(END, "!").
-else.
-define(END, ".").
-endif.

main([Feet]) -> io:format("~s ~b inches, by units ~b~s~n", [runtime(), inches(list_to_integer(Feet)), units:version(), ?END]).

%% @doc The inches in so many feet.
-spec inches(integer()) -> integer().
inches(Feet) -> Feet * units:inches_in_a_foot().

report() ->
    Digest = binary:encode_hex(crypto:hash(sha256, "abc"), lowercase),
    Facts = [runtime(), node(), os:getpid(), erlang:system_info(process_limit), Digest],
    lists:flatten(io_lib:format("~s ~s pid ~s limit ~b ~s", Facts)).

runtime() -> try erlang:system_info(purlin_version) of _ -> purlin catch _:_ -> stock end.
