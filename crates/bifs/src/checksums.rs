//! Hashes of terms, and checksums of iodata.

use md5::digest::common::hazmat::SerializableState;
use md5::{Digest, Md5};
use purlin_term::iodata::IoData;
use purlin_term::{Binary, Term, hash};
use purlin_vm::{BifResult, Context, bif};

use crate::support::{OrBadarg, charge_bytes};

fn in_range<'a>(hash: u32, range: u64) -> BifResult<'a, u64> {
    (1..=1 << 32).contains(&range).then(|| u64::from(hash) % range).or_badarg()
}

#[bif("erlang:phash/2", pure)]
fn phash(term: Term<'_>, range: u64) -> BifResult<'_, u64> {
    Ok(in_range(hash::phash(term), range)? + 1)
}

#[bif("erlang:phash2/1,2", pure)]
fn phash2(term: Term<'_>, range: Option<u64>) -> BifResult<'_, u64> {
    in_range(hash::phash2(term), range.unwrap_or(1 << 27))
}

#[bif("erlang:crc32/1", pure)]
fn crc32(cx: &Context, data: IoData<'_>) -> u32 {
    crc32_from(cx, 0, data)
}

#[bif("erlang:crc32/2", pure)]
fn crc32_from(cx: &Context, checksum: u32, data: IoData<'_>) -> u32 {
    charge_bytes(cx, data.len());
    zlib_rs::crc32::crc32(checksum, &data)
}

#[bif("erlang:crc32_combine/3", pure)]
fn crc32_combine(first: u32, second: u32, second_size: u32) -> u32 {
    zlib_rs::crc32::crc32_combine(first, second, second_size.into())
}

#[bif("erlang:adler32/1", pure)]
fn adler32(cx: &Context, data: IoData<'_>) -> u32 {
    adler32_from(cx, 1, data)
}

#[bif("erlang:adler32/2", pure)]
fn adler32_from(cx: &Context, checksum: u32, data: IoData<'_>) -> u32 {
    charge_bytes(cx, data.len());
    zlib_rs::adler32::adler32(checksum, &data)
}

#[bif("erlang:adler32_combine/3", pure)]
fn adler32_combine(first: u32, second: u32, second_size: u32) -> u32 {
    if second_size == 0 {
        first
    } else {
        zlib_rs::adler32::adler32_combine(first, second, second_size.into())
    }
}

#[bif("erlang:md5/1", pure)]
fn md5<'a>(cx: &'a Context, data: IoData<'a>) -> Term<'a> {
    charge_bytes(cx, 4 * data.len());
    cx.binary(&Md5::digest(&*data))
}

/// A digest in progress is a binary that holds the hasher's state.
fn md5_context<'a>(cx: &'a Context, hasher: &Md5) -> Term<'a> {
    cx.binary(&hasher.serialize())
}

fn md5_hasher<'a>(context: &[u8]) -> BifResult<'a, Md5> {
    context.try_into().ok().and_then(|state| Md5::deserialize(state).ok()).or_badarg()
}

#[bif("erlang:md5_init/0", pure)]
fn md5_init(cx: &Context) -> Term<'_> {
    md5_context(cx, &Md5::new())
}

#[bif("erlang:md5_update/2", pure)]
fn md5_update<'a>(cx: &'a Context, context: Binary<'a>, data: IoData<'a>) -> BifResult<'a> {
    charge_bytes(cx, 4 * data.len());
    Ok(md5_context(cx, &md5_hasher(&context)?.chain_update(&*data)))
}

#[bif("erlang:md5_final/1", pure)]
fn md5_final<'a>(cx: &'a Context, context: Binary<'a>) -> BifResult<'a> {
    Ok(cx.binary(&md5_hasher(&context)?.finalize()))
}
