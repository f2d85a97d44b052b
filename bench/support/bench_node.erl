%% Runs inside each measured node: `erl -run bench_node main WORKLOAD INTEGER...`.
-module(bench_node).
-export([main/1, restart_clock/0]).

%% How long a line of a sweep is repeated for, in microseconds.
-define(LINE_TIME, 20000).

%% Prints a list of `{Line, Checksum, Microseconds, CpuMicroseconds, PeakKilobytes}'. A workload that exports `run' has
%% one line, with no name. One that exports `lines' has many, and their times are for a million calls.
-spec main([string(), ...]) -> no_return().
main([Name | Texts]) ->
    {module, Workload} = code:ensure_loaded(list_to_atom(Name)),
    {module, _} = code:ensure_loaded(bench_input),
    Arguments = [list_to_integer(Text) || Text <- Texts],
    Rows =
        case erlang:function_exported(Workload, lines, 1) of
            true -> [isolated(fun() -> sweep(Line, Size, Call) end) || Size <- Arguments, {Line, Call} <- Workload:lines(Size)];
            false -> [isolated(fun() -> measure(Workload, Arguments) end)]
        end,
    io:format("~w.~n", [Rows]),
    halt(0).

%% The clock starts at a workload's first call. This leaves out what it has done so far.
-spec restart_clock() -> ok.
restart_clock() ->
    _ = put(?MODULE, clocks()),
    ok.

-spec clocks() -> {integer(), integer()}.
clocks() -> {erlang:monotonic_time(microsecond), 1000 * element(1, statistics(runtime))}.

-spec elapsed() -> {integer(), integer()}.
elapsed() ->
    {{Wall, Cpu}, {WallStart, CpuStart}} = {clocks(), get(?MODULE)},
    {Wall - WallStart, Cpu - CpuStart}.

-spec isolated(fun(() -> tuple())) -> tuple().
isolated(Measure) ->
    Parent = self(),
    {Pid, Monitor} = spawn_monitor(fun() -> Parent ! {self(), Measure()} end),
    receive
        {Pid, Row} ->
            Row;
        {'DOWN', Monitor, _, _, Reason} ->
            io:format("~p~n", [Reason]),
            halt(1)
    end.

-spec measure(module(), [integer()]) -> tuple().
measure(Workload, Arguments) ->
    restart_clock(),
    Checksum = apply(Workload, run, Arguments),
    {Wall, Cpu} = elapsed(),
    {"", Checksum, Wall, Cpu, peak_kilobytes()}.

-spec sweep(atom(), integer(), fun(() -> term())) -> tuple().
sweep(Line, Size, Call) ->
    Checksum = erlang:phash2(Call()),
    put(call, Call),
    {Wall, Cpu} = time_per_million(1),
    {lists:concat([Line, "/", Size]), Checksum, Wall, Cpu, peak_kilobytes()}.

-spec time_per_million(pos_integer()) -> {integer(), integer()}.
time_per_million(Count) ->
    restart_clock(),
    repeat(Count),
    case elapsed() of
        {Wall, _} when Wall < ?LINE_TIME -> time_per_million(Count * min(8, 2 * ?LINE_TIME div max(1, Wall)));
        {Wall, Cpu} -> {Wall * 1000000 div Count, Cpu * 1000000 div Count}
    end.

%% The call and its result pass through the dictionary, so that no compiler can move or drop it.
-spec repeat(non_neg_integer()) -> ok.
repeat(0) -> ok;
repeat(Count) -> put(result, (get(call))()), repeat(Count - 1).

-spec peak_kilobytes() -> integer().
peak_kilobytes() ->
    {ok, File} = file:open("/proc/self/status", [raw]),
    {ok, Status} = file:read(File, 4096),
    {match, [Peak]} = re:run(Status, "VmHWM:\\s*(\\d+)", [{capture, all_but_first, list}]),
    list_to_integer(Peak).
