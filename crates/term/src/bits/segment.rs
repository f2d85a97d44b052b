//! The typed segments of the bit syntax. Writers leave zeros to the end of their last byte.

use smallvec::SmallVec;

use crate::number::MAX_WORDS;
use crate::{BitSlice, Heap, Term};

/// The longest integer segment whose value is sure to be within the size limit of integers.
pub const MAX_INTEGER_BITS: usize = MAX_WORDS * 64;

/// The value of `len` bits (1 to 64) in little-endian order, where a last partial byte is the highest.
#[inline]
fn from_little(stored: u64, len: usize) -> u64 {
    let (whole, odd) = (len / 8 * 8, len % 8);
    let low = (stored >> odd).swap_bytes().unbounded_shr(64 - whole as u32);
    low | (stored & ((1 << odd) - 1)).unbounded_shl(whole as u32)
}

#[inline]
fn to_little(value: u64, len: usize) -> u64 {
    let (whole, odd) = (len / 8 * 8, len % 8);
    value.swap_bytes().unbounded_shr(64 - whole as u32) << odd
        | value.unbounded_shr(whole as u32) & ((1 << odd) - 1)
}

/// Up to 64 bits as an unsigned number.
#[inline]
fn read_word(bits: BitSlice<'_>, start: usize, len: usize, little: bool) -> u64 {
    if little { from_little(bits.read(start, len), len) } else { bits.read(start, len) }
}

#[inline]
fn write_word(value: u64, len: usize, little: bool, out: &mut [u8], at: usize) {
    BitSlice::write_number(if little { to_little(value, len) } else { value }, len, out, at);
}

/// All of `bits` as an integer.
#[inline]
pub fn read_integer<'a>(heap: &'a Heap, bits: BitSlice<'_>, signed: bool, little: bool) -> Term<'a> {
    let len = bits.len();
    if len > 64 {
        return read_large_integer(heap, bits, signed, little);
    }
    let word = read_word(bits, 0, len, little);
    heap.integer(if signed && len > 0 { i128::from(word) << (128 - len) >> (128 - len) } else { word.into() })
}

/// Like [`read_integer`], but none if the value is past the size limit of integers.
#[inline]
pub fn read_checked_integer<'a>(
    heap: &'a Heap,
    bits: BitSlice<'_>,
    signed: bool,
    little: bool,
) -> Option<Term<'a>> {
    let fits =
        |value: &Term<'_>| value.as_integer().is_some_and(|value| value.bit_length() <= MAX_INTEGER_BITS);
    Some(read_integer(heap, bits, signed, little))
        .filter(|value| bits.len() <= MAX_INTEGER_BITS || fits(value))
}

fn read_large_integer<'a>(heap: &'a Heap, bits: BitSlice<'_>, signed: bool, little: bool) -> Term<'a> {
    let len = bits.len();
    let word = |low: usize| {
        let width = (len - low).min(64);
        read_word(bits, if little { low } else { len - low - width }, width, little)
    };
    let mut words: SmallVec<[u64; 8]> = (0..len).step_by(64).map(word).collect();
    let (top, top_bit) = ((len - 1) / 64, (len - 1) % 64);
    let negative = signed && words[top] >> top_bit == 1;
    if negative {
        words[top] |= u64::MAX << top_bit;
        let mut carry = true;
        words.iter_mut().for_each(|word| (*word, carry) = (!*word).overflowing_add(carry.into()));
    }
    heap.integer_from_words(negative, &words)
}

/// Writes the low `len` bits of an integer's two's complement. Any other term writes nothing.
#[inline]
pub fn write_integer(value: Term<'_>, len: usize, little: bool, out: &mut [u8], at: usize) {
    match value.as_i128() {
        Some(short) if len <= 64 => write_word(short as u64, len, little, out, at),
        _ => write_large_integer(value, len, little, out, at),
    }
}

fn write_large_integer(value: Term<'_>, len: usize, little: bool, out: &mut [u8], at: usize) {
    let Some(value) = value.as_integer() else { return };
    let negated: SmallVec<[u64; 8]>;
    let (words, sign) = if value.negative {
        negated = value.twos_complement().take(value.magnitude().len()).collect();
        (&negated[..], u64::MAX)
    } else {
        (value.magnitude(), 0)
    };
    let (count, mut done) = (len.div_ceil(64), 0);
    for step in 0..count {
        let index = if little { step } else { count - 1 - step };
        let width = (len - index * 64).min(64);
        write_word(words.get(index).copied().unwrap_or(sign), width, little, out, at + done);
        done += width;
    }
}

/// All of `bits` as a float, if there are 16, 32 or 64 of them and it is finite. No bits are 0.0.
#[inline]
pub fn read_float(bits: BitSlice<'_>, little: bool) -> Option<f64> {
    let float = match bits.len() {
        64 => f64::from_bits(read_word(bits, 0, 64, little)),
        32 => f32::from_bits(read_word(bits, 0, 32, little) as u32).into(),
        16 => half::f16::from_bits(read_word(bits, 0, 16, little) as u16).to_f64(),
        0 => 0.0,
        _ => return None,
    };
    float.is_finite().then_some(float)
}

/// `len` is 16, 32 or 64. A value that is too large is written as an infinity.
#[inline]
pub fn write_float(value: f64, len: usize, little: bool, out: &mut [u8], at: usize) {
    let word = match len {
        16 => half::f16::from_f32(narrow_to_odd(value)).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    write_word(word, len.min(64), little, out, at);
}

/// Of the two `f32`s around an inexact value, the odd one, so that rounding again is like rounding once.
fn narrow_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    match f64::from(nearest) {
        widened if widened == value || nearest.to_bits() & 1 == 1 => nearest,
        widened if widened < value => nearest.next_up(),
        _ => nearest.next_down(),
    }
}

/// The character that `bits` starts with, and its length in bits.
#[inline]
pub fn read_utf8(bits: BitSlice<'_>) -> Option<(char, usize)> {
    let first = (bits.len() >= 8).then(|| bits.read(0, 8) as u8)?;
    if first.is_ascii() {
        return Some((first.into(), 8));
    }
    let count = Some(first.leading_ones() as usize).filter(|&count| count <= 4 && count * 8 <= bits.len())?;
    let bytes = (bits.read(0, count * 8) as u32).to_be_bytes();
    Some((str::from_utf8(&bytes[4 - count..]).ok()?.chars().next()?, count * 8))
}

#[inline]
pub fn read_utf16(bits: BitSlice<'_>, little: bool) -> Option<(char, usize)> {
    let units = (0..bits.len() / 16).map(|index| read_word(bits, index * 16, 16, little) as u16);
    let character = char::decode_utf16(units).next()?.ok()?;
    Some((character, character.len_utf16() * 16))
}

#[inline]
pub fn read_utf32(bits: BitSlice<'_>, little: bool) -> Option<(char, usize)> {
    let word = (bits.len() >= 32).then(|| read_word(bits, 0, 32, little))?;
    Some((char::from_u32(word as u32)?, 32))
}
