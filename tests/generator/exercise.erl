%% Runs the modules that `generator' wrote, once they are compiled.
%%
%%     purlin run exercise.beam SEED COUNT ROUNDS [FUNCTION]
%%
%% prints, for each function, a digest of its results and one of its stack traces. With FUNCTION it
%% also prints every call of that one. The arguments are tame for ROUNDS calls, so that the function is
%% compiled for them, and then get wilder.
-module(exercise).
-export([main/1, same/1, bounded/1, note/3]).

-type phase() :: tame | edgy | wild.

-spec main([string()]) -> ok.
main([Seed, Count, Rounds | Shown]) ->
    [First, Modules, Calls] = [list_to_integer(Text) || Text <- [Seed, Count, Rounds]],
    true = code:add_patha("."),
    lists:foreach(fun(Number) -> module(Number, Calls, Shown) end, lists:seq(First, First + Modules - 1)).

-spec module(integer(), pos_integer(), [string()]) -> ok.
module(Number, Rounds, Shown) ->
    Module = list_to_atom("random_" ++ integer_to_list(Number)),
    %% OTP's compiler crashes on a few of the programs.
    Exports = case code:ensure_loaded(Module) of {module, _} -> Module:module_info(exports); {error, nofile} -> [] end,
    Names = lists:sort([Name || {Name, 4} <- Exports, hd(atom_to_list(Name)) =:= $f]),
    %% The order decides which functions have a profile when their callers are compiled.
    lists:foreach(
        fun(Name) ->
            IsShown = lists:member(atom_to_list(Name), Shown),
            {Pid, Monitor} = spawn_monitor(fun() -> function(Module, Name, Rounds, IsShown) end),
            receive {'DOWN', Monitor, process, Pid, Reason} -> normal = Reason end
        end,
        case Number rem 2 of 0 -> Names; 1 -> lists:reverse(Names) end).

-spec function(module(), atom(), pos_integer(), boolean()) -> ok.
function(Module, Name, Rounds, IsShown) ->
    Style = erlang:phash2({Module, Name}),
    Phases = [{tame, Rounds}, {edgy, 100}, {tame, 20}, {wild, 100}, {edgy, 50}],
    Call = fun(Phase, {Step, Results, Traces}) ->
        Arguments = [argument(Kind, Phase, Style, erlang:phash2({Style, Step, Kind})) || Kind <- [integer, number, term, bits]],
        put(notes, []),
        Result = try apply(Module, Name, Arguments) catch Class:Reason:Trace -> note(Class, Reason, Trace) end,
        {Raised, Places} = lists:unzip(get(notes)),
        Outcome = bounded_plain({Result, Raised, messages()}),
        IsShown andalso io:format("~w -> ~w ~w~n", [plain(Arguments), Outcome, Places]),
        {Step + 1, erlang:phash2({Results, Outcome}), erlang:phash2({Traces, Places})}
    end,
    {_, Results, Traces} = lists:foldl(Call, {0, 0, 0}, [Phase || {Phase, Calls} <- Phases, _ <- lists:seq(1, Calls)]),
    io:format("~w:~w ~w ~w~n", [Module, Name, Results, Traces]).

%% Style is fixed for a function, and Chance differs for each call.
-spec argument(integer | number | term | bits, phase(), non_neg_integer(), non_neg_integer()) -> term().
argument(_, wild, Style, Chance) when Chance rem 3 =:= 0 ->
    argument(one_of({integer, number, term, bits}, Chance div 3), edgy, Style, Chance div 12);
argument(integer, Phase, _, Chance) when Phase =:= tame; Chance rem 5 < 2 ->
    Chance div 5 rem 40 - 8;
argument(integer, _, _, Chance) ->
    Power = one_of({7, 11, 16, 27, 30, 31, 32, 53, 56, 58, 59, 59, 60, 60, 60, 61, 63, 64}, Chance div 5),
    one_of({1, -1}, Chance div 100) * (1 bsl Power) + Chance div 200 rem 3 - 1;
argument(number, tame, Style, Chance) when Style rem 4 =:= 0; Style rem 4 =:= 1, Chance rem 2 =:= 0 ->
    Chance rem 23 - 5;
argument(number, tame, _, Chance) ->
    (Chance rem 200 - 40) / 8;
argument(number, _, _, Chance) ->
    one_of({0.0, -0.0, 0, 1, 1.0, -1.5, 1.0e308, -1.0e308, 5.0e-324, 1.0e160, 1 bsl 53 + 1, 9007199254740992.0,
            1152921504606846976.0, -1152921504606846976.0, 1 bsl 60 - 1, 1 bsl 60, 1.0e19, 1 bsl 1030}, Chance);
argument(term, tame, Style, Chance) ->
    Small = Chance rem 7,
    one_of({Small, Small / 2, list_to_atom([$a + Chance rem 26]), {ok, Small}, [Small, 2], {r, Small, 2.0, c},
            #{a => Small, b => 0.5}, Small > 3}, Style div 4);
argument(term, _, Style, Chance) when Chance rem 2 =:= 0 ->
    argument(term, tame, Style + Chance, Chance div 2);
argument(term, _, _, Chance) ->
    one_of({[], {}, #{}, [a | b], {r, 1}, erlang:make_tuple(Chance rem 9, 0), 1 bsl 60, -0.0, <<1>>, <<1:1>>, fun same/1,
            maps:from_keys([a, b | lists:seq(1, 40)], 3)}, Chance div 2);
argument(bits, Phase, _, Chance) ->
    Bytes = binary:copy(<<(erlang:md5(integer_to_binary(Chance)))/binary, "aé€a"/utf8>>, 5),
    {Skip, Size} = case Phase of
                       tame -> {8 * (Chance rem 24), 8 * one_of({3, 12, 24, 70}, Chance div 24)};
                       _ -> {Chance rem 190, one_of({0, 1, 7, 8, 16, 55, 56, 64, 65, 200, 504, 512, 513, 520}, Chance div 190)}
                   end,
    <<_:Skip, Bits:Size/bits, _/bits>> = Bytes,
    Bits.

-spec one_of(tuple(), non_neg_integer()) -> term().
one_of(Items, Chance) -> element(Chance rem tuple_size(Items) + 1, Items).

-spec messages() -> [term()].
messages() -> receive Message -> [Message | messages()] after 0 -> [] end.

%% A loop that doubles a term makes one that is small only while its parts are shared.
-spec bounded_plain(term()) -> term().
bounded_plain(Term) ->
    case parts_left(Term, 100000) of 0 -> huge; _ -> plain(Term) end.

-spec parts_left(term(), non_neg_integer()) -> non_neg_integer().
parts_left(_, 0) -> 0;
parts_left([Head | Tail], Left) -> parts_left(Tail, parts_left(Head, Left - 1));
parts_left(Tuple, Left) when is_tuple(Tuple) -> parts_left(tuple_to_list(Tuple), Left);
parts_left(Map, Left) when is_map(Map) -> parts_left(maps:to_list(Map), Left);
parts_left(_, Left) -> Left.

%% A form that hashes alike on every node, and that tells 0.0 from -0.0.
-spec plain(term()) -> term().
plain(Float) when is_float(Float) -> {float, <<Float/float>>};
plain([Head | Tail]) -> [plain(Head) | plain(Tail)];
plain(Tuple) when is_tuple(Tuple) -> list_to_tuple(plain(tuple_to_list(Tuple)));
plain(Map) when is_map(Map) -> {map, lists:sort(plain(maps:to_list(Map)))};
plain(Opaque) when is_function(Opaque); is_reference(Opaque) -> opaque;
plain(Other) -> Other.

%%% What the generated code calls

%% Hides a value from the source compiler.
-spec same(Value) -> Value.
same(Value) -> Value.

%% Keeps a loop's integer from growing without end.
-spec bounded(Value) -> Value | integer().
bounded(Integer) when is_integer(Integer), abs(Integer) > 1 bsl 70 -> Integer rem 1000003;
bounded(Value) -> Value.

-spec note(error | exit | throw, term(), erlang:stacktrace()) -> raised.
note(Class, Reason, Trace) ->
    Own = lists:takewhile(fun(Entry) -> element(1, Entry) =/= ?MODULE end, Trace),
    Places = [{Module, Name, bounded_plain(Arguments), proplists:get_value(line, Where)} || {Module, Name, Arguments, Where} <- Own],
    put(notes, [{{Class, Reason}, Places} | get(notes)]),
    raised.
