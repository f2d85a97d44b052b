//! Callbacks that must wait until no lock is held and no heap is in use, such as the destructors of NIFs.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, LazyLock, mpsc};

use parking_lot::Mutex;

use super::{after_epoch, all, all_and_spares, balance, spawn_thread};
use crate::execution::sampling;

type Chore = Box<dyn FnOnce() + Send>;

/// What one scheduler has to do before its next time slice.
#[derive(Default)]
pub(super) struct Chores {
    are_due: AtomicBool,
    list: Mutex<Vec<Chore>>,
}

impl Chores {
    fn add(&self, chore: Chore) {
        self.list.lock().push(chore);
        self.are_due.store(true, SeqCst);
    }

    #[inline]
    pub fn are_due(&self) -> bool {
        self.are_due.load(Relaxed)
    }

    #[cold]
    pub fn do_all(&self) {
        while self.are_due.swap(false, SeqCst) {
            sampling::flush();
            let list = std::mem::take(&mut *self.list.lock());
            list.into_iter().for_each(|chore| chore());
        }
    }
}

/// Runs `chore` at the end of this time slice, which keeps a process from making them faster than they are
/// done. Outside a time slice, a thread that is kept for them runs it.
pub fn defer(chore: impl FnOnce() + Send + 'static) {
    match balance::current().filter(|me| me.epoch.is_active()) {
        Some(me) => me.chores.add(Box::new(chore)),
        None => defer_to_thread(Box::new(chore)),
    }
}

fn defer_to_thread(chore: Chore) {
    static QUEUE: LazyLock<mpsc::Sender<Chore>> = LazyLock::new(|| {
        let (sender, receiver) = mpsc::channel::<Chore>();
        spawn_thread("chores", || receiver.into_iter().for_each(|chore| chore()));
        sender
    });
    _ = QUEUE.send(chore);
}

/// Calls `action` once all that has been deferred so far is done.
pub fn after_chores(action: impl FnOnce() + Send + 'static) {
    after_epoch(|| defer_to_thread(Box::new(action)));
}

/// Has the thread of each scheduler call `chore` once.
pub fn on_each_scheduler(chore: impl Fn() + Send + Sync + 'static) {
    let chore = Arc::new(chore);
    for scheduler in all() {
        let chore = chore.clone();
        scheduler.chores.add(Box::new(move || chore()));
        scheduler.unpark();
    }
}

/// Has each thread that runs processes call `chore`. A spare one that is asleep does so after its next time slice.
pub(crate) fn on_each_thread(chore: fn()) {
    all_and_spares().for_each(|thread| thread.chores.add(Box::new(chore)));
    all().iter().for_each(|scheduler| scheduler.unpark());
}

/// Has this thread do its chores before its next time slice. A signal handler may call this.
pub(crate) fn request_chores() {
    balance::current().inspect(|me| me.chores.are_due.store(true, SeqCst));
}
