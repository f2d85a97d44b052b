%% Compares the ways of running random programs, for as long as is asked.
%%
%%     purlin run compare.erl PURLIN SEED MINUTES [STOCK_ERL]
%%
%% works in the current directory, which should be empty. At the first difference from the interpreter,
%% it shrinks the module that shows it, leaves that there, and exits with 1. The last line of a run
%% that finds none says how much was compared.
-module(compare).
-export([main/1]).

-define(BATCH, 4).
-define(MOST_SHRINKING_TRIES, 400).

%% A way of running, with the number of tame rounds that suits it.
-type way() :: {stock, string(), string()} | {purlin, [{string(), string()}], string()}.

-spec main([string()]) -> ok.
main([Purlin, Seed, Minutes | Stock]) ->
    put(purlin, Purlin),
    [{ok, _} = compile:file(filename:join(filename:dirname(?FILE), Name), [report]) || Name <- ["generator", "exercise"]],
    %% The second run in `auto' finds the code that the first has left in the cache.
    Auto = {purlin, [{"PURLIN_JIT", "auto"}], "1200"},
    Ways = [Auto, Auto, {purlin, [{"PURLIN_JIT", "eager"}], "40"}, {purlin, [{"PURLIN_JIT", "stress"}], "40"},
            {purlin, [{"PURLIN_JIT", "stress"}, {"PURLIN_GC_STRESS", "1"}], "40"} | [{stock, Erl, "40"} || Erl <- Stock]],
    Deadline = erlang:monotonic_time(second) + 60 * list_to_integer(Minutes),
    io:format("No difference in ~b functions~n", [batches(list_to_integer(Seed), Ways, Deadline)]).

-spec batches(integer(), [way()], integer()) -> non_neg_integer().
batches(First, Ways, Deadline) ->
    Seeds = lists:seq(First, First + ?BATCH - 1),
    generator:main([integer_to_list(First), integer_to_list(?BATCH)]),
    lists:foreach(fun(Seed) -> compile:file(name(Seed), [no_error_module_mismatch, return]) end, Seeds),
    Expected = #{Rounds => output(interpreted(Rounds), First, ?BATCH) || Rounds <- lists:uniq([R || {_, _, R} <- Ways])},
    [report(Way, Seeds) || {_, _, Rounds} = Way <- Ways, not agree(Way, output(Way, First, ?BATCH), map_get(Rounds, Expected))],
    [file:delete(name(Seed) ++ Extension) || Seed <- Seeds, Extension <- [".erl", ".beam"]],
    length(map_get("40", Expected)) + case erlang:monotonic_time(second) < Deadline of
        true -> batches(First + ?BATCH, Ways, Deadline);
        false -> 0
    end.

-spec name(integer()) -> string().
name(Seed) -> "random_" ++ integer_to_list(Seed).

-spec interpreted(string()) -> way().
interpreted(Rounds) -> {purlin, [{"PURLIN_JIT", "off"}], Rounds}.

%% Stock's stack traces may have the operands of `+' the other way round, so only its results count.
-spec agree(way(), [[binary()]], [[binary()]]) -> boolean().
agree({stock, _, _}, Lines, Expected) -> [lists:droplast(L) || L <- Lines] =:= [lists:droplast(L) || L <- Expected];
agree(_, Lines, Expected) -> Lines =:= Expected.

-spec output(way(), integer(), pos_integer()) -> [[binary()]].
output({Runtime, Setting, Rounds}, First, Count) ->
    Call = io_lib:format("exercise:main(~p), halt().", [[integer_to_list(First), integer_to_list(Count), Rounds]]),
    Flags = ["-noinput", "-eval", lists:flatten(Call)],
    {Program, Options} = case Runtime of
        stock -> {Setting, [{args, Flags}]};
        purlin -> {get(purlin), [{args, ["erl" | Flags]}, {env, [{"PURLIN_CACHE_DIR", "cache"} | Setting]}]}
    end,
    lines(open_port({spawn_executable, Program}, [{line, 1000}, binary, exit_status, stderr_to_stdout | Options])).

-spec lines(port()) -> [[binary()]].
lines(Port) ->
    receive
        {Port, {data, {_, Line}}} -> [binary:split(Line, <<" ">>, [global]) | lines(Port)];
        {Port, {exit_status, 0}} -> [];
        {Port, {exit_status, Status}} -> [[<<"status">>, integer_to_binary(Status), <<>>]]
    end.

%%% Shrinking

-spec report(way(), [integer()]) -> no_return().
report(Way, Seeds) ->
    case lists:search(fun(Seed) -> differs(Way, Seed) end, Seeds) of
        {value, Seed} ->
            io:format("~s differs with ~p; shrinking it~n", [name(Seed), Way]),
            {ok, Forms} = epp:parse_file(name(Seed) ++ ".erl", []),
            shrink(Forms, 1, ?MOST_SHRINKING_TRIES, Way, Seed);
        false ->
            io:format("The seeds ~w differed with ~p, but not when run again~n", [Seeds, Way])
    end,
    halt(1).

-spec differs(way(), integer()) -> boolean().
differs({_, _, Rounds} = Way, Seed) -> not agree(Way, output(Way, Seed, 1), output(interpreted(Rounds), Seed, 1)).

%% Keeps each reduction after which there still is a difference.
-spec shrink([erl_parse:abstract_form()], pos_integer(), non_neg_integer(), way(), integer()) -> ok.
shrink(Forms, Nth, Tries, Way, Seed) ->
    Write = fun(Version) -> ok = file:write_file(name(Seed) ++ ".erl", [erl_pp:form(Form) || Form <- tl(Version)]) end,
    case reductions(Forms) of
        All when Nth > length(All); Tries =:= 0 ->
            Write(Forms);
        All ->
            Smaller = (lists:nth(Nth, All))(),
            Write(Smaller),
            case element(1, compile:file(name(Seed), [return])) =:= ok andalso {compiles, differs(Way, Seed)} of
                {compiles, true} -> shrink(Smaller, Nth, Tries - 1, Way, Seed);
                {compiles, false} -> shrink(Forms, Nth + 1, Tries - 1, Way, Seed);
                false -> shrink(Forms, Nth + 1, Tries, Way, Seed)
            end
    end.

%% Each way of leaving out a function, from the last, and then of putting 1 in place of an expression.
-spec reductions([erl_parse:abstract_form()]) -> [fun(() -> [erl_parse:abstract_form()])].
reductions(Forms) ->
    [fun() -> Forms -- [Form] end || {function, _, _, _, _} = Form <- lists:reverse(Forms)] ++ replacements(Forms).

-spec replacements(Tree) -> [fun(() -> Tree)].
replacements([Head | Tail]) ->
    [fun() -> [Make() | Tail] end || Make <- replacements(Head)] ++ [fun() -> [Head | Make()] end || Make <- replacements(Tail)];
replacements(Node) when tuple_size(Node) > 2 ->
    IsCompound = lists:member(element(1, Node), [op, call, 'case', 'if', 'try', block, tuple, cons, map, record, bin]),
    [fun() -> {integer, element(2, Node), 1} end || IsCompound]
        ++ [fun() -> list_to_tuple(Make()) end || Make <- replacements(tuple_to_list(Node))];
replacements(_) ->
    [].
