%% `crash' halts a node that has things to show, and `check' finds them in the dump with OTP's viewer.
-module(dumps).
-export([crash/0, check/0]).

-include_lib("observer/src/crashdump_viewer.hrl").

payload() ->
    {1.5, -7, 1 bsl 80, [a | 'b\n=c'], #{k => "v", {} => #{}}, maps:from_keys(lists:seq(1, 50), x), <<1, 2, 3>>, <<1:3>>}.

crash() ->
    register(crasher, self()),
    put(key, payload()),
    %% Written out in full, this would never end.
    Share = fun() -> put(shared, lists:foldl(fun(_, T) -> {T, T} end, x, lists:seq(1, 80))), timer:sleep(infinity) end,
    register(sharer, spawn(Share)),
    spawn(fun Spin() -> Spin() end),
    self() ! {hello, payload()},
    ets:insert(ets:new(stock_room, [named_table, {write_concurrency, true}]), [{1}, {2}, {3}]),
    erlang:send_after(1000000, self(), {late, "message"}),
    persistent_term:put({my, term}, payload()),
    timer:sleep(50),
    halt("the end\n=of it").

check() ->
    {ok, _} = crashdump_viewer:start_link(),
    ok = crashdump_viewer:read_file("erl_crash.dump"),
    {ok, #general_info{slogan = "the end" ++ _, mem_tot = [_ | _]}, []} = crashdump_viewer:general_info(),
    {ok, Processes, []} = crashdump_viewer:processes(),
    %% The viewer sends details as a message, which would write that term out.
    Details = [Found || #proc{pid = Pid, name = Name} <- Processes, Name =/= "sharer",
                        {ok, Found, []} <- [crashdump_viewer:proc_details(pid_to_list(Pid))]],
    true = length(Details) =:= length(Processes) - 1,
    Payload = payload(),
    #proc{msg_q = [{{hello, Payload}, []}], dict = [{key, Payload}], stack_dump = [_ | _]} =
        lists:keyfind("crasher", #proc.name, Details),
    {ok, Tables, []} = crashdump_viewer:ets_tables(all),
    #ets_table{size = 3} = lists:keyfind("stock_room", #ets_table.name, Tables),
    {ok, Timers, []} = crashdump_viewer:timers(all),
    #timer{} = lists:keyfind("{late,\"message\"}", #timer.msg, Timers),
    {ok, Terms, []} = crashdump_viewer:persistent_terms(),
    {_, Payload} = lists:keyfind({my, term}, 1, Terms),
    {ok, #loaded_mod{current_attrib = [_ | _]}, []} = crashdump_viewer:loaded_mod_details("lists"),
    [{ok, [_ | _], []} = crashdump_viewer:View()
     || View <- [ports, memory, loaded_modules, atoms, schedulers, allocated_areas, index_tables]],
    {ok, [], []} = crashdump_viewer:dist_info(),
    ok.
