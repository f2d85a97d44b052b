//! Binaries, and the external term format.

use std::ffi::{c_int, c_uint};

use purlin_term::bits::MAX_BITS;
use purlin_term::external::{self, DecodeOptions};
use purlin_term::layout::MAX_HEAP_BITS;
use purlin_term::{OwnedTerm, iodata};

use crate::env::{Env, enif_make_badarg};
use crate::ffi::{Array, Out, OutTerm, Term, Word};

/// The start of `ErlNifBinary`.
#[repr(C)]
pub struct Binary {
    size: usize,
    data: *const u8,
    /// A shared binary that starts with the bytes, if the library owns them.
    buffer: Option<Box<OwnedTerm>>,
}

impl Binary {
    fn allocate(size: usize, capacity: usize, start: &[u8]) -> Option<Binary> {
        // A shared binary's bytes stay where they are when the term is copied.
        let bits = capacity.checked_mul(8).filter(|&bits| bits <= MAX_BITS)?.max(MAX_HEAP_BITS + 8);
        let mut data = std::ptr::null();
        let buffer = OwnedTerm::build(|heap| {
            heap.bitstring_with(bits, |bytes| {
                bytes[..start.len()].copy_from_slice(start);
                data = bytes.as_mut_ptr();
            })
        });
        Some(Binary { size, data, buffer: Some(Box::new(buffer)) })
    }

    fn view(env: Option<&Env>, term: Term) -> Option<Binary> {
        let bits = term.as_bits().filter(|_| term.is_binary())?.data();
        let aligned = || env?.heap().bitstring(bits).as_bits()?.data().as_bytes();
        let bytes = bits.as_bytes().or_else(aligned)?;
        Some(Binary { size: bytes.len(), data: bytes.as_ptr(), buffer: None })
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the buffer or the inspected term holds them.
        if self.size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.data, self.size) } }
    }

    fn capacity(&self) -> usize {
        self.buffer.as_ref().and_then(|buffer| buffer.get().as_bits()).map_or(0, |bits| bits.len() / 8)
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_inspect_binary(env: Option<&Env>, term: Word, out: Out<Binary>) -> c_int {
    out.give(Binary::view(env, term.get()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_inspect_iolist_as_binary(env: &Env, term: Word, out: Out<Binary>) -> c_int {
    out.give(iodata::to_binary(env.heap(), term.get()).and_then(|binary| Binary::view(Some(env), binary)))
}

#[unsafe(no_mangle)]
extern "C" fn enif_alloc_binary(size: usize, out: Out<Binary>) -> c_int {
    out.give(Binary::allocate(size, size, &[]))
}

#[unsafe(no_mangle)]
extern "C" fn enif_realloc_binary(binary: &mut Binary, size: usize) -> c_int {
    if binary.buffer.is_some() && size <= binary.capacity() {
        binary.size = size;
        return 1;
    }
    let kept = &binary.bytes()[..size.min(binary.size)];
    let Some(grown) = Binary::allocate(size, size.max(binary.capacity() * 3 / 2), kept) else { return 0 };
    *binary = grown;
    1
}

#[unsafe(no_mangle)]
pub extern "C" fn enif_release_binary(binary: &mut Binary) {
    binary.buffer = None;
}

/// The buffer moves to the heap even if its bytes are copied, since the library may still read them.
#[unsafe(no_mangle)]
extern "C" fn enif_make_binary(env: &Env, binary: &mut Binary) -> Word {
    let (heap, is_snug) = (env.heap(), (binary.size..=binary.size * 2).contains(&binary.capacity()));
    match binary.buffer.take().and_then(|buffer| buffer.move_to(heap).as_bits()) {
        Some(whole) if is_snug => heap.sub_bits(whole, 0, binary.size * 8).into(),
        _ => heap.binary(binary.bytes()).into(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_new_binary(env: &Env, size: usize, out: OutTerm) -> *mut u8 {
    let mut data = std::ptr::null_mut();
    if size <= MAX_BITS / 8 {
        out.give(env.heap().bitstring_with(size * 8, |bytes| data = bytes.as_mut_ptr()));
    }
    data
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_sub_binary(env: &Env, term: Word, start: usize, size: usize) -> Word {
    let whole = term.get().as_bits().filter(|bits| start.saturating_add(size) <= bits.len() / 8);
    whole
        .map_or_else(|| enif_make_badarg(env), |whole| env.heap().sub_bits(whole, start * 8, size * 8).into())
}

#[unsafe(no_mangle)]
extern "C" fn enif_term_to_binary(_: Option<&Env>, term: Word, out: Out<Binary>) -> c_int {
    let bytes = external::encode(term.get(), Default::default()).ok();
    out.give(bytes.and_then(|bytes| Binary::allocate(bytes.len(), bytes.len(), &bytes)))
}

#[unsafe(no_mangle)]
extern "C" fn enif_binary_to_term(
    env: &Env,
    data: Array<u8>,
    size: usize,
    out: OutTerm,
    flags: c_uint,
) -> usize {
    const SAFE: c_uint = 0x2000_0000;
    let options = DecodeOptions { safe: flags == SAFE, ..Default::default() };
    match external::decode(env.heap(), data.first(size), options) {
        Ok((term, used)) if flags & !SAFE == 0 => {
            out.give(term);
            used
        }
        _ => 0,
    }
}
