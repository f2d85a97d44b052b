//! Runs commands for the tests that boot a node.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Finished {
    pub code: Option<i32>,
    /// Standard output and standard error together.
    pub output: String,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// An empty directory that stays until the next run, to be looked at after a failure.
pub fn scratch(name: &str) -> PathBuf {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    _ = fs::remove_dir_all(&directory);
    fs::create_dir_all(&directory).unwrap();
    directory
}

pub fn purlin(directory: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_purlin"));
    command.args(arguments).current_dir(directory).stdin(Stdio::null()).env_remove("PURLIN_GC_STRESS");
    command
}

pub fn finish(command: &mut Command) -> Finished {
    let mut log: File = tempfile::tempfile().unwrap();
    let mut child =
        command.stdout(log.try_clone().unwrap()).stderr(log.try_clone().unwrap()).spawn().unwrap();
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    let code = child.wait().unwrap().code();
    let mut bytes = Vec::new();
    log.rewind().and_then(|()| log.read_to_end(&mut bytes)).unwrap();
    Finished { code, output: String::from_utf8_lossy(&bytes).into_owned() }
}

/// What a command that must succeed printed.
pub fn output_of(command: &mut Command) -> String {
    let Finished { code, output } = finish(command);
    assert_eq!(code, Some(0), "{command:?}\n{output}");
    output
}

/// Compiles C against OTP's headers, to `NAME.so` in `directory`.
#[allow(dead_code, reason = "only some of the tests need C")]
pub fn build_library(directory: &Path, source: &Path, name: &str, options: &[&str]) {
    let find = r#"io:format("~ts/erts-~s/include", [code:root_dir(), erlang:system_info(version)]), halt()."#;
    let headers = output_of(&mut purlin(directory, &["erl", "-noinput", "-eval", find]));
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o", &format!("{name}.so"), "-I", &headers]).args(options).arg(source);
    output_of(cc.current_dir(directory));
}
