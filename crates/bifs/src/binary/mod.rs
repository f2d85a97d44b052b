//! The `binary` module, and the parts of binaries.

mod search;

use std::borrow::Cow;
use std::ops::Range;

use purlin_term::bits::{MAX_BITS, segment};
use purlin_term::number::Integer;
use purlin_term::{Atom, Binary, Bits, FromTerm, Heap, Term};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::support::{OrBadarg, charge_bytes, require};

/// A binary of which only parts are read, so that an unaligned one is not copied whole.
#[derive(Clone, Copy)]
pub struct Bytes<'a>(pub Bits<'a>);

impl<'a> FromTerm<'a> for Bytes<'a> {
    #[inline]
    fn from_term(term: Term<'a>) -> Option<Self> {
        term.as_bits().filter(|bits| bits.len().is_multiple_of(8)).map(Bytes)
    }
}

impl<'a> Bytes<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.0.len() / 8
    }

    #[inline]
    pub fn read(self, range: Range<usize>) -> Cow<'a, [u8]> {
        self.0.data().slice(range.start * 8, range.len() * 8).to_bytes()
    }

    #[inline]
    pub fn part(self, heap: &'a Heap, range: Range<usize>) -> Term<'a> {
        heap.sub_bits(self.0, range.start * 8, range.len() * 8)
    }

    /// The range of a position and a length, which may be negative.
    #[inline]
    fn range(self, start: usize, length: isize) -> Option<Range<usize>> {
        let end = start.checked_add_signed(length)?;
        Some(start.min(end)..start.max(end)).filter(|range| range.end <= self.len())
    }
}

#[bif("erlang:binary_part/3", "binary:part/3", pure)]
fn part<'a>(cx: &'a Context, binary: Bytes<'a>, start: usize, length: isize) -> BifResult<'a> {
    Ok(binary.part(cx, binary.range(start, length).or_badarg()?))
}

#[bif("erlang:binary_part/2", "binary:part/2", pure)]
fn part_by_pair<'a>(cx: &'a Context, binary: Bytes<'a>, (start, length): (usize, isize)) -> BifResult<'a> {
    part(cx, binary, start, length)
}

#[bif("erlang:split_binary/2", pure)]
fn split_binary<'a>(cx: &'a Context, bits: Bits<'a>, position: usize) -> BifResult<'a> {
    require(position <= bits.len() / 8)?;
    let at = position * 8;
    Ok(cx.tuple(&[cx.sub_bits(bits, 0, at), cx.sub_bits(bits, at, bits.len() - at)]))
}

#[bif("binary:at/2", pure)]
fn at(binary: Bytes<'_>, position: usize) -> BifResult<'_> {
    require(position < binary.len())?;
    let data = binary.0.data();
    Ok(Term::size(
        data.as_bytes().map_or_else(|| data.read(position * 8, 8) as usize, |bytes| bytes[position].into()),
    ))
}

#[bif("binary:first/1", pure)]
fn first(binary: Bytes<'_>) -> BifResult<'_> {
    at(binary, 0)
}

#[bif("binary:last/1", pure)]
fn last(binary: Bytes<'_>) -> BifResult<'_> {
    at(binary, binary.len().wrapping_sub(1))
}

/// Not `pure`, so that no optimization takes the copy for its original.
#[bif("binary:copy/1,2", reads)]
fn copy<'a>(cx: &'a Context, binary: Binary<'a>, times: Option<usize>) -> BifResult<'a> {
    let size = binary.len().checked_mul(times.unwrap_or(1)).filter(|&size| size <= MAX_BITS / 8);
    let size = size.ok_or(Raise::SYSTEM_LIMIT)?;
    charge_bytes(cx, size);
    Ok(cx.bitstring_with(size * 8, |out| {
        let mut done = binary.len().min(size);
        out[..done].copy_from_slice(&binary[..done]);
        while done < size {
            let more = done.min(size - done);
            out.copy_within(..more, done);
            done += more;
        }
    }))
}

#[bif("binary:referenced_byte_size/1", reads)]
fn referenced_byte_size(bits: Bits<'_>) -> usize {
    bits.referenced_bytes()
}

fn is_little<'a>(endianness: Option<Atom>) -> BifResult<'a, bool> {
    match endianness.map(Atom::text) {
        None | Some("big") => Ok(false),
        Some("little") => Ok(true),
        _ => Err(Raise::BADARG),
    }
}

#[bif("binary:encode_unsigned/1,2", pure)]
fn encode_unsigned<'a>(cx: &'a Context, value: Term<'a>, endianness: Option<Atom>) -> BifResult<'a> {
    let integer: Integer<'a> = value.as_integer().filter(|integer| !integer.negative).or_badarg()?;
    let (len, little) = (integer.bit_length().max(1).next_multiple_of(8), is_little(endianness)?);
    Ok(cx.bitstring_with(len, |out| segment::write_integer(value, len, little, out, 0)))
}

#[bif("binary:decode_unsigned/1,2", pure)]
fn decode_unsigned<'a>(cx: &'a Context, binary: Bytes<'a>, endianness: Option<Atom>) -> BifResult<'a> {
    charge_bytes(cx, binary.len());
    segment::read_checked_integer(cx, binary.0.data(), false, is_little(endianness)?)
        .ok_or(Raise::SYSTEM_LIMIT)
}

/// The least that `common` finds between the first binary and each.
fn longest_common<'a>(
    cx: &Context,
    binaries: &[Binary<'_>],
    common: fn(&[u8], &[u8]) -> usize,
) -> BifResult<'a, usize> {
    let (first, others) = binaries.split_first().or_badarg()?;
    let lengths =
        others.iter().map(|other| common(first, other)).inspect(|&length| charge_bytes(cx, 4 * length));
    Ok(lengths.min().unwrap_or(first.len()))
}

#[bif("binary:longest_common_prefix/1", pure)]
fn longest_common_prefix<'a>(cx: &'a Context, binaries: Vec<Binary<'a>>) -> BifResult<'a, usize> {
    longest_common(cx, &binaries, |a, b| a.iter().zip(b).take_while(|(a, b)| a == b).count())
}

#[bif("binary:longest_common_suffix/1", pure)]
fn longest_common_suffix<'a>(cx: &'a Context, binaries: Vec<Binary<'a>>) -> BifResult<'a, usize> {
    longest_common(cx, &binaries, |a, b| {
        a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
    })
}
