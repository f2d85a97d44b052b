%% Expands repeating meetings into dates, books rooms for them, and prints each room's day.
-module(timetable).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Meetings = [[{title, Title}, {first, {2024, 1 + N rem 12, 1 + N rem 28}}, {hour, 8 + N rem 9}, {every, 1 + N rem 14}]
                ++ [{hours, 2} || N rem 3 =:= 0]
                || {Title, N} <- lists:zip(bench_input:words(Count, 5), bench_input:integers(Count, 100000, 6))],
    bench_input:checksum(Rounds, fun(_) ->
        Days = lists:foldl(fun book/2, dict:new(), lists:keysort(1, lists:flatmap(fun occasions/1, Meetings))),
        erlang:crc32([day(Date, Rooms) || {Date, Rooms} <- lists:sort(dict:to_list(Days))])
    end).

-spec occasions(proplists:proplist()) -> [{calendar:datetime(), integer(), string()}].
occasions(Meeting) ->
    First = calendar:date_to_gregorian_days(proplists:get_value(first, Meeting)),
    Dates = [calendar:gregorian_days_to_date(First + N * proplists:get_value(every, Meeting)) || N <- lists:seq(0, 9)],
    [{{Date, {proplists:get_value(hour, Meeting), 0, 0}}, proplists:get_value(hours, Meeting, 1), proplists:get_value(title, Meeting)}
     || Date <- Dates, calendar:day_of_the_week(Date) =< 5].

-spec book({calendar:datetime(), integer(), string()}, dict:dict()) -> dict:dict().
book({{Date, {Hour, _, _}}, Hours, Title}, Days) ->
    Slot = {Hour, Hour + Hours, Title},
    dict:update(Date, fun(Rooms) -> place(Slot, Rooms) end, [[Slot]], Days).

-spec place(Slot, [[Slot]]) -> [[Slot]] when Slot :: {integer(), integer(), string()}.
place(Slot, []) -> [[Slot]];
place({Start, _, _} = Slot, [[{_, End, _} | _] = Room | Rooms]) when End =< Start -> [[Slot | Room] | Rooms];
place(Slot, [Room | Rooms]) -> [Room | place(Slot, Rooms)].

-spec day(calendar:date(), [[{integer(), integer(), string()}]]) -> iodata().
day({Year, Month, Day}, Rooms) ->
    [integer_to_list(Year), $-, padded(Month), $-, padded(Day), $\n
     | [[padded(Start), ":00 ", string:titlecase(Title), $\n] || Room <- Rooms, {Start, _, Title} <- lists:reverse(Room)]].

-spec padded(integer()) -> unicode:chardata().
padded(N) -> string:pad(integer_to_list(N), 2, leading, $0).
