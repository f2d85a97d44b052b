%% Messages, timers, exceptions and what a process asks about itself.
-module(sweep_processes).
-export([lines/1]).

-spec lines(pos_integer()) -> [{atom(), fun(() -> term())}].
lines(Size) ->
    Term = lists:enumerate(bench_input:integers(Size, 1000, 1)),
    Echo = spawn(fun Serve() -> receive {From, Message} -> From ! Message, Serve() end end),
    {Module, Function} = {list_to_atom("erlang"), list_to_atom("hd")},
    [{round_trip, fun() -> Echo ! {self(), Term}, receive Reply -> Reply end end},
     {send_to_self, fun() -> self() ! Term, receive Message -> Message end end},
     {spawn_monitor, fun() -> spawn_monitor(fun() -> Term end), receive {'DOWN', _, _, _, Why} -> Why end end},
     {monitor, fun() -> demonitor(monitor(process, Echo), [flush]) end},
     {timer, fun() -> is_integer(erlang:cancel_timer(erlang:send_after(1000 + Size, self(), late))) end},
     {dictionary, fun() -> put({key, Size}, Term), get({key, Size}) end},
     {process_info, fun() -> process_info(Echo, message_queue_len) end},
     {whereis, fun() -> is_pid(whereis(init)) end},
     {make_ref, fun() -> is_reference(make_ref()) end},
     {time, fun() -> erlang:monotonic_time() < erlang:system_time(millisecond) end},
     {apply, fun() -> Module:Function(Term) end},
     {throw, fun() -> try lists:foreach(fun(Item) -> throw(Item) end, Term) catch Thrown -> Thrown end end},
     {error, fun() -> try binary_to_integer(<<Size:32>>) catch error:Why:Trace -> {Why, is_list(Trace)} end end},
     {collect, fun() -> garbage_collect() andalso Term end}].
