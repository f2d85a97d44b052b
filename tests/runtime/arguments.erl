%% Calls native functions that have no side effects with generated arguments. Two runtimes that are given the same
%% seed make the same calls, so one can record the outcomes for the other to check.
-module(arguments).
-export([record/2, check/0]).

-define(FILE_NAME, "outcomes").

record(Seed, Rounds) ->
    Outcomes = [[outcome(Call) || Call <- calls(Function, Seed, Rounds)] || Function <- functions()],
    ok = file:write_file(?FILE_NAME, term_to_binary({Seed, Rounds, Outcomes})).

%% Prints the shortest few calls of each function that end otherwise here.
check() ->
    {ok, Recorded} = file:read_file(?FILE_NAME),
    {Seed, Rounds, Outcomes} = binary_to_term(Recorded),
    [io:format("~0tP~n  recorded ~0tP~n  but here ~0tP~n", [Call, 30, Theirs, 30, Ours, 30])
     || Function <- functions() && Expected <- Outcomes,
        {_, Call, Theirs, Ours} <- lists:sublist(differences(calls(Function, Seed, Rounds), Expected), 3)],
    ok.

differences(Calls, Expected) ->
    lists:usort([{erts_debug:flat_size(Call), Call, Theirs, Ours}
                 || Call <- Calls && Theirs <- Expected, Ours <- [outcome(Call)], Ours =/= Theirs]).

outcome({Module, Name, Arguments}) ->
    try apply(Module, Name, Arguments) of
        List when Module =:= maps, is_list(List) -> {value, lists:sort(fun is_in_order/2, portable(List))};
        Value -> {value, portable(Value)}
    catch Class:Reason:Stack ->
        {Class, portable(Reason), cause(Stack)}
    end.

is_in_order(A, B) -> #{A => []} =< #{B => []}.

cause([{_, _, _, Place} | _]) ->
    portable(maps:get(cause, proplists:get_value(error_info, Place, #{}), none)).

portable(Term) when is_reference(Term) -> '$reference';
portable(Term) when is_pid(Term) -> '$pid';
portable(Term) when is_port(Term) -> '$port';
portable([Head | Tail]) -> [portable(Head) | portable(Tail)];
portable(Term) when is_tuple(Term) -> list_to_tuple(portable(tuple_to_list(Term)));
portable(Term) when is_map(Term) -> #{portable(Key) => portable(Value) || Key := Value <- Term};
portable(Term) -> Term.

calls({Module, Name, Kinds}, Seed, Rounds) ->
    rand:seed(exsss, {Seed, erlang:phash2({Module, Name}), length(Kinds)}),
    [{Module, Name, [argument(Kind) || Kind <- Kinds]} || _ <- lists:seq(1, Rounds)].

%% Any integer might be a size that no machine has room for.
argument(count) -> one_of([-1, 0, 1, 2, 3, 64, 300, 1.0, x, [], 1 bsl 64, -(1 bsl 64)]);
%% The bytes of these would show the order of a map, or the number of a process.
argument(plain) -> make(plain);
%% Stock does not check what follows a bignum.
argument(characters) -> make({either, [characters, characters, characters, atom, bits, iodata]});
argument(adler) -> one_of([x, -1, 1 bsl 32, 0, erlang:adler32(rand:bytes(9))]);
%% Stock is a day out before the year 1.
argument(seconds) -> one_of([x, 1.0, 1 bsl 64, -62135596800 | [rand:uniform(1 bsl Bits) - 99999999 || Bits <- [28, 33, 40]]]);
argument(Kind) ->
    case rand:uniform(6) of
        1 -> make(any);
        _ -> make(Kind)
    end.

functions() ->
    Table = [
        {erlang, [abs, ceil, floor, round, trunc, float, '+', '-', 'bnot'], [[number]]},
        {erlang, ['+', '-', '*', '/', 'div', 'rem', 'band', 'bor', 'bxor'], [[number, number]]},
        {erlang, ['bsl', 'bsr'], [[integer, count]]},
        {erlang, ['<', '=<', '==', '=:=', '/=', '=/=', max, min], [[any, any], [number, number]]},
        {erlang, ['and', 'or', 'xor'], [[boolean, boolean]]},
        {erlang, ['not'], [[boolean]]},
        {erlang, ['++', '--'], [[list, list]]},
        {erlang, [hd, tl, length, list_to_tuple], [[list]]},
        {erlang, [adler32, crc32, md5, iolist_size, iolist_to_binary, list_to_binary, list_to_bitstring], [[iodata]]},
        {erlang, [crc32], [[integer, iodata]]},
        {erlang, [adler32], [[adler, iodata]]},
        {erlang, [adler32_combine, crc32_combine], [[integer, integer, integer]]},
        {erlang, [append_element], [[tuple, any]]},
        {erlang, [element, delete_element], [[index, tuple]]},
        {erlang, [setelement, insert_element], [[index, tuple, any]]},
        {erlang, [make_tuple], [[count, any], [count, any, {list, {tuple, [index, any]}}]]},
        {erlang, [size, tuple_size, tuple_to_list], [[tuple]]},
        {erlang, [atom_to_list], [[atom]]},
        {erlang, [atom_to_binary], [[atom, encoding]]},
        {erlang, [binary_to_atom], [[text, encoding]]},
        {erlang, [list_to_atom], [[string]]},
        {erlang, [size, bit_size, byte_size, binary_to_list, bitstring_to_list], [[bits]]},
        {erlang, [binary_to_list, binary_part], [[bits, index, index]]},
        {erlang, [binary_part], [[bits, part]]},
        {erlang, [split_binary], [[bits, index]]},
        {erlang, [binary_to_float, binary_to_integer], [[{binary, numeral}]]},
        {erlang, [binary_to_integer], [[{binary, numeral}, base]]},
        {erlang, [list_to_float, list_to_integer], [[numeral]]},
        {erlang, [list_to_integer], [[numeral, base]]},
        {string, [to_float, to_integer], [[numeral]]},
        {erlang, [integer_to_list, integer_to_binary], [[integer], [integer, base]]},
        {erlang, [float_to_list, float_to_binary],
         [[float], [float, {options, [short, {decimals, digits}, {scientific, digits}]}],
          %% With no decimals, stock's `compact' drops the zeros at the end of a large whole number.
          [float, {options, [compact, short, {decimals, {one_of, [1, 2, 20]}}, {scientific, digits}]}]]},
        {erlang, [is_function], [[function, index]]},
        {erlang, [is_record], [[tuple, atom], [tuple, atom, index]]},
        {erlang, [is_integer], [[number, integer, integer]]},
        {erlang, [make_fun, is_builtin], [[atom, atom, count]]},
        {erlang, [fun_info], [[function, {one_of, [module, name, arity, env, type, index, uniq, pid]}]]},
        {erlang, [fun_to_list], [[function]]},
        {erlang, [map_get, is_map_key], [[key, map]]},
        {erlang, [map_size], [[map]]},
        {erlang, [phash2], [[plain], [plain, integer]]},
        {erlang, [phash], [[plain, integer]]},
        {erlang, [term_to_binary], [[plain], [plain, {options, [deterministic, {minor_version, index}]}]]},
        {erlang, [binary_to_term], [[external], [external, {options, [used]}]]},
        {erlang, [posixtime_to_universaltime], [[seconds]]},
        {erlang, [universaltime_to_posixtime], [[datetime]]},
        {erlang, [decode_packet],
         [[{one_of, [raw, 0, 1, 2, 4, asn1, cdr, sunrm, fcgi, tpkt, line, http, http_bin, httph, httph_bin, ssl_tls]},
           packet, {options, [{packet_size, index}, {line_length, index}, {line_delimiter, byte}]}]]},
        {binary, [first, last, copy, decode_unsigned], [[bits]]},
        {binary, [at], [[bits, index]]},
        {binary, [copy], [[bits, count]]},
        {binary, [part], [[bits, part], [bits, index, index]]},
        {binary, [decode_unsigned], [[bits, {one_of, [big, little]}]]},
        {binary, [encode_unsigned], [[integer], [integer, {one_of, [big, little]}]]},
        {binary, [list_to_bin], [[iodata]]},
        {binary, [longest_common_prefix, longest_common_suffix], [[{list, letters}]]},
        {binary, [match, matches, split],
         [[letters, pattern], [letters, pattern, {list, {either, [{one_of, [global, trim, trim_all]}, scope]}, proper}]]},
        {lists, [member], [[key, {list, key}]]},
        {lists, [reverse], [[list, any]]},
        {lists, [keyfind, keymember, keysearch], [[key, index, {list, {tuple, [key, key]}}]]},
        {maps, [find, get, is_key, remove, take], [[key, map]]},
        {maps, [put, update], [[key, any, map]]},
        {maps, [keys, values, to_list], [[map]]},
        {maps, [merge], [[map, map]]},
        {maps, [from_list], [[{list, {tuple, [key, any]}}]]},
        {maps, [from_keys], [[{list, key}, any]]},
        {math, [acos, acosh, asin, asinh, atan, atanh, ceil, cos, cosh, erf, erfc, exp, floor, log, log10, log2, sin,
                sinh, sqrt, tan, tanh], [[number]]},
        {math, [atan2, fmod, pow], [[number, number]]},
        {unicode, [characters_to_binary, characters_to_list], [[characters, encoding]]},
        {unicode, [bin_is_7bit], [[text]]}],
    [{Module, Name, Kinds} || {Module, Names, Signatures} <- Table, Name <- Names, Kinds <- Signatures].

make(any) -> make({either, [plain, plain, plain, map, function, process]});
make(plain) -> make({either, [atom, integer, index, float, bits, string, {one_of, [[], {}, #{}]}, nested]});
make(nested) -> make({either, [{list, key}, {tuple, [plain]}, {tuple, [atom, plain]}, iodata]});
make(process) -> self();
make(function) -> one_of([fun lists:sort/1, fun erlang:'+'/2, fun 'no such':'A'/0]);
make(boolean) -> one_of([true, false]);
make(atom) -> one_of([a, b, '', 'å', 'λ', true, undefined, erlang, abs, list_to_atom(lists:duplicate(255, $x))]);
make(encoding) -> one_of([latin1, utf8, unicode]);
make(number) -> make({either, [integer, index, float]});
make(integer) -> one_of([1, 1, -1]) * (1 bsl one_of([0, 3, 8, 16, 27, 31, 32, 53, 63, 64, 128, 1024])) + rand:uniform(3) - 2;
make(index) -> rand:uniform(8) - 2;
make(byte) -> one_of([0, $\n, $a, 127, 128, 255, 256]);
make(base) -> one_of([1, 2, 8, 10, 16, 36, 37]);
make(digits) -> one_of([-1, 0, 1, 2, 5, 15, 20, 249, 250, 253, 254]);
make(float) ->
    one_of([1, -1]) * one_of([0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 99.995, 1.0e15, 9007199254740992.0, 1.0e22, 5.0e-324,
                              1.7976931348623157e308, rand:uniform() * math:pow(10, rand:uniform(40) - 20)]);
make(key) -> one_of([a, b, 1, 1.0, 2, 0.0, -0.0, 1 bsl 64, float(1 bsl 64), "a", <<"a">>, {1}, {1.0}, []]);
make(part) -> make({tuple, [index, index]});
make(datetime) ->
    {{one_of([-1, 1, 1599, 1600, 1900, 1969, 1970, 2000, 2024, 2100, 1 bsl 31]), one_of([0, 1, 2, 12, 13]),
      one_of([0, 1, 28, 29, 31, 32])}, {one_of([0, 0, 23, 24]), one_of([0, 0, 59, 60]), one_of([-1, 0, 59, 60])}};
make(list) -> make({list, {either, [key, key, any]}});
make(tuple) -> list_to_tuple(several({either, [atom, key]}));
make(map) -> maps:from_list(several({tuple, [key, key]}) ++ [{N, N} || N <- lists:seq(1, one_of([0, 0, 30, 40]))]);
make(bits) ->
    {Offset, Size} = {one_of([0, 0, 3, 8]), one_of([0, 8, 16, 32, 40, 560, 1, 13, 563])},
    <<_:Offset, Bits:Size/bits, _/bits>> = rand:bytes(80),
    Bits;
make(letters) -> list_to_binary(several({one_of, "aab"}) ++ several({one_of, "abc"}));
make(pattern) -> make({either, [word, {list, word}]});
make(word) -> one_of([<<"a">>, <<"b">>, <<"ab">>, <<"aa">>, <<"abc">>, <<"c">>, <<>>]);
make(character) -> one_of([0, $a, $a, 127, 128, 255, 256, 16#7FF, 16#D800, 16#FFFE, 16#10FFFF, 16#110000, -1]);
make(string) -> make({list, character});
make(text) ->
    list_to_binary(several({one_of, ["a", "a", <<"å"/utf8>>, <<"€"/utf8>>, <<16#1F600/utf8>>, 16#C3, 16#A5, 16#FF,
                                     [16#E2, 16#82], [16#C0, 16#80], [16#ED, 16#A0, 16#80]]}));
make(characters) -> make({either, [text, {list, {either, [character, text, string]}}]});
make(iodata) -> make({either, [letters, {list, {either, [byte, letters, letters, bits, {list, byte}]}}]});
make(numeral) ->
    lists:append([one_of(Choices) || Choices <- [["", "", "-", "+", " "], ["", "0", "1", "12", "z", "1_0", "9223372036854775808"],
                                                 ["", "", ".", ".5", ".0", ",5"], ["", "", "", "e", "e5", "E-3", "e+400", "e-400"]]]);
make(packet) ->
    list_to_binary(several({one_of, ["GET ", "/a ", "* ", "http://h:80/p ", "HTTP/1.1", " 200 OK", "\r\n", "\r\n", "\n", "Host: ",
                                     "x-y :", "\t", 0, 1, 3, 22, 128, [0, 0, 0, 2], [3, 0, 0, 5]]}));
make(external) ->
    Whole = term_to_binary(make(plain)),
    Position = rand:uniform(byte_size(Whole)) - 1,
    <<Before:Position/binary, _, After/binary>> = Whole,
    %% Stock takes the tags from 71 to 76 from itself, and a bitstring of no bytes ends it.
    Changed = <<Before/binary, (one_of([0, 1, 2, 8, 70, 255 | lists:seq(97, 119)])), After/binary>>,
    one_of([Whole, Before, <<Whole/binary, 0>> | [Changed || binary:match(Changed, <<77, 0:32>>) =:= nomatch]]);
make(scope) -> {scope, make(part)};
make({binary, Kind}) -> list_to_binary(make(Kind));
make({one_of, Terms}) -> one_of(Terms);
make({either, Kinds}) -> make(one_of(Kinds));
make({tuple, Kinds}) -> list_to_tuple([make(Kind) || Kind <- Kinds]);
make({list, Kind}) -> several(Kind) ++ one_of([[], [], [], [], [], [], [], tail, <<"t">>]);
make({list, Kind, proper}) -> lists:sublist(several(Kind), 2);
make({options, Options}) ->
    Option = fun({Name, Kind}) -> {Name, make(Kind)}; (Name) -> Name end,
    [Option(one_of(Options)) || _ <- lists:seq(1, rand:uniform(3) - 1)] ++ one_of([[], [], [], [], [], [unknown], tail]).

several(Kind) -> [make(Kind) || _ <- lists:seq(1, rand:uniform(6) - 1)].

one_of(Terms) -> lists:nth(rand:uniform(length(Terms)), Terms).
