%% Decodes published messages, matches their topics against a tree of subscriptions, and frames the copies.
-module(topic_router).
-export([run/2]).

-record(node, {subscribers = [] :: [integer()], children = #{} :: #{binary() => #node{}}}).
-record(message, {topic :: binary(), quality :: 0..3, id :: integer(), payload :: binary()}).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Tree = lists:foldl(fun(N, Node) -> subscribe(filter(N), N, Node) end, #node{}, bench_input:integers(200, 100000, 2)),
    Stream = iolist_to_binary([encode(#message{topic = iolist_to_binary(lists:join("/", levels(N))), quality = N rem 3,
                                               id = N rem 65536, payload = bench_input:bytes(N rem 90, N)})
                               || N <- bench_input:integers(Count, 100000, 3)]),
    bench_input:checksum(Rounds, fun(_) -> iolist_size(route(Stream, Tree)) end).

-spec levels(integer()) -> [binary()].
levels(N) ->
    [<<"site", (integer_to_binary(N rem 5))/binary>>, <<"room", (integer_to_binary(N div 5 rem 20))/binary>>,
     element(1 + N div 100 rem 3, {<<"temperature">>, <<"humidity">>, <<"door">>})].

-spec filter(integer()) -> [binary()].
filter(N) ->
    case {N rem 17, levels(N)} of
        {0, [Site | _]} -> [Site, <<"#">>];
        {1, [Site, _, Kind]} -> [Site, <<"+">>, Kind];
        {_, Levels} -> Levels
    end.

-spec subscribe([binary()], integer(), #node{}) -> #node{}.
subscribe([], Id, Node) -> Node#node{subscribers = [Id | Node#node.subscribers]};
subscribe([Level | Rest], Id, #node{children = Children} = Node) ->
    Node#node{children = Children#{Level => subscribe(Rest, Id, maps:get(Level, Children, #node{}))}}.

-spec route(binary(), #node{}) -> iodata().
route(<<3:4, _:1, Quality:2, _:1, Size:16, Body:Size/binary, Rest/binary>>, Tree) ->
    <<Length:16, Topic:Length/binary, Id:16, Payload/binary>> = Body,
    Message = #message{topic = Topic, quality = Quality, id = Id, payload = Payload},
    Subscribers = lists:usort(match(binary:split(Topic, <<"/">>, [global]), Tree)),
    [[encode(Message#message{quality = min(Quality, To rem 3), id = To rem 65536}) || To <- Subscribers] | route(Rest, Tree)];
route(<<>>, _) ->
    [].

-spec match([binary()], #node{}) -> [integer()].
match([], #node{subscribers = Subscribers}) -> Subscribers;
match([Level | Rest], #node{children = Children}) ->
    lists:flatmap(fun({Key, Remaining}) ->
        case Children of
            #{Key := Child} -> match(Remaining, Child);
            _ -> []
        end
    end, [{Level, Rest}, {<<"+">>, Rest}, {<<"#">>, []}]).

-spec encode(#message{}) -> iodata().
encode(#message{topic = Topic, quality = Quality, id = Id, payload = Payload}) ->
    Body = [<<(byte_size(Topic)):16, Topic/binary, Id:16>>, Payload],
    [<<3:4, 0:1, Quality:2, 0:1, (iolist_size(Body)):16>> | Body].
