//! The timer on a thread's processor time, and the stack that its signal is handled on.

use std::cell::Cell;
use std::mem::zeroed;
use std::ptr::null_mut;

use super::handler;

/// The kernel rounds this up to its own tick, so a sample counts for the time since the one before.
const INTERVAL: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 2_000_000 };
const STACK_BYTES: usize = 128 << 10;

thread_local! {
    static TIMER: Cell<Option<libc::timer_t>> = const { Cell::new(None) };
    static TAKES_SIGNAL: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn set(is_wanted: bool) {
    match TIMER.get() {
        None if is_wanted => TIMER.set(start()),
        Some(timer) if !is_wanted => {
            TIMER.set(None);
            // SAFETY: this thread made the timer, and has just forgotten it.
            unsafe { libc::timer_delete(timer) };
        }
        _ => (),
    }
}

fn start() -> Option<libc::timer_t> {
    handler::prepare();
    if !TAKES_SIGNAL.get() {
        take_signal()?;
        TAKES_SIGNAL.set(true);
    }
    // SAFETY: all zeros are a valid event, and each pointer is to a local.
    unsafe {
        let (mut event, mut timer) = (zeroed::<libc::sigevent>(), null_mut());
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGPROF);
        event.sigev_notify_thread_id = libc::gettid();
        (libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut timer) == 0).then_some(())?;
        libc::timer_settime(
            timer,
            0,
            &libc::itimerspec { it_interval: INTERVAL, it_value: INTERVAL },
            null_mut(),
        );
        Some(timer)
    }
}

/// A signal's frame would not fit on the stack of a process, so the handler gets one of its own.
fn take_signal() -> Option<()> {
    let memory = Box::leak(Box::<[u8]>::new_uninit_slice(STACK_BYTES));
    let stack = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: STACK_BYTES };
    // SAFETY: the stack is never freed, the handler may run at any time, and zeros are an empty action and set.
    unsafe {
        let (mut action, mut signals) = (zeroed::<libc::sigaction>(), zeroed());
        action.sa_sigaction = handler::handle as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigaddset(&mut signals, libc::SIGPROF);
        let is_set = libc::sigaltstack(&stack, null_mut()) == 0
            && libc::sigaction(libc::SIGPROF, &action, null_mut()) == 0
            && libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, null_mut()) == 0;
        is_set.then_some(())
    }
}
