//! Timers. One thread fires them all, so schedulers never poll a clock.
//!
//! They are sharded by the process that they are for. Setting one makes a system call only if it is due
//! before that thread would wake anyway.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BinaryHeap, HashMap};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use foldhash::fast::FixedState;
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

/// With this bit, a due time is what was left when the timer was paused.
const PAUSED: u64 = 1 << 63;

pub enum Action {
    Send(Pid, OwnedTerm),
    SendToName(Atom, OwnedTerm),
    /// It runs on the timer thread, and must be brief.
    Call(Box<dyn FnOnce() + Send>),
    EndReceive(Pid),
}

struct Timer {
    id: TimerId,
    due: u64,
    action: Action,
}

type Index<Key, Value> = HashMap<Key, Value, FixedState>;

#[repr(align(64))]
struct Shard {
    by_tick: Index<u64, Vec<Timer>>,
    /// The keys of `by_tick`, the earliest first, among others that it has had.
    ticks: BinaryHeap<Reverse<u64>>,
    /// For each owner and id, the timer's tick and its place among those of that tick.
    places: Index<Option<Pid>, Index<u64, (u64, usize)>>,
    /// How many times the timers of each process have been paused.
    pauses: Index<Pid, usize>,
}

static SHARDS: [Mutex<Shard>; 16] = [const { Mutex::new(Shard::new()) }; 16];
/// When the thread wakes next. It is the maximum while the thread looks through the shards.
static WAKES_AT: AtomicU64 = AtomicU64::new(u64::MAX);
/// Held from taking timers out of the shards until they have fired.
static FIRING: ReentrantMutex<()> = ReentrantMutex::new(());
static THREAD: LazyLock<Thread> = LazyLock::new(|| scheduler::spawn_thread("timers", fire_timers));

impl Shard {
    const fn new() -> Shard {
        const HASHER: FixedState = FixedState::with_seed(0);
        Shard {
            by_tick: Index::with_hasher(HASHER),
            ticks: BinaryHeap::new(),
            places: Index::with_hasher(HASHER),
            pauses: Index::with_hasher(HASHER),
        }
    }

    fn insert(&mut self, mut timer: Timer) {
        if timer.id.id != RECEIVE && timer.id.owner.is_some_and(|owner| self.pauses.contains_key(&owner)) {
            timer.due = PAUSED | timer.due.saturating_sub(time::monotonic());
        }
        let (id, tick) = (timer.id, tick_of(timer.due));
        if self.ticks.len() > 2 * self.by_tick.len() + 1024 {
            self.ticks = self.by_tick.keys().copied().map(Reverse).collect();
        }
        let timers = self.by_tick.entry(tick).or_insert_with(|| {
            self.ticks.push(Reverse(tick));
            Vec::with_capacity(1)
        });
        let place = (tick, timers.len());
        timers.push(timer);
        if let Some(former) = self.places.entry(id.owner).or_default().insert(id.id, place) {
            self.take(former);
        }
    }

    fn find(&self, timer: TimerId) -> Option<&Timer> {
        let (tick, index) = self.places.get(&timer.owner)?.get(&timer.id)?;
        self.by_tick.get(tick)?.get(*index)
    }

    fn remove(&mut self, timer: TimerId) -> Option<Timer> {
        let place = self.forget(timer)?;
        self.take(place)
    }

    fn forget(&mut self, timer: TimerId) -> Option<(u64, usize)> {
        let Entry::Occupied(mut owned) = self.places.entry(timer.owner) else { return None };
        let place = owned.get_mut().remove(&timer.id);
        if owned.get().is_empty() {
            owned.remove();
        }
        place
    }

    /// The last timer of the tick takes its place.
    fn take(&mut self, (tick, index): (u64, usize)) -> Option<Timer> {
        let Entry::Occupied(mut timers) = self.by_tick.entry(tick) else { return None };
        let taken = timers.get_mut().swap_remove(index);
        if let Some(Timer { id, .. }) = timers.get().get(index) {
            self.places.get_mut(&id.owner).map(|owned| owned.insert(id.id, (tick, index)));
        } else if timers.get().is_empty() {
            timers.remove();
        }
        Some(taken)
    }

    /// Moves out what is due by `now`, and says when the next timer is.
    fn take_due(&mut self, now: u64, fired: &mut Vec<Timer>) -> u64 {
        while let Some(&Reverse(tick)) = self.ticks.peek() {
            if tick > now && self.by_tick.contains_key(&tick) {
                return tick;
            }
            self.ticks.pop();
            for timer in self.by_tick.remove(&tick).into_iter().flatten() {
                self.forget(timer.id);
                fired.push(timer);
            }
        }
        u64::MAX
    }
}

fn as_if_resumed(due: u64) -> u64 {
    if due < PAUSED { due } else { (time::monotonic() + (due - PAUSED)).min(time::END) }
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
        shard_of(timer).lock().insert(Timer { id: timer, due, action });
        let tick = tick_of(due);
        if tick < WAKES_AT.load(SeqCst) && tick < WAKES_AT.fetch_min(tick, SeqCst) {
            THREAD.unpark();
        }
    }
}

/// When the timer is due, if it is running.
pub fn read(timer: TimerId) -> Option<u64> {
    shard_of(timer).lock().find(timer).map(|timer| as_if_resumed(timer.due))
}

/// When the timer was due, if it was running. If it has fired, its message has been sent.
pub fn cancel(timer: TimerId) -> Option<u64> {
    let removed = shard_of(timer).lock().remove(timer);
    if removed.is_none() {
        drop(FIRING.lock());
    }
    removed.map(|timer| as_if_resumed(timer.due))
}

/// Like `cancel`, but the timer may be firing still. So it can be called with a lock that the action takes.
pub fn discard(timer: TimerId) {
    let _removed = shard_of(timer).lock().remove(timer);
}

/// Shows `visit` the receiver, the message and the due time of each timer that will send one.
pub fn each_message(mut visit: impl FnMut(Term<'_>, Term<'_>, u64)) {
    for shard in &SHARDS {
        for &Timer { due, ref action, .. } in shard.lock().by_tick.values().flatten() {
            match action {
                Action::Send(pid, message) => visit(pid.term(), message.get(), as_if_resumed(due)),
                Action::SendToName(name, message) => visit(name.term(), message.get(), due),
                Action::Call(_) | Action::EndReceive(_) => {}
            }
        }
    }
}

/// Stops, or starts again, the clocks of the timers that send to a process by its pid. Pauses nest.
pub fn set_paused(pid: Pid, is_paused: bool) {
    let timer = |id| TimerId { owner: Some(pid), id };
    let mut shard = shard_of(timer(RECEIVE)).lock();
    let former = shard.pauses.remove(&pid).unwrap_or(0);
    let count = if is_paused { former + 1 } else { former.saturating_sub(1) };
    if count > 0 && table::mark_timed(pid) {
        shard.pauses.insert(pid, count);
    }
    let ids = Vec::from_iter(shard.places.get(&Some(pid)).into_iter().flat_map(Index::keys).copied());
    for &id in &ids {
        if let Some(found) = shard.remove(timer(id)) {
            shard.insert(Timer { due: as_if_resumed(found.due), ..found });
        }
    }
    if count == 0 && !ids.is_empty() {
        THREAD.unpark();
    }
}

pub(crate) fn set_receive_timer(pid: Pid, due: u64) {
    set(TimerId { owner: Some(pid), id: RECEIVE }, due, Action::EndReceive(pid));
}

pub(crate) fn cancel_all(pid: Pid) {
    let timer = |id| TimerId { owner: Some(pid), id };
    let ids = shard_of(timer(RECEIVE))
        .lock()
        .places
        .get(&Some(pid))
        .map(|owned| Vec::from_iter(owned.keys().copied()));
    ids.into_iter().flatten().for_each(|id| discard(timer(id)));
    shard_of(timer(RECEIVE)).lock().pauses.remove(&pid);
}

fn fire_timers() {
    activity::open_account(ThreadKind::Auxiliary, 0, Activity::Auxiliary);
    loop {
        WAKES_AT.store(u64::MAX, SeqCst);
        let firing = FIRING.lock();
        let (now, mut fired) = (time::monotonic(), Vec::new());
        let next = SHARDS.iter().map(|shard| shard.lock().take_due(now, &mut fired)).fold(u64::MAX, u64::min);
        WAKES_AT.fetch_min(tick_of(next), SeqCst);
        fired.sort_unstable_by_key(|timer| (timer.due, timer.id));
        fired.into_iter().for_each(|timer| fire(timer.due, timer.action));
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
