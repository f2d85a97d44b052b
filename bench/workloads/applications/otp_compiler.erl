%% Compiles every so many modules of stdlib with OTP's compiler.
-module(otp_compiler).
-export([run/1]).

-spec run(pos_integer()) -> integer().
run(Step) ->
    Sources = lists:sort(filelib:wildcard(filename:join(code:lib_dir(stdlib), "src/*.erl"))),
    Options = [binary | [{i, filename:join(code:lib_dir(Application), "include")} || Application <- [kernel, stdlib]]],
    erlang:phash2([beam_lib:md5(element(3, compile:file(File, Options))) || {N, File} <- lists:enumerate(Sources), N rem Step =:= 0]).
