//! `purlin profile`.

mod formats;
mod totals;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use purlin_attach::protocol::{Request, Stack};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::connection::Connection;
use crate::{Result, text};
use formats::Format;
use totals::Profile;

/// A node that starts with this in its environment writes its samples to a file in that directory.
pub const DIRECTORY_VARIABLE: &str = "PURLIN_PROFILE_DIR";

pub enum Subject {
    Command(Command),
    /// Until Ctrl-C, the end of the node, or this much time.
    Node(u32, Option<Duration>),
}

pub struct Options {
    pub output: Option<PathBuf>,
    pub by_process: bool,
}

pub fn run(subject: Subject, options: &Options) -> Result<ExitCode> {
    // A bad name must not cost a long run its result, nor a failed run the former file.
    let about = |path: &PathBuf, error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
    let mut output = None;
    if let Some(path) = &options.output {
        let format = Format::of(path).map_err(|error| about(path, &error))?;
        File::options().append(true).create(true).open(path).map_err(|error| about(path, &error))?;
        output = Some((path, format));
    }
    let mut profile = Profile::new(options.by_process);
    let is_command = matches!(subject, Subject::Command(_));
    let code = match subject {
        Subject::Command(command) => follow(command, &mut profile)?,
        Subject::Node(pid, duration) => attach(pid, duration, &mut profile)?,
    };
    // A command's standard output stays its own.
    if is_command {
        eprint!("{}", profile.report())
    } else {
        text::print(&profile.report())?
    }
    if let Some((path, format)) = output {
        fs::write(path, format.render(&profile)?).map_err(|error| about(path, &error))?;
    }
    Ok(code)
}

fn catch(signals: &[i32]) -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    signals.iter().try_for_each(|&signal| signal_hook::flag::register(signal, flag.clone()).map(drop))?;
    Ok(flag)
}

fn follow(mut command: Command, profile: &mut Profile) -> Result<ExitCode> {
    let directory = tempfile::Builder::new().prefix("purlin-profile").tempdir()?;
    let started = command.env(DIRECTORY_VARIABLE, directory.path()).spawn();
    let mut child = started.map_err(|error| format!("{}: {error}", command.get_program().display()))?;
    // Ctrl-C is for the command.
    catch(&[SIGINT])?;
    let status = child.wait()?;
    for file in fs::read_dir(&directory)? {
        for line in BufReader::new(File::open(file?.path())?).split(b'\n') {
            // A node that was killed may have left half a line.
            if let Ok(Ok::<Vec<Stack>, String>(stacks)) = serde_json::from_slice(&line?) {
                profile.add(stacks);
            }
        }
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}

fn attach(pid: u32, duration: Option<Duration>, profile: &mut Profile) -> Result<ExitCode> {
    let (mut node, is_ended, start) = (Connection::open(pid)?, catch(&[SIGINT, SIGTERM])?, Instant::now());
    node.send(&Request::Profile);
    if duration.is_none() {
        eprintln!("Profiling node {pid}. Press Ctrl-C to stop.");
    }
    while let Some(stacks) = node.receive()? {
        profile.add(stacks);
        if is_ended.load(Relaxed) || duration.is_some_and(|duration| start.elapsed() >= duration) {
            node.finish();
        }
    }
    Ok(ExitCode::SUCCESS)
}
