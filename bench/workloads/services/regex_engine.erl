%% Compiles patterns to automata by the subset construction, and scans words with them.
-module(regex_engine).
-export([run/2]).

-record(automaton, {next = 1 :: integer(), edges = #{} :: #{integer() => [{empty | char(), integer()}]}}).
-type pattern() :: char() | {any, string()} | {either, pattern(), pattern()} | {star, pattern()} | [pattern()].

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Words = bench_input:words(Count, 13),
    bench_input:checksum(Rounds, fun(Round) ->
        Letter = {any, lists:seq($a, $z)},
        Pattern = [{star, Letter}, {either, [$a, {any, "abc"}, Letter], [$a + Round rem 9, {star, $b}, $a]}, {star, Letter}],
        {Last, #automaton{edges = Edges}} = build(Pattern, 0, #automaton{}),
        Start = closure([0], Edges, []),
        Table = explore([Start], Edges, #{}),
        Numbers = maps:from_list([{State, N} || {N, State} <- lists:enumerate(lists:sort(maps:keys(Table)))]),
        States = list_to_tuple([{lists:member(Last, State), maps:map(fun(_, To) -> maps:get(To, Numbers) end, Moves)}
                                || {State, Moves} <- lists:sort(maps:to_list(Table))]),
        length([Word || Word <- Words, accepts(Word, maps:get(Start, Numbers), States)])
    end).

-spec build(pattern(), integer(), #automaton{}) -> {integer(), #automaton{}}.
build(Char, From, Automaton) when is_integer(Char) -> build({any, [Char]}, From, Automaton);
build({any, Chars}, From, #automaton{next = To} = Automaton) ->
    {To, lists:foldl(fun(Char, A) -> edge(From, Char, To, A) end, Automaton#automaton{next = To + 1}, Chars)};
build({either, Left, Right}, From, Automaton) ->
    {LeftEnd, A1} = build(Left, From, Automaton),
    {RightEnd, #automaton{next = To} = A2} = build(Right, From, A1),
    {To, edge(LeftEnd, empty, To, edge(RightEnd, empty, To, A2#automaton{next = To + 1}))};
build({star, Inner}, From, #automaton{next = Loop} = Automaton) ->
    {End, A1} = build(Inner, Loop, edge(From, empty, Loop, Automaton#automaton{next = Loop + 1})),
    {Loop, edge(End, empty, Loop, A1)};
build(Parts, From, Automaton) ->
    lists:foldl(fun(Part, {At, A}) -> build(Part, At, A) end, {From, Automaton}, Parts).

-spec edge(integer(), empty | char(), integer(), #automaton{}) -> #automaton{}.
edge(From, Label, To, #automaton{edges = Edges} = Automaton) ->
    Automaton#automaton{edges = maps:update_with(From, fun(All) -> [{Label, To} | All] end, [{Label, To}], Edges)}.

-spec closure([integer()], map(), [integer()]) -> [integer()].
closure([], _, Seen) -> Seen;
closure([State | Rest], Edges, Seen) ->
    case ordsets:is_element(State, Seen) of
        true -> closure(Rest, Edges, Seen);
        false -> closure([To || {empty, To} <- maps:get(State, Edges, [])] ++ Rest, Edges, ordsets:add_element(State, Seen))
    end.

-spec explore([[integer()]], map(), map()) -> map().
explore([], _, Table) -> Table;
explore([Set | Rest], Edges, Table) when is_map_key(Set, Table) -> explore(Rest, Edges, Table);
explore([Set | Rest], Edges, Table) ->
    Steps = [Step || State <- Set, {Label, _} = Step <- maps:get(State, Edges, []), Label =/= empty],
    Targets = maps:groups_from_list(fun({Label, _}) -> Label end, fun({_, To}) -> To end, Steps),
    Moves = #{Char => closure(Tos, Edges, []) || Char := Tos <- Targets},
    explore(maps:values(Moves) ++ Rest, Edges, Table#{Set => Moves}).

-spec accepts(string(), integer(), tuple()) -> boolean().
accepts([], State, States) -> element(1, element(State, States));
accepts([Char | Rest], State, States) ->
    case element(State, States) of
        {_, #{Char := Next}} -> accepts(Rest, Next, States);
        _ -> false
    end.
