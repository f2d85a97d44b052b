%% Infers the types of generated expressions by unification, and rejects some with exceptions.
-module(type_inference).
-export([run/2]).

-record(state, {next = 0 :: integer(), solved = #{} :: #{integer() => type()}}).
-type type() :: integer | boolean | {variable, integer()} | {list, type()} | {function, type(), type()}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Programs = [{lambda, x, expression(5, Seed)} || Seed <- bench_input:integers(Count, 1000000000, 8)],
    bench_input:checksum(Rounds, fun(_) -> lists:sum([verdict(Program) || Program <- Programs]) end).

-spec expression(integer(), integer()) -> tuple().
expression(0, Seed) ->
    element(1 + Seed rem 3, {{number, Seed}, {name, x}, {number, 1}});
expression(Depth, Seed) ->
    [A, B, C] = [expression(Depth - 1, S) || S <- bench_input:integers(3, 1000000000, Seed)],
    case Seed rem 41 of
        0 -> {cons, A, nil};
        N when N < 12 -> {add, A, B};
        N when N < 20 -> {'if', {zero, A}, B, C};
        N when N < 30 -> {call, {lambda, x, A}, B};
        _ -> {head, {cons, A, {cons, B, nil}}}
    end.

-spec verdict(tuple()) -> integer().
verdict(Program) ->
    try infer(Program, #{}, #state{}) of
        {Type, State} -> State#state.next + tuple_size({resolve(Type, State)})
    catch
        throw:{mismatch, _, _} -> 7
    end.

-spec infer(tuple() | nil, #{atom() => type()}, #state{}) -> {type(), #state{}}.
infer({number, _}, _, State) -> {integer, State};
infer({name, Name}, Scope, State) -> {maps:get(Name, Scope), State};
infer(nil, _, State) ->
    {Element, Next} = fresh(State),
    {{list, Element}, Next};
infer({add, A, B}, Scope, State) -> {integer, check(B, integer, Scope, check(A, integer, Scope, State))};
infer({zero, A}, Scope, State) -> {boolean, check(A, integer, Scope, State)};
infer({'if', Test, Then, Else}, Scope, State) ->
    {Type, Next} = infer(Then, Scope, check(Test, boolean, Scope, State)),
    {Type, check(Else, Type, Scope, Next)};
infer({cons, Head, Tail}, Scope, State) ->
    {Type, Next} = infer(Head, Scope, State),
    {{list, Type}, check(Tail, {list, Type}, Scope, Next)};
infer({head, List}, Scope, State) ->
    {Element, Next} = fresh(State),
    {Element, check(List, {list, Element}, Scope, Next)};
infer({lambda, Name, Body}, Scope, State) ->
    {Parameter, State1} = fresh(State),
    {Result, State2} = infer(Body, Scope#{Name => Parameter}, State1),
    {{function, Parameter, Result}, State2};
infer({call, Function, Argument}, Scope, State) ->
    {Given, State1} = infer(Argument, Scope, State),
    {Result, State2} = fresh(State1),
    {Result, check(Function, {function, Given, Result}, Scope, State2)}.

-spec check(tuple() | nil, type(), map(), #state{}) -> #state{}.
check(Expression, Expected, Scope, State) ->
    {Found, Next} = infer(Expression, Scope, State),
    unify(Found, Expected, Next).

-spec fresh(#state{}) -> {type(), #state{}}.
fresh(#state{next = Next} = State) -> {{variable, Next}, State#state{next = Next + 1}}.

-spec resolve(type(), #state{}) -> type().
resolve({variable, N} = Type, #state{solved = Solved} = State) ->
    case Solved of
        #{N := Known} -> resolve(Known, State);
        _ -> Type
    end;
resolve(Type, _) -> Type.

-spec unify(type(), type(), #state{}) -> #state{}.
unify(A, B, #state{solved = Solved} = State) ->
    case {resolve(A, State), resolve(B, State)} of
        {Same, Same} -> State;
        {{variable, N}, Type} -> State#state{solved = Solved#{N => Type}};
        {Type, {variable, N}} -> State#state{solved = Solved#{N => Type}};
        {{list, X}, {list, Y}} -> unify(X, Y, State);
        {{function, P, R}, {function, Q, S}} -> unify(R, S, unify(P, Q, State));
        {X, Y} -> throw({mismatch, X, Y})
    end.
