//! A mutex for work that takes nanoseconds. Releasing it is a plain store, since no waiter ever sleeps on it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;
use std::{hint, thread};

use parking_lot::lock_api::{self, GuardSend, RawMutex};

pub(crate) type BriefLock<T> = lock_api::Mutex<Flag, T>;

pub(crate) struct Flag(AtomicBool);

impl Flag {
    #[cold]
    fn wait_and_lock(&self) {
        for round in 0_u64.. {
            match round {
                0..10 => (0..1 << (round / 2)).for_each(|_| hint::spin_loop()),
                // The holder has lost its core.
                10..30 => thread::yield_now(),
                _ => thread::sleep(Duration::from_micros(50)),
            }
            if !self.0.load(Relaxed) && self.try_lock() {
                return;
            }
        }
    }
}

// SAFETY: only the thread whose swap finds the flag clear holds the lock, until it clears the flag.
unsafe impl RawMutex for Flag {
    const INIT: Flag = Flag(AtomicBool::new(false));
    type GuardMarker = GuardSend;

    #[inline]
    fn lock(&self) {
        if !self.try_lock() {
            self.wait_and_lock();
        }
    }

    #[inline]
    fn try_lock(&self) -> bool {
        !self.0.swap(true, Acquire)
    }

    #[inline]
    unsafe fn unlock(&self) {
        self.0.store(false, Release);
    }
}
