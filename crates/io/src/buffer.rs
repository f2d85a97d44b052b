//! `prim_buffer`: a queue of bytes that lives outside any heap.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use purlin_term::{Atom, Binary, FromTerm, Resource, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

#[derive(Default)]
struct Buffer {
    bytes: Mutex<VecDeque<u8>>,
    is_locked: AtomicBool,
}

struct BufferRef<'a>(&'a Buffer);

impl<'a> FromTerm<'a> for BufferRef<'a> {
    fn from_term(term: Term<'a>) -> Option<Self> {
        term.as_resource()?.get().map(BufferRef)
    }
}

#[bif("prim_buffer:new/0", writes)]
fn new(cx: &Context) -> Term<'_> {
    cx.resource(Resource::new(Buffer::default(), 4096))
}

#[bif("prim_buffer:size/1", reads)]
fn size(buffer: BufferRef<'_>) -> usize {
    buffer.0.bytes.lock().len()
}

#[bif("prim_buffer:write/2", writes)]
fn write(buffer: BufferRef<'_>, parts: Vec<Binary<'_>>) -> Atom {
    let mut bytes = buffer.0.bytes.lock();
    parts.iter().for_each(|part| bytes.extend(&part[..]));
    atom::OK
}

#[bif("prim_buffer:skip/2", writes)]
fn skip(buffer: BufferRef<'_>, count: usize) -> BifResult<'static, Atom> {
    let mut bytes = buffer.0.bytes.lock();
    (count <= bytes.len()).then(|| drop(bytes.drain(..count))).ok_or(Raise::BADARG)?;
    Ok(atom::OK)
}

/// It also replaces `read/2`, whose Erlang code would ask for the whole head to take a part of it.
#[bif("prim_buffer:copying_read/2", "prim_buffer:read/2", writes)]
fn read<'a>(cx: &'a Context, buffer: BufferRef<'a>, count: usize) -> BifResult<'a> {
    let mut bytes = buffer.0.bytes.lock();
    if count > bytes.len() {
        return Err(Raise::BADARG);
    }
    Ok(cx.bitstring_with(count * 8, |out| _ = bytes.read_exact(out)))
}

#[bif("prim_buffer:peek_head/1", reads)]
fn peek_head<'a>(cx: &'a Context, buffer: BufferRef<'a>) -> BifResult<'a> {
    // The head is copied, so a limit keeps a series of small reads linear.
    const LONGEST_HEAD: usize = 8192;
    match buffer.0.bytes.lock().as_slices().0 {
        [] => Err(Raise::BADARG),
        head => Ok(cx.binary(&head[..head.len().min(LONGEST_HEAD)])),
    }
}

#[bif("prim_buffer:find_byte_index/2", reads)]
fn find_byte_index<'a>(cx: &'a Context, buffer: BufferRef<'a>, needle: u8) -> Term<'a> {
    let bytes = buffer.0.bytes.lock();
    let (front, back) = bytes.as_slices();
    let index = memchr::memchr(needle, front).or_else(|| Some(front.len() + memchr::memchr(needle, back)?));
    index.map_or(atom!("not_found").term(), |index| cx.make((atom::OK, index)))
}

#[bif("prim_buffer:try_lock/1", writes)]
fn try_lock(buffer: BufferRef<'_>) -> Atom {
    if buffer.0.is_locked.swap(true, Ordering::Acquire) { atom!("busy") } else { atom!("acquired") }
}

#[bif("prim_buffer:unlock/1", writes)]
fn unlock(buffer: BufferRef<'_>) -> BifResult<'static, Atom> {
    buffer.0.is_locked.swap(false, Ordering::Release).then_some(atom::OK).ok_or(Raise::BADARG)
}
