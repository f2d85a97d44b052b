%% Clients call a few generic servers at the same time.
-module(server_calls).
-behaviour(gen_server).
-export([run/3, init/1, handle_call/3, handle_cast/2]).

-spec run(pos_integer(), pos_integer(), pos_integer()) -> integer().
run(Servers, Clients, Calls) ->
    Pids = list_to_tuple([element(2, gen_server:start_link(?MODULE, N, [])) || N <- lists:seq(1, Servers)]),
    Parent = self(),
    Client = fun(Id) ->
        Parent ! {Id, bench_input:checksum(Calls, fun(N) -> gen_server:call(element(1 + (Id + N) rem Servers, Pids), {add, N}) end)}
    end,
    lists:foreach(fun(Id) -> spawn_link(fun() -> Client(Id) end) end, lists:seq(1, Clients)),
    lists:sum([receive {Id, Sum} -> Sum end || Id <- lists:seq(1, Clients)]).

-spec init(integer()) -> {ok, integer()}.
init(Base) -> {ok, Base}.

-spec handle_call({add, integer()}, term(), integer()) -> {reply, integer(), integer()}.
handle_call({add, N}, _, Base) -> {reply, Base + N, Base}.

-spec handle_cast(term(), integer()) -> {noreply, integer()}.
handle_cast(_, Base) -> {noreply, Base}.
