//! The terminal's settings, which are put back however the node ends.

use std::ffi::c_int;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use purlin_vm::scheduler;
use rustix::stdio::stdin;
use rustix::termios::{
    self, InputModes, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, Termios,
};

/// Signals that end the node unless it handles them.
const FATAL: [c_int; 7] =
    [libc::SIGABRT, libc::SIGALRM, libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR2];
const FAULTS: [c_int; 4] = [libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV];

/// Set before the first change.
static ORIGINAL: OnceLock<Termios> = OnceLock::new();
static FORMER_FAULT_ACTIONS: OnceLock<[libc::sigaction; FAULTS.len()]> = OnceLock::new();
static IS_RAW: AtomicBool = AtomicBool::new(false);
static PASSES_CTRL_C: AtomicBool = AtomicBool::new(false);

/// In raw mode, keys arrive one by one with no echo, and output is not translated.
pub fn set_raw(is_raw: bool) -> io::Result<()> {
    if IS_RAW.swap(is_raw, SeqCst) || is_raw { apply() } else { Ok(()) }
}

/// Makes Ctrl-C an ordinary key.
pub fn pass_ctrl_c() -> io::Result<()> {
    PASSES_CTRL_C.store(true, SeqCst);
    apply()
}

/// Runs `work` with the terminal as it was found.
pub fn with_original<T>(work: impl FnOnce() -> T) -> T {
    restore();
    let result = work();
    ORIGINAL.get().inspect(|_| _ = apply());
    result
}

fn apply() -> io::Result<()> {
    let current = termios::tcgetattr(stdin())?;
    if ORIGINAL.set(current.clone()).is_ok() {
        scheduler::set_last_hook(restore);
        FORMER_FAULT_ACTIONS
            .get_or_init(|| FAULTS.map(|fault| swap_action(fault, Some(&restoring_action()))));
        guard_fatal_signals();
    }
    let mut mode = ORIGINAL.get().cloned().unwrap_or(current);
    if PASSES_CTRL_C.load(SeqCst) {
        mode.special_codes[SpecialCodeIndex::VINTR] = libc::_POSIX_VDISABLE;
    }
    if IS_RAW.load(SeqCst) {
        mode.input_modes -= InputModes::ICRNL | InputModes::ISTRIP;
        mode.output_modes -= OutputModes::OPOST;
        mode.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        mode.special_codes[SpecialCodeIndex::VMIN] = 1;
        mode.special_codes[SpecialCodeIndex::VTIME] = 0;
    }
    Ok(termios::tcsetattr(stdin(), OptionalActions::Now, &mode)?)
}

/// It is safe to call from a signal handler.
fn restore() {
    ORIGINAL.get().inspect(|original| _ = termios::tcsetattr(stdin(), OptionalActions::Now, original));
}

/// Once the terminal has been changed, signals that would kill the node restore it first.
pub(crate) fn guard_fatal_signals() {
    for signal in FATAL.into_iter().filter(|_| ORIGINAL.get().is_some()) {
        if swap_action(signal, None).sa_sigaction == libc::SIG_DFL {
            swap_action(signal, Some(&restoring_action()));
        }
    }
}

fn restoring_action() -> libc::sigaction {
    extern "C" fn restore_and_die(signal: c_int) {
        restore();
        match FAULTS.iter().position(|&fault| fault == signal).zip(FORMER_FAULT_ACTIONS.get()) {
            // The fault happens again, and reaches whoever reports stack overflows.
            Some((index, former)) => _ = swap_action(signal, Some(&former[index])),
            // SAFETY: it takes no pointers, and may be called from a handler.
            None => _ = unsafe { libc::raise(signal) },
        }
    }
    let sa_sigaction = restore_and_die as extern "C" fn(c_int) as libc::sighandler_t;
    libc::sigaction { sa_sigaction, sa_flags: libc::SA_ONSTACK | libc::SA_RESETHAND, ..default_action() }
}

fn default_action() -> libc::sigaction {
    // SAFETY: all zeros is the default action, with an empty mask.
    unsafe { std::mem::zeroed() }
}

fn swap_action(signal: c_int, action: Option<&libc::sigaction>) -> libc::sigaction {
    let mut former = default_action();
    // SAFETY: the action is one that the kernel gave, or has a handler that is safe to run at any time.
    unsafe { libc::sigaction(signal, action.map_or(std::ptr::null(), std::ptr::from_ref), &mut former) };
    former
}
