//! Timers. One thread fires them all, so schedulers never poll a clock.
//!
//! They are sharded by the process that they are for. Setting one makes a system call only if it is due
//! before that thread would wake anyway.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::{Mutex, ReentrantMutex};
use purlin_term::{Atom, OwnedTerm, Pid, Term};

use crate::process::{self, Signal, registry, table};
use crate::scheduler::activity::{self, Activity, ThreadKind};
use crate::{scheduler, time};

/// Identifies a timer. It is also what the timer's reference holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimerId {
    /// The process whose exit cancels the timer.
    pub owner: Option<Pid>,
    pub id: u64,
}

/// The id of a process's timer for `receive`, which no reference has.
const RECEIVE: u64 = 0;

pub enum Action {
    Send(Pid, OwnedTerm),
    SendToName(Atom, OwnedTerm),
    /// It runs on the timer thread, and must be brief.
    Call(Box<dyn FnOnce() + Send>),
    EndReceive(Pid),
}

#[repr(align(64))]
struct Shard {
    by_time: BTreeMap<(u64, TimerId), Action>,
    due: BTreeMap<TimerId, u64>,
}

static SHARDS: [Mutex<Shard>; 16] = [const { Mutex::new(Shard::new()) }; 16];
/// When the thread wakes next. It is the maximum while the thread looks through the shards.
static WAKES_AT: AtomicU64 = AtomicU64::new(u64::MAX);
/// Held from taking timers out of the shards until they have fired.
static FIRING: ReentrantMutex<()> = ReentrantMutex::new(());
static THREAD: LazyLock<Thread> = LazyLock::new(|| scheduler::spawn_thread("timers", fire_timers));

impl Shard {
    const fn new() -> Shard {
        Shard { by_time: BTreeMap::new(), due: BTreeMap::new() }
    }

    fn insert(&mut self, timer: TimerId, due: u64, action: Action) {
        if let Some(former) = self.due.insert(timer, due) {
            self.by_time.remove(&(former, timer));
        }
        self.by_time.insert((due, timer), action);
    }

    fn remove(&mut self, timer: TimerId) -> Option<(u64, Action)> {
        let due = self.due.remove(&timer)?;
        Some((due, self.by_time.remove(&(due, timer))?))
    }

    /// Moves out what is due by `now`, and says when the next timer is.
    fn take_due(&mut self, now: u64, fired: &mut Vec<(u64, Action)>) -> u64 {
        while let Some(entry) = self.by_time.first_entry() {
            let (due, timer) = *entry.key();
            if due > now {
                return due;
            }
            self.due.remove(&timer);
            fired.push((due, entry.remove()));
        }
        u64::MAX
    }
}

fn shard_of(timer: TimerId) -> &'static Mutex<Shard> {
    &SHARDS[timer.owner.map_or(timer.id, |owner| owner.0) as usize % SHARDS.len()]
}

/// Timers fire on whole milliseconds, so that many share one wake-up.
fn tick_of(due: u64) -> u64 {
    due.checked_next_multiple_of(time::MILLISECOND).unwrap_or(u64::MAX)
}

/// Sets a timer for the monotonic time `due`, replacing any with its id. With a dead owner, it does nothing.
pub fn set(timer: TimerId, due: u64, action: Action) {
    if timer.owner.is_none_or(table::mark_timed) {
        shard_of(timer).lock().insert(timer, due, action);
        let tick = tick_of(due);
        if tick < WAKES_AT.load(SeqCst) && tick < WAKES_AT.fetch_min(tick, SeqCst) {
            THREAD.unpark();
        }
    }
}

/// When the timer is due, if it is running.
pub fn read(timer: TimerId) -> Option<u64> {
    shard_of(timer).lock().due.get(&timer).copied()
}

/// When the timer was due, if it was running. If it has fired, its message has been sent.
pub fn cancel(timer: TimerId) -> Option<u64> {
    let removed = shard_of(timer).lock().remove(timer);
    if removed.is_none() {
        drop(FIRING.lock());
    }
    removed.map(|(due, _)| due)
}

/// Shows `visit` the receiver, the message and the due time of each timer that will send one.
pub fn each_message(mut visit: impl FnMut(Term<'_>, Term<'_>, u64)) {
    for shard in &SHARDS {
        for (&(due, _), action) in &shard.lock().by_time {
            match action {
                Action::Send(pid, message) => visit(pid.term(), message.get(), due),
                Action::SendToName(name, message) => visit(name.term(), message.get(), due),
                Action::Call(_) | Action::EndReceive(_) => {}
            }
        }
    }
}

pub(crate) fn set_receive_timer(pid: Pid, due: u64) {
    set(TimerId { owner: Some(pid), id: RECEIVE }, due, Action::EndReceive(pid));
}

pub(crate) fn cancel_all(pid: Pid) {
    let [first, last] = [0, u64::MAX].map(|id| TimerId { owner: Some(pid), id });
    let next = || shard_of(first).lock().due.range(first..=last).next().map(|(&timer, _)| timer);
    while let Some(timer) = next() {
        cancel(timer);
    }
}

fn fire_timers() {
    activity::open_account(ThreadKind::Auxiliary, 0, Activity::Auxiliary);
    loop {
        WAKES_AT.store(u64::MAX, SeqCst);
        let firing = FIRING.lock();
        let (now, mut fired) = (time::monotonic(), Vec::new());
        let next = SHARDS.iter().map(|shard| shard.lock().take_due(now, &mut fired)).fold(u64::MAX, u64::min);
        WAKES_AT.fetch_min(tick_of(next), SeqCst);
        fired.sort_by_key(|&(due, _)| due);
        fired.into_iter().for_each(|(due, action)| fire(due, action));
        drop(firing);
        let _asleep = activity::sleep();
        match WAKES_AT.load(SeqCst) {
            u64::MAX => thread::park(),
            tick => thread::park_timeout(Duration::from_nanos(tick.saturating_sub(time::monotonic()))),
        }
    }
}

fn fire(due: u64, action: Action) {
    match action {
        Action::Send(pid, message) => _ = process::send(pid, message),
        Action::SendToName(name, message) => {
            if let Some(pid) = registry::whereis(name).and_then(|address| address.as_pid()) {
                process::send(pid, message);
            }
        }
        Action::Call(call) => call(),
        Action::EndReceive(pid) => _ = process::send_signal(pid, Signal::ReceiveTimer { due }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_fire_in_order_unless_cancelled() {
        let (sender, fired) = std::sync::mpsc::channel();
        let start = time::monotonic() + 50 * time::MILLISECOND;
        for (id, delay) in [(1, 3), (2, 1), (3, 2), (4, 3_600_000)] {
            let sender = sender.clone();
            let action = Action::Call(Box::new(move || sender.send(id).unwrap()));
            set(TimerId { owner: None, id }, start + delay * time::MILLISECOND, action);
        }
        assert!(cancel(TimerId { owner: None, id: 4 }).is_some());
        drop(sender);
        assert_eq!(fired.iter().collect::<Vec<_>>(), [2, 3, 1]);
        assert_eq!(read(TimerId { owner: None, id: 1 }), None);
    }
}
