%% Lays out nested terms within a line width, breaking only the groups that do not fit.
-module(pretty_printer).
-export([run/2]).

-type doc() :: line | {text, string()} | {concat, [doc()]} | {nest, integer(), doc()} | {group, doc()}.
-type item() :: {Indent :: integer(), flat | broken, doc()}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Depth, Rounds) ->
    Term = sample(Depth, 1),
    Print = fun(Round) -> iolist_size(layout(40 + Round rem 80, 0, [{0, broken, doc(Term)}])) end,
    bench_input:checksum(Rounds, Print).

-spec sample(non_neg_integer(), integer()) -> term().
sample(0, Seed) when Seed rem 2 =:= 0 -> Seed rem 10000;
sample(0, Seed) -> element(Seed rem 3 + 1, {ok, undefined, infinity});
sample(Depth, Seed) ->
    Children = [sample(Depth - 1, Next) || Next <- bench_input:integers(2 + Seed rem 3, 1000000, Seed)],
    case Seed rem 2 of
        0 -> Children;
        1 -> list_to_tuple(Children)
    end.

-spec doc(term()) -> doc().
doc(Integer) when is_integer(Integer) -> {text, integer_to_list(Integer)};
doc(Atom) when is_atom(Atom) -> {text, atom_to_list(Atom)};
doc(List) when is_list(List) -> bracket("[", List, "]");
doc(Tuple) when is_tuple(Tuple) -> bracket("{", tuple_to_list(Tuple), "}").

-spec bracket(string(), [term()], string()) -> doc().
bracket(Open, Terms, Close) ->
    Items = lists:join({concat, [{text, ","}, line]}, [doc(Term) || Term <- Terms]),
    {group, {concat, [{text, Open}, {nest, 1, {concat, Items}}, {text, Close}]}}.

-spec layout(integer(), integer(), [item()]) -> iolist().
layout(_, _, []) ->
    [];
layout(Width, Column, [{Indent, Mode, Doc} | Rest]) ->
    case Doc of
        {text, Text} -> [Text | layout(Width, Column + length(Text), Rest)];
        line when Mode =:= flat -> [$\s | layout(Width, Column + 1, Rest)];
        line -> [$\n, lists:duplicate(Indent, $\s) | layout(Width, Indent, Rest)];
        {concat, Docs} -> layout(Width, Column, [{Indent, Mode, Part} || Part <- Docs] ++ Rest);
        {nest, More, Inner} -> layout(Width, Column, [{Indent + More, Mode, Inner} | Rest]);
        {group, Inner} ->
            case Mode =:= flat orelse fits(Width - Column, [Inner]) of
                true -> layout(Width, Column, [{Indent, flat, Inner} | Rest]);
                false -> layout(Width, Column, [{Indent, broken, Inner} | Rest])
            end
    end.

-spec fits(integer(), [doc()]) -> boolean().
fits(Room, _) when Room < 0 -> false;
fits(_, []) -> true;
fits(Room, [{text, Text} | Rest]) -> fits(Room - length(Text), Rest);
fits(Room, [line | Rest]) -> fits(Room - 1, Rest);
fits(Room, [{concat, Docs} | Rest]) -> fits(Room, Docs ++ Rest);
fits(Room, [{nest, _, Doc} | Rest]) -> fits(Room, [Doc | Rest]);
fits(Room, [{group, Doc} | Rest]) -> fits(Room, [Doc | Rest]).
