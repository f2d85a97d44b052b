-module(ruler_app).
-behaviour(application).
-export([start/2, stop/1]).

start(_Type, _Arguments) ->
    io:format("~s~n", [ruler:report()]),
    ruler_sup:start_link().

stop(_State) -> io:format("stopped cleanly~n").
