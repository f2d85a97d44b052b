//! The node's clocks. The native unit is the nanosecond.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;
/// The monotonic time at which the node starts. Lower values are free to mean something else.
pub const START: u64 = SECOND;
/// The latest monotonic time that a timer can be set for.
pub const END: u64 = i64::MAX as u64;

static ORIGIN: LazyLock<(Instant, i64)> = LazyLock::new(|| (Instant::now(), os_system() - START as i64));

#[inline]
pub fn monotonic() -> u64 {
    START + ORIGIN.0.elapsed().as_nanos() as u64
}

/// System time less monotonic time. It never changes.
#[inline]
pub fn offset() -> i64 {
    ORIGIN.1
}

/// Erlang system time.
#[inline]
pub fn system() -> i64 {
    monotonic() as i64 + offset()
}

/// The operating system's wall clock.
pub fn os_system() -> i64 {
    match SystemTime::now().duration_since(UNIX_EPOCH) {
        Ok(since) => since.as_nanos() as i64,
        Err(before) => -(before.duration().as_nanos() as i64),
    }
}
