#!/usr/bin/env escript

-spec main([string()]) -> ok.
main(_) -> io:format("hello~n").
