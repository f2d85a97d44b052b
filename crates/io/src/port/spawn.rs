//! Starts the OS process behind a port.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::sync::{Arc, mpsc};

use purlin_vm::scheduler;

use super::open::Options;
use super::stream::Endpoints;
use crate::environment::VARIABLES;
use crate::{descriptor, signals};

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
    let mut command = command(program, options)?;
    // Each of the child's ends of the pipes, with the number that it has there.
    let mut inherited = Vec::new();
    let mut give = |end: &dyn AsRawFd, number| {
        descriptor::duplicate(end.as_raw_fd()).map(|end| inherited.push((end, number)))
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
    let prepare = move || {
        signals::unblock_all();
        rustix::process::setsid()?;
        // SAFETY: the child uses nothing that had these numbers.
        let failed =
            inherited.iter().any(|(end, number)| unsafe { libc::dup2(end.as_raw_fd(), *number) } < 0);
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    let (exited, running) = io::pipe()?;
    // SAFETY: `prepare` makes only system calls, and allocates nothing.
    let mut child = unsafe { command.pre_exec(prepare) }.spawn()?;
    let (pid, (report, status)) = (child.id(), mpsc::channel());
    scheduler::spawn_thread("child", move || {
        if let Ok(status) = child.wait() {
            _ = report.send(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)));
        }
        drop(running);
    });
    Ok(Endpoints { input, output, child: Some(Child { pid, status, exited: exited.into() }) })
}

fn command(program: Program, options: &Options) -> io::Result<Command> {
    let mut command = match program {
        Program::Executable(path) if path.is_empty() => return Err(crate::reply::errno(libc::ENOENT)),
        Program::Executable(path) => {
            // With a directory in front, it is not looked for in `PATH`.
            let mut command = Command::new(std::path::Path::new(".").join(&path));
            command
                .arg0(options.argument_zero.as_ref().unwrap_or(&path))
                .args(options.arguments.iter().flatten());
            command
        }
        Program::ShellCommand(line) => {
            let (mut command, mut script) = (Command::new("/bin/sh"), OsString::from("exec "));
            script.push(line);
            command.arg0("sh").arg("-c").arg(script);
            command
        }
    };
    command.env_clear().envs(VARIABLES.read().iter());
    for (name, value) in &options.variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    if let Some(directory) = &options.directory {
        command.current_dir(directory);
    }
    Ok(command)
}
