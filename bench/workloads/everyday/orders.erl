%% Updates nested maps with atom keys, as programs on structs do.
-module(orders).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Count, Rounds) ->
    Orders = [order(N) || N <- bench_input:integers(Count, 100000, 1)],
    bench_input:checksum(Rounds, fun(Round) -> revenue([ship(discount(Order, Round)) || Order <- Orders]) end).

-spec order(integer()) -> map().
order(N) ->
    Lines = [#{sku => N + Line, quantity => Line, price => N rem 97} || Line <- lists:seq(1, 1 + N rem 4)],
    #{id => N, status => new, lines => Lines, rebate => 0, customer => #{tier => N rem 3, orders => 0}}.

-spec discount(map(), integer()) -> map().
discount(#{customer := #{tier := Tier}} = Order, Round) when Tier > 0 -> Order#{rebate := Tier + Round rem 5};
discount(Order, _) -> Order.

-spec ship(map()) -> map().
ship(#{status := new, customer := #{orders := Orders} = Customer} = Order) ->
    Order#{status := shipped, customer := Customer#{orders := Orders + 1}}.

-spec revenue([map()]) -> integer().
revenue(Orders) ->
    Add = fun(#{lines := Lines, rebate := Rebate}, Sum) ->
        Sum - Rebate + lists:sum([Quantity * Price || #{quantity := Quantity, price := Price} <- Lines])
    end,
    lists:foldl(Add, 0, Orders).
