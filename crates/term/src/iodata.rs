//! Iodata and bitstring lists: bytes and bitstrings in lists nested to any depth.

use std::borrow::Cow;
use std::cell::RefCell;

use smallvec::SmallVec;

use crate::bits::{MAX_BITS, copy_bytes};
use crate::{BitSlice, Bits, Heap, Term};

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Byte(u8),
    Bits(Bits<'a>),
}

/// Visits the pieces in order. It fails if `data` is no bitstring or bitstring list, or `visit` fails.
#[inline(always)]
pub fn walk<'a>(data: Term<'a>, mut visit: impl FnMut(Piece<'a>) -> Option<()>) -> Option<()> {
    let mut tails = SmallVec::<[Term<'a>; 32]>::new();
    let mut rest = data;
    loop {
        while let Some((head, tail)) = rest.as_cons() {
            rest = tail;
            if let Some(small) = head.as_small() {
                visit(Piece::Byte(small.try_into().ok()?))?;
            } else if head.is_cons() {
                if !tail.is_nil() {
                    tails.push(tail);
                }
                rest = head;
            } else if !head.is_nil() {
                visit(Piece::Bits(head.as_bits()?))?;
            }
        }
        if !rest.is_nil() {
            visit(Piece::Bits(rest.as_bits()?))?;
        }
        let Some(tail) = tails.pop() else { return Some(()) };
        rest = tail;
    }
}

/// The size in bits, if the length of each bitstring is a multiple of `unit`.
#[inline(always)]
fn measure(data: Term<'_>, unit: usize) -> Option<usize> {
    let mut size = 0usize;
    walk(data, |piece| {
        size = match piece {
            Piece::Byte(_) => size.checked_add(8)?,
            Piece::Bits(bits) => {
                size.checked_add(Some(bits.len()).filter(|len| len.is_multiple_of(unit))?)?
            }
        };
        Some(())
    })?;
    Some(size)
}

/// The size of iodata in bytes.
pub fn size(data: Term<'_>) -> Option<usize> {
    measure(data, 8).map(|bits| bits / 8)
}

/// The size of a bitstring list in bits.
pub fn bit_size(data: Term<'_>) -> Option<usize> {
    measure(data, 1)
}

/// Writes data that has been measured to the start of `out`.
pub fn write(data: Term<'_>, out: &mut [u8]) {
    let mut at = 0usize;
    walk(
        data,
        #[inline(always)]
        |piece| {
            match piece {
                Piece::Byte(byte) if at.is_multiple_of(8) => out[at / 8] = byte,
                Piece::Byte(byte) => BitSlice::write_number(byte.into(), 8, out, at),
                Piece::Bits(bits) => bits.data().write_to(out, at),
            }
            at += if let Piece::Bits(bits) = piece { bits.len() } else { 8 };
            Some(())
        },
    );
}

/// Gives `consume` the bytes of iodata that is mostly small pieces, having walked it only once.
/// `None` if it is any other, or no iodata.
#[inline]
fn gathered<R>(data: Term<'_>, consume: impl FnOnce(&[u8]) -> R) -> Option<R> {
    const SCRATCH_BYTES: usize = 256 << 10;
    /// Copying a longer piece twice would cost more than a second walk.
    const LONGEST_PIECE: usize = 4 << 10;
    thread_local!(static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; SCRATCH_BYTES]));
    SCRATCH.with_borrow_mut(|scratch| {
        let (scratch, mut at) = (&mut scratch[..], 0);
        walk(
            data,
            #[inline(always)]
            |piece| {
                at += match piece {
                    Piece::Byte(byte) => scratch.get_mut(at).map(|slot| *slot = byte).and(Some(1))?,
                    Piece::Bits(bits) => {
                        let bytes = bits.as_bytes().filter(|bytes| bytes.len() <= LONGEST_PIECE)?;
                        copy_bytes(scratch.get_mut(at..at + bytes.len())?, bytes);
                        bytes.len()
                    }
                };
                Some(())
            },
        )?;
        Some(consume(&scratch[..at]))
    })
}

/// Appends iodata to `out`, which it leaves alone if it fails.
pub fn append(data: Term<'_>, out: &mut Vec<u8>) -> Option<()> {
    if gathered(data, |bytes| out.extend_from_slice(bytes)).is_some() {
        return Some(());
    }
    let start = out.len();
    out.resize(start + size(data).filter(|&size| size <= MAX_BITS / 8)?, 0);
    write(data, &mut out[start..]);
    Some(())
}

/// The bytes of iodata, in place if it is one binary.
pub fn to_bytes(data: Term<'_>) -> Option<Cow<'_, [u8]>> {
    if let Some(bits) = data.as_bits() {
        return bits.len().is_multiple_of(8).then(|| bits.data().to_bytes());
    }
    let mut bytes = Vec::new();
    append(data, &mut bytes)?;
    Some(bytes.into())
}

/// Iodata as one binary.
pub fn to_binary<'a>(heap: &'a Heap, data: Term<'a>) -> Option<Term<'a>> {
    let is_one_piece = data.as_cons().is_none_or(|(head, tail)| head.is_boxed() && tail.is_nil());
    (!is_one_piece)
        .then(|| gathered(data, |bytes| heap.binary(bytes)))
        .flatten()
        .or_else(|| flatten(heap, data, size(data)? * 8))
}

/// A bitstring list as one bitstring.
pub fn to_bitstring<'a>(heap: &'a Heap, data: Term<'a>) -> Option<Term<'a>> {
    flatten(heap, data, bit_size(data)?)
}

fn flatten<'a>(heap: &'a Heap, data: Term<'a>, len: usize) -> Option<Term<'a>> {
    let first = data.as_cons().map_or(data, |(head, _)| head);
    if first.as_bits().is_some_and(|bits| bits.len() == len) {
        return Some(first);
    }
    (len <= MAX_BITS).then(|| heap.bitstring_with(len, |out| write(data, out)))
}

/// An argument that is iodata, as its bytes.
pub struct IoData<'a>(pub Cow<'a, [u8]>);

impl<'a> crate::FromTerm<'a> for IoData<'a> {
    fn from_term(term: Term<'a>) -> Option<Self> {
        to_bytes(term).map(IoData)
    }
}

impl std::ops::Deref for IoData<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
