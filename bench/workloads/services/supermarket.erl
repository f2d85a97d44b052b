%% Simulates checkout lanes, with pending events in a pairing heap and running statistics in a record.
-module(supermarket).
-export([run/2]).

-record(lane, {waiting = queue:new() :: queue:queue(), length = 0 :: integer()}).
-record(waits, {count = 0 :: integer(), mean = 0.0 :: float(), spread = 0.0 :: float(), longest = 0.0 :: float()}).
-type heap() :: empty | {float(), term(), [heap()]}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Customers, Rounds) ->
    bench_input:checksum(Rounds, fun(Round) ->
        Arrivals = lists:zip(bench_input:floats(Customers, Round), bench_input:floats(Customers, -Round)),
        Events = lists:foldl(fun({When, Basket}, Heap) -> add(When * Customers, {arrives, -5 * math:log(Basket)}, Heap) end,
                             empty, Arrivals),
        #waits{count = Count, mean = Mean, spread = Spread, longest = Longest} =
            simulate(Events, erlang:make_tuple(6, #lane{}), #waits{}),
        round(100 * Mean + math:sqrt(Spread / Count) + Longest)
    end).

-spec simulate(heap(), tuple(), #waits{}) -> #waits{}.
simulate(empty, _, Waits) ->
    Waits;
simulate({Now, {arrives, Service}, Later}, Lanes, Waits) ->
    {_, Index} = lists:min([{(element(I, Lanes))#lane.length, I} || I <- lists:seq(1, tuple_size(Lanes))]),
    #lane{waiting = Waiting, length = Length} = element(Index, Lanes),
    Events = case Length of
                 0 -> add(Now + Service, {leaves, Index}, pairs(Later));
                 _ -> pairs(Later)
             end,
    simulate(Events, setelement(Index, Lanes, #lane{waiting = queue:in({Now, Service}, Waiting), length = Length + 1}), Waits);
simulate({Now, {leaves, Index}, Later}, Lanes, Waits) ->
    #lane{waiting = Waiting, length = Length} = element(Index, Lanes),
    {{value, {Arrived, _}}, Others} = queue:out(Waiting),
    Events = case queue:peek(Others) of
                 {value, {_, Service}} -> add(Now + Service, {leaves, Index}, pairs(Later));
                 empty -> pairs(Later)
             end,
    simulate(Events, setelement(Index, Lanes, #lane{waiting = Others, length = Length - 1}), note(Now - Arrived, Waits)).

-spec note(float(), #waits{}) -> #waits{}.
note(Wait, #waits{count = Count, mean = Mean, spread = Spread, longest = Longest}) ->
    NewMean = Mean + (Wait - Mean) / (Count + 1),
    #waits{count = Count + 1, mean = NewMean, spread = Spread + (Wait - Mean) * (Wait - NewMean), longest = max(Longest, Wait)}.

-spec add(float(), term(), heap()) -> heap().
add(Time, Event, Heap) -> meld({Time, Event, []}, Heap).

-spec meld(heap(), heap()) -> heap().
meld(Heap, empty) -> Heap;
meld({A, Event, Children}, {B, _, _} = Other) when A < B -> {A, Event, [Other | Children]};
meld(Other, {B, Event, Children}) -> {B, Event, [Other | Children]}.

-spec pairs([heap()]) -> heap().
pairs([]) -> empty;
pairs([Heap]) -> Heap;
pairs([A, B | Rest]) -> meld(meld(A, B), pairs(Rest)).
