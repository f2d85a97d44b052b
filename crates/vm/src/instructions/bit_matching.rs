//! Matching bitstrings. `read_*` look ahead of a cursor, within what `has_*` has checked;
//! `take_*` check, read and advance.

use purlin_term::bits::{Cursor, segment};
use purlin_term::{BitSlice, Bits, FromTerm, Term};

use crate::{BifResult, Context, Raise, bif};

const NO_MATCH: Raise<'static> = Raise::BADARG;

#[derive(Clone, Copy)]
pub struct Flags {
    pub little: bool,
    pub signed: bool,
}

impl Flags {
    pub fn pack(self) -> usize {
        usize::from(self.little) | usize::from(self.signed) << 1
    }

    pub fn unpack(bits: usize) -> Flags {
        Flags { little: bits & 1 != 0, signed: bits & 2 != 0 }
    }
}

impl FromTerm<'_> for Flags {
    #[inline]
    fn from_term(term: Term<'_>) -> Option<Flags> {
        term.decode().map(Flags::unpack)
    }
}

#[bif(reads)]
pub fn start_match<'a>(cx: &'a Context, bits: Bits<'a>) -> Term<'a> {
    bits.term().as_cursor().unwrap_or_else(|| cx.cursor(bits)).term()
}

#[bif(reads)]
pub fn position(cursor: Cursor<'_>) -> usize {
    cursor.position()
}

#[bif(writes)]
pub fn set_position(cursor: Cursor<'_>, position: usize) -> bool {
    cursor.set_position(position);
    true
}

#[bif(writes)]
pub fn advance(cursor: Cursor<'_>, bits: usize) -> bool {
    cursor.advance(bits);
    true
}

/// Whether `bits` are left, and what is left after them is a multiple of `unit`.
#[bif(reads)]
pub fn has_at_least(cursor: Cursor<'_>, bits: usize, unit: usize) -> BifResult<'static, bool> {
    cursor
        .rest()
        .len()
        .checked_sub(bits)
        .filter(|after| after.is_multiple_of(unit))
        .map(|_| true)
        .ok_or(NO_MATCH)
}

#[bif(reads)]
pub fn has_exactly(cursor: Cursor<'_>, bits: usize) -> BifResult<'static, bool> {
    (cursor.rest().len() == bits).then_some(true).ok_or(NO_MATCH)
}

fn ahead(cursor: Cursor<'_>, offset: usize, bits: usize) -> BifResult<'static, BitSlice<'_>> {
    let rest = cursor.rest();
    (offset + bits <= rest.len()).then(|| rest.data().slice(offset, bits)).ok_or(NO_MATCH)
}

#[bif(reads)]
pub fn read_integer<'a>(
    cx: &'a Context,
    cursor: Cursor<'a>,
    offset: usize,
    bits: usize,
    flags: Flags,
) -> BifResult<'a> {
    segment::read_checked_integer(cx, ahead(cursor, offset, bits)?, flags.signed, flags.little)
        .ok_or(NO_MATCH)
}

#[bif(reads)]
pub fn read_bits<'a>(cx: &'a Context, cursor: Cursor<'a>, offset: usize, bits: usize) -> BifResult<'a> {
    (offset + bits <= cursor.rest().len()).then(|| cx.sub_bits(cursor.rest(), offset, bits)).ok_or(NO_MATCH)
}

#[bif(reads)]
pub fn read_tail<'a>(cx: &'a Context, cursor: Cursor<'a>, offset: usize) -> BifResult<'a> {
    read_bits(cx, cursor, offset, cursor.rest().len().saturating_sub(offset))
}

/// Reads a segment of `size` units, which may be `ALL_BITS`, and moves past it.
#[inline(always)]
fn take<'a>(
    cursor: Cursor<'a>,
    size: Term<'a>,
    unit: usize,
    read: impl FnOnce(usize) -> BifResult<'a>,
) -> BifResult<'a> {
    let left = cursor.rest().len();
    let bits = match size.decode::<usize>() {
        Some(size) => size.checked_mul(unit).filter(|&bits| bits <= left),
        None => Some(left).filter(|left| size.is(super::ALL_BITS) && left.is_multiple_of(unit.max(1))),
    };
    let bits = bits.ok_or(NO_MATCH)?;
    read(bits).inspect(|_| cursor.advance(bits))
}

#[bif(writes)]
pub fn take_integer<'a>(
    cx: &'a Context,
    cursor: Cursor<'a>,
    size: usize,
    unit: usize,
    flags: Flags,
) -> BifResult<'a> {
    take(cursor, cx.make(size), unit, |bits| read_integer(cx, cursor, 0, bits, flags))
}

#[bif(writes)]
pub fn take_float<'a>(
    cx: &'a Context,
    cursor: Cursor<'a>,
    size: usize,
    unit: usize,
    flags: Flags,
) -> BifResult<'a> {
    take(cursor, cx.make(size), unit, |bits| {
        let value =
            if bits == 0 { Some(0.0) } else { segment::read_float(ahead(cursor, 0, bits)?, flags.little) };
        value.map(|value| cx.float(value)).ok_or(NO_MATCH)
    })
}

#[bif(writes)]
pub fn take_bits<'a>(
    cx: &'a Context,
    cursor: Cursor<'a>,
    size: Term<'a>,
    unit: usize,
    _flags: Flags,
) -> BifResult<'a> {
    take(cursor, size, unit, |bits| read_bits(cx, cursor, 0, bits))
}

#[bif(writes)]
pub fn skip_bits<'a>(cursor: Cursor<'a>, size: Term<'a>, unit: usize) -> BifResult<'a> {
    take(cursor, size, unit, |_| Ok(Term::NIL))
}

#[inline(always)]
fn take_character(
    cursor: Cursor<'_>,
    read: impl FnOnce(BitSlice<'_>) -> Option<(char, usize)>,
) -> BifResult<'static, char> {
    let (character, bits) = read(cursor.rest().data()).ok_or(NO_MATCH)?;
    cursor.advance(bits);
    Ok(character)
}

#[bif(writes)]
pub fn take_utf8(cursor: Cursor<'_>, _flags: Flags) -> BifResult<'static, char> {
    take_character(cursor, segment::read_utf8)
}

#[bif(writes)]
pub fn take_utf16(cursor: Cursor<'_>, flags: Flags) -> BifResult<'static, char> {
    take_character(cursor, |bits| segment::read_utf16(bits, flags.little))
}

#[bif(writes)]
pub fn take_utf32(cursor: Cursor<'_>, flags: Flags) -> BifResult<'static, char> {
    take_character(cursor, |bits| segment::read_utf32(bits, flags.little))
}
