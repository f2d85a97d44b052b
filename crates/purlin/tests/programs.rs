//! Runs the self-checking programs of `tests/programs` in every mode of execution.
//!
//! If `PURLIN_TEST_STOCK_ERL` is the path of stock OTP's `erl`, they run there too, which checks what they expect.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use support::{finish, output_of, purlin, repository, scratch};

const QUICK: &str = "tests/programs";
/// These are too large to collect at every safepoint.
const HEAVY: &str = "tests/programs/heavy";

static COMPILED: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = scratch("programs");
    let erlc = |arguments: &[&str], sources: Vec<PathBuf>| {
        output_of(
            purlin(&directory, &["erlc", "-Werror"]).args(arguments).args(sources).env("PURLIN_JIT", "off"),
        )
    };
    erlc(&[], [sources(QUICK), sources(HEAVY)].concat());
    for version in ["1", "2", "3", "4"] {
        fs::create_dir(directory.join(version)).unwrap();
        erlc(&[&format!("-DVERSION={version}"), "-o", version], sources("tests/programs/versions"));
    }
    directory
});

fn sources(folder: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<_> =
        all.filter(|path| path.extension().is_some_and(|extension| extension == "erl")).collect();
    assert!(!found.is_empty());
    found
}

/// Runs each program in a directory of its own, and reports all that fail.
fn check_all(mode: &str, folders: &[&str], command: impl Fn(&Path, &str) -> Command) {
    let mut failures = String::new();
    for source in folders.iter().flat_map(|folder| sources(folder)) {
        let module = source.file_stem().unwrap().to_str().unwrap();
        let finished = finish(&mut command(&scratch(&format!("{mode}/{module}")), module));
        if finished.code != Some(0) {
            failures += &format!("--- {module} ended with {:?}\n{}\n", finished.code, finished.output);
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}

fn run(directory: &Path, module: &str, jit: &str) -> Command {
    let mut command = purlin(directory, &["run"]);
    command.arg(COMPILED.join(format!("{module}.beam"))).env("PURLIN_JIT", jit);
    command
}

fn check_with_jit(jit: &str) {
    check_all(jit, &[QUICK, HEAVY], |directory, module| run(directory, module, jit));
}

fn check_with_gc_stress(jit: &str) {
    check_all(&format!("gc-{jit}"), &[QUICK], |directory, module| {
        let mut command = run(directory, module, jit);
        command.env("PURLIN_GC_STRESS", "1");
        command
    });
}

#[test]
fn interpreted() {
    check_with_jit("off");
}

#[test]
fn native_when_hot() {
    check_with_jit("auto");
}

#[test]
fn native_from_the_first_call() {
    check_with_jit("eager");
}

#[test]
fn native_with_random_invalidation() {
    check_with_jit("stress");
}

#[test]
fn interpreted_under_gc_stress() {
    check_with_gc_stress("off");
}

#[test]
fn native_under_gc_stress() {
    check_with_gc_stress("stress");
}

#[test]
fn on_stock() {
    let Some(erl) = std::env::var_os("PURLIN_TEST_STOCK_ERL") else {
        return eprintln!("skipped: PURLIN_TEST_STOCK_ERL is not set");
    };
    check_all("stock", &[QUICK, HEAVY], |directory, module| {
        let main = format!(
            "spawn_monitor({module}, main, []), receive {{'DOWN', _, _, _, Why}} -> normal = Why end, halt()."
        );
        let mut command = Command::new(&erl);
        command.args(["-noinput", "-eval", &main, "-pa"]).arg(&*COMPILED).current_dir(directory);
        command
    });
}

#[test]
fn changed_core_erlang_compiles_and_runs() {
    let directory = scratch("core");
    output_of(&mut run(&directory, "core_round_trip", "auto"));
    output_of(&mut purlin(&directory, &["erlc", "+from_core", "greeting.core"]));
    for file in ["greeting.beam", "greeting.core"] {
        assert_eq!(output_of(&mut purlin(&directory, &["run", file])), "[{goodbye,1},{goodbye,2}]\n");
    }
}
