%% The Erlang side of Purlin's compiler. The first seven exports are called as functions of `compile`.
-module(purlin_compile).
-export([file/1, file/2, noenv_file/2, forms/1, forms/2, noenv_forms/2, compile/3]).
-export([format_error/1, run/1, count_hand_over/0]).

-define(DEFAULTS, [verbose, report_errors, report_warnings]).

-type input() :: {file, string()} | {forms, list()} | {transformed, string() | none, list(), Features :: [atom()]}.
-type messages() :: [{string(), [erl_lint:error_info()]}].
-type answer() :: {ok, term()} | error.

-spec file(module() | file:filename()) -> compile:comp_ret().
file(File) -> file(File, ?DEFAULTS).

-spec file(module() | file:filename(), [compile:option()] | compile:option()) -> compile:comp_ret().
file(File, Options) -> noenv_file(File, listed(Options) ++ compile:env_compiler_options()).

-spec noenv_file(module() | file:filename(), [compile:option()] | compile:option()) -> compile:comp_ret().
noenv_file(File, Options) when is_atom(File); is_list(File) ->
    serve({file, filename:flatten(File)}, listed(Options));
noenv_file(File, Options) ->
    compile:otp_noenv_file(File, Options).

-spec forms(compile:forms()) -> compile:comp_ret().
forms(Forms) -> forms(Forms, ?DEFAULTS).

-spec forms(compile:forms(), [compile:option()] | compile:option()) -> compile:comp_ret().
forms(Forms, Options) -> noenv_forms(Forms, listed(Options) ++ compile:env_compiler_options()).

-spec noenv_forms(compile:forms(), [compile:option()] | compile:option()) -> compile:comp_ret().
noenv_forms(Forms, Options) -> serve({forms, Forms}, [binary | listed(Options)]).

%% What `erl_compile` calls, with the record of its header `erl_compile.hrl`.
-spec compile(file:filename(), term(), tuple()) -> ok | error.
compile(File, _, {options, Includes, Outdir, _, Defines, Level, Verbose, _, Specific, _, Cwd}) ->
    Relative = case string:prefix(File, Cwd ++ "/") of nomatch -> File; Rest -> Rest end,
    Options =
        [verbose || Verbose] ++ [report_warnings || Level =/= 0] ++
        [case Define of {Name, Value} -> {d, Name, Value}; Name -> {d, Name} end || Define <- Defines] ++
        [report_errors, {cwd, Cwd}, {outdir, Outdir}] ++ [{i, Directory} || Directory <- Includes] ++ Specific,
    case file(Relative, Options) of
        {ok, _} -> ok;
        Other -> Other
    end.

-spec format_error(string()) -> string().
format_error(Text) -> Text.

-spec run({input(), cerl:c_module() | none, list(), CodePath :: [string()], latin1 | utf8, [{module(), answer(), answer()}]}) ->
    {done, error | {ok, module()} | {ok | rule, module(), term()}, messages(), messages(), Strict :: boolean()}
    | {transform, Forms :: list(), Options :: list(), Features :: [atom()]}
    | {core_transform, cerl:c_module(), Options :: list()}
    | {behaviours, [module()]}
    | {hand_over, Cause :: term()}.
run(_) -> erlang:nif_error(undefined).

-spec count_hand_over() -> pos_integer().
count_hand_over() -> erlang:nif_error(undefined).

-spec listed(term()) -> list().
listed(Options) when is_list(Options) -> Options;
listed(Option) -> [Option | ?DEFAULTS].

-spec serve(input(), list()) -> compile:comp_ret().
serve(Input, Options) ->
    case step(Input, none, Options, [], []) of
        {hand_over, Cause} -> hand_over(Input, Options, Cause);
        {done, Product, Errors, Warnings, Strict} -> conclude(Product, Errors, Warnings, Strict, Options)
    end.

-spec step(input(), cerl:c_module() | none, list(), list(), messages()) -> tuple().
step(Input, Core, Options, Behaviours, Earlier) ->
    case run({Input, Core, Options, code:get_path(), file:native_name_encoding(), Behaviours}) of
        {behaviours, Names} ->
            Answers = [{Name, ask(Name, callbacks), ask(Name, optional_callbacks)} || Name <- Names],
            step(Input, Core, Options, Answers ++ Behaviours, Earlier);
        {transform, Forms, All, Features} ->
            File = case file_of(Input) of "" -> none; Name -> Name end,
            Modules = [Module || {parse_transform, Module} <- All],
            %% Not the module's own options: a transform that compiles with them would be run again.
            Told = [{features, Features} | expanded(Options)],
            Work = fun() -> transform(Modules, without_transforms(Forms), Told, source(Forms), []) end,
            case isolated(Work, Options) of
                {ok, New, Warnings} ->
                    step({transformed, File, New, Features}, none, Options, Behaviours, Warnings);
                {error, Errors, Warnings} ->
                    discard(Input, Options),
                    {done, error, Errors, Warnings, false}
            end;
        {core_transform, Original, All} ->
            Modules = [Module || {core_transform, Module} <- All],
            case isolated(fun() -> transform_core(Modules, Original, All) end, Options) of
                {ok, New} ->
                    step(Input, New, Options, Behaviours, Earlier);
                {error, Why} ->
                    discard(Input, Options),
                    {done, error, [{file_of(Input), [{none, compile, Why}]}], Earlier, false}
            end;
        {done, _, Errors, Warnings, true} when Earlier =/= [] ->
            discard(Input, Options),
            {done, error, Errors, Earlier ++ Warnings, true};
        {done, Product, Errors, Warnings, Strict} ->
            {done, Product, Errors, Earlier ++ Warnings, Strict};
        HandOver ->
            HandOver
    end.

-spec file_of(input()) -> string().
file_of({file, File}) -> File;
file_of({transformed, File, _, _}) when File =/= none -> File;
file_of(_) -> "".

%% A build that a transform has failed leaves no .beam file.
-spec discard(input(), list()) -> term().
discard(Input, Options) ->
    Beam = filename:basename(file_of(Input), ".erl") ++ ".beam",
    NoCode = [binary, basic_validation, strong_validation, to_core, to_core0, 'S'],
    lists:any(fun(Option) -> lists:member(Option, Options) end, NoCode) orelse
        file:delete(filename:join(proplists:get_value(outdir, Options, "."), Beam)).

-spec expanded(list()) -> list().
expanded(Options) ->
    proplists:expand([{report, [report_errors, report_warnings]}, {return, [return_errors, return_warnings]}], Options).

-spec ask(module(), atom()) -> answer().
ask(Behaviour, Question) ->
    try {ok, Behaviour:behaviour_info(Question)} catch _:_ -> error end.

-spec source(list()) -> string().
source(Forms) -> hd([File || {attribute, _, file, {File, _}} <- Forms] ++ [""]).

-spec without_transforms(list()) -> list().
without_transforms(Forms) ->
    Keep = fun({parse_transform, _}) -> false; (_) -> true end,
    lists:filtermap(
        fun({attribute, Anno, compile, Many}) when is_list(Many) -> {true, {attribute, Anno, compile, lists:filter(Keep, Many)}};
           ({attribute, _, compile, One}) -> Keep(One);
           (_) -> true
        end,
        Forms).

%% Transforms may fill the process dictionary or make tables, and count on those going away.
-spec isolated(fun(() -> Result), list()) -> Result.
isolated(Work, Options) ->
    case lists:member(no_spawn_compiler_process, Options) of
        true ->
            Work();
        false ->
            {_, Monitor} = spawn_monitor(fun() -> exit({?MODULE, Work()}) end),
            receive
                {'DOWN', Monitor, _, _, {?MODULE, Result}} -> Result;
                {'DOWN', Monitor, _, _, Reason} -> exit(Reason)
            end
    end.

-spec transform([module()], list(), list(), string(), messages()) -> {ok | error, list(), messages()}.
transform([], Forms, _, _, Warnings) ->
    {ok, Forms, Warnings};
transform([Module | Rest], Forms, Options, File, Warnings) ->
    Fail = fun(Why) -> {error, [{File, [{none, compile, Why}]}], Warnings} end,
    case code:ensure_loaded(Module) =:= {module, Module} andalso erlang:function_exported(Module, parse_transform, 2) of
        false ->
            Fail({undef_parse_transform, Module});
        true ->
            try Module:parse_transform(located(Module, Forms, Options), Options) of
                {error, Errors, More} -> {error, Errors, Warnings ++ More};
                {warning, New, More} -> transform(Rest, New, Options, File, Warnings ++ More);
                New -> transform(Rest, New, Options, File, Warnings)
            catch
                Class:Reason:Stack -> Fail({parse_transform, Module, {Class, Reason, Stack}})
            end
    end.

-spec transform_core([module()], cerl:c_module(), list()) -> {ok, cerl:c_module()} | {error, term()}.
transform_core([], Core, _) ->
    {ok, Core};
transform_core([Module | Rest], Core, Options) ->
    try
        New = Module:core_transform(Core, Options),
        true = cerl:is_c_module(New),
        New
    of
        Checked -> transform_core(Rest, Checked, Options)
    catch
        Class:Reason:Stack -> {error, {core_transform, Module, {Class, Reason, Stack}}}
    end.

%% The forms with no columns, if the transform or the options ask for that.
-spec located(module(), list(), list()) -> list().
located(Module, Forms, Options) ->
    Info = [Module:parse_transform_info() || erlang:function_exported(Module, parse_transform_info, 0)],
    case [line || #{error_location := line} <- Info] ++ [line || {error_location, line} <- Options] of
        [] -> Forms;
        _ -> [without_columns(Form) || Form <- Forms]
    end.

-spec without_columns(tuple()) -> tuple().
without_columns({eof, {Line, _}}) -> {eof, Line};
without_columns({Kind, {{Line, _}, Module, Why}}) -> {Kind, {Line, Module, Why}};
without_columns({_, _} = Form) -> Form;
without_columns(Form) -> erl_parse:map_anno(fun(Anno) -> erl_anno:set_location(erl_anno:line(Anno), Anno) end, Form).

-spec hand_over(input(), list(), term()) -> compile:comp_ret().
hand_over({Kind, Source}, Options, Cause) ->
    Count = count_hand_over(),
    os:getenv("PURLIN_COMPILER_LOG") =:= "1" andalso
        io:format(standard_error, "purlin: hand-over ~b to OTP's compiler, of ~ts because of ~0tP~n",
            [Count, case Kind of file -> Source; forms -> "forms" end, Cause, 8]),
    case Kind of
        file -> compile:otp_noenv_file(Source, Options);
        forms -> compile:otp_noenv_forms(Source, Options)
    end.

-spec conclude(term(), messages(), messages(), boolean(), list()) -> compile:comp_ret().
conclude(Product, Errors, Warnings, Strict, Options) ->
    Wants = fun(Both, One) -> lists:member(Both, Options) orelse lists:member(One, Options) end,
    Promoted = Strict andalso Warnings =/= [],
    Reports = Wants(report, report_errors),
    Promoted andalso Reports andalso io:put_chars("compile: warnings being treated as errors\n"),
    Reports andalso show(Errors, "", Options),
    (Wants(report, report_warnings) orelse Promoted andalso Reports) andalso
        show(Warnings, case Promoted of true -> ""; false -> "Warning: " end, Options),
    case {delivered(Product, Options), Wants(return, return_errors), Wants(return, return_warnings)} of
        {error, true, _} -> {error, Errors, Warnings};
        {error, false, _} -> error;
        {Success, _, true} -> erlang:append_element(Success, Warnings);
        {Success, _, false} -> Success
    end.

-spec delivered(term(), list()) -> term().
delivered({rule, _, Rule}, Options) ->
    case lists:member(binary, Options) of
        true -> {ok, [], Rule};
        false -> io:put_chars(proplists:get_value(makedep_output, Options), Rule), {ok, []}
    end;
delivered(Product, _) ->
    Product.

-spec show(messages(), string(), list()) -> ok.
show(Messages, Prefix, Options) ->
    lists:foreach(
        fun({_, Text}) -> io:put_chars(Text) end,
        [Line || {File, Infos} <- Messages, Line <- sys_messages:format_messages(File, Prefix, Infos, Options)]).
