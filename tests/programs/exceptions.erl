-module(exceptions).
-include("check.hrl").

main() ->
    hot(fun(N) -> ?SAME({ok, {[N + 1]}}, guarded(N)) end),
    {badarith, [{erlang, '+', [a, 1], _}, {?MODULE, inner, 1, Inner}, {?MODULE, outer, 1, Outer},
                {?MODULE, guarded, 1, _} | _]} = guarded(?H(a)),
    ?SAME(1, proplists:get_value(line, Outer) - proplists:get_value(line, Inner)),
    ?SAME("exceptions.erl", filename:basename(proplists:get_value(file, Inner))),
    {function_clause, [{?MODULE, only_one, [2], _} | _]} = traced(fun() -> only_one(?H(2)) end),
    {undef, [{no_such_module, f, [1], []} | _]} = traced(fun() -> (?H(no_such_module)):f(1) end),
    {badarg, [{erlang, atom_to_list, [1], [{error_info, #{module := erl_erts_errors}}]} | _]} =
        traced(fun() -> atom_to_list(?H(1)) end),
    {why, [{?MODULE, _, [a, b], _} | _]} = traced(fun() -> error(why, [a, b]) end),
    ?SAME({why, [{m, f, 0, []}]}, traced(fun() -> erlang:raise(error, why, ?H([{m, f, 0, []}])) end)),
    ?RAISES({badmatch, 2}, 1 = ?H(2)),
    ?RAISES({case_clause, 2}, case ?H(2) of 1 -> one end),
    ?RAISES({try_clause, 2}, try ?H(2) of 1 -> one catch _:_ -> caught end),
    ?RAISES(if_clause, begin X = ?H(2), if X =:= 1 -> one end end),
    ?SAME({thrown, {'EXIT', gone}}, {catch throw(?H(thrown)), catch exit(?H(gone))}),
    {'EXIT', {oops, [_ | _]}} = (catch error(?H(oops))),
    hot(fun(N) -> ?SAME({N, {exit, N}, N}, nested(N)) end),
    {oops, [{?MODULE, applying, 3, _} | _]} = traced(fun() -> applying(?H(erlang), ?H(error), ?H([oops])) end),
    {oops, [{?MODULE, applying, 3, _} | _]} = traced(fun() -> applying(?H(erlang), ?H(apply), ?H([erlang, error, [oops]])) end),
    {oops, [{?MODULE, calling, 2, _} | _]} = traced(fun() -> calling(?H(erlang), ?H(error)) end),
    ?SAME({throw, bottom}, outcome(fun() -> descend(?H(2000)) end)).

inner(X) -> [X + 1].
outer(X) -> {inner(X)}.

guarded(X) -> try {ok, outer(X)} catch error:Reason:Stack -> {Reason, Stack} end.
traced(Fun) -> try Fun() catch error:Reason:Stack -> {Reason, Stack} end.
only_one(1) -> one.
applying(Module, Function, Arguments) -> apply(Module, Function, Arguments).
calling(Module, Function) -> Module:Function(oops).

nested(N) ->
    Kept = ?H([N]),
    Caught = try
                 try exit(?H(N)) catch throw:_ -> wrong after put(cleaned, N) end
             catch Class:Reason -> {Class, Reason}
             end,
    {hd(Kept), Caught, erase(cleaned)}.

descend(0) -> throw(?H(bottom));
descend(N) -> [N | ?H(descend(N - 1))].
