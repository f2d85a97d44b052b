//! Between bitstrings and lists.

use purlin_term::bits::MAX_BITS;
use purlin_term::iodata::{self, Piece};
use purlin_term::{Binary, Bits, Term};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::binary::Bytes;
use crate::support::{OrBadarg, byte_list, charge_bytes, require};

/// An I/O vector copies binaries below this size together, and shares the others.
const SHARED_FROM_BYTES: usize = 256;

#[bif("erlang:binary_to_list/1", pure)]
fn binary_to_list<'a>(cx: &'a Context, binary: Binary<'a>) -> Term<'a> {
    byte_list(cx, &binary, Term::NIL)
}

#[bif("erlang:binary_to_list/3", pure)]
fn range_to_list<'a>(cx: &'a Context, binary: Bytes<'a>, first: usize, last: usize) -> BifResult<'a> {
    require(1 <= first && first <= last && last <= binary.len())?;
    Ok(byte_list(cx, &binary.read(first - 1..last), Term::NIL))
}

#[bif("erlang:bitstring_to_list/1", pure)]
fn bitstring_to_list<'a>(cx: &'a Context, bits: Bits<'a>) -> Term<'a> {
    let (whole, odd) = (bits.len() / 8 * 8, bits.len() % 8);
    let tail = cx.list((odd > 0).then(|| cx.sub_bits(bits, whole, odd)));
    byte_list(cx, &bits.data().slice(0, whole).to_bytes(), tail)
}

#[bif("erlang:iolist_size/1", pure)]
fn iolist_size<'a>(cx: &'a Context, data: Term<'a>) -> BifResult<'a, usize> {
    let size = iodata::size(data).or_badarg()?;
    charge_bytes(cx, if data.is_cons() { size } else { 0 });
    Ok(size)
}

/// Charges for flattened data, or finds out why there is none.
#[inline]
fn flattened<'a>(cx: &'a Context, data: Term<'a>, result: Option<Term<'a>>) -> BifResult<'a> {
    match result.and_then(Term::as_bits) {
        Some(bits) => {
            charge_bytes(cx, if data.is_cons() { bits.len() / 8 } else { 0 });
            Ok(bits.term())
        }
        None if iodata::bit_size(data).is_some_and(|size| size > MAX_BITS) => Err(Raise::SYSTEM_LIMIT),
        None => Err(Raise::BADARG),
    }
}

#[bif("erlang:iolist_to_binary/1", pure)]
fn iolist_to_binary<'a>(cx: &'a Context, data: Term<'a>) -> BifResult<'a> {
    flattened(cx, data, iodata::to_binary(cx, data))
}

#[bif("erlang:list_to_binary/1", "binary:list_to_bin/1", pure)]
fn list_to_binary<'a>(cx: &'a Context, list: Term<'a>) -> BifResult<'a> {
    require(list.is_list())?;
    iolist_to_binary(cx, list)
}

#[bif("erlang:list_to_bitstring/1", pure)]
fn list_to_bitstring<'a>(cx: &'a Context, list: Term<'a>) -> BifResult<'a> {
    require(list.is_list())?;
    flattened(cx, list, iodata::to_bitstring(cx, list))
}

#[bif("erlang:iolist_to_iovec/1", pure)]
fn iolist_to_iovec<'a>(cx: &'a Context, data: Term<'a>) -> BifResult<'a> {
    if let Some(binary) = data.decode::<Bytes<'a>>() {
        return Ok(cx.list((binary.len() > 0).then_some(data)));
    }
    let (mut binaries, mut run) = (Vec::new(), Vec::new());
    let flush = |binaries: &mut Vec<Term<'a>>, run: &mut Vec<u8>| {
        charge_bytes(cx, run.len());
        binaries.extend((!run.is_empty()).then(|| cx.binary(run)));
        run.clear();
    };
    let visit = |piece| {
        match piece {
            Piece::Byte(byte) => run.push(byte),
            Piece::Bits(bits) if !bits.len().is_multiple_of(8) => return None,
            Piece::Bits(bits) if bits.len() / 8 < SHARED_FROM_BYTES => {
                run.extend_from_slice(&bits.data().to_bytes())
            }
            Piece::Bits(bits) => {
                flush(&mut binaries, &mut run);
                binaries.push(bits.term());
            }
        }
        Some(())
    };
    iodata::walk(data, visit).or_badarg()?;
    flush(&mut binaries, &mut run);
    Ok(cx.list(binaries))
}
