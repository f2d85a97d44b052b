//! A read-write lock whose readers can be spread over several cache lines.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};

use parking_lot::RawRwLock;
use parking_lot::lock_api::RawRwLock as _;

#[repr(align(128))]
struct Lane(RawRwLock);

/// A reader takes one lane, and a writer takes them all.
pub struct Lock<T> {
    /// The lock when there are no lanes. It shares a cache line with the value.
    only: RawRwLock,
    /// A power of two of them, or none.
    lanes: Box<[Lane]>,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through guards, which exclude each other as those of an `RwLock` do.
unsafe impl<T: Send + Sync> Sync for Lock<T> {}

pub struct ReadGuard<'a, T>(&'a Lock<T>, &'a RawRwLock);
pub struct WriteGuard<'a, T>(&'a Lock<T>);

impl<T> Lock<T> {
    pub fn new(value: T, lanes: usize) -> Lock<T> {
        let lanes = if lanes > 1 { lanes.next_power_of_two() } else { 0 };
        let lanes = (0..lanes).map(|_| Lane(RawRwLock::INIT)).collect();
        Lock { only: RawRwLock::INIT, lanes, value: UnsafeCell::new(value) }
    }

    /// Readers with neighbouring numbers take different lanes.
    #[inline]
    pub fn read(&self, reader: usize) -> ReadGuard<'_, T> {
        let raw =
            self.lanes.get(reader & self.lanes.len().wrapping_sub(1)).map_or(&self.only, |lane| &lane.0);
        raw.lock_shared();
        ReadGuard(self, raw)
    }

    #[inline]
    pub fn write(&self) -> WriteGuard<'_, T> {
        self.each_raw(RawRwLock::lock_exclusive);
        WriteGuard(self)
    }

    #[inline(always)]
    fn each_raw(&self, act: impl Fn(&RawRwLock)) {
        if self.lanes.is_empty() { act(&self.only) } else { self.lanes.iter().for_each(|lane| act(&lane.0)) }
    }
}

impl<T> Deref for ReadGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: a writer would need the lane that this holds.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> Drop for ReadGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `read` locked it.
        unsafe { self.1.unlock_shared() }
    }
}

impl<T> Deref for WriteGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this holds every lane.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for WriteGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this holds every lane.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for WriteGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `write` locked them.
        self.0.each_raw(|raw| unsafe { raw.unlock_exclusive() });
    }
}
