%% What monitoring tools ask of a node.
-module(introspection).
-include("check.hrl").

main() ->
    reports(),
    allocators(),
    dirty_work_is_accounted(),
    ?SAME("é", prim_file:internal_normalize_utf8(<<"e", 204, 129>>)),
    ?SAME(ok, erts_internal:system_check(schedulers)),
    ok.

reports() ->
    Own = list_to_binary("=proc:" ++ pid_to_list(self())),
    [?SAME({Item, true}, {Item, binary:match(erlang:system_info(Item), Text) =/= nomatch})
     || {Item, Text} <- [{procs, Own}, {info, <<"=memory">>}, {loaded, <<"\nintrospection ">>}]].

allocators() ->
    Used = fun() ->
        lists:sum([Size || {instance, _, Kinds} <- erlang:system_info({allocator_sizes, binary_alloc}),
                           {_, [{blocks, Blocks} | _]} <- Kinds, {_, [{size, Size, _, _}]} <- Blocks])
    end,
    Large = binary:copy(<<0>>, ?H(20000000)),
    ?SAME(true, Used() > 19000000),
    ?SAME(0, binary:last(?H(Large))),
    [[{instance, 0, _} | _] = erlang:system_info({allocator, Name}) || Name <- erlang:system_info(alloc_util_allocators)].

dirty_work_is_accounted() ->
    erlang:system_flag(scheduler_wall_time, true),
    ?SAME(false, erlang:system_flag(microstate_accounting, true)),
    ?SAME(dirty_io, erts_debug:dirty_io(scheduler, type)),
    ok = erts_debug:dirty_io(wait, 20),
    erlang:garbage_collect(),
    ?SAME(true, erlang:system_flag(microstate_accounting, false)),
    Spent = fun(Type, State) ->
        Threads = statistics(microstate_accounting),
        lists:sum([Time || #{type := T, counters := #{State := Time}} <- Threads, T =:= Type])
    end,
    ?SAME(true, Spent(dirty_io_scheduler, emulator) > 0 andalso Spent(scheduler, gc) > 0),
    erlang:system_flag(microstate_accounting, reset),
    ?SAME(0, Spent(scheduler, gc)),
    NotIo = erlang:system_info(schedulers) + erlang:system_info(dirty_cpu_schedulers),
    ?SAME(NotIo, length(statistics(scheduler_wall_time))),
    ?SAME(true, lists:sum([Active || {Id, Active, _} <- statistics(scheduler_wall_time_all), Id > NotIo]) > 0).
