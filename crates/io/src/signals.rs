//! OS signals. Schedulers block them, and one thread passes them on to `erl_signal_server`.

use std::ffi::c_int;
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use purlin_term::{Atom, OwnedTerm, Term, atom};
use purlin_vm::process::{registry, send};
use purlin_vm::{BifResult, Raise, bif, scheduler};

use crate::tty;

const SIGNALS: [(&str, c_int); 13] = [
    ("sigabrt", libc::SIGABRT),
    ("sigalrm", libc::SIGALRM),
    ("sigchld", libc::SIGCHLD),
    ("sigcont", libc::SIGCONT),
    ("sighup", libc::SIGHUP),
    ("sigquit", libc::SIGQUIT),
    ("sigstop", libc::SIGSTOP),
    ("sigterm", libc::SIGTERM),
    ("sigtstp", libc::SIGTSTP),
    ("sigttin", libc::SIGTTIN),
    ("sigusr1", libc::SIGUSR1),
    ("sigusr2", libc::SIGUSR2),
    ("sigwinch", libc::SIGWINCH),
];

/// The pipe into which the handler writes each signal's number.
static PIPE: AtomicI32 = AtomicI32::new(-1);

/// The program has chosen what the signals that stop the node do.
static IS_TAKEN_OVER: AtomicBool = AtomicBool::new(false);

/// What Ctrl-C does.
#[derive(Clone, Copy)]
pub enum Interrupt {
    /// The function gets the terminal to itself. Another Ctrl-C meanwhile ends the node.
    Menu(fn()),
    Ends,
    Ignored,
    /// It reaches the shell as a key. A SIGINT from elsewhere opens the menu.
    Key(fn()),
}

/// Starts to pass on the signals that stock handles by default.
pub fn start(interrupt: Interrupt) -> io::Result<()> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    PIPE.store(writer.into_raw_fd(), Ordering::SeqCst);
    for signal in [libc::SIGTERM, libc::SIGQUIT, libc::SIGUSR1] {
        set_action(signal, handler());
    }
    match interrupt {
        Interrupt::Menu(_) | Interrupt::Key(_) => set_action(libc::SIGINT, handler()),
        Interrupt::Ends => {}
        Interrupt::Ignored => [libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP]
            .into_iter()
            .for_each(|it| set_action(it, libc::SIG_IGN)),
    }
    if let Interrupt::Key(_) = interrupt {
        // It fails only where there is no terminal.
        _ = tty::mode::pass_ctrl_c();
    }
    scheduler::spawn_thread("signals", move || {
        unblock_all();
        for number in io::BufReader::new(reader).bytes().map_while(Result::ok) {
            match (number.into(), interrupt) {
                (libc::SIGINT, Interrupt::Menu(menu) | Interrupt::Key(menu)) => open_menu(menu),
                _ => notify(number),
            }
        }
    });
    Ok(())
}

fn open_menu(menu: fn()) {
    static IS_OPEN: AtomicBool = AtomicBool::new(false);
    if IS_OPEN.swap(true, Ordering::SeqCst) {
        scheduler::halt(0, false);
    }
    scheduler::spawn_thread("break menu", move || {
        tty::take_over(|| {
            menu();
            IS_OPEN.store(false, Ordering::SeqCst);
        });
    });
}

/// Lets the calling thread take every signal.
fn unblock_all() {
    let mut none = std::mem::MaybeUninit::uninit();
    // SAFETY: the set is emptied before it is used.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
    }
}

fn handler() -> libc::sighandler_t {
    extern "C" fn record(signal: c_int) {
        // SAFETY: `write` may be called from a handler, and reads one byte that lives through the call.
        unsafe { libc::write(PIPE.load(Ordering::SeqCst), [signal as u8].as_ptr().cast(), 1) };
    }
    record as extern "C" fn(c_int) as libc::sighandler_t
}

fn set_action(signal: c_int, action: libc::sighandler_t) {
    // SAFETY: the action is one of the C library's constants, or `handler()`.
    unsafe { libc::signal(signal, action) };
}

fn notify(number: u8) {
    let Some(&(name, signal)) = SIGNALS.iter().find(|(_, signal)| *signal == c_int::from(number)) else {
        return;
    };
    match registry::whereis(atom!("erl_signal_server")).and_then(|server| server.as_pid()) {
        Some(server) => {
            _ = send(server, OwnedTerm::build(|heap| heap.make((atom!("notify"), Atom::named(name)))))
        }
        // A node that has not booted yet must still be stoppable.
        None if matches!(signal, libc::SIGTERM | libc::SIGQUIT) && !IS_TAKEN_OVER.load(Ordering::SeqCst) => {
            scheduler::halt(0, false)
        }
        None => {}
    }
}

#[bif("os:set_signal/2", writes)]
fn set_signal(name: Term<'_>, option: Term<'_>) -> BifResult<'static, Atom> {
    let signal = SIGNALS.iter().find(|known| name == Atom::named(known.0)).map(|known| known.1);
    let action = match option.as_atom().map_or("", Atom::text) {
        "handle" => handler(),
        // Its default is to be ignored, and asking for that explicitly would lose children's exit statuses.
        "ignore" if signal == Some(libc::SIGCHLD) => libc::SIG_DFL,
        "ignore" => libc::SIG_IGN,
        "default" => libc::SIG_DFL,
        _ => return Err(Raise::BADARG.because(atom!("badopt").term())),
    };
    let signal = signal.ok_or(Raise::BADARG)?;
    IS_TAKEN_OVER.fetch_or(matches!(signal, libc::SIGTERM | libc::SIGQUIT), Ordering::SeqCst);
    set_action(signal, action);
    tty::mode::guard_fatal_signals();
    Ok(atom::OK)
}
