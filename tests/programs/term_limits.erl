-module(term_limits).
-include("check.hrl").

main() ->
    Max = erlang:system_info(max_integer),
    ?RAISES(system_limit, Max + 1),
    Huge = <<1, (binary:encode_unsigned(Max))/binary>>,
    Size = bit_size(Huge),
    ?SAME(no_match, case Huge of <<Value:Size>> -> Value; _ -> no_match end),

    %% Just above a tie, which rounding through 32 bits would lose.
    ?SAME(<<16#3c01:16>>, <<(?H(1 + math:pow(2, -11) + math:pow(2, -40))):16/float>>),
    ?SAME(<<16#3c00:16>>, <<(?H(1 + math:pow(2, -11))):16/float>>),
    ?SAME(<<16#7c00:16>>, <<(?H(1.0e300)):16/float>>),
    ?SAME(3.5, binary_to_float(?H(<<"3.5", 0, 0>>))),
    ?SAME({error, "a", [1 bsl 64]}, unicode:characters_to_list(?H([$a, 1 bsl 64]))),

    Map = maps:from_keys(lists:seq(1, 300), value),
    ?SAME(maps:to_list(Map), [{Key, Item} || Key := Item <- Map]),
    ?SAME(maps:keys(Map), [Key || Key := _ <- Map]),

    Record = fun(Fields) -> records:create(a, b, Fields, #{is_exported => false}) end,
    ?SAME([2849031838, 611597992], [erlang:phash2(Record(Fields), 1 bsl 32) || Fields <- [[], [{x, 1}]]]),
    ?RAISES({badrecord, b}, records:create(?H(1), b, [], #{})),

    Nested = [lists:duplicate(300, $(), "a", lists:duplicate(300, $))],
    ?SAME(match, re:run("a", Nested, [{capture, none}])),
    {ac, Automaton} = binary:compile_pattern([<<1>>, <<2>>]),
    ?RAISES(badarg, binary:match(<<1>>, ?H({bm, Automaton}))),

    {_, Beam, _} = code:get_object_code(?MODULE),
    logger:set_primary_config(level, none),
    Unknown = binary:replace(Beam, atom_to_binary(?H(ensure_at_least)), <<"ensure_at_later">>, [global]),
    ?SAME({error, badfile}, code:load_binary(?MODULE, "unknown", Unknown)),
    {ok, _, Chunks} = beam_lib:all_chunks(Beam),
    {ok, Garbled} = beam_lib:build_module(lists:keyreplace("Attr", 1, Chunks, {"Attr", <<"text">>})),
    ?SAME({error, badfile}, code:load_binary(?MODULE, "garbled", Garbled)),
    ?SAME(1, first_word(?H(<<1:16, 2>>))).

first_word(<<Word:16, _/binary>>) -> Word.
