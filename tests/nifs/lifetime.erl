-module(lifetime).
-export([load/0, halt_during_call/0, outlast_halt/0]).
-nifs([outlast_halt/0]).

load() -> ok = erlang:load_nif("./lifetime", 0).

halt_during_call() ->
    load(),
    Caller = spawn(fun outlast_halt/0),
    receive started -> ok end,
    [{status, running}, {current_function, {lifetime, outlast_halt, 0}}] = process_info(Caller, [status, current_function]),
    halt().

outlast_halt() -> erlang:nif_error(not_loaded).
