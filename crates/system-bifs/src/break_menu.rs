//! The menu that Ctrl-C opens. The node's standard streams wait while it is open.

use std::io::Write as _;

use purlin_term::{OwnedTerm, atom};
use purlin_vm::process::{self, ExitKind, Signal};
use purlin_vm::scheduler;

use crate::memory::Sizes;
use crate::report::{self, processes};

const MENU: &str = "BREAK: (a)bort (A)bort with dump (c)ontinue (p)roc info (i)nfo\n       \
                    (l)oaded (v)ersion (k)ill (D)b-tables (d)istribution\n";

pub fn show() {
    let erase_below = if rustix::termios::isatty(rustix::stdio::stdout()) { "\x1b[J" } else { "" };
    print(&format!("\n{erase_below}"));
    loop {
        let report = match ask(MENU) {
            'a' | 'q' => scheduler::halt(0, false),
            'A' => scheduler::crash("Crash dump requested by user"),
            'c' => String::new(),
            'p' => processes::describe_all().0,
            'i' => {
                let (text, bytes) = processes::describe_all();
                report::overview(&text, &Sizes::measure(bytes))
            }
            'l' => report::module_list(),
            'v' => format!("Erlang (BEAM) emulator version {}\n", crate::settings().erts_version),
            'k' => return offer_to_kill(),
            'D' => purlin_ets::describe(),
            'd' => purlin_dist::describe(),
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
    for (pid, summary) in processes::summaries().into_iter().rev() {
        print(&summary.text);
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
