//! Writes a crash dump, as the `ERL_CRASH_DUMP` variables say.

use std::ffi::{OsStr, OsString};
use std::fs::OpenOptions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use purlin_term::{Term, atom};
use purlin_vm::process::{registry, table};
use purlin_vm::{Context, execution, scheduler};

use super::heap::HeapDump;
use super::processes::{self, Summary};
use crate::memory::Sizes;

/// How many processes have their contents in memory as text at a time.
const PROCESSES_AT_ONCE: usize = 64;
const STACK_DEPTH: usize = 64;
/// Tells `heart` to wait for the dump.
const PREPARING_CRASH: u8 = 8;

fn variable(name: &str) -> Option<OsString> {
    purlin_io::VARIABLES.read().get(OsStr::new(name)).cloned()
}

fn number(name: &str) -> Option<i64> {
    variable(name)?.to_str()?.trim().parse().ok()
}

pub fn write(slogan: &str) {
    let heart = registry::whereis(atom!("heart_port")).and_then(|port| port.as_port());
    let seconds = number("ERL_CRASH_DUMP_SECONDS").unwrap_or(if heart.is_some() { 0 } else { -1 });
    let limit = number("ERL_CRASH_DUMP_BYTES").and_then(|bytes| usize::try_from(bytes).ok());
    if seconds == 0 || limit == Some(0) {
        return;
    }
    heart.inspect(|&port| _ = purlin_io::port::command(port, None, &[PREPARING_CRASH]));
    if let Ok(seconds) = u64::try_from(seconds) {
        scheduler::spawn_thread("dump deadline", move || {
            std::thread::sleep(Duration::from_secs(seconds));
            // SAFETY: neither call takes a pointer.
            unsafe {
                libc::signal(libc::SIGALRM, libc::SIG_DFL);
                libc::kill(libc::getpid(), libc::SIGALRM);
            }
        });
    }
    // This lowers the priority of the calling thread, which does the writing.
    number("ERL_CRASH_DUMP_NICE").inspect(|&nice| _ = rustix::process::nice(nice.clamp(0, 39) as i32));
    let path = variable("ERL_CRASH_DUMP").unwrap_or_else(|| "erl_crash.dump".into());
    let written = OpenOptions::new().write(true).create(true).truncate(true).mode(0o640).open(&path);
    let outcome = written.and_then(|file| {
        _ = write!(io::stderr(), "\nCrash dump is being written to: {}...", path.display());
        let mut dump = Dump { file: BufWriter::new(file), room: limit.unwrap_or(usize::MAX) };
        match dump.sections(slogan) {
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                writeln!(dump.file, "\n=abort:CRASH DUMP SIZE LIMIT REACHED")?
            }
            other => other?,
        }
        dump.file.flush()
    });
    _ = match outcome {
        Ok(()) => writeln!(io::stderr(), "done"),
        Err(error) => writeln!(io::stderr(), "\nCannot write a crash dump to {}: {error}", path.display()),
    };
}

struct Dump<W> {
    file: W,
    room: usize,
}

/// A process stops where it describes itself, so that its contents agree with its summary.
fn describe_and_stop(cx: &Context) -> Summary {
    let summary = processes::summary(cx);
    cx.process().suspend();
    summary
}

impl<W: Write> Dump<W> {
    fn put(&mut self, text: &str) -> io::Result<()> {
        let fitting = text.len().min(self.room);
        self.file.write_all(&text.as_bytes()[..fitting])?;
        self.room -= fitting;
        // Whatever a deadline cuts off, the sections before it are kept.
        self.file.flush()?;
        if fitting < text.len() { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    }

    /// The most telling come first, in case the dump is cut short.
    fn sections(&mut self, slogan: &str) -> io::Result<()> {
        let taints: Vec<_> = crate::TAINTS.lock().iter().map(|module| module.term().to_string()).collect();
        self.put(&format!(
            "=erl_crash_dump:0.5\n{}\nSlogan: {}\nSystem version: {}Taints: {}\nAtoms: {}\n{}",
            crate::calendar::local_time_text(),
            slogan.replace("\n=", "\n ="),
            crate::info::system_version(),
            taints.join(","),
            atom::count(),
            super::schedulers()
        ))?;
        let (mut stopped, mut summaries) = (Vec::new(), Vec::new());
        for (pid, summary) in processes::survey(&table::pids().collect::<Vec<_>>(), describe_and_stop) {
            stopped.extend(summary.is_some().then_some(pid));
            summaries.push(summary.unwrap_or_else(|| Summary::of_silent(pid)));
        }
        let (text, bytes) = processes::joined(&summaries);
        self.put(&super::overview(&text, &Sizes::measure(bytes)))?;
        self.put(&super::module_sections())?;
        execution::trace::set_depth(STACK_DEPTH);
        for pids in stopped.chunks(PROCESSES_AT_ONCE) {
            let contents = processes::survey(pids, processes::contents).into_iter();
            self.put(&contents.filter_map(|(_, text)| text).collect::<String>())?;
        }
        let (mut literals, mut entries) = (HeapDump::default(), String::new());
        purlin_ets::each_persistent_term(|key: Term<'_>, value| {
            entries += &format!("{}|{}\n", literals.add(key), literals.add(value));
        });
        self.put(&format!("=persistent_terms\n{entries}=literals\n{}=atoms\n", literals.lines))?;
        self.put(&atom::all().rev().map(|atom| format!("{}\n", atom.term())).collect::<String>())?;
        self.put("=end\n")
    }
}
