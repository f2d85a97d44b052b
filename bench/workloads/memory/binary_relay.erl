%% A process that only passes large binaries on, and so hardly allocates.
-module(binary_relay).
-export([run/2]).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Bytes, Count) ->
    Parent = self(),
    Relay = spawn_link(fun Pass() -> receive Binary -> Parent ! Binary, Pass() end end),
    bench_input:checksum(Count, fun(N) ->
        Relay ! binary:copy(<<N:64>>, Bytes div 8),
        receive Binary -> binary:last(Binary) end
    end).
