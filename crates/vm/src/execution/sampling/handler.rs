//! The signal handler, and what it leaves for its thread. It takes no lock and allocates nothing.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, compiler_fence};

use purlin_term::Pid;
use rustix::time::{ClockId, clock_gettime};

use super::{CONTEXT, Sample, TICK, Work, unwind};
use crate::{Context, native, scheduler};

/// Only a long BIF has more samples than this in one time slice. The last then stands for the rest.
const SAMPLES_OF_A_SLICE: usize = 16;

thread_local! {
    /// Only a handler that interrupts native code or its BIFs writes here, and only `drain` reads.
    static NOTED: Cell<*mut Vec<Sample>> = const { Cell::new(std::ptr::null_mut()) };
    static TICK_WORK: Cell<Work> = const { Cell::new(Work::Runtime) };
    static RUNTIME: AtomicU64 = const { AtomicU64::new(0) };
    static LATEST: Cell<u64> = const { Cell::new(0) };
}

fn time_since_latest() -> u64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    let now = time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64;
    now.saturating_sub(LATEST.replace(now))
}

/// Call it before this thread's timer starts.
pub(super) fn prepare() {
    if NOTED.get().is_null() {
        NOTED.set(Box::leak(Box::new(Vec::with_capacity(SAMPLES_OF_A_SLICE))));
    }
    time_since_latest();
}

pub(super) fn drain(report: impl Fn(&Sample)) {
    compiler_fence(SeqCst);
    // SAFETY: no native code runs on this thread now, so the handler leaves the samples alone.
    if let Some(noted) = unsafe { NOTED.get().as_mut() } {
        noted.iter().for_each(&report);
        noted.clear();
    }
    match RUNTIME.with(|runtime| runtime.swap(0, Relaxed)) {
        0 => (),
        nanoseconds => report(&Sample::new(nanoseconds, None, Work::Runtime)),
    }
}

pub(super) fn take_tick(pid: Option<Pid>) -> Option<Sample> {
    let nanoseconds = TICK.with(|tick| tick.swap(0, SeqCst));
    (nanoseconds > 0).then(|| Sample::new(nanoseconds, pid, TICK_WORK.get()))
}

/// The instruction pointer and the stack pointer, on a processor that has native code.
fn registers(_machine: &libc::ucontext_t) -> (usize, usize) {
    #[cfg(target_arch = "x86_64")]
    return [libc::REG_RIP, libc::REG_RSP]
        .map(|name| _machine.uc_mcontext.gregs[name as usize] as usize)
        .into();
    #[cfg(not(target_arch = "x86_64"))]
    (0, 0)
}

pub(super) extern "C" fn handle(_: c_int, _: *mut libc::siginfo_t, machine: *mut c_void) {
    if NOTED.get().is_null() {
        return;
    }
    // SAFETY: the kernel passes the interrupted state.
    let (address, stack_pointer) = registers(unsafe { &*machine.cast() });
    let nanoseconds = time_since_latest();
    // SAFETY: this thread is running that code, or has been called by it.
    unsafe {
        if native::layout_at(address).is_some() {
            note(nanoseconds, Work::Erlang, address, Some(stack_pointer));
        } else if native::is_code(address) {
            RUNTIME.with(|runtime| runtime.fetch_add(nanoseconds, Relaxed));
        } else {
            match unwind::look() {
                (work, Some(caller)) => note(nanoseconds, work, caller, None),
                (Work::Runtime, None) => _ = RUNTIME.with(|runtime| runtime.fetch_add(nanoseconds, Relaxed)),
                (work, None) => {
                    TICK_WORK.set(work);
                    TICK.with(|tick| tick.fetch_add(nanoseconds, SeqCst));
                }
            }
        }
    }
    scheduler::request_chores();
}

/// # Safety
/// The thread is at `address` in native code, or in a BIF that returns there. Neither can change the frames
/// of callers, the barriers or the process.
unsafe fn note(nanoseconds: u64, work: Work, mut address: usize, stack_pointer: Option<usize>) {
    // SAFETY: the caller's promise, and see `NOTED`.
    let (cx, noted): (&Context, _) = unsafe { (&*CONTEXT.get(), &mut *NOTED.get()) };
    if let Some(last) = noted.get_mut(SAMPLES_OF_A_SLICE - 1) {
        last.nanoseconds += nanoseconds;
        return;
    }
    let mut sample = Sample::new(nanoseconds, Some(cx.process().pid), work);
    // Code that moves to the scheduler's stack saves its stack pointer first.
    let on_own_stack = stack_pointer.filter(|&pointer| cx.stack.contains(pointer));
    let mut top = on_own_stack.map_or(cx.stack.pointer().cast(), |pointer| pointer as *mut u64);
    // SAFETY: a stub has its return address on top, and a mark tells where that of a function is.
    unsafe {
        if native::layout_at(address).is_none() && native::layout_at(*top as usize).is_some() {
            (address, top) = (*top as usize - 1, top.add(1));
        }
        if let Some(layout) = native::layout_at(address) {
            let Some(mark) = layout.mark_at(address) else { return };
            layout
                .places_at(mark)
                .for_each(|place| sample.push_native(layout, place.function, place.position));
            top = top.add(if mark.has_frame { layout.frame_words } else { 0 });
        }
        sample.push_frames(cx.stack.frames_from(top));
    }
    noted.push(sample);
}
