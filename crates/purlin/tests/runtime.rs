//! Checks the runtime against OTP's own modules and tools: its native functions, stored data and crash dumps.

mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use support::{finish, output_of, purlin, repository, scratch};

static COMPILED: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = scratch("runtime/modules");
    let sources = ["arguments", "dumps", "natives", "stored"]
        .map(|name| repository().join(format!("tests/runtime/{name}.erl")));
    output_of(purlin(&directory, &["erlc", "-Werror"]).args(sources));
    directory
});

/// Has `erl` evaluate the call and halt.
fn calling(mut erl: Command, directory: &Path, call: &str) -> Command {
    erl.args(["-noinput", "-eval", &format!("{call}, halt()."), "-pa"])
        .arg(&*COMPILED)
        .current_dir(directory);
    erl
}

fn on_purlin(directory: &Path, call: &str) -> Command {
    calling(purlin(directory, &["erl"]), directory, call)
}

#[test]
fn only_the_listed_native_functions_are_missing() {
    let listed = fs::read_to_string(repository().join("tests/runtime/missing_natives.txt")).unwrap();
    let listed: BTreeSet<_> =
        listed.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect();
    let missing = output_of(&mut on_purlin(&scratch("runtime/natives"), "natives:main()"));
    assert_eq!(missing.lines().filter(|name| !listed.contains(name)).collect::<Vec<_>>(), [""; 0]);
}

/// `PURLIN_TEST_SEED` chooses other arguments.
#[test]
fn native_functions_treat_generated_arguments_as_stock_does() {
    let Some(erl) = std::env::var_os("PURLIN_TEST_STOCK_ERL") else {
        return eprintln!("skipped: PURLIN_TEST_STOCK_ERL is not set");
    };
    let (directory, seed) =
        (scratch("runtime/arguments"), std::env::var("PURLIN_TEST_SEED").unwrap_or("1".into()));
    output_of(&mut calling(Command::new(&erl), &directory, &format!("arguments:record({seed}, 300)")));
    let differences = output_of(&mut on_purlin(&directory, "arguments:check()"));
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn stored_data_opens_whole() {
    let directory = scratch("runtime/stored");
    output_of(&mut on_purlin(&directory, "stored:write()"));
    output_of(&mut on_purlin(&directory, "stored:check()"));
}

#[test]
fn stored_data_passes_to_and_from_stock() {
    let Some(erl) = std::env::var_os("PURLIN_TEST_STOCK_ERL") else {
        return eprintln!("skipped: PURLIN_TEST_STOCK_ERL is not set");
    };
    let (ours, theirs) = (scratch("runtime/to-stock"), scratch("runtime/from-stock"));
    output_of(&mut on_purlin(&ours, "stored:write()"));
    output_of(&mut calling(Command::new(&erl), &ours, "stored:check()"));
    output_of(&mut calling(Command::new(&erl), &theirs, "stored:write()"));
    output_of(&mut on_purlin(&theirs, "stored:check()"));
}

#[test]
fn the_viewer_reads_a_crash_dump() {
    let directory = scratch("runtime/dump");
    assert_eq!(finish(&mut on_purlin(&directory, "dumps:crash()")).code, Some(1));
    // The viewer prints whatever line it does not expect.
    assert_eq!(output_of(&mut on_purlin(&directory, "dumps:check()")), "");
}

#[test]
fn crash_dumps_follow_their_settings() {
    let dump = |call: &str, variables: &[(&str, &str)]| {
        let directory = scratch("runtime/dump-settings");
        let mut node = on_purlin(&directory, call);
        assert_eq!(
            finish(node.env("ERL_CRASH_DUMP", "a dump").envs(variables.iter().copied())).code,
            Some(1)
        );
        fs::read_to_string(directory.join("a dump")).ok()
    };
    let failed_boot = dump("error(oops)", &[("ERL_FLAGS", "+S 1")]).unwrap();
    assert!(
        failed_boot.contains("Slogan: Runtime terminating during boot") && failed_boot.ends_with("\n=end\n")
    );
    let signalled = dump(r#"os:cmd("kill -USR1 " ++ os:getpid()), timer:sleep(infinity)"#, &[]).unwrap();
    assert!(signalled.contains("Slogan: Received SIGUSR1\n"));
    let cut = dump(r#"halt("x")"#, &[("ERL_CRASH_DUMP_BYTES", "1000")]).unwrap();
    assert_eq!(&cut[1000..], "\n=abort:CRASH DUMP SIZE LIMIT REACHED\n");
    assert_eq!(dump(r#"halt("x")"#, &[("ERL_CRASH_DUMP_SECONDS", "0")]), None);
}

#[test]
fn os_mon_reports_on_the_machine() {
    let call = "{ok, _} = application:ensure_all_started(os_mon), true = cpu_sup:nprocs() > 0, \
                {Total, _, _} = memsup:get_memory_data(), true = Total > 0, [_ | _] = disksup:get_disk_data()";
    output_of(&mut on_purlin(&scratch("runtime/os_mon"), call));
}
