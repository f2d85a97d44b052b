-module(prop_ruler).
-include_lib("proper/include/proper.hrl").

prop_lengths_add() ->
    ?FORALL({A, B}, {integer(), integer(0, 1 bsl 80)}, ruler:inches(A) + ruler:inches(B) =:= ruler:inches(A + B)).
