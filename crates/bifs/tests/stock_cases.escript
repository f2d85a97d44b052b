%% Writes stock.etf, the calls and results that stock.rs expects. Run it with Erlang/OTP 29.
-module(stock_cases).
-export([main/1]).

main([File]) ->
    Cases = [{M, F, Arguments, try apply(M, F, Arguments) of R -> {ok, R} catch error:R -> {error, R} end} ||
                {M, Functions, Choices} <- calls(), F <- Functions, Arguments <- product(Choices)],
    ok = file:write_file(File, term_to_binary(Cases, [compressed])).

product([]) -> [[]];
product([Choices | Rest]) -> [[C | More] || C <- Choices, More <- product(Rest)].

calls() ->
    Record = records:create(m, n, [{b, 1}, {a, 2}], #{is_exported => true}),
    Any = [0, 1, 2, -1, 1 bsl 64, 1.0, -2.5, a, true, 'é', [], [1, 2, 1], [1 | 2], "1.5e3x", "-12", [{a, 1}, {1.0, b}],
           {}, {a, 1}, #{1 => 2}, <<>>, <<"12">>, <<200, 1>>, <<1:3>>, [<<"a">>, [1 | <<2:4>>]], Record],
    Few = [0, 1, 2, -1, a, [], {a, 1}, <<"abc">>],
    Subjects = [<<>>, <<"a">>, <<",a,,bc,ab,">>],
    Patterns = [<<",">>, <<"ab">>, [<<"a">>, <<"ab">>, <<",">>], [], <<>>],
    Chardata = [[1, [<<"a", 255, "b">>, 2], 3], [1, [2, 16#d800, 4], 3], [256, -1], [1, <<195>>, 3], [<<195>>, <<"a">>],
                [<<226>>, [<<130>>], <<172, "a">>], [1, <<195>>, []], [1 | <<"a", 255>>], <<"é"/utf8>>, [<<255>>, a]],
    Http = [<<"GET /a HTTP/1.1\r\nx">>, <<"foo http://h:80/p HTTP/1.0\n">>, <<"GET a:b\n">>, <<"GET * HTTP/1.1 x\n">>,
            <<"HTTP/1.1 200\r\n">>, <<"HTTP/1.1 200  OK a\r\n">>, <<"\r\n">>, <<"GET http://[::1]:8/ HTTP/1.1\n">>,
            <<"hosT: a \r\n b\r\nx">>, <<"x-fOO:a \r\n\r\n">>, <<"a: b\r\n">>, <<"a b:a\r\nx">>],
    Packets = [<<>>, <<0, 2, "abc">>, <<3, 0, 0, 5, 1, 2>>, <<48, 129, 1, 7, 8>>, <<128, 4, 1, 3, 1, 9, 7>>,
               <<22, 3, 1, 0, 1, 9>>, <<1, 1, 0, 1, 0, 1, 2, 0, 7, 0, 0, 5>>, <<"GIOP", 1, 0, 1, 0, 1, 0, 0, 0, 9>>],
    [{erlang, [abs, float, trunc, round, floor, ceil, '-', '+', 'bnot', 'not', hd, tl, length, size, bit_size, byte_size,
               tuple_size, map_size, is_record, is_binary, is_boolean, tuple_to_list, list_to_tuple, atom_to_list,
               list_to_atom, binary_to_list, bitstring_to_list, list_to_binary, list_to_bitstring, iolist_size,
               iolist_to_binary, iolist_to_iovec, integer_to_list, integer_to_binary, float_to_list, list_to_float,
               binary_to_float, term_to_binary, external_size, binary_to_term, md5, crc32, adler32], [Any]},
     {erlang, ['++', '--', min, max, '<', '==', element, delete_element, append_element, is_record, is_function, map_get,
               is_map_key, split_binary, binary_part, integer_to_list, crc32, adler32], [Any, Any]},
     {erlang, [setelement, insert_element, is_record, is_integer, binary_part, binary_to_list, make_tuple, crc32_combine,
               adler32_combine], [Few, Few, Few]},
     {erlang, ['--'], [[lists:seq(1, 40) ++ [1, 2.0]], [lists:seq(30, 1, -1), [40, 2.0]]]},
     {erlang, [atom_to_binary, binary_to_atom], [['é', '\x{400}', <<200>>, <<"é"/utf8>>], [latin1, utf8, utf16]]},
     {erlang, [float_to_list], [[0.5, -0.001, 99.995, 1.0e25], [[short], [{decimals, 0}], [{decimals, 2}, compact],
                                 [{decimals, 25}], [{scientific, 3}], [{decimals, 254}], [x]]]},
     {erlang, [decode_packet], [[http, httph_bin, line], Http, [[], [{packet_size, 8}], [{line_length, 5}],
                                                               [{line_length, 5}, {packet_size, 99}]]]},
     {erlang, [decode_packet], [[raw, 1, 2, 4, asn1, cdr, sunrm, fcgi, tpkt, ssl_tls], Packets, [[], [{packet_size, 1}]]]},
     {erts_internal, [list_to_integer, binary_to_integer], [Any, [10, 2]]},
     {string, [list_to_float], [Any]},
     {lists, [reverse, member], [Any, Any]},
     {lists, [keyfind, keymember, keysearch], [[a, 1, {a}], [0, 1, 2], Any]},
     {maps, [from_list, keys, values], [Any]},
     {maps, [get, find, take, remove, merge, from_keys], [Any, [#{1 => 2, 3 => 4}, a]]},
     {erts_internal, [map_next], [[0, [], [3, 1], [2]], [#{}, #{1 => 2, 3 => 4}], [iterator]]},
     {math, [sqrt, log, acosh, erf, floor], [Any]},
     {math, [pow, fmod, atan2], [Few, Few]},
     {records, [get_module, get_name, get_field_names, is_exported], [[Record, a]]},
     {records, [update], [[Record], [m], [n, x], [#{a => 0}, #{c => 0}, a]]},
     {binary, [first, last, copy, encode_unsigned, decode_unsigned, list_to_bin], [Any]},
     {binary, [at, copy, encode_unsigned, decode_unsigned], [[1 bsl 70, <<1, 2, 3>>], [little, 0, 2, 3]]},
     {binary, [longest_common_prefix, longest_common_suffix], [[[], [<<"aba">>], [<<"aba">>, <<"abba">>], [a]]]},
     {binary, [match, matches, split], [Subjects, Patterns, [[], [global], [global, trim], [global, trim_all], [trim],
                                        [{scope, {1, 0}}], [{scope, {9, -7}}]]]},
     {unicode, [characters_to_list, characters_to_binary], [Chardata ++ Any, [unicode, latin1]]},
     {re, [run], [["", "cat", <<"a\r\nébb"/utf8>>], ["", "(|at)", "(a)(x)?(t)?", "(?<z>b)|(?<y>.)", "$", "b*", "\\b", "("],
                  [[], [global], [global, unicode, {capture, all, list}], [global, multiline, {newline, crlf}], [notempty],
                   [{offset, 1}, anchored], [{capture, all_names, binary}], [global, {capture, [1, y, 9], binary}],
                   [global, {capture, all_but_first}], [{capture, none}], [report_errors], [x]]]},
     {re, [run], [[binary:copy(<<"ab ">>, 2000)], ["(\\w+) $", "x*$"], [[], [global]]]}].
