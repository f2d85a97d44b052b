//! `erlc` and the `compile` module, with `PURLIN_COMPILER=purlin`.

#[allow(dead_code)]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{finish, output_of, purlin, scratch};

const TRANSFORM: &str = "-module(double).
-export([parse_transform/2]).
parse_transform(Forms, _) -> [double(Form) || Form <- Forms].
double({function, A, value, 0, [{clause, B, [], [], [Body]}]}) ->
    {function, A, value, 0, [{clause, B, [], [], [{op, B, '*', {integer, B, 2}, Body}]}]};
double(Form) -> Form.
";

fn project(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let directory = scratch(name);
    files.iter().for_each(|(name, text)| fs::write(directory.join(name), text).unwrap());
    directory
}

fn own(directory: &Path, arguments: &[&str]) -> Command {
    let mut command = purlin(directory, arguments);
    command
        .env("PURLIN_COMPILER", "purlin")
        .env("PURLIN_COMPILER_LOG", "1")
        .env_remove("ERL_COMPILER_OPTIONS");
    command
}

fn evaluate(directory: &Path, expression: &str) -> String {
    output_of(&mut own(
        directory,
        &["erl", "-noinput", "-eval", &format!("io:format(\"~0p\", [begin {expression} end]), halt().")],
    ))
}

#[test]
fn erlc_builds_modules_that_depend_on_each_other() {
    let directory = project(
        "erlc é project",
        &[
            ("shape.erl", "-module(shape).\n-callback value() -> integer().\n"),
            ("double.erl", TRANSFORM),
            ("n.hrl", "-define(N, (20 + ?EXTRA)).\r\n"),
            ("plain.erl", "\u{feff}-module(plain).\n-behaviour(shape).\n"),
            (
                "doubled.erl",
                "-module(doubled).\n-moduledoc \"Twice.\".\n-compile({parse_transform, double}).\n-behaviour(shape).\n\
                 -export([value/0]).\n-include(\"n.hrl\").\nvalue() -> ?N.",
            ),
        ],
    );
    let command = [
        "erlc",
        "-pa",
        directory.to_str().unwrap(),
        "-DEXTRA=1",
        "+debug_info",
        "+brief",
        "plain.erl",
        "shape.erl",
        "double.erl",
        "doubled.erl",
    ];
    assert_eq!(
        output_of(&mut own(&directory, &command)),
        "plain.erl:2:2: Warning: undefined callback function value/0 (behaviour 'shape')\n"
    );
    let check = "{ok, {_, [{_, {raw_abstract_v1, [_ | _]}}, {_, {docs_v1, _, _, _, Text, _, _}}]}} = \
                 beam_lib:chunks(doubled, [abstract_code, documentation]), \
                 {doubled:value(), Text, [lists:keymember(purlin, 1, M:module_info(compile)) || M <- [plain, doubled]]}";
    assert_eq!(evaluate(&directory, check), r#"{42,#{<<"en">> => <<"Twice.">>},[true,true]}"#);
    assert_eq!(
        output_of(&mut own(&directory, &["erlc", "-M", "-MP", "doubled.erl"])),
        "doubled.beam: doubled.erl n.hrl\n\nn.hrl:\n"
    );
}

#[test]
fn erlc_reports_as_stock_does_and_leaves_no_stale_code() {
    let directory = project(
        "erlc_errors",
        &[("m.erl", "-module(m).\n-export([f/1]).\nf(A) ->\n\tB.\n"), ("m.beam", "old")],
    );
    let finished = finish(&mut own(&directory, &["erlc", "m.erl"]));
    assert_eq!(
        finished.output,
        "m.erl:4:2: variable 'B' is unbound\n%    4| \tB.\n%     | \t^\n\n\
         m.erl:3:3: Warning: variable 'A' is unused\n%    3| f(A) ->\n%     |   ^\n\n"
    );
    assert_eq!((finished.code, directory.join("m.beam").exists()), (Some(1), false));
}

#[test]
fn the_compile_module_returns_what_stock_does() {
    let directory = project("compile_module", &[("m.erl", "-module(m).\n-export([f/1]).\nf(A) -> ok.\n")]);
    let unused = r#"[{"m.erl",[{{3,3},erl_lint,{unused_var,'A'}}]}]"#;
    let calls = "{ok, Forms} = epp:parse_file(\"m.erl\", []), {ok, m, Beam} = compile:forms(Forms, []), \
                 code:load_binary(m, \"\", Beam), \
                 [m:f(1), compile:file(m, [return]), compile:file(m, [return, warnings_as_errors]), \
                  compile:file(none, [return_errors]), compile:file(m, [{parse_transform, none}, return_errors]), \
                  compile:file(m, [makedep, binary]), compile:file(m, ['P'])]";
    assert_eq!(
        evaluate(&directory, calls),
        format!(
            "purlin: hand-over 1 to OTP's compiler, of m because of 'P'\n\
             [ok,{{ok,m,{unused}}},{{error,[],{unused}}},{{error,[{{\"none.erl\",[{{none,compile,{{epp,enoent}}}}]}}],[]}},\
             {{error,[{{\"m.erl\",[{{none,compile,{{undef_parse_transform,none}}}}]}}],[]}},{{ok,[],<<\"m.beam: m.erl\\n\">>}},{{ok,[]}}]"
        )
    );
}

#[test]
fn core_erlang_goes_out_and_comes_back() {
    let answer = "-module(answer).\n-export([core_transform/2]).\ncore_transform(Core, _) ->\n\
                  cerl_trees:map(fun(T) -> case cerl:is_c_int(T) andalso cerl:int_val(T) of 41 -> cerl:c_int(42); _ -> T end end, Core).\n";
    let directory = project(
        "core_erlang",
        &[("m.erl", "-module(m).\n-export([f/0]).\nf() -> 41.\n"), ("answer.erl", answer)],
    );
    let calls = "Run = fun({ok, m, Beam}) -> code:purge(m), code:load_binary(m, \"\", Beam), m:f() end, \
                 {ok, answer} = compile:file(answer), {ok, m, Core} = compile:file(m, [to_core, binary]), \
                 {ok, _} = compile:file(m, [to_core]), \
                 {Run(compile:forms(Core, [from_core])), Run(compile:file(m, [from_core, binary])), \
                  Run(compile:file(m, [binary, {core_transform, answer}]))}";
    assert_eq!(evaluate(&directory, calls), "{41,41,42}");
}

#[test]
fn a_transform_may_call_the_compiler() {
    let source = "-module(m).\n-export([f/0]).\n-include_lib(\"stdlib/include/qlc.hrl\").\n\
                  f() -> qlc:e(qlc:q([X || X <- [1, 2, 3], X > 1])).\n";
    let directory = project("nested_transform", &[("m.erl", source)]);
    assert_eq!(evaluate(&directory, "{ok, m, []} = compile:file(m, [return]), m:f()"), "[2,3]");
}
