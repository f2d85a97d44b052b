//! The process table. Slots are never freed, so finding one takes no lock and no epoch.
//!
//! A pid is a slot's index, with a serial number above it that rises each time that the slot is reused.
//! Programs rely on pids rising in the order of spawning, so serial numbers also keep up with the latest pid.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use purlin_term::{Atom, Pid};

use super::{Process, Signal};
use crate::brief_lock::BriefLock;
use crate::observer::kinds;
use crate::{Context, scheduler};

const INDEX_BITS: u32 = 28;
const PID_BITS: u32 = 56;
const CHUNK: usize = 1 << 10;
/// No slot is reused before this many have been used, so a small program's pids count up as on stock.
const FRESH_SLOTS: u64 = 1 << 13;
/// How many free pids move between a thread and the shared list at once.
const BATCH: usize = 64;
pub const DEFAULT_LIMIT: usize = 1 << 20;
pub const MAX_LIMIT: usize = (1 << 27) - 1;

type Chunk = Box<[Slot; CHUNK]>;
/// Two levels, so that an unused table takes up little of the executable.
type Directory = Box<[OnceLock<Chunk>; CHUNK]>;

static SLOTS: [OnceLock<Directory>; 1 << 8] = [const { OnceLock::new() }; 1 << 8];
static USED_SLOTS: AtomicU64 = AtomicU64::new(0);
static COUNT: AtomicUsize = AtomicUsize::new(0);
static LATEST: AtomicU64 = AtomicU64::new(FRESH_SLOTS);
static LIMIT: AtomicUsize = AtomicUsize::new(DEFAULT_LIMIT);
static SHARED_FREE: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
thread_local!(static FREE: RefCell<Vec<Pid>> = const { RefCell::new(Vec::new()) });

#[derive(Default)]
#[repr(align(64))]
pub(super) struct Slot {
    /// The occupant's pid plus one, or 0. It changes only under the lock.
    occupant: AtomicU64,
    state: BriefLock<State>,
    /// Exit signals that have been sent, and not yet found harmless.
    exits_in_flight: AtomicU32,
    has_signals: AtomicBool,
    has_timers: AtomicBool,
    /// See [`kinds`].
    pub observed: AtomicU16,
}

#[derive(Default)]
struct State {
    signals: Vec<Signal>,
    /// The process, while it has nothing to do. `signals` is then empty.
    parked: Option<Box<Process>>,
    is_named: bool,
    is_exiting: bool,
    is_watched: bool,
}

/// What others have attached to a process that is exiting.
pub(super) struct Attachments {
    pub was_exiting: bool,
    pub is_named: bool,
    pub is_watched: bool,
    pub has_timers: bool,
}

pub fn count() -> usize {
    COUNT.load(Relaxed)
}

/// How many slots have ever been used.
pub fn slot_count() -> usize {
    USED_SLOTS.load(Relaxed) as usize
}

pub fn limit() -> usize {
    LIMIT.load(Relaxed)
}

pub fn set_limit(limit: usize) {
    LIMIT.store(limit.min(MAX_LIMIT), Relaxed);
}

fn index_of(pid: Pid) -> usize {
    pid.0 as usize & ((1 << INDEX_BITS) - 1)
}

#[inline]
fn slot_at(index: usize) -> Option<&'static Slot> {
    Some(&SLOTS[index / CHUNK / CHUNK].get()?[index / CHUNK % CHUNK].get()?[index % CHUNK])
}

#[inline]
fn slot_of(pid: Pid) -> Option<&'static Slot> {
    slot_at(index_of(pid)).filter(|slot| slot.holds(pid))
}

pub(super) fn allocate() -> Option<(Pid, &'static Slot)> {
    if COUNT.fetch_add(1, Relaxed) >= limit() {
        COUNT.fetch_sub(1, Relaxed);
        return None;
    }
    let pid = reuse_pid().map(in_order).unwrap_or_else(|| Pid(USED_SLOTS.fetch_add(1, Relaxed)));
    let index = index_of(pid);
    let directory = SLOTS[index / CHUNK / CHUNK].get_or_init(boxed_array);
    let slot = &directory[index / CHUNK % CHUNK].get_or_init(boxed_array)[index % CHUNK];
    slot.occupant.store(pid.0 + 1, Release);
    Some((pid, slot))
}

/// The slot's next pid that is above the latest. When serial numbers wrap around, slots that have come
/// further go on with their own.
fn in_order(lowest: Pid) -> Pid {
    let (latest, index) = (LATEST.load(Relaxed), index_of(lowest));
    let serial = (latest >> INDEX_BITS) + u64::from(index <= index_of(Pid(latest)));
    let next = ((serial << INDEX_BITS) | index as u64) & ((1 << PID_BITS) - 1);
    LATEST.store(next, Relaxed);
    Pid(next.max(lowest.0))
}

fn boxed_array<T: Default>() -> Box<[T; CHUNK]> {
    let elements: Box<[T]> = std::iter::repeat_with(T::default).take(CHUNK).collect();
    elements.try_into().unwrap_or_else(|_| unreachable!("the length is CHUNK"))
}

fn reuse_pid() -> Option<Pid> {
    if USED_SLOTS.load(Relaxed) < FRESH_SLOTS {
        return None;
    }
    FREE.with_borrow_mut(|free| {
        if free.is_empty() {
            let mut shared = SHARED_FREE.lock();
            let rest = shared.len().saturating_sub(BATCH);
            free.extend(shared.drain(rest..));
        }
        if free.is_empty() {
            let first = USED_SLOTS.fetch_add(BATCH as u64, Relaxed);
            free.extend((first..first + BATCH as u64).rev().map(Pid));
        }
        free.pop()
    })
}

fn recycle(pid: Pid) {
    COUNT.fetch_sub(1, Relaxed);
    let successor = Pid(pid.0 + (1 << INDEX_BITS));
    // A slot that has had every pid is given up, so that no pid ever names two processes.
    if successor.0 >> PID_BITS == 0 {
        FREE.with_borrow_mut(|free| {
            free.push(successor);
            if free.len() >= 2 * BATCH {
                SHARED_FREE.lock().extend(free.drain(..BATCH));
            }
        });
    }
}

/// Whether the process has not finished exiting.
#[inline]
pub fn exists(pid: Pid) -> bool {
    slot_of(pid).is_some()
}

/// Whether the process is alive, unless an exit signal is on its way, so that only asking it can tell.
pub fn is_alive_now(pid: Pid) -> Option<bool> {
    let Some(slot) = slot_of(pid) else { return Some(false) };
    let is_quiet = slot.exits_in_flight.load(Acquire) == 0;
    if slot.holds(pid) { is_quiet.then_some(true) } else { Some(false) }
}

/// The processes in the slots from `first` on, with the index of each one's slot.
pub fn pids_from(first: usize) -> impl Iterator<Item = (usize, Pid)> {
    (first..slot_count())
        .filter_map(|index| Some((index, Pid(slot_at(index)?.occupant.load(Acquire).checked_sub(1)?))))
}

pub fn pids() -> impl Iterator<Item = Pid> {
    pids_from(0).map(|(_, pid)| pid)
}

/// Has the exit hooks called when the process exits. False if it is too late.
pub fn watch_exit(pid: Pid) -> bool {
    attach(pid, |state| state.is_watched = true)
}

/// Chooses the [`kinds`] of events that the process reports. False if it is exiting.
pub fn observe(pid: Pid, kinds: u16) -> bool {
    slot_of(pid).is_some_and(|slot| attach(pid, |_| slot.observed.store(kinds, Relaxed)))
}

pub fn observed_kinds(pid: Pid) -> u16 {
    slot_of(pid).map_or(0, |slot| slot.observed.load(Relaxed))
}

/// Has the registry told when the process exits. False if it is too late.
pub(super) fn mark_named(pid: Pid) -> bool {
    attach(pid, |state| state.is_named = true)
}

/// The registered name of a process.
pub fn name_of(pid: Pid) -> Option<Atom> {
    let is_named = slot_of(pid)?.state.lock().is_named;
    is_named.then(|| super::registry::name_of(pid.into()))?
}

fn attach(pid: Pid, mark: impl FnOnce(&mut State)) -> bool {
    slot_of(pid).is_some_and(|slot| {
        let mut state = slot.state.lock();
        let is_alive = slot.holds(pid) && !state.is_exiting;
        if is_alive {
            mark(&mut state);
        }
        is_alive
    })
}

/// Has the timers of the process cancelled when it exits. False if it is gone.
pub(crate) fn mark_timed(pid: Pid) -> bool {
    slot_of(pid).inspect(|slot| slot.has_timers.store(true, Relaxed)).is_some()
}

/// Queues a signal and wakes the process, or gives the signal back if the process is gone.
#[inline]
pub(super) fn deliver(pid: Pid, signal: Signal) -> Result<(), Signal> {
    let Some(slot) = slot_at(index_of(pid)) else { return Err(signal) };
    let mut state = slot.state.lock();
    if !slot.holds(pid) {
        return Err(signal);
    }
    // A sleeper has no signals ahead of these, and need not wake for them.
    match (&state.parked, &signal) {
        (Some(process), &Signal::Monitor { watcher, id }) => {
            process.relations().watchers.insert(id, watcher);
            return Ok(());
        }
        (Some(process), Signal::Demonitor { id }) => {
            process.relations().watchers.remove(id);
            return Ok(());
        }
        _ if signal.is_exit() => _ = slot.exits_in_flight.fetch_add(1, Relaxed),
        _ => {}
    }
    state.signals.push(signal);
    slot.has_signals.store(true, Release);
    let parked = state.parked.take();
    drop(state);
    if let Some(process) = parked {
        scheduler::make_runnable(process);
    }
    Ok(())
}

/// Takes a process that is asleep and whose messages nobody observes. The caller may add to its mailbox,
/// since no signal can be ahead, and must then make it runnable or park it.
#[inline]
pub(super) fn unpark(pid: Pid) -> Option<Box<Process>> {
    let slot = slot_of(pid).filter(|slot| !slot.has_signals())?;
    let mut state = slot.state.lock();
    state.parked.take_if(|process| process.pid == pid && slot.observed.load(Relaxed) & kinds::ARRIVALS == 0)
}

/// The length of the mailbox, if the process is asleep and so need not be asked.
pub fn message_count_of_sleeper(pid: Pid) -> Option<usize> {
    let state = slot_of(pid)?.state.lock();
    state.parked.as_ref().filter(|process| process.pid == pid).map(|process| process.message_count())
}

/// Shows `look` a sleeping process without waking it. Senders wait meanwhile, so `look` must be brief, and must
/// not use this table. `cx` has entered no process.
pub fn look_at_sleeper<T>(pid: Pid, cx: &mut Context, look: impl FnOnce(&Context) -> T) -> Option<T> {
    let mut state = slot_of(pid)?.state.lock();
    // The code of a fun is safe to look at only in a time slice.
    cx.enter(state.parked.take_if(|process| process.pid == pid && !process.execution.is_calling_fun())?);
    let seen = look(cx);
    state.parked = Some(cx.leave());
    Some(seen)
}

/// Leaves the process in its slot until a signal comes, or gives it back if one has.
#[inline]
pub(crate) fn park(process: Box<Process>) -> Option<Box<Process>> {
    let mut state = process.slot.state.lock();
    if !state.signals.is_empty() {
        return Some(process);
    }
    if state.signals.capacity() > 16 {
        state.signals = Vec::new();
    }
    state.parked = Some(process);
    None
}

impl Slot {
    #[inline]
    fn holds(&self, pid: Pid) -> bool {
        self.occupant.load(Acquire) == pid.0 + 1
    }

    #[inline]
    pub fn has_signals(&self) -> bool {
        self.has_signals.load(Acquire)
    }

    /// Exchanges the queued signals for an empty buffer.
    #[inline]
    pub fn swap_signals(&self, buffer: &mut Vec<Signal>) {
        let mut state = self.state.lock();
        std::mem::swap(&mut state.signals, buffer);
        self.has_signals.store(false, Relaxed);
    }

    pub fn survived_exit_signal(&self) {
        self.exits_in_flight.fetch_sub(1, Release);
    }

    /// From here on, nothing more can be attached.
    pub fn begin_exit(&self) -> Attachments {
        let mut state = self.state.lock();
        Attachments {
            was_exiting: std::mem::replace(&mut state.is_exiting, true),
            is_named: state.is_named,
            is_watched: state.is_watched,
            has_timers: self.has_timers.load(Relaxed),
        }
    }

    /// Frees the slot, and returns the signals that were not handled.
    pub fn vacate(&self, pid: Pid) -> Vec<Signal> {
        let mut state = self.state.lock();
        self.occupant.store(0, Release);
        self.exits_in_flight.store(0, Release);
        self.has_signals.store(false, Relaxed);
        self.has_timers.store(false, Relaxed);
        self.observed.store(0, Relaxed);
        let signals = std::mem::take(&mut *state).signals;
        drop(state);
        recycle(pid);
        signals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_slot_has_a_new_pid_and_refuses_signals_for_the_old_one() {
        let mut seen = std::collections::HashSet::new();
        for _ in 0..3 * FRESH_SLOTS {
            let (pid, slot) = allocate().unwrap();
            assert!(seen.insert(pid));
            assert!(deliver(pid, Signal::Wake).is_ok());
            assert_eq!(slot.vacate(pid).len(), 1);
            assert!(deliver(pid, Signal::Wake).is_err());
            assert_eq!(is_alive_now(pid), Some(false));
        }
        assert!(USED_SLOTS.load(Relaxed) < 2 * FRESH_SLOTS);
    }
}
