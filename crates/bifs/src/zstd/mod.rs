//! The NIFs behind the `zstd` module, which calls them again for each piece of output.

mod codec;
mod parameters;

use std::sync::Arc;

use codec::{Codec, Dictionary, Outcome};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use purlin_term::iodata::IoData;
use purlin_term::{Atom, Binary, Pid, Resource, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use zstd_sys::{ZSTD_EndDirective, ZSTD_FrameType_e};

use crate::support::{Handle, OrBadarg, charge_bytes, tagged_error};

/// About what a context holds.
const CONTEXT_BYTES: usize = 1 << 18;
/// These two bound the time that one call takes.
const LARGEST_INPUT: usize = 1 << 20;
const LARGEST_OUTPUT: usize = 129 << 10;

struct Session {
    controller: Pid,
    /// None once it is closed.
    codec: Mutex<Option<Codec>>,
}

type Z<'a> = Handle<'a, Session>;

fn check<T>(cx: &Context, outcome: Outcome<T>) -> BifResult<'_, T> {
    outcome.map_err(|text| tagged_error(cx, atom!("zstd_error"), cx.binary(text.to_bytes())))
}

fn done<T>(cx: &Context, outcome: Outcome<T>) -> BifResult<'_, Atom> {
    check(cx, outcome).map(|_| atom::OK)
}

fn lock<'a>(cx: &Context, Handle(session): &Z<'a>) -> BifResult<'a, MappedMutexGuard<'a, Codec>> {
    if session.controller != cx.process().pid {
        return Err(Raise::error(atom!("not_on_controlling_process").term()));
    }
    MutexGuard::try_map(session.codec.lock(), Option::as_mut).ok().or_badarg()
}

fn open(cx: &Context, compresses: bool) -> BifResult<'_> {
    let codec = Mutex::new(Some(check(cx, Codec::new(compresses))?));
    Ok(cx.resource(Resource::new(Session { controller: cx.process().pid, codec }, CONTEXT_BYTES)))
}

#[bif("zstd:init_compress_nif/0", writes)]
fn open_compressor(cx: &Context) -> BifResult<'_> {
    open(cx, true)
}

#[bif("zstd:init_decompress_nif/0", writes)]
fn open_decompressor(cx: &Context) -> BifResult<'_> {
    open(cx, false)
}

#[bif("zstd:compress_close_nif/1", "zstd:decompress_close_nif/1", writes)]
fn close<'a>(cx: &'a Context, z: Z<'a>) -> BifResult<'a, Atom> {
    drop(lock(cx, &z)?);
    *z.0.codec.lock() = None;
    Ok(atom::OK)
}

#[bif("zstd:compress_reset_nif/1", "zstd:decompress_reset_nif/1", writes)]
fn reset<'a>(cx: &'a Context, z: Z<'a>) -> BifResult<'a, Atom> {
    done(cx, lock(cx, &z)?.reset())
}

#[bif("zstd:set_pledged_src_size_nif/2", writes)]
fn pledge_size<'a>(cx: &'a Context, z: Z<'a>, size: u64) -> BifResult<'a, Atom> {
    done(cx, lock(cx, &z)?.pledge_size(size))
}

#[bif("zstd:compress_stream_nif/3", "zstd:decompress_stream_nif/3")]
fn stream<'a>(cx: &'a Context, z: Z<'a>, data: Term<'a>, directive: usize) -> BifResult<'a> {
    use ZSTD_EndDirective::{ZSTD_e_continue, ZSTD_e_end, ZSTD_e_flush};
    let (input, bits) = data.decode::<Binary<'a>>().zip(data.as_bits()).or_badarg()?;
    let directive = *[ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end].get(directive).or_badarg()?;
    let (piece, directive) = if input.len() > LARGEST_INPUT {
        (&input[..LARGEST_INPUT], ZSTD_e_continue)
    } else {
        (&input[..], directive)
    };
    let mut output = Vec::with_capacity(LARGEST_OUTPUT);
    let mut codec = lock(cx, &z)?;
    let step = check(cx, codec.step(piece, &mut output, directive)).inspect_err(|_| _ = codec.reset())?;
    charge_bytes(cx, step.consumed + output.len());
    let (output, left) = (cx.binary(&output), input.len() - step.consumed);
    Ok(match directive {
        _ if left > 0 => cx.make((atom!("continue"), cx.sub_bits(bits, step.consumed * 8, left * 8), output)),
        ZSTD_e_continue => cx.make((atom!("continue"), output)),
        _ if step.has_more_output => cx.make((atom!("flush"), output)),
        _ => cx.make((atom!("done"), output)),
    })
}

#[bif("zstd:load_compress_dictionary_nif/2", "zstd:load_decompress_dictionary_nif/2", writes)]
fn load_dictionary<'a>(cx: &'a Context, z: Z<'a>, bytes: IoData<'a>) -> BifResult<'a, Atom> {
    done(cx, lock(cx, &z)?.load_dictionary(&bytes))
}

#[bif("zstd:ref_compress_dictionary_nif/2", "zstd:ref_decompress_dictionary_nif/2", writes)]
fn share_dictionary<'a>(
    cx: &'a Context,
    z: Z<'a>,
    shared: Handle<'a, Arc<Dictionary>>,
) -> BifResult<'a, Atom> {
    done(cx, lock(cx, &z)?.share_dictionary(shared.0))
}

#[bif("zstd:create_cdict_nif/2", "zstd:create_ddict_nif/1", writes)]
fn create_dictionary<'a>(cx: &'a Context, bytes: Binary<'a>, level: Option<i32>) -> BifResult<'a> {
    Ok(cx.resource(Resource::new(Arc::new(Dictionary::new(&bytes, level).or_badarg()?), bytes.len())))
}

#[bif("zstd:getDictId_fromCDict_nif/1", "zstd:getDictId_fromDDict_nif/1", reads)]
fn id_of_digested(dictionary: Handle<'_, Arc<Dictionary>>) -> u32 {
    dictionary.0.id()
}

#[bif("zstd:getDictId_fromDict_nif/1", pure)]
fn id_of_dictionary(bytes: IoData<'_>) -> u32 {
    codec::dictionary_id(&bytes)
}

#[bif("zstd:getDictId_fromFrame_nif/1", pure)]
fn id_of_frame(frame: IoData<'_>) -> u32 {
    let header = codec::frame_header(&frame).ok().filter(|it| it.frameType == ZSTD_FrameType_e::ZSTD_frame);
    header.map_or(0, |header| header.dictID)
}

#[bif("zstd:get_frame_header_nif/1", pure)]
fn frame_header<'a>(cx: &'a Context, frame: IoData<'a>) -> BifResult<'a, (Atom, Term<'a>)> {
    let header = check(cx, codec::frame_header(&frame))?;
    let kind =
        if header.frameType == ZSTD_FrameType_e::ZSTD_frame { "ZSTD_frame" } else { "ZSTD_skippableFrame" };
    let fields = [
        ("blockSizeMax", cx.make(header.blockSizeMax)),
        ("checksumFlag", cx.make(header.checksumFlag != 0)),
        ("dictID", cx.make(header.dictID)),
        (
            "frameContentSize",
            if header.frameContentSize == u64::MAX {
                atom::UNDEFINED.term()
            } else {
                cx.make(header.frameContentSize)
            },
        ),
        ("frameType", Atom::named(kind).term()),
        ("headerSize", cx.make(header.headerSize)),
        ("windowSize", cx.make(header.windowSize)),
    ];
    Ok((atom::OK, cx.map_from(fields.map(|(key, value)| (Atom::named(key).term(), value)))))
}
