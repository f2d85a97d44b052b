%% The cache of `rate_limiter'.
-module(lru).
-export([new/1, get/3, put/3]).
-export_type([cache/0]).

-opaque cache() :: #{size := pos_integer(), clock := integer(), values := map(), ages := gb_trees:tree()}.

-spec new(pos_integer()) -> cache().
new(Size) -> #{size => Size, clock => 0, values => #{}, ages => gb_trees:empty()}.

-spec get(term(), cache(), term()) -> term().
get(Key, #{values := Values}, Default) ->
    case maps:find(Key, Values) of
        {ok, {_, Value}} -> Value;
        error -> Default
    end.

-spec put(term(), term(), cache()) -> cache().
put(Key, Value, #{size := Size, clock := Clock, values := Values, ages := Ages} = Cache) ->
    {Kept, Others} =
        case Values of
            #{Key := {Age, _}} ->
                {Values, gb_trees:delete(Age, Ages)};
            _ when map_size(Values) >= Size ->
                {_, Oldest, Younger} = gb_trees:take_smallest(Ages),
                {maps:remove(Oldest, Values), Younger};
            _ ->
                {Values, Ages}
        end,
    Cache#{clock := Clock + 1, values := Kept#{Key => {Clock, Value}}, ages := gb_trees:insert(Clock, Key, Others)}.
