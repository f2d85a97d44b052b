%% OTP's tools that are built on tracing, and `cover'.
-module(trace_tools).
-export([work/1]).
-include("../check.hrl").

main() ->
    hot(fun(_) -> work(3) end),
    [Tool() || Tool <- [fun dbg/0, fun tprof/0, fun cprof/0, fun eprof/0, fun fprof/0, fun cover/0]].

work(N) -> [step(?H(Each)) || Each <- lists:seq(1, N)].

step(N) -> {N, N}.

dbg() ->
    {ok, _} = dbg:tracer(process, {fun(Event, Parent) -> Parent ! Event, Parent end, self()}),
    {ok, _} = dbg:p(self(), call),
    {ok, _} = dbg:tpl(?MODULE, step, x),
    work(1),
    ?SAME({call, {?MODULE, step, [1]}}, receive {trace, _, Tag, Call} -> {Tag, Call} end),
    ?SAME({1, 1}, receive {trace, _, return_from, _, Value} -> Value end),
    dbg:stop().

tprof() ->
    Options = #{type => call_memory, report => return, pattern => {?MODULE, step, 1}},
    {_, {call_memory, [{?MODULE, step, 1, [{_, 5, Words}]}]}} = tprof:profile(?MODULE, work, [5], Options),
    ?SAME(15, Words).

cprof() ->
    cprof:start(?MODULE, step),
    work(7),
    ?SAME({?MODULE, 7, [{{?MODULE, step, 1}, 7}]}, cprof:analyse(?MODULE)),
    cprof:stop().

eprof() ->
    {ok, _} = eprof:profile([], ?MODULE, work, [11], {?MODULE, step, 1}),
    ok = eprof:log("eprof.log"),
    ok = eprof:analyze(total),
    eprof:stop(),
    {ok, Report} = file:read_file("eprof.log"),
    {match, _} = re:run(Report, "trace_tools:step/1 +11 ").

fprof() ->
    %% dbg links to the reader of the trace only after starting it, and fails if that has already finished.
    fprof:apply(?MODULE, work, [5000]),
    ok = fprof:profile(),
    ok = fprof:analyse(dest, "fprof.analysis"),
    fprof:stop(),
    {ok, Terms} = file:consult("fprof.analysis"),
    ?SAME([5000], [Count || {_, {{?MODULE, step, 1}, Count, _, _}, _} <- Terms]).

cover() ->
    ok = file:write_file("covered.erl", "-module(covered).\n-export([f/1]).\nf(0) ->\n zero;\nf(_) ->\n other.\n"),
    {ok, Module} = cover:compile("covered.erl"),
    [Module:f(N) || N <- [1, 2, 3]],
    {ok, Lines} = cover:analyse(Module, calls, line),
    ?SAME([{{covered, 4}, 0}, {{covered, 6}, 3}], lists:sort(Lines)),
    cover:stop().
