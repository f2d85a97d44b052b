//! Spare threads, which stand in for schedulers that are held up by work that cannot yield.
//!
//! A watcher looks at each thread's count of time slices, so the work itself need not know that it is
//! long and short calls pay nothing. For each thread whose count stands still, a spare one serves the run
//! queues, and the watcher polls the sockets. It sleeps while every scheduler does.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

use super::trim::Trimmer;
use super::{Local, Shared, all_and_spares, balance, events, online, spawn_scheduler, spawn_thread, worker};
use crate::Context;
use crate::process::Process;

/// A time slice that spans this counts as held up.
const INTERVAL: Duration = Duration::from_millis(10);
const MOST_SPARES: usize = 256;

/// Filled from the start.
static SPARES: [OnceLock<&'static Shared>; MOST_SPARES] = [const { OnceLock::new() }; MOST_SPARES];
/// How many more spare threads are at work than there are threads held up.
static SURPLUS: AtomicUsize = AtomicUsize::new(0);
static WATCHER: OnceLock<Thread> = OnceLock::new();
static WATCHER_SLEEPS: AtomicBool = AtomicBool::new(false);

pub(super) fn all() -> impl Iterator<Item = &'static Shared> {
    SPARES.iter().map_while(|spare| spare.get().copied())
}

pub(super) fn start_watching() {
    WATCHER.get_or_init(|| spawn_thread("watcher", watch));
}

/// A scheduler calls this once it is active again.
#[inline]
pub(super) fn keep_watching() {
    if WATCHER_SLEEPS.load(SeqCst) && WATCHER_SLEEPS.swap(false, SeqCst) {
        WATCHER.wait().unpark();
    }
}

fn watch() {
    let (mut counts, mut trimmer) = (Vec::new(), Trimmer::new());
    loop {
        trimmer.while_busy();
        counts.clear();
        counts.extend(all_and_spares().map(slices_begun));
        thread::sleep(INTERVAL);
        let is_held_up =
            |&(thread, &count): &(&Shared, &Option<u64>)| count.is_some() && count == slices_begun(thread);
        let held_up = all_and_spares().zip(&counts).filter(is_held_up);
        let held_up = held_up.inspect(|(thread, _)| thread.share_next()).count();
        events::poll();
        staff(held_up);

        // Either this sees a scheduler that has become active, or that one sees the flag.
        WATCHER_SLEEPS.store(true, SeqCst);
        while WATCHER_SLEEPS.load(SeqCst) && !all_and_spares().any(|thread| thread.epoch.is_active()) {
            trimmer.park();
        }
        WATCHER_SLEEPS.store(false, SeqCst);
    }
}

/// None while the thread is idle.
fn slices_begun(thread: &Shared) -> Option<u64> {
    thread.epoch.is_active().then(|| thread.counters.context_switches.load(Relaxed))
}

/// Brings the number of spare threads at work to `wanted`.
fn staff(wanted: usize) {
    let at_work = all().filter(|spare| !spare.is_asleep.load(SeqCst)).count();
    SURPLUS.store(at_work.saturating_sub(wanted), Relaxed);
    if !balance::has_queued_work() {
        return;
    }
    for _ in at_work..wanted {
        match all().find(|spare| spare.is_asleep.swap(false, SeqCst)) {
            Some(spare) => spare.thread.wait().unpark(),
            None => add_spare(),
        }
    }
}

fn add_spare() {
    if let Some(vacancy) = SPARES.iter().find(|spare| spare.get().is_none()) {
        let spare =
            *vacancy.get_or_init(|| Box::leak(Box::new(Shared { is_spare: true, ..Shared::default() })));
        spawn_scheduler("spare scheduler", || stand_in(spare));
    }
}

fn stand_in(me: &'static Shared) {
    balance::become_scheduler(me);
    let mut cx = Context::new(Local { index: 0 });
    crate::execution::sampling::enlist(&cx);
    loop {
        me.epoch.resume();
        keep_watching();
        while let Some(process) = next_process(&mut cx.scheduler) {
            worker::take_turn(me, &mut cx, process);
        }
        me.epoch.go_idle();
        me.is_asleep.store(true, SeqCst);
        while me.is_asleep.load(SeqCst) {
            thread::park();
        }
    }
}

/// Takes from the queues in turn, and poses as the scheduler that had the process. None ends the shift.
fn next_process(local: &mut Local) -> Option<Box<Process>> {
    if SURPLUS.fetch_update(Relaxed, Relaxed, |surplus| surplus.checked_sub(1)).is_ok() {
        return None;
    }
    let schedulers = super::all();
    (1..=schedulers.len())
        .map(|step| (local.index + step) % schedulers.len())
        .find_map(|index| Some((index, schedulers[index].queue.pop(None)?)))
        .map(|(index, process)| {
            local.index = index.min(online() - 1);
            process
        })
}
