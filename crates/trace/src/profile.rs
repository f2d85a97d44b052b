//! Call counts, and the time and memory that each process spends in each function.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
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
    measure: Measure,
    profile: Arc<Profile>,
    totals: Arc<Totals>,
}

/// Books what a process spends to the innermost functions that are profiled.
#[derive(Default)]
pub struct Meter {
    pub accounts: Vec<Account>,
    time: u64,
    heap_words: usize,
}

impl Meter {
    /// Books what has been spent since `start`.
    pub fn stop(&mut self, cx: &Context) {
        for Account { measure, profile, totals, .. } in &self.accounts {
            let spent = match measure {
                _ if profile.is_paused.load(Relaxed) => 0,
                Measure::Time => time::monotonic().saturating_sub(self.time),
                _ => cx.used_words().saturating_sub(self.heap_words) as u64,
            };
            totals.spent.fetch_add(spent, Relaxed);
        }
    }

    pub fn start(&mut self, cx: &Context) {
        if !self.accounts.is_empty() {
            (self.time, self.heap_words) = (time::monotonic(), cx.used_words());
        }
    }

    /// Counts a call, and books to it from here on.
    pub fn enter(&mut self, pid: Pid, session: &Arc<Session>, measure: Measure, profile: &Arc<Profile>) {
        let totals = profile.processes.lock().entry(pid).or_default().clone();
        totals.calls.fetch_add(1, Relaxed);
        self.accounts.retain(|account| account.measure != measure || !account.session.is(session));
        self.accounts.push(Account { session: session.clone(), measure, profile: profile.clone(), totals });
    }
}
