%% Writes random programs, to compare the ways of running them.
%%
%%     purlin run generator.erl SEED COUNT
%%
%% writes COUNT modules to the current directory, named `random_SEED' and onward, for `exercise' to run.
%% Each function `fN' takes what is usually an integer, a number, any term and a bitstring. The first
%% ones are small and call no other, so that they get inlined and every program ends soon.
-module(generator).
-export([main/1]).

-type kind() :: integer | number | term | bits.
-type code() :: io_lib:chars().

-record(scope, {
    depth :: integer(),
    variables :: [{kind(), code()}],
    %% How many of the first functions may be called.
    callable :: non_neg_integer()
}).

-define(LEAVES, 12).
-define(FUNCTIONS, 36).
-define(KINDS, [integer, number, term, bits]).
-define(ARGUMENTS, [{integer, "I"}, {number, "N"}, {term, "T"}, {bits, "B"}]).

-spec main([string()]) -> ok.
main([Seed, Count]) ->
    First = list_to_integer(Seed),
    lists:foreach(fun write/1, lists:seq(First, First + list_to_integer(Count) - 1)).

-spec write(integer()) -> ok.
write(Seed) ->
    _ = rand:seed(exsss, Seed),
    put(variables, 0),
    Name = "random_" ++ integer_to_list(Seed),
    Header = ["-module(", Name, ").\n-compile([export_all, nowarn_export_all, nowarn_deprecated_catch]).\n"
              "-record(r, {a = 0, b = 1.0, c = c}).\n"],
    ok = file:write_file(Name ++ ".erl", [Header | [function(Index) || Index <- lists:seq(1, ?FUNCTIONS)]]).

%%% Functions

-spec function(pos_integer()) -> code().
function(Index) when Index =< ?LEAVES ->
    Scope = #scope{depth = rand:uniform(3), variables = ?ARGUMENTS, callable = 0},
    fill("f$(I, N, T, B) ->\n$.\n", [Index, expression(kind_of_leaf(Index), Scope)]);
function(Index) ->
    Scope = #scope{depth = 1 + rand:uniform(3), variables = ?ARGUMENTS, callable = ?LEAVES},
    Shape = pick([plain, plain, plain, loop, loop, state, state, recursion, scan, wide]),
    {Body, Helper} = shape(Shape, fill("g$", [Index]), Scope),
    fill("f$(I, N, T, B) ->\n$.\n$", [Index, Body, Helper]).

-spec kind_of_leaf(pos_integer()) -> kind().
kind_of_leaf(Index) -> lists:nth(Index rem 4 + 1, ?KINDS).

%% A body, and the function named Name that it needs.
-spec shape(atom(), code(), #scope{}) -> {code(), code()}.
shape(plain, _, Scope) ->
    {fill("{$,\n$}", [expression(pick(?KINDS), Scope), expression(pick(?KINDS), Scope)]), ""};
shape(loop, Name, Scope) ->
    Kind = pick([integer, number, number, bits]),
    Inner = bind([{integer, "K"}, {Kind, "Acc"}, {Kind, "Acc"}], Scope#scope{depth = 2}),
    Step = case Kind of
               bits -> fill("<<Acc/bits, $>>", [segments(Scope#scope{depth = 1})]);
               _ -> fill("exercise:bounded($)", [expression(Kind, Inner)])
           end,
    Next = pick([Step, Step, fill("Acc + $", [expression(number, Scope#scope{depth = 1})])]),
    {fill("$($, $, I, N, T, B, [])", [Name, pick([1, 3, 20]), leaf(Kind, Scope)]),
     fill("$(K, Acc, _, _, _, _, _) when K =< 0 -> Acc;\n$(K, Acc, I, N, T, B, _) ->\n$(K - 1, $, I, N, T, B, {K}).\n",
          [Name, Name, Name, Next])};
shape(state, Name, Scope) ->
    Inner = bind([{integer, "K"}, {integer, "P"}, {integer, "P"}, {number, "Q"}, {number, "Q"}], Scope#scope{depth = 1}),
    {Pattern, Build, Change} = pick([{"{P, Q}", "{$, $}", "setelement(1, S, $)"},
                                     {"#r{a = P, b = Q}", "#r{a = $, b = $}", "S#r{a = $}"},
                                     {"#{a := P, b := Q}", "#{a => $, b => $}", "S#{a := $}"}]),
    Integer = fun() -> fill(pick(["$ band 18446744073709551615", "$ rem 1000"]), [expression(integer, Inner)]) end,
    Next = fun() ->
        pick(["S", fill(Change, [Integer()]), fill(Change, [Integer()]), fill("exercise:same($)", [fill(Change, ["K"])]),
              fill(Build, [Integer(), fill("exercise:bounded($)", [expression(number, Inner)])])])
    end,
    Step = fill("case $ of true -> $; false -> $ end", [expand("#?", Inner), Next(), Next()]),
    First = fill(Build, [leaf(integer, Scope), leaf(number, Scope)]),
    {pick([fill("$($, $, I, N, T, B)", [Name, pick([2, 9]), First]),
           fill("lists:foldl(fun(K, $ = S) -> $ end, $, [1, 2, I, 4])", [Pattern, Step, First])]),
     fill("$(0, S, _, _, _, _) -> S;\n$(K, $ = S, I, N, T, B) ->\n$(K - 1, $, I, N, T, B).\n",
          [Name, Name, Pattern, Name, Step])};
shape(recursion, Name, Scope) ->
    Inner = bind([{integer, "K"}, {term, "Rest"}], Scope#scope{depth = 2}),
    {fill("$($, I, N, T, B)", [Name, rand:uniform(5)]),
     fill("$(0, I, N, T, B) -> $;\n$(K, I, N, T, B) ->\nOwn = $,\nRest = $(K - 1, I, N, T, B),\n[Own, $].\n",
          [Name, expression(term, Scope#scope{depth = 1}), Name, expression(pick(?KINDS), Scope#scope{depth = 2}),
           Name, expression(term, Inner)])};
shape(scan, Name, Scope) ->
    Clause = fun() ->
        {Pattern, Bound} = bit_pattern(),
        fill("<<$, _:$, Rest/bits>> ->\n$;\n",
             [Pattern, pick([1, 8, 16, 32]),
              fill(pick(["[$ | $(Rest, I, N, T, B)]", "Last = $, $(Rest, I, N, Last, B)"]),
                   [expression(integer, bind(Bound, Scope#scope{depth = 1})), Name])])
    end,
    {fill("$(B, I, N, T, B)", [Name]),
     fill("$(Bits, I, N, T, B) -> case Bits of\n$Rest -> {Rest, T} end.\n", [Name, several(3, Clause)])};
shape(wide, Name, Scope) ->
    Bound = [{pick(?KINDS), variable()} || _ <- lists:seq(1, 6 + rand:uniform(10))],
    Names = lists:join(", ", [Variable || {_, Variable} <- Bound]),
    Values = lists:join(",\n", [expression(Kind, Scope#scope{depth = 1}) || {Kind, _} <- Bound]),
    Body = fill("{$, [$]}", [expression(pick(?KINDS), Scope#scope{variables = Bound ++ ?ARGUMENTS}), Names]),
    Closure = pick([fill("fun(I, N, T, B) -> $ end", [Body]), fill("fun(I, N, T, B) -> $(I, N, T, B, $) end", [Name, Names])]),
    {fill("$($)", [pick([Name, ["?MODULE:", Name]]), Values]),
     fill("$($) ->\n(exercise:same($))(1, 2.0, c, <<4>>).\n$(I, N, T, B, $) ->\n$.\n",
          [Name, Names, Closure, Name, Names, Body])}.

%%% Expressions

-spec expression(kind(), #scope{}) -> code().
expression(Kind, #scope{depth = Depth} = Scope) when Depth =< 0 ->
    leaf(Kind, Scope);
expression(Kind, #scope{depth = Depth} = Scope) ->
    Inner = Scope#scope{depth = Depth - rand:uniform(5) div 4 - 1},
    case rand:uniform(10) of
        Roll when Roll =< 6 -> ["(", expand(pick(operations(Kind)), Inner), ")"];
        _ -> ["(", control(rand:uniform(15), Kind, Inner), ")"]
    end.

%% In these templates, each of `#i #n #t #b' stands for an expression of that kind, `#c' for an integer
%% constant, `#s' for a shift, `#w' for an integer that is often of 64 bits, `#l' for a list, `#m' for a map,
%% `#?' for a condition and `#<' for segments.
-spec operations(kind()) -> [string(), ...].
operations(integer) ->
    ["#i +\n#i", "#i -\n#i", "#i *\n#i", "#i + #c", "#c - #i", "#i * #c", "#i div\n#i", "#i rem\n#i", "#i div #c",
     "#i rem #c", "#i band #i", "#i bor #i", "#i bxor #i", "#i band #c", "#i bor #c", "#i bxor #c", "#i bsl #s",
     "#i bsr #s", "#i bsl (#i rem 70)", "#i bsr (#i rem 70)", "(#i bsr #s) band #c", "(#i band 255) div #c",
     "(#i band 1023) rem (#i band 7)", "bnot #i", "- #i", "abs(#i)", "min(#i, #i)", "max(#i, #c)", "trunc(#n)",
     "round(#n)", "floor(#n)", "bit_size(#b)", "byte_size(#b)", "tuple_size({#t, #t})", "length([#t, #t])",
     "(#r{a = #i})#r.a", "(#i * #c + #i) band 4294967295", "((#i bsl #s) bxor #i) band #c", "(#i * #i - #i) band #c",
     "#w", "#w", "#w bxor (#w bsr #s)", "#w + #w", "#w - #w", "#w * #w", "#w div #w", "#w rem #c", "#w bsl (#i band 7)",
     "(#w * #c + #w) rem 18446744073709551616", "(#w * #w - #i) rem 4294967296", "((#w bsl #s) bor (#w bsr #s)) band #c",
     "length(#l)", "map_size(#t)", "map_size(#m)"];
operations(number) ->
    ["#n +\n#n", "#n -\n#n", "#n *\n#n", "#n /\n#n", "#n * #n + #n * 0.5", "#n / (#n * #n)", "- #n", "abs(#n)",
     "float(#n)", "float(#i) - #n", "math:sqrt(#n)", "math:sin(#n)", "min(#n, #n)", "max(#n, #n)", "#i", "#n + #i"];
operations(term) ->
    ["#i", "#n", "#b", "#?", "#?", "{#t, #i}", "{ok, #n}", "[#t | #t]", "[#n, #i]", "hd(#t)", "tl(#t)",
     "element(#i band 3, {#t, #n})", "element(2, #t)", "setelement(1, {#t, #t}, #t)", "#r{a = #i, c = #t}",
     "(#t)#r{b = #n}", "(#t)#r.c", "((#r{b = #n})#r{c = #t})#r{a = #i}", "#{a => #t, b => #n}", "#{#t => #i}",
     "(#t)#{a := #i}", "(#t)#{z => #n}", "((#t)#{b => #n})#{a := #t, b := #i}",
     "map_get(a, #t)", "maps:get(b, #{a => 1, b => #t})", "min(#t, #t)",
     "max(#t, #n)", "not #t", "#? and #?", "#? or #t", "#? xor #?", "put(key, #t)", "{get(key), #t}",
     "#l", "#m", "lists:reverse(#l, #t)", "lists:reverse(#t)", "lists:member(#t, #l)", "lists:keyfind(#t, 2, #l)",
     "lists:keymember(#i, 1, [{#n}, {#i, a} | #l])", "maps:find(#t, #m)", "maps:find(a, #t)", "maps:get(#t, #m, #i)",
     "is_map_key(#t, #m)", "(#m)#{a := #t}", "setelement(#i band 3, {#t, #n}, #t)", "setelement(2, #t, #n)",
     "(exercise:same(exercise)):same(#t)", "(exercise:same(erlang)):(element(1 + #i rem 2, {abs, hd}))(#t)"];
operations(bits) ->
    ["<<#<>>", "<<#<>>", "<<#b/bits, #<>>", "<<#b/binary, #<>>", "<< <<#<>> || _ <- [#t, #t] >>"].

-spec conditions() -> [string(), ...].
conditions() ->
    [Left ++ Operator ++ Right || Operator <- [" < ", " =< ", " > ", " >= ", " == ", " /= ", " =:= ", " =/= "],
                                  {Left, Right} <- [{"#i", "#i"}, {"#i", "#c"}, {"#n", "#n"}, {"#n", "#c"}, {"#t", "#t"},
                                                    {"#w", "#w"}, {"#b", "#b"}, {"#l", "#l"}, {"{#i, #t}", "{#i, #t}"},
                                                    {"#t", "{ok, #n}"}, {"<<#b/bits, #i>>", "<<#b/bits, #i>>"}]]
    ++ ["is_" ++ Type ++ "(#t)" || Type <- ["atom", "binary", "bitstring", "boolean", "float", "function", "integer",
                                            "list", "map", "number", "tuple"]]
    ++ ["is_integer(#n)", "is_float(#n)", "is_binary(#b)", "is_function(#t, 1)", "is_record(#t, r)"].

-spec expand(string(), #scope{}) -> code().
expand([$#, Letter | Rest], Scope) when Letter =/= $r, Letter =/= ${ ->
    Part = case Letter of
               $i -> expression(integer, Scope);
               $n -> expression(number, Scope);
               $t -> expression(term, Scope);
               $b -> expression(bits, Scope);
               $w -> expand(pick(["((#i * 11400714819323198485) band 18446744073709551615)", "(#i band #c)"]), Scope);
               $l -> expand(pick(["(exercise:same([#i, #t]))", "(binary_to_list(<<#i, 1, #i>>))", "[{a, #t}, {#n, #i}]",
                                  "(lists:duplicate(#i band 127, 0))", "[#i | #t]"]), Scope);
               $m -> expand(pick(["#{a => #t, 1 => #n}", "(exercise:same(#{a => 1, b => #i, #t => c}))"]), Scope);
               $c -> constant(integer);
               $s -> literal(pick([-64, -3, 0, 1, 2, 3, 7, 8, 28, 31, 32, 56, 58, 59, 60, 61, 63, 64]));
               $? -> ["(", expand(pick(conditions()), Scope), ")"];
               $< -> segments(Scope)
           end,
    [Part | expand(Rest, Scope)];
expand([Character | Rest], Scope) -> [Character | expand(Rest, Scope)];
expand([], _) -> [].

-spec control(1..15, kind(), #scope{}) -> code().
control(1, Kind, Scope) ->
    fill("case $ of\ntrue -> $;\nfalse -> $\nend", [expand("#?", Scope), expression(Kind, Scope), expression(Kind, Scope)]);
control(2, Kind, Scope) ->
    Guard = fun() -> expand(pick(["#?", "#?, #?", "#?; #?", "#i + #i > #c", "#n * #n < #n", "#i div #i =:= #c",
                                  "element(#i, #t) == #t", "map_get(a, #t) > #i"]), Scope#scope{depth = 0}) end,
    fill("if $true -> $ end", [several(3, fun() -> fill("$ -> $;\n", [Guard(), expression(Kind, Scope)]) end),
                               expression(Kind, Scope)]);
control(3, Kind, Scope) ->
    {Own, Variable} = {pick(?KINDS), variable()},
    fill("begin $ = $,\n$ end", [Variable, expression(Own, Scope),
                                 expression(Kind, bind([{Own, Variable}, {Own, Variable}], Scope))]);
control(4, Kind, Scope) ->
    Key = pick([fun() -> rand:uniform(24) - 8 end, fun integer/0, fun() -> list_to_atom([$a + rand:uniform(25) - 1]) end,
                fun() -> pick([[], a, b, c, true, 0, 1, 2, 3, 5, 1.0, -1, 1 bsl 60]) end,
                fun() -> erlang:make_tuple(rand:uniform(9) - 1, 0) end]),
    Clause = fun() -> fill("$ -> $;\n", [literal(Key()), leaf(Kind, Scope)]) end,
    fill("case $ of\n$_ -> $\nend", [expression(pick([integer, term]), Scope), several(24, Clause), expression(Kind, Scope)]);
control(5, Kind, Scope) ->
    Clause = fun() ->
        Variable = variable(),
        {Pattern, Own} = pick([{"{ok, $}", number}, {"{_, $}", integer}, {"[$ | _]", term}, {"[_, $]", integer},
                               {"#r{b = $}", number}, {"#{a := $}", term}, {"#{b := $, a := _}", number}]),
        fill("$ -> $;\n", [fill(Pattern, [Variable]), expression(Kind, bind([{Own, Variable}], Scope))])
    end,
    fill("case $ of\n$$ -> $\nend", [expression(term, Scope), several(4, Clause), pick(["_", "_", "_", "[]"]), leaf(Kind, Scope)]);
control(Choice, Kind, Scope) when Choice =:= 6; Choice =:= 7 ->
    Clause = fun() ->
        {Pattern, Bound} = bit_pattern(),
        Tail = variable(),
        {End, More} = pick([{"", []}, {", _/bits", []}, {[", ", Tail, "/bits"], [{bits, Tail}]},
                            {[", ", Tail, "/binary"], [{bits, Tail}]}]),
        All = More ++ Bound,
        Result = case Kind of
                     term -> fill("{$}", [lists:join(", ", [Variable || {_, Variable} <- All])]);
                     _ -> expression(Kind, bind(All ++ All, Scope))
                 end,
        fill("<<$$>> -> $;\n", [Pattern, End, Result])
    end,
    fill("case $ of\n$_ -> $\nend", [expression(bits, Scope), several(3, Clause), leaf(Kind, Scope)]);
control(8, Kind, Scope) ->
    Names = [variable(), variable(), variable()],
    fill("try $\ncatch $:$:$ -> exercise:note($, $, $),\n$ end",
         [expression(Kind, Scope)] ++ Names ++ Names ++ [expression(Kind, Scope)]);
control(9, Kind, Scope) ->
    Template = pick(["try $ after put(key, $) end", "case catch $ of {'EXIT', _} -> $; _ -> throw(I) end",
                     "begin self() ! $, receive after 0 -> $ end end", "element(1, {$, $})"]),
    fill(Template, [expression(Kind, Scope), expression(Kind, Scope)]);
control(10, Kind, Scope) ->
    {Tag, Variable} = {variable(), variable()},
    fill("begin $ = make_ref(), self() ! {$, $},\nreceive {$, $} -> $ end end",
         [Tag, Tag, expression(Kind, Scope), Tag, Variable, expression(Kind, bind([{Kind, Variable}], Scope))]);
control(11, Kind, Scope) ->
    Variable = variable(),
    Template = pick(["(fun($) ->\n$ end)($)", "(exercise:same(fun($) ->\n$ end))($)",
                     "hd(lists:map(fun($) ->\n$ end, [$, I]))", "lists:foldl(fun(_, $) ->\n$ end, $, [1, 2])"]),
    fill(Template, [Variable, expression(Kind, bind([{Kind, Variable}], Scope)), expression(Kind, Scope)]);
control(12, Kind, Scope) ->
    Raise = fill("case $ of true -> $($); false -> $ end",
                 [expand("#?", Scope), pick(["throw", "throw", "exit", "error"]), expression(Kind, Scope), expression(Kind, Scope)]),
    Variable = variable(),
    Body = fill(pick(["$", "(fun() -> $ end)()", "(exercise:same(fun() -> $ end))()", "hd([$ || _ <- [I, N]])"]), [Raise]),
    fill("try $\ncatch $:$ -> $ end", [Body, pick(["throw", "throw", "_"]), Variable, expression(Kind, bind([{Kind, Variable}], Scope))]);
control(_, Kind, #scope{callable = 0} = Scope) ->
    expression(Kind, Scope);
control(_, Kind, #scope{callable = Callable} = Scope) ->
    Callee = pick([Index || Index <- lists:seq(1, Callable), kind_of_leaf(Index) =:= Kind]),
    Name = fill(pick(["f$", "f$", "?MODULE:f$", "(fun ?MODULE:f$/4)", "(exercise:same(fun f$/4))"]), [Callee]),
    [Name, expand("(#i,\n#n, #t, #b)", Scope#scope{depth = min(1, Scope#scope.depth)})].

-spec leaf(kind(), #scope{}) -> code().
leaf(Kind, #scope{variables = Variables}) ->
    Fitting = [Variable || {Own, Variable} <- Variables, Own =:= Kind orelse Kind =:= term andalso rand:uniform(4) =:= 1],
    case rand:uniform(5) of
        Roll when Roll =:= 1; Fitting =:= [] -> constant(Kind);
        _ -> pick(Fitting)
    end.

-spec constant(kind()) -> code().
constant(integer) -> literal(integer());
constant(number) -> literal(pick([0.0, -0.0, 1.0, -2.5, 0.1, 3, 1.0e300, 1.0e-300, 9007199254740992.0]));
constant(term) -> literal(pick([a, true, false, [], [1, 2], {ok, 1}, {r, 1, 2.0, c}, #{a => 1}, 1, 1.0]));
constant(bits) -> literal(pick([<<>>, <<"abc">>, <<5:3>>, <<"a string of some length">>])).

-spec integer() -> integer().
integer() ->
    Magnitude = case rand:uniform(3) of
                    1 -> (1 bsl pick([3, 8, 16, 27, 28, 31, 32, 53, 56, 58, 59, 60, 63, 64])) + rand:uniform(3) - 2;
                    _ -> pick([0, 1, 1, 2, 3, 4, 5, 7, 10, 16, 255, 1000, 1000000007])
                end,
    pick([1, 1, 1, -1]) * Magnitude.

%%% Bit syntax

-spec segments(#scope{}) -> code().
segments(Scope) ->
    Segment = fun() ->
        Template = pick(["#i:$", "#i:$", "#i:$", "#i:$/little", "#i", "#i:(#i rem 70)", "#i:(#i band 7)/little-unit:8",
                         "#b/bits", "#b/binary", "#b:(#i band 7)/bits", "#b:1/binary", "(#i band 255)/utf8", "#i/utf8",
                         "(#i band 1023)/utf16", "(#i band 1023)/utf32-little", "#n/float", "#n:32/float-little",
                         "\"text\""]),
        expand(lists:flatten(string:replace(Template, "$", integer_to_list(width()))), Scope)
    end,
    lists:join(",\n", several(4, Segment)).

%% Segments to match, and the variables that they bind.
-spec bit_pattern() -> {code(), [{kind(), code()}]}.
bit_pattern() ->
    Segment = fun() ->
        Variable = variable(),
        {Kind, Type} = pick([{integer, ""}, {integer, ":$"}, {integer, ":$"}, {integer, ":$/signed"},
                             {integer, ":$/little"}, {integer, ":$/little-signed"}, {integer, ":(I rem 70)"},
                             {integer, ":(I band 7)/signed-unit:8"}, {integer, "/utf8"}, {integer, "/utf16"},
                             {number, "/float"}, {number, ":32/float"}, {bits, ":$/bits"}, {bits, ":2/binary"},
                             {bits, ":I/bits"}, {bits, ":(I band 127)/binary"}, {none, "_:$"}, {none, "_:I"},
                             {none, "0:1"}, {none, "1:2"}, {none, "\"a\""}]),
        Text = string:replace(Type, "$", integer_to_list(width())),
        if Kind =:= none -> {Text, []}; true -> {[Variable, Text], [{Kind, Variable}]} end
    end,
    {Texts, Bound} = lists:unzip(several(4, Segment)),
    {lists:join(", ", Texts), lists:append(Bound)}.

-spec width() -> non_neg_integer().
width() -> pick([rand:uniform(9) - 1, rand:uniform(72), 8 * rand:uniform(8)]).

%%% Text and chance

%% Puts the parts in place of each `$'.
-spec fill(string(), [integer() | code()]) -> code().
fill([$$ | Rest], [Part | Parts]) when is_integer(Part) -> [integer_to_list(Part) | fill(Rest, Parts)];
fill([$$ | Rest], [Part | Parts]) -> [Part | fill(Rest, Parts)];
fill([Character | Rest], Parts) -> [Character | fill(Rest, Parts)];
fill([], []) -> [].

-spec literal(term()) -> code().
literal(Term) -> io_lib:format("(~w)", [Term]).

-spec variable() -> code().
variable() -> "V" ++ integer_to_list(put(variables, get(variables) + 1)).

-spec bind([{kind(), code()}], #scope{}) -> #scope{}.
bind(More, Scope) -> Scope#scope{variables = More ++ Scope#scope.variables}.

-spec several(pos_integer(), fun(() -> Item)) -> [Item].
several(Most, Make) -> [Make() || _ <- lists:seq(1, rand:uniform(Most))].

-spec pick([Item, ...]) -> Item.
pick(Items) -> lists:nth(rand:uniform(length(Items)), Items).
