//! Builds `tests/nifs` against OTP's own `erl_nif.h`, and runs it in every mode of execution.

mod support;

use std::process::Command;

use support::{output_of, purlin, repository, scratch};

#[test]
fn a_library_built_for_stock_loads_and_works() {
    let (directory, sources) = (scratch("nifs"), repository().join("tests/nifs"));
    let find = r#"io:format("~ts/../../erts-~s/include", [code:lib_dir(kernel), erlang:system_info(version)]), halt()."#;
    let headers = output_of(&mut purlin(&directory, &["erl", "-noinput", "-eval", find]));
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o", "sample.so", "-I", &headers]).arg(sources.join("sample.c"));
    output_of(cc.current_dir(&directory));
    output_of(purlin(&directory, &["erlc", "-Werror"]).arg(sources.join("sample.erl")));

    for jit in ["off", "auto", "eager", "stress"] {
        output_of(purlin(&directory, &["run", "sample.beam"]).env("PURLIN_JIT", jit));
    }
    output_of(purlin(&directory, &["run", "sample.beam"]).env("PURLIN_GC_STRESS", "1"));
    if let Some(erl) = std::env::var_os("PURLIN_TEST_STOCK_ERL") {
        output_of(
            Command::new(erl).args(["-noinput", "-eval", "sample:main(), halt()."]).current_dir(&directory),
        );
    }
}
