//! Lets one idle scheduler sleep where sockets can wake it, so that no other thread stands between a
//! packet and the process that it is for.

use std::cell::Cell;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::SeqCst;

use super::Shared;

/// Events that some other thread handles whenever no scheduler is waiting for them.
pub trait EventSource: Sync {
    /// Blocks until there are events or an interruption, and calls `woken` before it handles any event.
    fn wait(&self, woken: &mut dyn FnMut());

    /// Ends the current wait, or else the next.
    fn interrupt(&self);
}

static SOURCE: OnceLock<&'static dyn EventSource> = OnceLock::new();
static WAITER: AtomicPtr<Shared> = AtomicPtr::new(ptr::null_mut());

thread_local!(static EXPECTS_EVENT: Cell<bool> = const { Cell::new(false) });

pub fn set_event_source(source: &'static dyn EventSource) {
    SOURCE.get_or_init(|| source);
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
            source.wait(&mut || {
                release();
                wake_up();
                expect();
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
