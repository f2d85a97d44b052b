%% Renders a table of records as HTML, escaping its text.
-module(html).
-export([run/2]).

-record(product, {id :: integer(), name :: string(), cents :: integer(), tags :: [string()]}).

-type html() :: {text, string()} | {atom(), [{atom(), string()}], [html()]}.

-spec run(pos_integer(), pos_integer()) -> integer().
run(Rows, Pages) ->
    Products = [product(Id) || Id <- lists:seq(1, Rows)],
    bench_input:checksum(Pages, fun(N) -> byte_size(iolist_to_binary(render(page(N, Products)))) end).

-spec product(pos_integer()) -> #product{}.
product(Id) ->
    [Maker, Model | Tags] = bench_input:words(2 + Id rem 4, Id),
    #product{id = Id, name = Maker ++ " & <" ++ Model ++ ">", cents = Id * 379 rem 10000, tags = Tags}.

-spec page(integer(), [#product{}]) -> html().
page(Number, Products) ->
    Title = {text, "Catalogue, page " ++ integer_to_list(Number)},
    Table = {table, [{class, "products"}], [row(Product) || Product <- Products]},
    {html, [{lang, "en"}], [{head, [], [{title, [], [Title]}]}, {body, [], [{h1, [], [Title]}, Table]}]}.

-spec row(#product{}) -> html().
row(#product{id = Id, name = Name, cents = Cents, tags = Tags}) ->
    Link = {a, [{href, "/product?id=" ++ integer_to_list(Id) ++ "&view=full"}], [{text, Name}]},
    Price = integer_to_list(Cents div 100) ++ [$., $0 + Cents div 10 rem 10, $0 + Cents rem 10],
    Cells = [Link, {text, Price}, {ul, [], [{li, [], [{text, Tag}]} || Tag <- Tags]}],
    {tr, [{class, element(Id rem 2 + 1, {"even", "odd"})}], [{td, [], [Cell]} || Cell <- Cells]}.

-spec render(html()) -> iolist().
render({text, Text}) ->
    escape(Text);
render({Tag, Attributes, Children}) ->
    Name = atom_to_list(Tag),
    Pairs = [[$\s, atom_to_list(Key), "=\"", escape(Value), $"] || {Key, Value} <- Attributes],
    [$<, Name, Pairs, $>, lists:map(fun render/1, Children), "</", Name, $>].

-spec escape(string()) -> string().
escape([]) -> [];
escape([$< | Text]) -> "&lt;" ++ escape(Text);
escape([$> | Text]) -> "&gt;" ++ escape(Text);
escape([$& | Text]) -> "&amp;" ++ escape(Text);
escape([$" | Text]) -> "&quot;" ++ escape(Text);
escape([Char | Text]) -> [Char | escape(Text)].
