%% Matches limit orders, with price levels in trees and the orders of a level in a queue.
-module(order_book).
-export([run/2]).

-record(order, {id :: integer(), side :: buy | sell, price :: integer(), quantity :: integer()}).
-record(book, {bids = gb_trees:empty() :: gb_trees:tree(), asks = gb_trees:empty() :: gb_trees:tree(),
               trades = 0 :: integer(), turnover = 0 :: integer(), last :: undefined | integer()}).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Orders = [#order{id = N, side = element(1 + N rem 2, {buy, sell}), price = 980 + N div 2 rem 40,
                     quantity = 1 + N div 80 rem 50} || N <- bench_input:integers(Count, 1000000, 5)],
    bench_input:checksum(Rounds, fun(_) ->
        #book{trades = Trades, turnover = Turnover} = lists:foldl(fun submit/2, #book{}, Orders),
        Trades + Turnover
    end).

-spec submit(#order{}, #book{}) -> #book{}.
submit(#order{quantity = 0}, Book) ->
    Book;
submit(#order{side = Side} = Order, Book) ->
    case best(Side, Book) of
        {ok, Price, Level} when Side =:= buy, Price =< Order#order.price; Side =:= sell, Price >= Order#order.price ->
            {{value, Resting}, Others} = queue:out(Level),
            Traded = min(Order#order.quantity, Resting#order.quantity),
            Left = case Resting#order.quantity - Traded of
                       0 -> Others;
                       Quantity -> queue:in_r(Resting#order{quantity = Quantity}, Others)
                   end,
            Booked = Book#book{trades = Book#book.trades + 1, turnover = Book#book.turnover + Traded * Price,
                               last = Price},
            submit(Order#order{quantity = Order#order.quantity - Traded},
                   change(Resting#order.side, fun(Levels) -> store(Price, Left, Levels) end, Booked));
        _ ->
            change(Side, fun(Levels) -> rest(Order, Levels) end, Book)
    end.

-spec best(buy | sell, #book{}) -> {ok, integer(), queue:queue()} | none.
best(buy, #book{asks = Asks}) -> level(fun gb_trees:smallest/1, Asks);
best(sell, #book{bids = Bids}) -> level(fun gb_trees:largest/1, Bids).

-spec level(fun(), gb_trees:tree()) -> {ok, integer(), queue:queue()} | none.
level(Pick, Levels) ->
    case gb_trees:is_empty(Levels) of
        true -> none;
        false -> {Price, Level} = Pick(Levels), {ok, Price, Level}
    end.

-spec change(buy | sell, fun(), #book{}) -> #book{}.
change(buy, Fun, Book) -> Book#book{bids = Fun(Book#book.bids)};
change(sell, Fun, Book) -> Book#book{asks = Fun(Book#book.asks)}.

-spec store(integer(), queue:queue(), gb_trees:tree()) -> gb_trees:tree().
store(Price, Level, Levels) ->
    case queue:is_empty(Level) of
        true -> gb_trees:delete(Price, Levels);
        false -> gb_trees:update(Price, Level, Levels)
    end.

-spec rest(#order{}, gb_trees:tree()) -> gb_trees:tree().
rest(#order{price = Price} = Order, Levels) ->
    case gb_trees:lookup(Price, Levels) of
        {value, Level} -> gb_trees:update(Price, queue:in(Order, Level), Levels);
        none -> gb_trees:insert(Price, queue:from_list([Order]), Levels)
    end.
