%% Parses a web server's log and summarizes it by path.
-module(access_log).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Lines, Rounds) ->
    Log = iolist_to_binary([line(N) || N <- bench_input:integers(Lines, 1000000, 3)]),
    bench_input:checksum(Rounds, fun(_) -> erlang:crc32(report(Log)) end).

-spec line(integer()) -> iodata().
line(N) ->
    Method = element(1 + N rem 3, {"GET", "GET", "POST"}),
    io_lib:format("10.0.~b.~b ~s /shop/item/~b?page=~b ~b ~b~n",
                  [N rem 7, N rem 251, Method, N rem 300, N rem 5, 200 + 100 * (N rem 11 div 4), N rem 9000]).

-spec report(binary()) -> iodata().
report(Log) ->
    Requests = [parse(Line) || Line <- binary:split(Log, <<"\n">>, [global, trim])],
    ByPath = lists:foldl(fun count/2, #{}, Requests),
    Busiest = lists:sort(fun({P, A}, {Q, B}) -> {maps:get(hits, A), P} >= {maps:get(hits, B), Q} end,
                         maps:to_list(ByPath)),
    [[Path, $\t, integer_to_binary(Hits), $\t, integer_to_binary(Bytes div Hits), $\t, integer_to_binary(Errors), $\n]
     || {Path, #{hits := Hits, bytes := Bytes, errors := Errors}} <- Busiest].

-spec parse(binary()) -> map().
parse(Line) ->
    [Address, Method, Target, Status, Bytes] = binary:split(Line, <<" ">>, [global]),
    [Path | Query] = binary:split(Target, <<"?">>),
    #{address => list_to_tuple([binary_to_integer(Part) || Part <- binary:split(Address, <<".">>, [global])]),
      method => binary_to_atom(Method, utf8), path => Path, query => Query,
      status => binary_to_integer(Status), bytes => binary_to_integer(Bytes)}.

-spec count(map(), map()) -> map().
count(#{path := Path, status := Status, bytes := Size}, ByPath) ->
    #{hits := Hits, bytes := Bytes, errors := Errors} = Totals =
        maps:get(Path, ByPath, #{hits => 0, bytes => 0, errors => 0}),
    Failed = if Status >= 400 -> 1; true -> 0 end,
    ByPath#{Path => Totals#{hits := Hits + 1, bytes := Bytes + Size, errors := Errors + Failed}}.
