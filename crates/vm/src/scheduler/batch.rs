//! Work that gains from waiting until a scheduler has run what is ready, such as a write to a socket
//! that the next few processes may add to.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// Work waits for at most this many time slices.
const MOST_TURNS: u32 = 32;

pub trait Batch: Send + Sync {
    fn flush(&self);
}

thread_local! {
    static WORK: RefCell<Vec<Arc<dyn Batch>>> = const { RefCell::new(Vec::new()) };
    /// It is 0 while there is no work.
    static TURNS_LEFT: Cell<u32> = const { Cell::new(0) };
    static IS_ALLOWED: Cell<bool> = const { Cell::new(false) };
}

/// Flushes once, however often it is asked to before then. Off a scheduler, it flushes now.
pub fn flush_soon(work: &Arc<impl Batch + 'static>) {
    if !IS_ALLOWED.get() {
        return work.flush();
    }
    if !is_pending() {
        TURNS_LEFT.set(MOST_TURNS);
    }
    WORK.with_borrow_mut(|list| {
        if !list.iter().any(|known| std::ptr::addr_eq(Arc::as_ptr(known), Arc::as_ptr(work))) {
            list.push(work.clone());
        }
    });
}

/// This thread will call [`flush_when_due`] between time slices.
pub(super) fn allow() {
    IS_ALLOWED.set(true);
}

#[inline]
pub(super) fn is_pending() -> bool {
    TURNS_LEFT.get() != 0
}

#[inline]
pub(super) fn flush_when_due(has_processes: impl FnOnce() -> bool) {
    match TURNS_LEFT.get() {
        0 => {}
        turns @ 2.. if has_processes() => TURNS_LEFT.set(turns - 1),
        _ => flush_all(),
    }
}

#[cold]
fn flush_all() {
    TURNS_LEFT.set(0);
    super::events::expect();
    while let Some(work) = WORK.with_borrow_mut(Vec::pop) {
        work.flush();
    }
}
