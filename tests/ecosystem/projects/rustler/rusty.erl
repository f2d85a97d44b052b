-module(rusty).
-export([main/0]).
-nifs([reverse/1, sums/1, panics/0, from_thread/2, store/2, contents/1]).

main() ->
    ok = erlang:load_nif("./librusty", 0),
    {A, B} = {#{x => 1.5, label => <<"é"/utf8>>}, #{x => -2.0, label => <<>>}},
    {dot, {line, B, A}} = {reverse(dot), reverse({line, A, B})},
    #{<<"big">> := 1 bsl 64, <<"none">> := 0} = sums(#{<<"big">> => lists:duplicate(4, 1 bsl 62), <<"none">> => []}),
    badarg = try sums([]) catch error:Bad -> Bad end,
    nif_panicked = try panics() catch error:Panic -> Panic end,
    from_thread(self(), <<"quiet">>),
    <<"QUIET">> = next(),

    {Watched, Bytes} = {spawn(fun next/0), binary:copy(<<"bytes">>, 1000)},
    put(contents, contents(store(Bytes, Watched))),
    garbage_collect(),
    Watched ! stop,
    {<<"down">>, Watched} = next(),
    true = erase(contents) =:= Bytes,
    garbage_collect(),
    <<"dropped">> = next(),
    io:format("all passed~n").

next() -> receive Message -> Message after 60000 -> error(no_message) end.

reverse(_) -> erlang:nif_error(not_loaded).
sums(_) -> erlang:nif_error(not_loaded).
panics() -> erlang:nif_error(not_loaded).
from_thread(_, _) -> erlang:nif_error(not_loaded).
store(_, _) -> erlang:nif_error(not_loaded).
contents(_) -> erlang:nif_error(not_loaded).
