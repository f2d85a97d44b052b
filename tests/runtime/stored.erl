%% `write' stores terms of every kind in the current directory, in each of OTP's formats. `check' opens them whole.
-module(stored).
-export([write/0, check/0]).

-define(KINDS, [set, ordered_set, bag, duplicate_bag]).

values() ->
    [atom, 'å∂', '', 0, -1, 255, 1 bsl 31, 1 bsl 59, -(1 bsl 60), 1 bsl 64, -(1 bsl 3000), 1.5, {-0.0}, 1.0e300,
     [], "text", [16#1F600], [a | b], lists:seq(1, 70000), {}, {a, {b, [c]}}, erlang:make_tuple(300, x),
     <<>>, <<"bytes">>, <<5:3>>, binary:copy(<<"long">>, 5000), #{}, #{b => 1, a => 2, 1 => 3, 1.0 => 4},
     maps:from_keys(lists:seq(1, 100), v), maps:from_keys([list_to_atom([C]) || C <- lists:seq($a, $z) ++ lists:seq($A, $Z)], v),
     fun lists:map/2,
     binary_to_term(<<131, 88, 119, 3, "a@b", 1:32, 2:32, 3:32>>),
     binary_to_term(<<131, 89, 119, 3, "a@b", 1:32, 3:32>>),
     binary_to_term(<<131, 90, 3:16, 119, 3, "a@b", 3:32, 1:32, 2:32, 3:32>>)].

%% DETS finds a key by its hash, so every value is a key too.
objects(Kind) ->
    Unique = [{row, Value, Value} || Value <- values()] ++ [{row, {N, N * N}, N} || N <- lists:seq(1, 1500)],
    case Kind of
        bag -> [{row, atom, second} | Unique];
        duplicate_bag -> [{row, atom, atom} | Unique];
        _ -> Unique
    end.

mnesia_tables() ->
    [{list_to_atom(lists:concat([Storage, "_", Kind])), Storage, Kind}
     || Storage <- [disc_copies, disc_only_copies], Kind <- [set, ordered_set, bag],
        {Storage, Kind} =/= {disc_only_copies, ordered_set}].

file(Kind, Format) -> lists:concat([Kind, ".", Format]).

open_dets(Kind, Options) ->
    {ok, Table} = dets:open_file(file(Kind, dets), [{type, Kind}, {keypos, 2} | Options]),
    Table.

open_log(Type, Options) ->
    Size = [{size, {100000, 50}} || Type =:= wrap],
    {ok, Log} = disk_log:open([{name, Type}, {file, file(Type, log)}, {type, Type} | Size ++ Options]),
    Log.

write() ->
    [begin
         Table = ets:new(t, [Kind, {keypos, 2}]),
         ets:insert(Table, objects(Kind)),
         ok = ets:tab2file(Table, file(Kind, ets), [{extended_info, [md5sum, object_count]}])
     end || Kind <- ?KINDS],
    [begin
         Table = open_dets(Kind, []),
         ok = dets:insert(Table, objects(Kind)),
         ok = dets:close(Table)
     end || Kind <- ?KINDS -- [ordered_set]],
    [begin
         Log = open_log(Type, []),
         ok = disk_log:log_terms(Log, objects(set)),
         ok = disk_log:close(Log)
     end || Type <- [halt, wrap]],
    ok = mnesia:create_schema([node()]),
    ok = mnesia:start(),
    [begin
         {atomic, ok} = mnesia:create_table(Name, [{Storage, [node()]}, {type, Kind}, {record_name, row}]),
         Write = fun(Objects) -> [mnesia:write(Name, Object, write) || Object <- Objects] end,
         %% Some reach the table's file, and the others only the transaction log.
         {Early, Late} = lists:split(700, objects(Kind)),
         {atomic, _} = mnesia:transaction(Write, [Early]),
         dumped = mnesia:dump_log(),
         {atomic, _} = mnesia:sync_transaction(Write, [Late])
     end || {Name, Storage, Kind} <- mnesia_tables()],
    stop_mnesia().

check() ->
    [begin
         {ok, Table} = ets:file2tab(file(Kind, ets), [{verify, true}]),
         holds(Kind, ets:info(Table, size), fun(Key) -> ets:lookup(Table, Key) end)
     end || Kind <- ?KINDS],
    [begin
         Table = open_dets(Kind, [{repair, false}]),
         holds(Kind, length(dets:match_object(Table, '_')), fun(Key) -> dets:lookup(Table, Key) end),
         ok = dets:close(Table)
     end || Kind <- ?KINDS -- [ordered_set]],
    [true = objects(set) =:= read_log(open_log(Type, [{mode, read_only}]), start) || Type <- [halt, wrap]],
    ok = mnesia:start(),
    ok = mnesia:wait_for_tables([Name || {Name, _, _} <- mnesia_tables()], infinity),
    [holds(Kind, mnesia:table_info(Name, size), fun(Key) -> mnesia:dirty_read(Name, Key) end)
     || {Name, _, Kind} <- mnesia_tables()],
    stop_mnesia().

%% Mnesia stops before its DETS tables have written their caches and closed, on stock too.
stop_mnesia() ->
    Monitors = [monitor(process, dets:info(Table, pid)) || Table <- dets:all()],
    stopped = mnesia:stop(),
    [receive {'DOWN', Monitor, _, _, _} -> ok end || Monitor <- Monitors].

holds(Kind, Size, Lookup) ->
    Objects = objects(Kind),
    Size = length(Objects),
    maps:foreach(fun(Key, Expected) -> true = lists:sort(Expected) =:= lists:sort(Lookup(Key)) end,
                 maps:groups_from_list(fun({row, Key, _}) -> Key end, Objects)).

read_log(Log, Position) ->
    case disk_log:chunk(Log, Position) of
        eof -> [];
        {Next, Terms} -> Terms ++ read_log(Log, Next)
    end.
