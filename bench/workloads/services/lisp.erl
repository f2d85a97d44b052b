%% Reads and evaluates a small Lisp, with environments in maps and closures as records.
-module(lisp).
-export([run/2]).

-record(closure, {parameters :: [atom()], body :: expression(), scope :: map()}).
-type expression() :: integer() | atom() | [expression()].

-define(PROGRAM, "(letrec ((range (lambda (n) (if (= n 0) nil (cons n (range (- n 1))))))
                           (fold (lambda (f acc xs) (if (null xs) acc (fold f (f acc (car xs)) (cdr xs)))))
                           (gcd (lambda (a b) (if (= b 0) a (gcd b (mod a b))))))
                    (fold (lambda (sum x) (+ sum (gcd (* x 7) (+ size round)))) 0 (range size)))").

-spec run(pos_integer(), pos_integer()) -> integer().
run(Size, Rounds) ->
    bench_input:checksum(Rounds, fun(Round) ->
        {Program, []} = parse(tokens(?PROGRAM)),
        eval(Program, #{size => Size, round => Round, nil => []}, #{})
    end).

-spec tokens(string()) -> [open | close | expression()].
tokens([]) -> [];
tokens([$( | Rest]) -> [open | tokens(Rest)];
tokens([$) | Rest]) -> [close | tokens(Rest)];
tokens([C | Rest]) when C =< $\s -> tokens(Rest);
tokens(Text) ->
    {Word, Rest} = lists:splitwith(fun(C) -> C > $\s andalso C =/= $( andalso C =/= $) end, Text),
    case string:to_integer(Word) of
        {N, []} -> [N | tokens(Rest)];
        _ -> [list_to_atom(Word) | tokens(Rest)]
    end.

-spec parse(list()) -> {expression(), list()}.
parse([open | Rest]) -> parse_list(Rest, []);
parse([Atom | Rest]) -> {Atom, Rest}.

-spec parse_list(list(), [expression()]) -> {[expression()], list()}.
parse_list([close | Rest], Items) -> {lists:reverse(Items), Rest};
parse_list(Tokens, Items) ->
    {Item, Rest} = parse(Tokens),
    parse_list(Rest, [Item | Items]).

-spec eval(expression(), map(), map()) -> term().
eval(N, _, _) when is_integer(N) -> N;
eval(Name, Scope, Globals) when is_atom(Name) ->
    case maps:find(Name, Scope) of
        {ok, Value} -> Value;
        error -> maps:get(Name, Globals, {primitive, Name})
    end;
eval(['if', Test, Then, Else], Scope, Globals) ->
    case eval(Test, Scope, Globals) of
        false -> eval(Else, Scope, Globals);
        _ -> eval(Then, Scope, Globals)
    end;
eval([lambda, Parameters, Body], Scope, _) ->
    #closure{parameters = Parameters, body = Body, scope = Scope};
eval([letrec, Bindings, Body], Scope, Globals) ->
    Defined = maps:from_list([{Name, eval(Value, Scope, Globals)} || [Name, Value] <- Bindings]),
    eval(Body, Scope, maps:merge(Globals, Defined));
eval([Operator | Operands], Scope, Globals) ->
    call(eval(Operator, Scope, Globals), [eval(Operand, Scope, Globals) || Operand <- Operands], Globals).

-spec call(term(), [term()], map()) -> term().
call(#closure{parameters = Parameters, body = Body, scope = Scope}, Arguments, Globals) ->
    Bind = fun({Name, Value}, Inner) -> Inner#{Name => Value} end,
    eval(Body, lists:foldl(Bind, Scope, lists:zip(Parameters, Arguments)), Globals);
call({primitive, Name}, Arguments, _) ->
    primitive(Name, Arguments).

-spec primitive(atom(), [term()]) -> term().
primitive('+', [A, B]) -> A + B;
primitive('-', [A, B]) -> A - B;
primitive('*', [A, B]) -> A * B;
primitive('=', [A, B]) -> A =:= B;
primitive(mod, [A, B]) -> A rem B;
primitive(cons, [A, B]) -> [A | B];
primitive(car, [[A | _]]) -> A;
primitive(cdr, [[_ | B]]) -> B;
primitive(null, [List]) -> List =:= [].
