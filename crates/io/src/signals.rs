//! OS signals. Schedulers block them, and one thread passes them on to `erl_signal_server`.

use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use parking_lot::{Mutex, RwLock};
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

/// The pipe into which the handler writes each signal's number, and the process id of a child that it is about.
static PIPE: AtomicI32 = AtomicI32::new(-1);

/// The program has chosen what the signals that stop the node do.
static IS_TAKEN_OVER: AtomicBool = AtomicBool::new(false);

/// Shared from before a port program starts until it is in `PROGRAMS`.
pub(crate) static STARTING_PROGRAM: RwLock<()> = RwLock::new(());
/// The latest port programs to start since `sigchld` was first set. Their ports report their ends.
static PROGRAMS: Mutex<Option<VecDeque<c_int>>> = Mutex::new(None);
/// Signals merge, so the end of a program may never be heard of.
const MOST_PROGRAMS: usize = 1 << 16;

pub(crate) fn hide_end_of(program: c_int) {
    if let Some(programs) = &mut *PROGRAMS.lock() {
        programs.push_front(program);
        programs.truncate(MOST_PROGRAMS);
    }
}

fn is_hidden(child: c_int) -> bool {
    let (_started, mut programs) = (STARTING_PROGRAM.write(), PROGRAMS.lock());
    programs.as_mut().and_then(|all| all.remove(all.iter().position(|&program| program == child)?)).is_some()
}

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
    let (mut reader, writer) = io::pipe()?;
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
        let mut record = [[0; 4]; 2];
        while reader.read_exact(record.as_flattened_mut()).is_ok() {
            match (record.map(c_int::from_ne_bytes), interrupt) {
                ([libc::SIGINT, _], Interrupt::Menu(menu) | Interrupt::Key(menu)) => open_menu(menu),
                ([libc::SIGCHLD, child], _) if is_hidden(child) => (),
                ([number, _], _) => notify(number),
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
    extern "C" fn record(signal: c_int, details: &libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel's own SIGCHLD, which has a positive code, names the child. `write` may be called from
        // a handler, and its bytes live through the call.
        unsafe {
            let record =
                [signal, if signal == libc::SIGCHLD && details.si_code > 0 { details.si_pid() } else { 0 }];
            libc::write(PIPE.load(Ordering::SeqCst), record.as_ptr().cast(), size_of_val(&record));
        }
    }
    record as extern "C" fn(_, &_, _) as libc::sighandler_t
}

fn set_action(signal: c_int, action: libc::sighandler_t) {
    // SAFETY: all zeros are a valid `sigaction`, and the action is one of the C library's constants, or `handler()`.
    unsafe {
        let mut setting: libc::sigaction = std::mem::zeroed();
        (setting.sa_sigaction, setting.sa_flags) = (action, libc::SA_SIGINFO | libc::SA_RESTART);
        libc::sigaction(signal, &setting, std::ptr::null_mut());
    }
}

fn notify(number: c_int) {
    let Some(&(name, signal)) = SIGNALS.iter().find(|(_, signal)| *signal == number) else {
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
    if signal == libc::SIGCHLD {
        PROGRAMS.lock().get_or_insert_default();
    }
    set_action(signal, action);
    tty::mode::guard_fatal_signals();
    Ok(atom::OK)
}
