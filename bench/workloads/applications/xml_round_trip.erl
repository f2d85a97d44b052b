%% Writes a catalogue as XML with xmerl, parses it, and searches it.
-module(xml_round_trip).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Books = [{book, [{id, integer_to_list(N)}], [{title, [lists:append(bench_input:words(3, N)) ++ " & more"]},
                                                 {year, [integer_to_list(1950 + N rem 70)]}]}
             || N <- bench_input:integers(Count, 1000000, 1)],
    bench_input:checksum(Rounds, fun(_) ->
        Text = lists:flatten(xmerl:export_simple([{catalogue, Books}], xmerl_xml)),
        {Document, []} = xmerl_scan:string(Text),
        length(Text) + length(xmerl_xpath:string("//book[year > 2000]/title", Document))
    end).
