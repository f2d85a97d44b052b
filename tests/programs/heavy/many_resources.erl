-module(many_resources).
-include("../check.hrl").

main() ->
    pids_rise(),
    owner_of_many_tables(),
    ordered_keys(),
    timers_on_one_tick(),
    data_that_has_just_arrived().

%% Enough processes end for their slots to be used again.
pids_rise() ->
    Pids = [begin {Pid, Monitor} = spawn_monitor(fun() -> ok end), receive {'DOWN', Monitor, _, _, _} -> Pid end end
            || _ <- lists:seq(1, 20000)],
    ?SAME(true, Pids =:= lists:usort(Pids)).

owner_of_many_tables() ->
    {Heir, Before} = {self(), length(ets:all())},
    Options = fun(N) -> [{heir, Heir, N} || N rem 100 =:= 0] end,
    {_, Monitor} = spawn_monitor(fun() -> [ets:new(t, Options(N)) || N <- lists:seq(1, 1000)], exit(done) end),
    receive {'DOWN', Monitor, _, _, Reason} -> ?SAME(done, Reason) end,
    ?SAME(Before + 10, length(ets:all())),
    [receive {'ETS-TRANSFER', Table, _, N} -> ets:delete(Table) end || N <- lists:seq(100, 1000, 100)].

ordered_keys() ->
    Leaves = [0, -1, 1.5, -1.5, 1 bsl 50, 1 bsl 59, 1 bsl 70, -1 bsl 70, 1.0e30, a, abcdefgh, abcdefghi, 'ä', [], {}, #{}, self(),
              <<>>, <<0:1>>, <<0>>, <<"abcdefgh">>, <<"abcdefghi">>, <<255>>, erlang:make_tuple(15, 1), erlang:make_tuple(16, 0)],
    Keys = Leaves ++ lists:append([[{A}, [A | B], {A, B}, {{[A]}, B}] || A <- Leaves, B <- Leaves]),
    Table = ets:new(t, [ordered_set]),
    ets:insert(Table, [{Key} || Key <- Keys]),
    ?SAME(lists:usort(Keys), [Key || {Key} <- ets:tab2list(Table)]),
    ?SAME([[{{0, 0}}], []], [ets:lookup(Table, Key) || Key <- [{0.0, 0}, {0.5, 0}]]).

timers_on_one_tick() ->
    Due = erlang:monotonic_time(millisecond) + 300,
    Timers = [{N, erlang:send_after(Due, self(), {tick, N}, [{abs, true}])} || N <- lists:seq(1, 100)],
    Cancelled = [N || {N, Timer} <- Timers, N rem 3 =:= 1, is_integer(erlang:cancel_timer(Timer))],
    Rest = lists:seq(1, 100) -- Cancelled,
    ?SAME(Rest, [receive {tick, N} -> N end || _ <- Rest]).

%% On loopback, what has been sent is there to be read with no wait.
data_that_has_just_arrived() ->
    {ok, Socket} = gen_udp:open(0, [binary, {active, false}, {ip, loopback}]),
    {ok, Port} = inet:port(Socket),
    hot(fun(N) ->
        ?SAME({error, timeout}, gen_udp:recv(Socket, 0, 0)),
        ok = gen_udp:send(Socket, {127, 0, 0, 1}, Port, <<N:32>>),
        {ok, {_, _, <<N:32>>}} = gen_udp:recv(Socket, 0, 0)
    end, 100).
