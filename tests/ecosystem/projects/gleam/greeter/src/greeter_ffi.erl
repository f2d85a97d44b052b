-module(greeter_ffi).
-export([runtime/0]).

runtime() -> try erlang:system_info(purlin_version) of _ -> <<"purlin">> catch _:_ -> <<"stock">> end.
