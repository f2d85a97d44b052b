%% Calls a gen_server that keeps its data in ETS.
-module(key_value_server).
-behaviour(gen_server).
-export([run/2]).
-export([init/1, handle_call/3, handle_cast/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    {ok, Server} = gen_server:start_link(?MODULE, [], []),
    Keys = [{user, integer_to_binary(N)} || N <- bench_input:integers(Count, Count, 1)],
    bench_input:checksum(Rounds, fun(Round) ->
        lists:foreach(fun(Key) -> gen_server:cast(Server, {put, Key, #{round => Round}}) end, Keys),
        lists:sum([maps:get(round, gen_server:call(Server, {get, Key})) || Key <- Keys])
    end).

-spec init([]) -> {ok, ets:tid()}.
init([]) -> {ok, ets:new(?MODULE, [set])}.

-spec handle_call({get, term()}, {pid(), term()}, ets:tid()) -> {reply, term(), ets:tid()}.
handle_call({get, Key}, _, Table) -> {reply, ets:lookup_element(Table, Key, 2), Table}.

-spec handle_cast({put, term(), term()}, ets:tid()) -> {noreply, ets:tid()}.
handle_cast({put, Key, Value}, Table) ->
    ets:insert(Table, {Key, Value}),
    {noreply, Table}.
