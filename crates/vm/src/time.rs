//! The node's clocks. The native unit is the nanosecond.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::sync::{LazyLock, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;
/// The monotonic time at which the node starts. Lower values are free to mean something else.
pub const START: u64 = SECOND;
/// The latest monotonic time that a timer can be set for.
pub const END: u64 = i64::MAX as u64;

/// How often a volatile offset is compared with the wall clock, if anything reads it.
pub const CHECK_INTERVAL: u64 = SECOND;
/// The system slews both clocks alike, so they part only in steps. Smaller ones are ignored.
const TOLERANCE: u64 = 10 * MILLISECOND;
const NEVER: u64 = u64::MAX;

/// When system time may jump to follow the operating system's wall clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WarpMode {
    Never,
    /// When the offset is finalized.
    Once,
    #[default]
    Always,
}

static ORIGIN: LazyLock<u64> = LazyLock::new(system_clock);
static WARP_MODE: OnceLock<WarpMode> = OnceLock::new();
static OFFSET: AtomicI64 = AtomicI64::new(0);
static NEXT_CHECK: AtomicU64 = AtomicU64::new(0);

/// Call this before the time is first read.
pub fn set_warp_mode(mode: WarpMode) {
    WARP_MODE.get_or_init(|| mode);
    follow_wall_clock();
}

pub fn warp_mode() -> WarpMode {
    WARP_MODE.get().copied().unwrap_or_default()
}

#[inline]
pub fn monotonic() -> u64 {
    let origin = *ORIGIN;
    system_clock() - origin + START
}

/// `Instant` takes half as long again.
#[inline]
fn system_clock() -> u64 {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    now.tv_sec as u64 * SECOND + now.tv_nsec as u64
}

/// System time less monotonic time.
#[inline]
pub fn offset() -> i64 {
    offset_at(monotonic())
}

/// Erlang system time.
#[inline]
pub fn system() -> i64 {
    let now = monotonic();
    now as i64 + offset_at(now)
}

#[inline]
fn offset_at(now: u64) -> i64 {
    if now >= NEXT_CHECK.load(Relaxed) {
        follow_wall_clock();
    }
    OFFSET.load(Relaxed)
}

/// Makes system time agree with the wall clock.
#[cold]
pub fn follow_wall_clock() {
    // A thread that is preempted between two readings would see a step where there is none.
    let (now, wall) = std::iter::repeat_with(|| (monotonic(), os_system(), monotonic()))
        .take(16)
        .min_by_key(|(before, _, after)| after - before)
        .map_or((0, 0), |(_, wall, after)| (after, wall));
    let wanted = wall - now as i64;
    _ = OFFSET.fetch_update(Relaxed, Relaxed, |old| (old.abs_diff(wanted) > TOLERANCE).then_some(wanted));
    NEXT_CHECK.store(if warp_mode() == WarpMode::Always { now + CHECK_INTERVAL } else { NEVER }, Relaxed);
}

/// The operating system's wall clock.
pub fn os_system() -> i64 {
    match SystemTime::now().duration_since(UNIX_EPOCH) {
        Ok(since) => since.as_nanos() as i64,
        Err(before) => -(before.duration().as_nanos() as i64),
    }
}
