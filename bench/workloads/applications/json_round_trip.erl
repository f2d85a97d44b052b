%% Encodes records of a web service as JSON, and decodes them.
-module(json_round_trip).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Items = [#{<<"id">> => N, <<"price">> => N / 100, <<"available">> => N rem 3 =:= 0, <<"parent">> => null,
               <<"title">> => unicode:characters_to_binary(lists:join(" ", ["café", "\"x\"" | bench_input:words(4, N)])),
               <<"sizes">> => bench_input:integers(N rem 6, 50, N), <<"seller">> => #{<<"id">> => N rem 97}}
             || N <- bench_input:integers(Count, 1000000, 1)],
    bench_input:checksum(Rounds, fun(_) ->
        Text = iolist_to_binary(json:encode(Items)),
        Items = json:decode(Text),
        byte_size(Text)
    end).
