//! Atoms and strings.

use std::borrow::Cow;
use std::ffi::{c_int, c_uint};

use purlin_term::Atom;

use crate::env::{Env, enif_make_badarg};
use crate::ffi::{Array, Out, OutTerm, Term, Text, Word};

pub const LATIN1: c_int = 1;

fn decode(bytes: &[u8], encoding: c_int) -> Option<Cow<'_, str>> {
    if encoding == LATIN1 && !bytes.is_ascii() {
        return Some(bytes.iter().map(|&byte| char::from(byte)).collect());
    }
    str::from_utf8(bytes).ok().map(Cow::Borrowed)
}

fn encode(text: &str, encoding: c_int) -> Option<Cow<'_, [u8]>> {
    if encoding == LATIN1 && !text.is_ascii() {
        return text.chars().map(|character| u8::try_from(character).ok()).collect();
    }
    Some(text.as_bytes().into())
}

pub fn atom_from(bytes: &[u8], encoding: c_int) -> Option<Atom> {
    Atom::new(&decode(bytes, encoding)?).ok()
}

fn make_atom(env: Option<&Env>, bytes: &[u8]) -> Word {
    let refuse = || env.map_or(Word::NONE, |env| enif_make_badarg(env));
    atom_from(bytes, LATIN1).map_or_else(refuse, |atom| atom.term().into())
}

fn existing_atom(bytes: &[u8], encoding: c_int) -> Option<Term> {
    Atom::existing(&decode(bytes, encoding)?).map(Atom::term)
}

fn make_string(env: &Env, bytes: &[u8], encoding: c_int) -> Word {
    decode(bytes, encoding).map_or_else(|| enif_make_badarg(env), |text| env.heap().string(&text).into())
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_atom(env: Option<&Env>, name: Text) -> Word {
    make_atom(env, name.bytes())
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_atom_len(env: Option<&Env>, name: Array<u8>, length: usize) -> Word {
    make_atom(env, name.first(length))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_new_atom(_: Option<&Env>, name: Text, out: OutTerm, encoding: c_int) -> c_int {
    out.give(atom_from(name.bytes(), encoding).map(Atom::term))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_new_atom_len(
    _: Option<&Env>,
    name: Array<u8>,
    length: usize,
    out: OutTerm,
    encoding: c_int,
) -> c_int {
    out.give(atom_from(name.first(length), encoding).map(Atom::term))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_existing_atom(_: Option<&Env>, name: Text, out: OutTerm, encoding: c_int) -> c_int {
    out.give(existing_atom(name.bytes(), encoding))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_existing_atom_len(
    _: Option<&Env>,
    name: Array<u8>,
    length: usize,
    out: OutTerm,
    encoding: c_int,
) -> c_int {
    out.give(existing_atom(name.first(length), encoding))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_string(env: &Env, text: Text, encoding: c_int) -> Word {
    make_string(env, text.bytes(), encoding)
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_string_len(env: &Env, text: Array<u8>, length: usize, encoding: c_int) -> Word {
    make_string(env, text.first(length), encoding)
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_atom(
    _: Option<&Env>,
    term: Word,
    buffer: Array<u8>,
    size: c_uint,
    encoding: c_int,
) -> c_int {
    let bytes = term.get().as_atom().and_then(|atom| encode(atom.text(), encoding));
    let Some(bytes) = bytes.filter(|bytes| bytes.len() < size as usize) else { return 0 };
    buffer.fill(bytes.iter().copied().chain([0]));
    bytes.len() as c_int + 1
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_atom_length(_: Option<&Env>, term: Word, out: Out<c_uint>, encoding: c_int) -> c_int {
    out.give(term.get().as_atom().and_then(|atom| Some(encode(atom.text(), encoding)?.len() as c_uint)))
}

/// A string that does not fit is cut between characters, and the result is `-size`.
#[unsafe(no_mangle)]
extern "C" fn enif_get_string(
    _: Option<&Env>,
    term: Word,
    buffer: Array<u8>,
    size: c_uint,
    encoding: c_int,
) -> c_int {
    let Some(room) = (size as usize).checked_sub(1) else { return 0 };
    buffer.fill([0]);
    let Some(text) = term.get().decode::<String>() else { return 0 };
    let Some(bytes) = encode(&text, encoding) else { return 0 };
    let length = if encoding == LATIN1 { room.min(bytes.len()) } else { text.floor_char_boundary(room) };
    buffer.fill(bytes[..length].iter().copied().chain([0]));
    if length == bytes.len() { length as c_int + 1 } else { -(length as c_int + 1) }
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_string_length(
    _: Option<&Env>,
    term: Word,
    out: Out<c_uint>,
    encoding: c_int,
) -> c_int {
    out.give(term.get().decode::<String>().and_then(|text| Some(encode(&text, encoding)?.len() as c_uint)))
}

/// As many as stock uses of the protocol's 2048. The node sends no cached atoms, so these indexes serve only
/// libraries that write distribution headers themselves.
const ATOM_CACHE_SLOTS: c_uint = 2039;

#[unsafe(no_mangle)]
extern "C" fn enif_get_atom_cache_index(_: Option<&Env>, term: Word, out: Out<c_uint>) -> c_int {
    let slot = |atom: Atom| (atom.text_hash() % u64::from(ATOM_CACHE_SLOTS)) as c_uint;
    out.give(term.get().as_atom().map(slot))
}

#[unsafe(no_mangle)]
extern "C" fn enif_max_atom_cache_index() -> c_uint {
    ATOM_CACHE_SLOTS - 1
}
