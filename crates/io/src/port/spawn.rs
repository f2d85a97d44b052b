//! Starts the OS process behind a port.

use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, mpsc};

use purlin_vm::scheduler;
use rustix::fs::Access;
use rustix::process::{WaitOptions, waitpid};

use super::launch::Launch;
use super::open::Options;
use super::stream::Endpoints;
use crate::descriptor;
use crate::environment::VARIABLES;

pub enum Program {
    Executable(OsString),
    ShellCommand(OsString),
}

pub struct Child {
    pub pid: u32,
    pub status: mpsc::Receiver<i32>,
    /// It becomes readable when the status is there.
    pub exited: OwnedFd,
}

pub fn start(program: Program, options: &Options) -> io::Result<Endpoints> {
    let mut launch = describe(program, options)?;
    let mut give = |end: &dyn AsRawFd, number| {
        descriptor::duplicate(end.as_raw_fd()).map(|end| launch.descriptors.push((end, number)))
    };
    let (child_input, child_output) = if options.uses_stdio { (0, 1) } else { (3, 4) };
    let (mut input, mut output) = (None, None);
    if options.writes {
        let (reader, writer) = io::pipe()?;
        give(&reader, child_input)?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        output = Some(Arc::new(writer.into()));
    }
    if options.reads {
        let (reader, writer) = io::pipe()?;
        give(&writer, child_output)?;
        if options.stderr_to_stdout && options.uses_stdio {
            give(&writer, 2)?;
        }
        input = Some(reader.into());
    }
    let (exited, running) = io::pipe()?;
    let pid = launch.start().or_else(|error| match error.raw_os_error() {
        None | Some(libc::EAGAIN | libc::ENOMEM | libc::EMFILE | libc::ENFILE) => Err(error),
        // As on stock, any other failure is that of a program, whose status is the error's number.
        Some(number) => {
            if let Some(directory) =
                options.directory.as_deref().filter(|it| !std::path::Path::new(it).is_dir())
            {
                eprint!("spawn: Could not cd to {}\r\n", directory.display());
            }
            Launch { descriptors: launch.descriptors, ..shell(format!("exit {number}").as_bytes())? }.start()
        }
    })?;
    let (report, status) = mpsc::channel();
    scheduler::spawn_thread("child", move || {
        if let Ok(Some((_, status))) = waitpid(Some(pid), WaitOptions::empty()) {
            _ = report
                .send(status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0)));
        }
        drop(running);
    });
    let child = Child { pid: pid.as_raw_pid() as u32, status, exited: exited.into() };
    Ok(Endpoints { input, output, child: Some(child) })
}

fn c_string(text: &OsStr) -> io::Result<CString> {
    Ok(CString::new(text.as_bytes())?)
}

fn shell(script: &[u8]) -> io::Result<Launch> {
    let arguments = vec![c"sh".into(), c"-c".into(), CString::new(script)?];
    Ok(Launch { path: c"/bin/sh".into(), arguments, ..Launch::default() })
}

fn describe(program: Program, options: &Options) -> io::Result<Launch> {
    let mut launch = match program {
        Program::Executable(path) => {
            rustix::fs::access(&path, Access::EXEC_OK)?;
            let first = options.argument_zero.as_ref().unwrap_or(&path);
            let arguments = [first].into_iter().chain(options.arguments.iter().flatten());
            let arguments = arguments.map(|text| c_string(text)).collect::<io::Result<_>>()?;
            Launch { path: c_string(&path)?, arguments, ..Launch::default() }
        }
        Program::ShellCommand(line) => shell(&[b"exec ", line.as_bytes()].concat())?,
    };
    let mut variables = VARIABLES.read().clone();
    for (name, value) in &options.variables {
        match value {
            Some(value) => variables.insert(name.clone(), value.clone()),
            None => variables.remove(name),
        };
    }
    let assignment = |(name, value): (OsString, OsString)| c_string(&[name, value].join(OsStr::new("=")));
    launch.environment = variables.into_iter().map(assignment).collect::<io::Result<_>>()?;
    launch.directory = options.directory.as_deref().map(c_string).transpose()?;
    Ok(launch)
}
