%% Admits requests by token buckets, kept in a cache that drops the least recently used.
-module(rate_limiter).
-export([run/2]).

-record(bucket, {tokens = 10.0 :: float(), seen = 0 :: integer(), refused = 0 :: integer()}).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Clients = [{user, trunc(400 * X * X * X)} || X <- bench_input:floats(Count, 4)],
    bench_input:checksum(Rounds, fun(_) ->
        {Answers, _} = lists:mapfoldl(fun request/2, {0, lru:new(128)}, Clients),
        length([ok || ok <- Answers]) + lists:sum([Wait || {retry_after, Wait} <- Answers])
    end).

-spec request(term(), {integer(), lru:cache()}) -> {ok | {retry_after, integer()}, {integer(), lru:cache()}}.
request(Client, {Now, Cache}) ->
    #bucket{tokens = Tokens, seen = Seen} = Bucket = lru:get(Client, Cache, #bucket{seen = Now}),
    Refilled = min(10.0, Tokens + (Now - Seen) * 0.01),
    {Answer, Updated} =
        if Refilled >= 1 -> {ok, Bucket#bucket{tokens = Refilled - 1, seen = Now}};
           true -> {{retry_after, round((1 - Refilled) * 100)},
                    Bucket#bucket{tokens = Refilled, seen = Now, refused = Bucket#bucket.refused + 1}}
        end,
    {Answer, {Now + 1, lru:put(Client, Updated, Cache)}}.
