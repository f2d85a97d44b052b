//! The menu that Ctrl-C opens. The node's standard streams wait while it is open.

use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use purlin_term::identifier::this_node;
use purlin_term::{OwnedTerm, Pid, atom};
use purlin_vm::process::{self, ExitKind, Signal, table};
use purlin_vm::{Context, code, scheduler};

const MENU: &str = "BREAK: (a)bort (A)bort with dump (c)ontinue (p)roc info (i)nfo\n       \
                    (l)oaded (v)ersion (k)ill (D)b-tables (d)istribution\n";
/// How long processes get, in all, to describe themselves. One may be stuck in a NIF.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn show() {
    let erase_below = if rustix::termios::isatty(rustix::stdio::stdout()) { "\x1b[J" } else { "" };
    print(&format!("\n{erase_below}"));
    loop {
        let report = match ask(MENU) {
            'a' | 'q' => scheduler::halt(0, false),
            'A' => {
                eprintln!("Crash dump requested by user");
                scheduler::halt(1, false)
            }
            'c' => String::new(),
            'p' => processes().map(|(_, text)| text).collect(),
            'i' => [memory(), processes().map(|(_, text)| text).collect(), tables(), node()].concat(),
            'l' => modules(),
            'v' => format!("Erlang (BEAM) emulator version {}\n", crate::settings().erts_version),
            'k' => return offer_to_kill(),
            'D' => tables(),
            'd' => node(),
            '\n' => continue,
            other => {
                print(&format!("Invalid option '{other}'. Please enter one of the following:\n"));
                continue;
            }
        };
        return print(&report);
    }
}

fn print(text: &str) {
    let mut output = std::io::stdout().lock();
    _ = output.write_all(text.as_bytes()).and_then(|()| output.flush());
}

/// The first character of the answer. If nobody can answer, the node stops.
fn ask(question: &str) -> char {
    print(question);
    let mut line = [0; 256];
    match rustix::io::retry_on_intr(|| rustix::io::read(rustix::stdio::stdin(), &mut line)) {
        Ok(1..) => line[0].into(),
        _ => scheduler::halt(0, false),
    }
}

fn offer_to_kill() {
    for (pid, description) in processes().rev() {
        print(&description);
        loop {
            match ask("(k)ill (n)ext (r)eturn:\n") {
                'k' => {
                    let reason = OwnedTerm::new(atom!("kill").term());
                    process::send_signal(
                        pid,
                        Signal::Exit { from: pid.into(), kind: ExitKind::Explicit, reason },
                    );
                    break;
                }
                'n' => break,
                'r' => return,
                _ => {}
            }
        }
    }
}

fn processes() -> impl DoubleEndedIterator<Item = (Pid, String)> {
    let deadline = Instant::now() + PATIENCE;
    let inquire = |pid| {
        let (answer, answered) = mpsc::channel();
        process::request(pid, move |target| _ = answer.send(target.map(|cx| describe(cx))));
        (pid, answered)
    };
    table::pids().map(inquire).collect::<Vec<_>>().into_iter().filter_map(move |(pid, answered)| {
        let answer = answered.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        Some((pid, format!("=proc:{}\n{}", pid.term(), answer.unwrap_or(Some("State: Running\n".into()))?)))
    })
}

fn describe(cx: &Context) -> String {
    let (process, memory) = (cx.process(), cx.memory_use());
    let mut text = format!("State: {}\n", if process.is_waiting() { "Waiting" } else { "Scheduled" });
    table::name_of(process.pid).inspect(|name| _ = writeln!(text, "Name: {name}"));
    process.parent.inspect(|parent| _ = writeln!(text, "Spawned by: {}", parent.term()));
    _ = writeln!(text, "Message queue length: {}", process.message_count());
    _ = writeln!(text, "Reductions: {}", cx.reductions_used());
    _ = writeln!(text, "Stack+heap: {}", memory.young_capacity + memory.stack_capacity);
    _ = writeln!(text, "OldHeap: {}\nStack dump:", memory.old_capacity);
    cx.current_stacktrace().cells().for_each(|entry| _ = writeln!(text, "{entry}"));
    text
}

fn memory() -> String {
    let (binary, ets) = (purlin_term::memory::shared_binary_bytes(), purlin_ets::memory_bytes());
    format!("=memory\nbinary: {binary}\nets: {ets}\n")
}

fn modules() -> String {
    let loaded = code::all_versions().into_iter().filter(|(name, _)| code::current(*name).is_some());
    let mut lines: Vec<_> = loaded.map(|(name, _)| format!("{name}\n")).collect();
    lines.sort();
    lines.concat()
}

fn tables() -> String {
    let describe =
        |(owner, name, size): (Pid, _, _)| format!("=ets:{}\nName: {name}\nObjects: {size}\n", owner.term());
    purlin_ets::summaries().into_iter().map(describe).collect()
}

fn node() -> String {
    format!("=node:{}\n", this_node().0)
}
