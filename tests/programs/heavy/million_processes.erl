-module(million_processes).
-include("../check.hrl").

main() ->
    Link = fun(_, Next) -> spawn(fun() -> receive N -> Next ! N + 1 end end) end,
    First = lists:foldl(Link, self(), lists:seq(1, ?H(1000000))),
    ?SAME(true, erlang:system_info(process_count) > 1000000),
    First ! 0,
    ?SAME(1000000, receive Count -> Count end).
