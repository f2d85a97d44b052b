//! Between floats and integers.

use std::cmp::Ordering;

use super::integer::{Words, compare_magnitudes, shifted_left, trimmed};
use crate::{BigInt, Heap, Term};

/// Every float of this size or more is a whole number, and every integer below it is a float.
const EXACT: i64 = 1 << 53;

/// A number as a float, unless it is too large for one.
#[inline(always)]
pub fn to_float(term: Term<'_>) -> Option<f64> {
    term.as_float()
        .or_else(|| term.as_small().map(|small| small as f64))
        .or_else(|| big_to_float(term.as_big()?))
}

/// Rounds after each word, as stock does. That can be one unit in the last place off the nearest float.
fn big_to_float(big: BigInt<'_>) -> Option<f64> {
    let magnitude = big.magnitude.iter().rfold(0.0, |high, &word| high * 2f64.powi(64) + word as f64);
    magnitude.is_finite().then_some(if big.negative { -magnitude } else { magnitude })
}

/// The magnitude of a float of at least `EXACT`.
fn magnitude(float: f64) -> Words {
    let bits = float.to_bits();
    shifted_left(&[bits & ((1 << 52) - 1) | 1 << 52], (bits >> 52 & 0x7ff) as usize - 1075)
}

/// The whole part of a finite float.
#[inline]
pub fn float_to_integer(heap: &Heap, float: f64) -> Term<'_> {
    Term::small(float as i64).unwrap_or_else(|| heap.integer_from_words(float < 0.0, &magnitude(float)))
}

pub(super) fn compare_with_integer(float: f64, integer: Term<'_>) -> Ordering {
    if let Some(small) = integer.as_small().filter(|small| small.abs() <= EXACT) {
        return float.partial_cmp(&(small as f64)).unwrap_or(Ordering::Equal);
    }
    let Some(integer) = integer.as_integer() else { return Ordering::Equal };
    let order = if float.abs() < EXACT as f64 || (float < 0.0) != integer.negative {
        Ordering::Less
    } else {
        compare_magnitudes(trimmed(&magnitude(float)), integer.magnitude())
    };
    if integer.negative { order.reverse() } else { order }
}
