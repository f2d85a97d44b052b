%% The module that `code_loading` replaces. It is compiled once for each VERSION.
-module(versioned).
-export([version/0, literal/0, closure/0, leave/0, serve/0]).

-if(?VERSION >= 3).
-on_load(start/0).
start() ->
    Server = spawn(fun serve/0),
    Server ! self(),
    receive {version, _} -> code_loading ! {on_load, ?VERSION, Server} end,
    element(?VERSION - 2, {refused, ok}).
-endif.

version() -> ?VERSION.
literal() -> {?VERSION, "literal", <<0:800>>}.
closure() -> fun() -> ?VERSION end.
leave() -> inlining:wait([?VERSION]).

serve() ->
    receive
        upgrade -> ?MODULE:serve();
        From -> From ! {version, ?VERSION}, serve()
    end.
