%% Builds Dialyzer's table for the first modules of a list.
-module(type_analysis).
-export([run/1]).

-spec run(1..12) -> integer().
run(Count) ->
    Modules = [lists, maps, sets, gb_trees, queue, proplists, dict, array, digraph, calendar, string, sofs],
    Table = filename:join(os:getenv("TMPDIR", "/tmp"), "type_analysis-" ++ os:getpid() ++ ".plt"),
    Files = [code:which(Module) || Module <- lists:sublist(Modules, Count)],
    Warnings = dialyzer:run([{analysis_type, plt_build}, {files, Files}, {output_plt, Table}]),
    ok = file:delete(Table),
    length(Warnings).
