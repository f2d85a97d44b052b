//! Which scheduler runs a process, and what one does when it has none.
//!
//! The first process that a scheduler wakes is kept for that scheduler alone, since the sender usually
//! waits next. If it wakes another, or the sender's time slice ends, they all go in its run queue, and that
//! wakes an idle scheduler to steal them.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};
use std::thread;

use super::activity::{self, Activity};
use super::{Shared, all, batch, events, online, spare};
use crate::process::Process;
use crate::time;

/// How long a scheduler looks for work before it sleeps: about what sleeping and waking cost.
const SEARCH_TIME: u64 = 30_000;
const PAUSES_BETWEEN_SEARCHES: usize = 64;
const SEARCHES_BETWEEN_POLLS: u32 = 2;
const MAX_STOLEN: usize = 256;

static SLEEPING: AtomicUsize = AtomicUsize::new(0);
static SEARCHING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static CURRENT: Cell<Option<&'static Shared>> = const { Cell::new(None) };
}

pub(super) fn become_scheduler(me: &'static Shared) {
    me.thread.get_or_init(thread::current);
    CURRENT.set(Some(me));
}

pub(super) fn current() -> Option<&'static Shared> {
    CURRENT.get()
}

pub fn is_scheduler_thread() -> bool {
    CURRENT.get().is_some()
}

/// Has a scheduler run the process. Any thread may call this.
#[inline]
pub fn make_runnable(process: Box<Process>) {
    match CURRENT.get() {
        Some(me) if me.next.is_empty() && me.queue.len() == 0 && !me.is_spare => me.next.put(process),
        Some(me) if !me.is_spare => {
            // Or a thief could run the later process before the earlier.
            me.queue.push_after(me.next.take(), process);
            wake_one();
        }
        _ => publish(&all()[process.pid.0 as usize % online()], process),
    }
}

fn publish(scheduler: &Shared, process: Box<Process>) {
    scheduler.queue.push(process);
    wake_one();
}

/// Makes sure that some idle scheduler, if there is one, will see the work that has been queued.
fn wake_one() {
    // Pairs with the fence in `has_queued_work`: either that sees the work, or this sees the sleeper.
    fence(SeqCst);
    if SLEEPING.load(Relaxed) > 0
        && SEARCHING.load(Relaxed) == 0
        && let Some(sleeper) = all()[..online()].iter().find(|scheduler| scheduler.start_searching())
    {
        sleeper.unpark();
    }
}

impl Shared {
    /// Lets other threads run the process that this scheduler has kept for itself.
    pub(super) fn share_next(&self) {
        self.next.take().into_iter().for_each(|process| publish(self, process));
    }

    /// Turns a sleeper into a searcher. False if it was not asleep.
    fn start_searching(&self) -> bool {
        let was_asleep = self.is_asleep.load(Relaxed) && self.is_asleep.swap(false, SeqCst);
        if was_asleep {
            SEARCHING.fetch_add(1, SeqCst);
            SLEEPING.fetch_sub(1, SeqCst);
        }
        was_asleep
    }

    #[inline]
    pub(super) fn next_process(&self) -> Option<Box<Process>> {
        let next = self.next.take();
        if self.queue.len() == 0 { next } else { self.queue.pop(next) }
    }

    /// Takes work from a scheduler that has much more, or that is offline.
    pub(super) fn even_out(&self) {
        for (index, other) in all().iter().enumerate() {
            let length = other.queue.len();
            let excess = if index < online() { length.saturating_sub(self.queue.len()) / 2 } else { length };
            if excess > 0 && !std::ptr::eq(self, other) {
                other.queue.give(excess.min(MAX_STOLEN), &self.queue);
            }
        }
    }

    /// The epoch resumes before the process leaves its queue, so that it is always waited for or seen there.
    fn steal(&self, index: usize) -> Option<Box<Process>> {
        let mut in_turn = all()[index..].iter().chain(&all()[..index]);
        let victim = if self.next.is_empty() { in_turn.find(|other| other.queue.len() > 0)? } else { self };
        self.epoch.resume();
        if !std::ptr::eq(self, victim) {
            victim.queue.give(victim.queue.len().div_ceil(2).min(MAX_STOLEN), &self.queue);
        }
        let process = self.next_process();
        if process.is_none() {
            self.epoch.go_idle();
        }
        process
    }

    /// Waits until there is a process for this scheduler, which has `index`.
    #[cold]
    pub(super) fn wait_for_process(&self, index: usize) -> Box<Process> {
        let _searching = activity::measure(Activity::Other);
        let idle_since = time::monotonic();
        self.counters.idle_since.store(idle_since, Relaxed);
        self.epoch.go_idle();
        SEARCHING.fetch_add(1, SeqCst);
        let process = loop {
            if index >= online() {
                self.stay_offline(index);
            }
            match self.search(index) {
                Some(process) => break process,
                None => self.sleep(index),
            }
        };
        // Nobody was woken for work that came while this one searched.
        SEARCHING.fetch_sub(1, SeqCst);
        if has_queued_work() {
            wake_one();
        }
        self.counters.idle_since.store(0, Relaxed);
        self.counters.idle_time.fetch_add(time::monotonic() - idle_since, Relaxed);
        spare::keep_watching();
        process
    }

    fn search(&self, index: usize) -> Option<Box<Process>> {
        let end = if events::take_expectation() { 0 } else { time::monotonic() + SEARCH_TIME };
        for round in 0_u32.. {
            if round.is_multiple_of(SEARCHES_BETWEEN_POLLS) && self.next.is_empty() && self.queue.len() == 0 {
                events::poll();
            }
            if let Some(process) = self.steal(index) {
                return Some(process);
            }
            batch::flush_when_due(|| false);
            // One searcher is enough to keep up with new work.
            if SEARCHING.load(Relaxed) > 1 || time::monotonic() > end {
                break;
            }
            (0..PAUSES_BETWEEN_SEARCHES).for_each(|_| std::hint::spin_loop());
        }
        None
    }

    fn sleep(&self, index: usize) {
        SLEEPING.fetch_add(1, SeqCst);
        self.is_asleep.store(true, SeqCst);
        SEARCHING.fetch_sub(1, SeqCst);
        if !has_queued_work() && self.next.is_empty() {
            let _asleep = activity::sleep();
            let should_sleep = || self.is_asleep.load(SeqCst) && index < online();
            while should_sleep() {
                self.chores.do_all();
                self.park(|| should_sleep() && !self.chores.are_due(), || _ = self.start_searching());
            }
        }
        self.start_searching();
    }

    fn stay_offline(&self, index: usize) {
        SEARCHING.fetch_sub(1, SeqCst);
        self.share_next();
        self.queue.give(usize::MAX, &all()[0].queue);
        wake_one();
        // This one may have been the one that waited for events.
        all()[0].unpark();
        let _asleep = activity::sleep();
        while index >= online() {
            self.chores.do_all();
            thread::park();
        }
        SEARCHING.fetch_add(1, SeqCst);
    }
}

pub(super) fn has_queued_work() -> bool {
    fence(SeqCst);
    all().iter().any(|scheduler| scheduler.queue.len() > 0)
}
