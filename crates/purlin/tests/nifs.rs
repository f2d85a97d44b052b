//! Builds `tests/nifs` against OTP's own `erl_nif.h`, and runs it here and, if one is given, on stock.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use support::{build_library, output_of, purlin, repository, scratch};

fn build(name: &str, options: &[&str]) -> PathBuf {
    let (directory, source) = (scratch(&format!("nifs/{name}")), repository().join("tests/nifs").join(name));
    build_library(&directory, &source.with_extension("c"), name, options);
    output_of(purlin(&directory, &["erlc", "-Werror"]).arg(source.with_extension("erl")));
    directory
}

#[track_caller]
fn check(directory: &Path, program: &str, expected: &str) {
    let stock = std::env::var_os("PURLIN_TEST_STOCK_ERL").map(Command::new);
    for mut erl in [purlin(directory, &["erl"])].into_iter().chain(stock) {
        erl.args(["+S", "3:2", "-noinput", "-eval", program]).current_dir(directory);
        assert_eq!(output_of(&mut erl), expected, "{erl:?}");
    }
}

#[test]
fn a_library_built_for_stock_loads_and_works() {
    let directory = build("sample", &[]);
    for jit in ["off", "eager", "stress"] {
        output_of(purlin(&directory, &["run", "sample.beam"]).env("PURLIN_JIT", jit));
    }
    output_of(purlin(&directory, &["run", "sample.beam"]).env("PURLIN_GC_STRESS", "1"));
    check(&directory, "sample:main(), halt().", "");
}

#[test]
fn a_library_for_another_version_gets_the_error_of_stock() {
    let refusal = |text: &str| format!(r#"{{error,{{bad_lib,"{text}"}}}}"#);
    let too_new = refusal(
        "That 'versioned' NIF library needs erts-99 or newer. Either try to recompile the NIF lib or use a \
         newer erts runtime.",
    );
    let too_old = |version| {
        refusal(&format!(
            "That old NIF library ({version}) is not compatible with this erts runtime (2.18). Try recompile \
             the NIF lib."
        ))
    };
    for (major, minor, expected) in [
        (2, 19, too_new.clone()),
        (3, 0, too_new),
        (1, 0, too_old("1.0")),
        (2, 5, too_old("2.5")),
        (2, 4, "ok".into()),
    ] {
        let directory = build("versioned", &[&format!("-DMAJOR={major}"), &format!("-DMINOR={minor}")]);
        check(&directory, "versioned:load().", &expected);
    }
}

#[test]
fn a_library_is_told_of_a_halt_and_of_its_unloading() {
    let directory = build("lifetime", &[]);
    check(&directory, "lifetime:halt_during_call().", "halt\nreturned\n");
    let purge =
        "lifetime:load(), code:delete(lifetime), code:purge(lifetime), receive unloaded -> halt() end.";
    check(&directory, purge, &"thread\n".repeat(3));
}

#[test]
fn a_linked_in_driver_is_refused_with_the_cause() {
    let load =
        r#"{error, Why} = erl_ddll:load(".", mine), io:put_chars(erl_ddll:format_error(Why)), halt()."#;
    let message = output_of(&mut purlin(repository(), &["erl", "-noinput", "-eval", load]));
    assert!(message.contains("leaves out linked-in drivers"), "{message}");
}
