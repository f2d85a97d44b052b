%% Unicode, atoms and regular expressions.
-module(sweep_text).
-export([lines/1]).

-spec lines(pos_integer()) -> [{atom(), fun(() -> term())}].
lines(Size) ->
    Words = bench_input:words(Size, 1),
    Characters = lists:append(lists:join([$\s, 16#e5, 16#20ac], Words)),
    {Text, Ascii} = {unicode:characters_to_binary(Characters), iolist_to_binary(lists:join($\s, Words))},
    {{ok, Word}, {ok, Address}} = {re:compile("[a-z]+"), re:compile("(\\w+)@(\\w+)\\.com")},
    {Name, Atom} = {binary:part(Ascii, 0, min(Size, 200)), binary_to_atom(binary:part(Ascii, 0, min(Size, 200)))},
    [{characters_to_binary, fun() -> unicode:characters_to_binary(Characters) end},
     {characters_to_list, fun() -> unicode:characters_to_list(Text) end},
     {validate, fun() -> unicode:characters_to_binary(Text) end},
     {from_latin1, fun() -> unicode:characters_to_binary(Ascii, latin1) end},
     {uppercase, fun() -> string:uppercase(Text) end},
     {binary_to_atom, fun() -> binary_to_existing_atom(Name) end},
     {atom_to_binary, fun() -> atom_to_binary(Atom) end},
     {atom_to_list, fun() -> atom_to_list(Atom) end},
     {re_compile, fun() -> element(1, re:compile(Name)) end},
     {re_miss, fun() -> re:run(Ascii, Address) end},
     {re_source, fun() -> re:run(Ascii, "^(\\w+) (\\w+)", [{capture, all, binary}]) end},
     {re_global, fun() -> re:run(Ascii, Word, [global]) end},
     {re_replace, fun() -> re:replace(Text, "[ae]", "_", [global, unicode, {return, binary}]) end}].
