-module(ruler_SUITE).
-export([all/0, starts/1]).

all() -> [starts].

starts(_Config) ->
    {ok, _} = application:ensure_all_started(ruler),
    true = is_pid(whereis(ruler_sup)).
