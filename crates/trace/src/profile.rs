//! Call counts, and the time and memory that each process spends in each function.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};
use purlin_term::{Heap, Pid, Term};
use purlin_vm::{Context, time};

use crate::session::Session;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Count,
    Time,
    Memory,
}

pub const MEASURES: [Measure; 3] = [Measure::Count, Measure::Time, Measure::Memory];
pub const NAMES: [&str; 3] = ["call_count", "call_time", "call_memory"];

/// Shared while a call is counted, so that its measures can be read as one.
pub static COUNTING: RwLock<()> = RwLock::new(());

/// One measure of one function.
#[derive(Default)]
pub struct Profile {
    pub is_paused: AtomicBool,
    pub calls: AtomicU64,
    processes: Mutex<BTreeMap<Pid, Arc<Totals>>>,
}

#[derive(Default)]
struct Totals {
    calls: AtomicU64,
    /// Nanoseconds or words.
    spent: AtomicU64,
}

impl Profile {
    /// As `trace_info` gives it.
    pub fn term<'a>(&self, heap: &'a Heap, measure: Measure) -> Term<'a> {
        if measure == Measure::Count {
            return heap.make(self.calls.load(Relaxed));
        }
        heap.list(self.processes.lock().iter().map(|(&pid, totals)| {
            let (calls, spent) = (totals.calls.load(Relaxed), totals.spent.load(Relaxed));
            match measure {
                Measure::Time => heap.make((pid, calls, spent / time::SECOND, spent % time::SECOND / 1000)),
                _ => heap.make((pid, calls, spent)),
            }
        }))
    }
}

/// Where one session books one measure.
#[derive(Clone)]
pub struct Account {
    session: Arc<Session>,
    pub measure: Measure,
    profile: Arc<Profile>,
    totals: Arc<Totals>,
}

/// Books what a process spends to the innermost functions that are profiled.
#[derive(Default)]
pub struct Meter {
    pub accounts: Vec<Account>,
    /// What the arguments of the first call took, until that call is made.
    pub argument_words: usize,
    /// The process is scheduled out.
    pub is_idle: bool,
    /// When the present period began, or 0 if nothing was being booked.
    time: u64,
    /// What the heap would hold if the period had allocated nothing.
    heap_words: isize,
}

impl Meter {
    /// Books what has been spent in the present period, and ends it.
    pub fn stop(&mut self, cx: &Context) {
        let start =
            std::mem::replace(&mut self.time, if self.accounts.is_empty() { 0 } else { time::monotonic() });
        for Account { measure, profile, totals, .. } in &self.accounts {
            let spent = match measure {
                _ if self.is_idle || profile.is_paused.load(Relaxed) => 0,
                Measure::Time => self.time.saturating_sub(start),
                _ => (cx.used_words() as isize - self.heap_words).max(0) as u64,
            };
            totals.spent.fetch_add(spent, Relaxed);
        }
    }

    pub fn start(&mut self, cx: &Context) {
        self.time = 0;
        self.go_on(cx);
    }

    /// Like `start`, but the time since `stop` is not lost.
    pub fn go_on(&mut self, cx: &Context) {
        if !self.accounts.is_empty() {
            self.time = if self.time == 0 { time::monotonic() } else { self.time };
            self.heap_words = cx.used_words() as isize;
        }
    }

    /// Books words that the present period has not allocated, or with a minus, leaves out ones that it has.
    pub fn add_words(&mut self, words: isize) {
        self.heap_words -= words;
    }

    /// Counts a call, and books to it from here on.
    pub fn enter(&mut self, pid: Pid, session: &Arc<Session>, measure: Measure, profile: &Arc<Profile>) {
        let totals = profile.processes.lock().entry(pid).or_default().clone();
        totals.calls.fetch_add(1, Relaxed);
        self.accounts.retain(|account| account.measure != measure || !account.session.is(session));
        self.accounts.push(Account { session: session.clone(), measure, profile: profile.clone(), totals });
    }
}
