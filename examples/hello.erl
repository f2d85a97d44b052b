%% purlin run examples/hello.erl [NAME]
-module(hello).
-export([main/1]).

-spec main([string()]) -> ok.
main([]) -> main(["world"]);
main(Names) -> io:format("Hello, ~ts!~n", [lists:join(" ", Names)]).
