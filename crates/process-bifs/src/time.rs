//! Erlang monotonic time and system time.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use purlin_term::{FromTerm, Term};
use purlin_vm::{bif, time};

use crate::options::name_of;

const MILLION: i64 = 1_000_000;

/// A time unit, as its parts in a second.
#[derive(Clone, Copy)]
pub struct Unit(i64);

impl FromTerm<'_> for Unit {
    #[inline]
    fn from_term(term: Term<'_>) -> Option<Unit> {
        Some(Unit(match name_of(term) {
            Some("second" | "seconds") => 1,
            Some("millisecond" | "milli_seconds") => 1000,
            Some("microsecond" | "micro_seconds") => MILLION,
            Some("nanosecond" | "nano_seconds" | "native" | "perf_counter") => time::SECOND as i64,
            _ => term.as_small().filter(|&parts| parts > 0)?,
        }))
    }
}

/// Converts from the native unit, rounding down.
#[inline]
pub fn convert(native: i64, unit: Option<Unit>) -> i128 {
    match unit {
        None => native.into(),
        Some(Unit(parts)) if time::SECOND as i64 % parts == 0 => {
            native.div_euclid(time::SECOND as i64 / parts).into()
        }
        Some(Unit(parts)) => (i128::from(native) * i128::from(parts)).div_euclid(time::SECOND.into()),
    }
}

/// Megaseconds, seconds and microseconds.
pub fn split_microseconds(microseconds: i64) -> (i64, i64, i64) {
    (microseconds / MILLION / MILLION, microseconds / MILLION % MILLION, microseconds % MILLION)
}

#[bif("erlang:monotonic_time/0,1", writes)]
fn monotonic_time(unit: Option<Unit>) -> i128 {
    convert(time::monotonic() as i64, unit)
}

#[bif("erlang:system_time/0,1", writes)]
fn system_time(unit: Option<Unit>) -> i128 {
    convert(time::system(), unit)
}

#[bif("erlang:time_offset/0,1", reads)]
fn time_offset(unit: Option<Unit>) -> i128 {
    convert(time::offset(), unit)
}

#[bif("erlang:timestamp/0", writes)]
fn timestamp() -> (i64, i64, i64) {
    split_microseconds(time::system() / 1000)
}

/// Every call gives a later time than the last.
#[bif("erlang:now/0", writes)]
pub fn now() -> (i64, i64, i64) {
    static LAST: AtomicI64 = AtomicI64::new(0);
    LAST.fetch_max(time::system() / 1000, SeqCst);
    split_microseconds(LAST.fetch_add(1, SeqCst))
}

#[bif("os:perf_counter/0", writes)]
fn perf_counter() -> u64 {
    time::monotonic()
}

#[bif("erts_internal:time_unit/0", "erts_internal:perf_counter_unit/0", pure)]
fn time_unit() -> u64 {
    time::SECOND
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversion_rounds_down_in_any_unit() {
        assert_eq!(convert(-1, Some(Unit(1000))), -1);
        assert_eq!(convert(1_999_999_999, Some(Unit(3))), 5);
        assert_eq!(convert(i64::MAX, Some(Unit(2_000_000_000))), 2 * i128::from(i64::MAX));
    }
}
