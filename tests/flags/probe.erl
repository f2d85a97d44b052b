%% Shows what the emulator flags have done. crates/purlin/tests/flags.rs calls each function.
-module(probe).
-compile([export_all, nowarn_export_all]).
-on_load(load/0).

load() -> erlang:load_nif("./probe", 0).

stack_normal(_) -> erlang:nif_error(not_loaded).
stack_cpu(_) -> erlang:nif_error(not_loaded).
stack_io(_) -> erlang:nif_error(not_loaded).
gather_cpu(_) -> erlang:nif_error(not_loaded).
gather_io(_) -> erlang:nif_error(not_loaded).

info(Items) -> [erlang:system_info(Item) || Item <- Items].

most_processes() ->
    logger:set_primary_config(level, none),
    until_full(fun() -> spawn(fun() -> receive never -> ok end end) end, process_count).

most_ports() -> until_full(fun() -> open_port({spawn_driver, "udp_inet"}, []) end, port_count).

until_full(Make, Count) ->
    try Make() of _ -> until_full(Make, Count) catch error:system_limit -> erlang:system_info(Count) end.

make_atoms(Count) -> length([list_to_atom(integer_to_list(N)) || N <- lists:seq(1, Count)]).

%% Keeps processes busy until each scheduler that is online has run one.
schedulers_used() -> schedulers_used([], erlang:system_info(schedulers_online)).

schedulers_used(Seen, Online) when length(Seen) >= Online -> Seen;
schedulers_used(Seen, Online) ->
    Work = fun() -> _ = lists:sort(lists:seq(20000, 1, -1)), erlang:system_info(scheduler_id) end,
    schedulers_used(lists:usort(Seen ++ together(32, Work)), Online).

most_at_once(Function, Expected) -> lists:max(together(Expected + 3, fun() -> ?MODULE:Function(Expected) end)).

together(Count, Work) ->
    Monitors = [element(2, spawn_monitor(fun() -> exit(Work()) end)) || _ <- lists:seq(1, Count)],
    [receive {'DOWN', Monitor, _, _, Result} -> Result end || Monitor <- Monitors].

in_new_process(Work) -> hd(together(1, Work)).

new_process(Item) -> in_new_process(fun() -> element(2, process_info(self(), Item)) end).

heap_is_at_least(Words) ->
    in_new_process(fun() -> garbage_collect(), element(2, process_info(self(), heap_size)) >= Words end).

%% How many of 100 dropped binaries are still there.
uncollected_binaries() ->
    in_new_process(fun() ->
        process_flag(min_heap_size, 20000),
        garbage_collect(),
        lists:foreach(fun(N) -> put(last, binary:copy(<<N>>, 100000)) end, lists:seq(1, 100)),
        length(element(2, process_info(self(), binary)))
    end).

most_minor_collections() ->
    in_new_process(fun() ->
        lists:max([begin
            garbage_collect(self(), [{type, minor}]),
            proplists:get_value(minor_gcs, element(2, process_info(self(), garbage_collection)))
        end || _ <- lists:seq(1, 50)])
    end).

%% How a process that holds much data ends, and whether that is reported.
outgrow(Kind) ->
    erlang:system_flag(system_logger, self()),
    Ending = in_new_process(fun() ->
        put(data, case Kind of list -> lists:seq(1, 2000000); binary -> binary:copy(<<0>>, 40000000) end),
        garbage_collect(),
        survived
    end),
    {Ending, receive {log, error, _, _, _} -> reported after 500 -> silent end}.

%% The hours by which system time has moved after a step of the wall clock, and then after finalizing.
warp() ->
    {Offset, Monitor} = {erlang:time_offset(second), monitor(time_offset, clock_service)},
    Hours = fun() -> round((erlang:time_offset(second) - Offset) / 3600) end,
    Change = fun(Patience) -> receive {'CHANGE', Monitor, time_offset, clock_service, _} -> told after Patience -> untold end end,
    ok = file:write_file(os:getenv("CLOCK_STEP"), ""),
    State = erlang:system_info(time_offset),
    Stepped = {Change(if State =:= volatile -> 100000; true -> 1500 end), Hours()},
    State = erlang:system_flag(time_offset, finalize),
    {State, Stepped, {Change(if State =:= preliminary -> 100000; true -> 0 end), Hours()}}.

%% The port limit, the size of the descriptor table, and whether the node is under 100 MB.
footprint() ->
    "ok\n" = os:cmd("echo ok"),
    {ok, _} = gen_tcp:listen(0, [{ip, loopback}]),
    {ok, Status} = file:read_file("/proc/self/status"),
    {match, [Table, Resident]} = re:run(Status, "FDSize:\\s*(\\d+).*VmHWM:\\s*(\\d+)", [dotall, {capture, all_but_first, list}]),
    {erlang:system_info(port_limit), list_to_integer(Table) =< 2048, list_to_integer(Resident) < 100000}.

%% The megabytes that can be sent, without waiting, to a node that has stopped reading.
megabytes_queued() ->
    {ok, Socket} = gen_tcp:listen(0, [{ip, loopback}]),
    {ok, Port} = inet:port(Socket),
    gen_tcp:close(Socket),
    Flags = ["-setcookie", "c", "-start_epmd", "false", "-kernel", "erl_epmd_node_listen_port", integer_to_list(Port),
             "inet_dist_use_interface", "{127,0,0,1}"],
    {ok, Peer, Node} = peer:start(#{name => deaf, host => "127.0.0.1", longnames => true, connection => standard_io, args => Flags}),
    application:set_env(kernel, erl_epmd_node_listen_port, Port),
    {ok, _} = net_kernel:start('sender@127.0.0.1', #{dist_listen => false}),
    Pid = erpc:call(Node, os, getpid, []),
    "" = os:cmd("kill -STOP " ++ Pid),
    Sent = lists:takewhile(fun(_) -> erlang:send({nobody, Node}, <<0:8000000>>, [nosuspend]) =:= ok end, lists:seq(1, 200)),
    unlink(Peer),
    os:cmd("kill -KILL " ++ Pid),
    length(Sent).
