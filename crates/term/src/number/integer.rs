//! Integers of any size. Linear-time and short operations work on the words; `dashu` does the rest.

use std::cmp::Ordering;

use dashu_int::UBig;
use smallvec::{SmallVec, smallvec};

use super::division::{LONG_DIVISION_WORDS, divide, divide_by_word, shifted};
use super::{ArithError, Outcome};
use crate::{FromTerm, Heap, Term};

/// The most words in an integer's magnitude, as on stock.
pub const MAX_WORDS: usize = (1 << 16) - 1;
/// Up to this many words in the shorter factor, long multiplication is the fastest.
const LONG_MULTIPLICATION_WORDS: usize = 16;

pub(super) type Words = SmallVec<[u64; 20]>;

/// A small or large integer, as sign and magnitude.
#[derive(Clone, Copy)]
pub struct Integer<'a> {
    pub negative: bool,
    small: u64,
    large: &'a [u64],
}

impl<'a> Term<'a> {
    #[inline(always)]
    pub fn as_integer(self) -> Option<Integer<'a>> {
        match self.as_small() {
            Some(small) => Some(Integer { negative: small < 0, small: small.unsigned_abs(), large: &[] }),
            None => {
                self.as_big().map(|big| Integer { negative: big.negative, small: 0, large: big.magnitude })
            }
        }
    }
}

impl<'a> FromTerm<'a> for Integer<'a> {
    #[inline]
    fn from_term(term: Term<'a>) -> Option<Self> {
        term.as_integer()
    }
}

impl Integer<'_> {
    /// Least significant word first, with no leading zero word.
    #[inline(always)]
    pub fn magnitude(&self) -> &[u64] {
        if self.small == 0 { self.large } else { std::slice::from_ref(&self.small) }
    }

    /// The number of bits in the magnitude.
    #[inline]
    pub fn bit_length(&self) -> usize {
        let words = self.magnitude();
        words.last().map_or(0, |top| words.len() * 64 - top.leading_zeros() as usize)
    }

    /// The endless words of the two's complement, least significant first.
    #[inline]
    pub fn twos_complement(&self) -> impl Iterator<Item = u64> {
        let (flip, mut carry) = (0u64.wrapping_sub(self.negative.into()), self.negative);
        self.magnitude().iter().copied().chain(std::iter::repeat(0)).map(move |word| {
            let sum;
            (sum, carry) = (word ^ flip).overflowing_add(carry.into());
            sum
        })
    }

    pub(super) fn compare(self, other: Integer<'_>) -> Ordering {
        let magnitudes = compare_magnitudes(self.magnitude(), other.magnitude());
        other.negative.cmp(&self.negative).then(if self.negative { magnitudes.reverse() } else { magnitudes })
    }

    pub(super) fn to_ubig(self) -> UBig {
        UBig::from_words(self.magnitude())
    }
}

impl Heap {
    /// Like [`Heap::integer_from_words`], within the size limit.
    #[inline]
    pub fn checked_integer(&self, negative: bool, magnitude: &[u64]) -> Outcome<'_> {
        let magnitude = trimmed(magnitude);
        if magnitude.len() > MAX_WORDS {
            return Err(ArithError::SystemLimit);
        }
        Ok(self.integer_from_words(negative, magnitude))
    }

    /// The integer with these words of two's complement, which it uses up.
    pub(crate) fn integer_from_complement(&self, words: &mut [u64]) -> Outcome<'_> {
        let negative = words.last().is_some_and(|top| top >> 63 == 1);
        if negative {
            words.iter_mut().for_each(|word| *word = !*word);
            increment(words);
        }
        self.checked_integer(negative, words)
    }

    /// The integer with these bytes of magnitude, least significant first.
    pub fn integer_from_bytes(&self, negative: bool, bytes: &[u8]) -> Outcome<'_> {
        let word = |chunk: &[u8]| chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        self.checked_integer(negative, &bytes.chunks(8).map(word).collect::<Words>())
    }
}

#[inline]
pub(crate) fn trimmed(words: &[u64]) -> &[u64] {
    &words[..words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)]
}

#[inline]
pub(crate) fn compare_magnitudes(a: &[u64], b: &[u64]) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| a.iter().rev().cmp(b.iter().rev()))
}

fn increment(words: &mut [u64]) {
    for word in words {
        *word = word.wrapping_add(1);
        if *word != 0 {
            return;
        }
    }
}

/// Applies `step` along both magnitudes, of which `long` is no shorter, passing on its carry.
#[inline(always)]
fn ripple(result: &mut [u64], long: &[u64], short: &[u64], step: impl Fn(u64, u64, bool) -> (u64, bool)) {
    let mut carry = false;
    // In a run of steps with no loop between them, the carry stays in the processor's flag.
    let (runs, _) = short.as_chunks::<8>();
    for ((slots, a), b) in result.as_chunks_mut::<8>().0.iter_mut().zip(long.as_chunks::<8>().0).zip(runs) {
        (0..8).for_each(|index| (slots[index], carry) = step(a[index], b[index], carry));
    }
    for index in runs.len() * 8..long.len() {
        (result[index], carry) = step(long[index], short.get(index).copied().unwrap_or(0), carry);
    }
    result[long.len()] = carry.into();
}

fn within_limit(integer: Term<'_>) -> Outcome<'_> {
    if integer.as_big().is_some_and(|big| big.magnitude.len() > MAX_WORDS) {
        Err(ArithError::SystemLimit)
    } else {
        Ok(integer)
    }
}

pub(super) fn add<'a>(heap: &'a Heap, a: Integer<'_>, b: Integer<'_>) -> Outcome<'a> {
    let (a, b) = if compare_magnitudes(a.magnitude(), b.magnitude()).is_lt() { (b, a) } else { (a, b) };
    let (long, short) = (a.magnitude(), b.magnitude());
    within_limit(heap.integer_with(a.negative, long.len() + 1, |result| match a.negative == b.negative {
        true => ripple(result, long, short, u64::carrying_add),
        false => ripple(result, long, short, u64::borrowing_sub),
    }))
}

pub(super) fn subtract<'a>(heap: &'a Heap, a: Integer<'_>, b: Integer<'_>) -> Outcome<'a> {
    add(heap, a, Integer { negative: !b.negative, ..b })
}

pub(super) fn multiply<'a>(heap: &'a Heap, a: Integer<'_>, b: Integer<'_>) -> Outcome<'a> {
    let negative = a.negative != b.negative;
    let (long, short) = (a.magnitude(), b.magnitude());
    let (long, short) = if long.len() < short.len() { (short, long) } else { (long, short) };
    if long.len() + short.len() > MAX_WORDS + 1 {
        return Err(ArithError::SystemLimit);
    }
    if short.len() > LONG_MULTIPLICATION_WORDS {
        let product = if std::ptr::eq(long, short) { a.to_ubig().sqr() } else { a.to_ubig() * b.to_ubig() };
        return heap.checked_integer(negative, product.as_words());
    }
    let Some((&first, others)) = short.split_first() else { return Ok(Term::int(0)) };
    within_limit(heap.integer_with(negative, long.len() + short.len(), |product| {
        let mut carry = 0;
        product
            .iter_mut()
            .zip(long)
            .for_each(|(slot, &word)| (*slot, carry) = word.carrying_mul(first, carry));
        product[long.len()] = carry;
        for (&factor, index) in others.iter().zip(1..) {
            let mut carry = 0;
            for (slot, &word) in product[index..].iter_mut().zip(long) {
                (*slot, carry) = word.carrying_mul_add(factor, *slot, carry);
            }
            product[index + long.len()] = carry;
        }
    }))
}

pub(super) fn quotient<'a>(heap: &'a Heap, a: Integer<'_>, b: Integer<'_>) -> Outcome<'a> {
    divided::<false>(heap, a.negative != b.negative, a, b)
}

pub(super) fn remainder<'a>(heap: &'a Heap, a: Integer<'_>, b: Integer<'_>) -> Outcome<'a> {
    divided::<true>(heap, a.negative, a, b)
}

#[inline(always)]
fn divided<'a, const REMAINDER: bool>(
    heap: &'a Heap,
    negative: bool,
    a: Integer<'_>,
    b: Integer<'_>,
) -> Outcome<'a> {
    let pick = |quotient: &[u64], remainder: &[u64]| {
        Ok(heap.integer_from_words(negative, if REMAINDER { remainder } else { quotient }))
    };
    match (a.magnitude(), b.magnitude()) {
        (_, []) => Err(ArithError::Badarith),
        (dividend, divisor) if dividend.len() < divisor.len() => pick(&[], dividend),
        // Arithmetic modulo 2^64, as hashes and generators spell it.
        ([low, high @ ..], [0, 1]) => pick(high, &[*low]),
        (dividend, _) if dividend.len() > LONG_DIVISION_WORDS => {
            let result = if REMAINDER { a.to_ubig() % b.to_ubig() } else { a.to_ubig() / b.to_ubig() };
            heap.checked_integer(negative, result.as_words())
        }
        (dividend, &[divisor]) => divide_by_word(dividend, divisor, pick),
        (&[a0, a1], &[b0, b1]) => {
            let (dividend, divisor) =
                (u128::from(a1) << 64 | u128::from(a0), u128::from(b1) << 64 | u128::from(b0));
            let quotient = dividend / divisor;
            // The quotient fits a word, and saying so keeps this from becoming a second division.
            let remainder = dividend - u128::from(quotient as u64) * divisor;
            pick(&[quotient as u64], &[remainder as u64, (remainder >> 64) as u64])
        }
        (dividend, divisor) => divide(dividend, divisor, pick),
    }
}

#[inline]
pub(super) fn bitwise<'a>(
    heap: &'a Heap,
    a: Integer<'_>,
    b: Integer<'_>,
    operate: impl Fn(u64, u64) -> u64,
) -> Outcome<'a> {
    // A mask ends the result where it ends itself.
    let masks = |operand: Integer<'_>| !operand.negative && operate(0, u64::MAX) == 0;
    let longest = a.magnitude().len().max(b.magnitude().len());
    let length = [a, b].iter().filter(|&&operand| masks(operand)).map(|mask| mask.magnitude().len()).min();
    let mut words: Words = smallvec![0; length.unwrap_or(longest) + 1];
    for (slot, (a, b)) in words.iter_mut().zip(a.twos_complement().zip(b.twos_complement())) {
        *slot = operate(a, b);
    }
    heap.integer_from_complement(&mut words)
}

#[inline(always)]
pub(super) fn shifted_left(magnitude: &[u64], count: usize) -> Words {
    let mut words: Words = smallvec![0; count / 64 + magnitude.len() + 1];
    shifted(&mut words[count / 64..], magnitude, count as u32 % 64);
    words
}

pub(super) fn shift_left<'a>(heap: &'a Heap, value: Integer<'_>, count: usize) -> Outcome<'a> {
    if count / 64 > MAX_WORDS {
        return Err(ArithError::SystemLimit);
    }
    let (magnitude, zeros) = (value.magnitude(), count / 64);
    if zeros + magnitude.len() >= MAX_WORDS {
        return heap.checked_integer(value.negative, &shifted_left(magnitude, count));
    }
    Ok(heap.integer_with(value.negative, zeros + magnitude.len() + 1, |words| {
        words[..zeros].iter_mut().for_each(|word| *word = 0);
        shifted(&mut words[zeros..], magnitude, count as u32 % 64);
    }))
}

pub(super) fn shift_right<'a>(heap: &'a Heap, value: Integer<'_>, count: usize) -> Outcome<'a> {
    let (lost, kept) = value.magnitude().split_at((count / 64).min(value.magnitude().len()));
    let mut words: Words = smallvec![0; kept.len() + 1];
    let mut above = 0;
    for (slot, &word) in words.iter_mut().zip(kept).rev() {
        *slot = ((u128::from(above) << 64 | u128::from(word)) >> (count % 64)) as u64;
        above = word;
    }
    // The shift rounds toward minus infinity.
    if value.negative && (above & ((1 << (count % 64)) - 1) != 0 || lost.iter().any(|&word| word != 0)) {
        increment(&mut words);
    }
    heap.checked_integer(value.negative, &words)
}
