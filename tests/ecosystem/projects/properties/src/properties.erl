%% A plugin that gives rebar3 the task `proper`, as the usual one from Hex does.
-module(properties).
-export([init/1, do/1, format_error/1]).

init(State) ->
    Task = [{name, proper}, {module, ?MODULE}, {bare, true}, {deps, [compile]}, {profiles, [test]}],
    {ok, rebar_state:add_provider(State, providers:create(Task))}.

do(State) ->
    rebar_paths:set_paths([deps, plugins], State),
    [App] = rebar_state:project_apps(State),
    Tests = filename:join(rebar_app_info:out_dir(App), "test"),
    true = code:add_patha(Tests),
    Modules = [list_to_atom(filename:rootname(File)) || File <- filelib:wildcard("prop_*.beam", Tests)],
    case lists:flatmap(fun proper:module/1, Modules) of
        [] -> {ok, State};
        Failures -> {error, {?MODULE, Failures}}
    end.

format_error(Failures) -> io_lib:format("properties failed: ~p", [Failures]).
