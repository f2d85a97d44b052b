//! A place for one box, which one thread fills and any thread may empty.

use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Filling it is a plain store. It is shared among threads as a mutex is.
pub(super) struct Handoff<T>(AtomicPtr<T>, PhantomData<Mutex<Box<T>>>);

impl<T> Default for Handoff<T> {
    fn default() -> Self {
        Handoff(AtomicPtr::default(), PhantomData)
    }
}

impl<T> Handoff<T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.load(Relaxed).is_null()
    }

    /// Whatever it held is lost, so it should be empty.
    #[inline]
    pub fn put(&self, value: Box<T>) {
        self.0.store(Box::into_raw(value), Release);
    }

    #[inline]
    pub fn take(&self) -> Option<Box<T>> {
        if self.is_empty() {
            return None;
        }
        let pointer = self.0.swap(std::ptr::null_mut(), Acquire);
        // SAFETY: it came from a box, and the swap gives it to one thread only.
        (!pointer.is_null()).then(|| unsafe { Box::from_raw(pointer) })
    }
}
