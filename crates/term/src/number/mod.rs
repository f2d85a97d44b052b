//! Arithmetic. Small integers are handled inline, and the rest by value in `integer`.

mod division;
mod float;
mod integer;
pub mod text;

use std::cmp::Ordering;

pub use float::{float_to_integer, to_float};
pub use integer::{Integer, MAX_WORDS};
pub(crate) use integer::{compare_magnitudes, trimmed};

use crate::{Heap, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArithError {
    Badarith,
    SystemLimit,
}

type Outcome<'a> = Result<Term<'a>, ArithError>;

#[inline(always)]
fn smalls(a: Term<'_>, b: Term<'_>) -> Option<(i64, i64)> {
    a.as_small().zip(b.as_small())
}

#[inline(always)]
fn integers<'a>(a: Term<'a>, b: Term<'a>) -> Result<(Integer<'a>, Integer<'a>), ArithError> {
    a.as_integer().zip(b.as_integer()).ok_or(ArithError::Badarith)
}

#[inline(always)]
fn on_floats<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>, operate: impl Fn(f64, f64) -> f64) -> Outcome<'a> {
    let result = to_float(a).zip(to_float(b)).map(|(a, b)| operate(a, b));
    result.filter(|result| result.is_finite()).map(|result| heap.float(result)).ok_or(ArithError::Badarith)
}

macro_rules! mixed_operators {
    ($($name:ident $operator:tt $checked:ident $large:expr;)*) => {$(
        #[inline]
        pub fn $name<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
            fn general<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
                if let Some(result) = a.as_i128().zip(b.as_i128()).and_then(|(a, b)| a.$checked(b)) {
                    return Ok(heap.integer(result));
                }
                match integers(a, b) {
                    Ok((a, b)) => $large(heap, a, b),
                    Err(_) => on_floats(heap, a, b, |a, b| a $operator b),
                }
            }
            match smalls(a, b).and_then(|(a, b)| Term::small(a.$checked(b)?)) {
                Some(result) => Ok(result),
                None => match a.as_float().zip(b.as_float()) {
                    Some(_) => on_floats(heap, a, b, |a, b| a $operator b),
                    None => general(heap, a, b),
                },
            }
        }
    )*};
}

mixed_operators! {
    add + checked_add integer::add;
    subtract - checked_sub integer::subtract;
    multiply * checked_mul integer::multiply;
}

/// `/`, which always gives a float.
#[inline]
pub fn divide<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    on_floats(heap, a, b, |a, b| a / b)
}

#[inline]
pub fn int_div<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    match smalls(a, b).and_then(|(a, b)| Term::small(a.checked_div(b)?)) {
        Some(result) => Ok(result),
        None => integers(a, b).and_then(|(a, b)| integer::quotient(heap, a, b)),
    }
}

#[inline]
pub fn remainder<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    match smalls(a, b).and_then(|(a, b)| Term::small(a.checked_rem(b)?)) {
        Some(result) => Ok(result),
        None => integers(a, b).and_then(|(a, b)| integer::remainder(heap, a, b)),
    }
}

macro_rules! bitwise_operators {
    ($($name:ident $operator:tt)*) => {$(
        #[inline]
        pub fn $name<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
            fn general<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
                match a.as_i128().zip(b.as_i128()) {
                    Some((a, b)) => Ok(heap.integer(a $operator b)),
                    None => integers(a, b).and_then(|(a, b)| integer::bitwise(heap, a, b, |a, b| a $operator b)),
                }
            }
            smalls(a, b).and_then(|(a, b)| Term::small(a $operator b)).map_or_else(|| general(heap, a, b), Ok)
        }
    )*};
}

bitwise_operators!(band & bor | bxor ^);

#[inline]
pub fn bsl<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    match smalls(a, b) {
        Some((a, count @ 0..=64)) => Ok(heap.integer(i128::from(a) << count)),
        _ => shift(heap, a, b, false),
    }
}

#[inline]
pub fn bsr<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    match smalls(a, b) {
        Some((a, count @ 0..)) => Ok(heap.integer((a >> count.min(63)).into())),
        _ => shift(heap, a, b, true),
    }
}

fn shift<'a>(heap: &'a Heap, a: Term<'a>, b: Term<'a>, right: bool) -> Outcome<'a> {
    let (value, count) = integers(a, b)?;
    let right = right != count.negative;
    let count = match *count.magnitude() {
        [] => 0,
        [count] => count as usize,
        _ => usize::MAX,
    };
    match a.as_i128() {
        Some(0) => Ok(a),
        Some(value) if right => Ok(heap.integer(value >> count.min(127))),
        Some(value) if count < value.unsigned_abs().leading_zeros() as usize => {
            Ok(heap.integer(value << count))
        }
        _ if right => integer::shift_right(heap, value, count),
        _ => integer::shift_left(heap, value, count),
    }
}

#[inline]
pub fn bnot<'a>(heap: &'a Heap, a: Term<'a>) -> Outcome<'a> {
    bxor(heap, a, Term::int(-1))
}

#[inline]
pub fn negate<'a>(heap: &'a Heap, a: Term<'a>) -> Outcome<'a> {
    a.as_float().map_or_else(|| subtract(heap, Term::int(0), a), |float| Ok(heap.float(-float)))
}

#[inline]
pub fn abs<'a>(heap: &'a Heap, a: Term<'a>) -> Outcome<'a> {
    let negative = a.as_float().map(f64::is_sign_negative).or_else(|| Some(a.as_integer()?.negative));
    if negative.ok_or(ArithError::Badarith)? { negate(heap, a) } else { Ok(a) }
}

/// The order of two numbers. When `exact`, integers come before floats and -0.0 before 0.0.
#[inline]
pub(crate) fn compare(a: Term<'_>, b: Term<'_>, exact: bool) -> Ordering {
    match (a.as_float(), b.as_float()) {
        (Some(a), Some(b)) if !exact && a == b => Ordering::Equal,
        (Some(a), Some(b)) => a.total_cmp(&b),
        (Some(_), None) if exact => Ordering::Greater,
        (None, Some(_)) if exact => Ordering::Less,
        (Some(a), None) => float::compare_with_integer(a, b),
        (None, Some(b)) => float::compare_with_integer(b, a).reverse(),
        (None, None) => integers(a, b).map_or(Ordering::Equal, |(a, b)| a.compare(b)),
    }
}
