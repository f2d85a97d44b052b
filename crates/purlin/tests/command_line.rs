//! The launchers, checked without booting: `-emu_args_exit` prints what the runtime would be given.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// A directory with an OTP root that has nothing but the expected names.
fn scratch() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for file in ["otp/lib/erts-17.0.1/ebin/init.beam", "otp/releases/29/start.boot"] {
        let path = directory.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    directory
}

fn purlin(directory: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_purlin"));
    command.args(arguments.split(' ')).current_dir(directory).env_clear();
    command.env("PURLIN_OTP_ROOT", "otp").env("HOME", directory.path()).env("ERL_AFLAGS", "-emu_args_exit");
    command
}

fn shown(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().replace('\n', "|")
}

fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn erl_merges_its_sources_of_arguments() {
    let directory = scratch();
    fs::write(directory.path().join("vm.args"), "\u{feff}+P 2000 # limit\r\n-a 'b c'\r\n").unwrap();
    let mut erl = purlin(&directory, "erl +S 1 -noinput -args_file vm.args -extra +x");
    let line = shown(erl.env("ERL_FLAGS", "-f -extra y"));
    assert!(line.starts_with("-S1|-P2000|--|-root|"), "{line}");
    assert!(line.ends_with("|-noshell|-noinput|-a|b c|--|--|-f|--|-extra|+x|y|"), "{line}");
}

#[test]
fn escript_takes_flags_from_the_script() {
    let directory = scratch();
    fs::write(directory.path().join("s"), "#!/usr/bin/env escript\r\n%%! +t 9000 -a\r\n").unwrap();
    let line = shown(&mut purlin(&directory, "escript -c s -- x"));
    assert!(line.starts_with("-B|-t9000|"), "{line}");
    assert!(line.ends_with("|-a|-run|escript|start|c|--|-extra|s|--|x|"), "{line}");
}

#[test]
fn run_passes_every_argument_to_the_program() {
    let directory = scratch();
    fs::write(directory.path().join("m.erl"), "").unwrap();
    assert!(
        shown(&mut purlin(&directory, "run m.erl -- --help +S")).ends_with("|-extra|m.erl|--|--help|+S|")
    );
}

#[test]
fn links_act_as_their_commands() {
    let directory = scratch();
    let tail = "|-s|erl_compile|compile_cmdline|--|-extra|+native|m.erl|";
    assert!(shown(&mut purlin(&directory, "exec erlc +native m.erl")).ends_with(tail));
    for _ in 0..2 {
        shown(&mut purlin(&directory, "shims bin"));
    }
    assert!(shown(&mut purlin(&directory, "exec bin/erlc +native m.erl")).ends_with(tail));
}

#[test]
fn bad_input_is_named() {
    let directory = scratch();
    fs::write(directory.path().join("cut.beam"), "FOR1").unwrap();
    fs::write(directory.path().join("erl"), "precious").unwrap();
    for (arguments, cause) in [
        ("erl +foo", "unknown flag +foo"),
        ("erl +P 5", "+P takes a number from 1024"),
        ("erl +S 2:4", "+S 2:4"),
        ("erl -sname", "-sname needs a value"),
        ("run gone.erl", "gone.erl: No such file"),
        ("run cut.beam", "cut.beam: the file is truncated"),
        ("shims .", "not a link to Purlin"),
    ] {
        let message = refusal(&mut purlin(&directory, arguments));
        assert!(message.contains(cause), "{message}");
    }
    assert!(refusal(purlin(&directory, "erl").env("PURLIN_JIT", "on")).contains("PURLIN_JIT is `on`"));
    assert!(refusal(purlin(&directory, "erl").env("PURLIN_OTP_ROOT", ".")).contains("no releases/29"));
}
