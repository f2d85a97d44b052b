-module(ruler_tests).
-include_lib("eunit/include/eunit.hrl").

yard_test() -> ?assertEqual(36, ruler:inches(3)).
runtime_test() -> ?assert(lists:prefix(os:getenv("RUNTIME"), ruler:report())).
