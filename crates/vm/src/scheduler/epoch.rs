//! Frees shared data once no scheduler can still be reading it.
//!
//! Each retirement starts an epoch. A scheduler notes the current one between time slices, and garbage
//! goes when every scheduler that is awake has noted its epoch or a later one.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};
use std::sync::mpsc;

use parking_lot::Mutex;

use super::{all_and_spares, balance};

const IDLE: u64 = u64::MAX;

static EPOCH: AtomicU64 = AtomicU64::new(0);
static GARBAGE: Mutex<VecDeque<(u64, Box<dyn Send>)>> = Mutex::new(VecDeque::new());

/// The epoch that a scheduler last noted.
pub(super) struct Seen(AtomicU64);

impl Default for Seen {
    fn default() -> Seen {
        Seen(AtomicU64::new(IDLE))
    }
}

impl Seen {
    #[inline]
    pub fn pass(&self) {
        let epoch = EPOCH.load(Acquire);
        if epoch != self.0.load(Relaxed) {
            self.0.store(epoch, SeqCst);
            collect();
        }
    }

    /// Whether the thread may be running a process.
    pub fn is_active(&self) -> bool {
        self.0.load(SeqCst) != IDLE
    }

    pub fn go_idle(&self) {
        // Dropping garbage may retire more.
        loop {
            self.0.store(IDLE, SeqCst);
            let epoch = EPOCH.load(SeqCst);
            collect();
            if epoch == EPOCH.load(SeqCst) {
                return;
            }
        }
    }

    pub fn resume(&self) {
        self.0.store(EPOCH.load(SeqCst), SeqCst);
        fence(SeqCst);
    }
}

/// Drops `garbage` once every scheduler has been between two time slices, or asleep.
pub fn retire(garbage: Box<dyn Send>) {
    let mut queue = GARBAGE.lock();
    queue.push_back((EPOCH.fetch_add(1, SeqCst) + 1, garbage));
    drop(queue);
    // An active scheduler will see to it when its time slice ends.
    if !balance::current().is_some_and(|me| me.epoch.is_active()) {
        collect();
    }
}

/// Calls `action` when garbage retired now would be dropped, on any thread.
pub fn after_epoch(action: impl FnOnce() + Send + 'static) {
    struct OnDrop<F: FnOnce()>(Option<F>);

    impl<F: FnOnce()> Drop for OnDrop<F> {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(|action| action());
        }
    }

    retire(Box::new(OnDrop(Some(action))));
}

/// Blocks until every time slice under way has ended. A scheduler must not call it.
pub fn wait_for_epoch() {
    let (sender, dropped) = mpsc::channel::<()>();
    retire(Box::new(sender));
    _ = dropped.recv();
}

#[cold]
fn collect() {
    let mut queue = GARBAGE.lock();
    let oldest = all_and_spares().map(|scheduler| scheduler.epoch.0.load(SeqCst)).fold(IDLE, u64::min);
    let count = queue.partition_point(|&(epoch, _)| epoch <= oldest);
    let garbage: Vec<_> = queue.drain(..count).collect();
    drop(queue);
    drop(garbage);
}
