//! Schedulers handle the events of sockets themselves, so no other thread stands between a packet and the
//! process that it is for. One idle scheduler sleeps where events wake it. While none does, the busy ones poll.

use std::cell::Cell;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::SeqCst;

use super::Shared;

pub trait EventSource: Sync {
    /// Calls `woken` before it handles any. It blocks only until there are events or an interruption.
    fn handle_events(&self, may_block: bool, woken: &mut dyn FnMut());

    /// Ends the current wait, or else the next.
    fn interrupt(&self);
}

static SOURCE: OnceLock<&'static dyn EventSource> = OnceLock::new();
static WAITER: AtomicPtr<Shared> = AtomicPtr::new(ptr::null_mut());

thread_local!(static EXPECTS_EVENT: Cell<bool> = const { Cell::new(false) });

pub fn set_event_source(source: &'static dyn EventSource) {
    SOURCE.get_or_init(|| source);
}

/// A poll that has taken an interruption passes it on.
pub fn repeat_interruption() {
    std::sync::atomic::fence(SeqCst);
    SOURCE.get().filter(|_| !WAITER.load(SeqCst).is_null()).inspect(|source| source.interrupt());
}

/// Handles the events that there are, unless a scheduler is waiting for them.
#[inline]
pub(super) fn poll() {
    if let Some(source) = SOURCE.get().filter(|_| WAITER.load(SeqCst).is_null()) {
        source.handle_events(false, &mut || ());
    }
}

/// This thread has just talked to another node, so its next work is likely to come from there.
pub(super) fn expect() {
    EXPECTS_EVENT.set(true);
}

/// Whether to go to sleep without a search for processes.
pub(super) fn take_expectation() -> bool {
    EXPECTS_EVENT.take() && WAITER.load(SeqCst).is_null()
}

impl Shared {
    /// Sleeps until `unpark`, or for less. After an event, it is no longer asleep.
    pub(super) fn park(&self, should_sleep: impl FnOnce() -> bool, mut wake_up: impl FnMut()) {
        let me = ptr::from_ref(self).cast_mut();
        let source =
            SOURCE.get().filter(|_| WAITER.compare_exchange(ptr::null_mut(), me, SeqCst, SeqCst).is_ok());
        let Some(source) = source else { return std::thread::park() };
        let release = || _ = WAITER.compare_exchange(me, ptr::null_mut(), SeqCst, SeqCst);
        // Whoever has changed this since is sure to see `WAITER`.
        if should_sleep() {
            source.handle_events(true, &mut || {
                release();
                wake_up();
            });
        }
        release();
    }

    pub(super) fn unpark(&self) {
        std::sync::atomic::fence(SeqCst);
        match SOURCE.get() {
            Some(source) if ptr::eq(WAITER.load(SeqCst), self) => source.interrupt(),
            _ => self.thread.get().into_iter().for_each(std::thread::Thread::unpark),
        }
    }
}
