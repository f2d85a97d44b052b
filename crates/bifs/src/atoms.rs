//! Atoms to and from text.

use std::borrow::Cow;

use purlin_term::atom::MAX_LENGTH;
use purlin_term::{Atom, Binary, Term};
use purlin_vm::{BifResult, Context, Raise, bif};
use smallvec::SmallVec;

use crate::support::{OrBadarg, require};
use crate::unicode::Encoding;

#[bif("erlang:atom_to_list/1", pure)]
fn atom_to_list(cx: &Context, atom: Atom) -> Term<'_> {
    cx.string(atom.text())
}

#[bif("erlang:atom_to_binary/2", pure)]
fn atom_to_binary(cx: &Context, atom: Atom, encoding: Encoding) -> BifResult<'_> {
    if encoding == Encoding::Utf8 || atom.text().is_ascii() {
        return Ok(cx.binary(atom.text().as_bytes()));
    }
    let bytes: Option<Vec<u8>> = atom.text().chars().map(|character| character.try_into().ok()).collect();
    Ok(cx.binary(&bytes.or_badarg()?))
}

fn with_list_text<'a>(list: Term<'_>, find: impl FnOnce(&str) -> BifResult<'a, Atom>) -> BifResult<'a, Atom> {
    let (mut text, mut cells) = (SmallVec::<[u8; 256]>::new(), list.cells());
    for element in cells.by_ref().take(MAX_LENGTH) {
        match element.decode::<char>().or_badarg()? {
            ascii @ '\0'..='\x7f' => text.push(ascii as u8),
            other => text.extend_from_slice(other.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    if cells.rest().is_cons() {
        return Err(Raise::SYSTEM_LIMIT);
    }
    require(cells.rest().is_nil())?;
    find(str::from_utf8(&text).ok().or_badarg()?)
}

#[bif("erlang:list_to_atom/1", reads)]
fn list_to_atom(list: Term<'_>) -> BifResult<'_, Atom> {
    with_list_text(list, |text| Ok(Atom::new(text)?))
}

#[bif("erlang:list_to_existing_atom/1", reads)]
fn list_to_existing_atom(list: Term<'_>) -> BifResult<'_, Atom> {
    with_list_text(list, |text| Atom::existing(text).or_badarg()).ok().or_badarg()
}

fn binary_text<'a>(bytes: &[u8], encoding: Encoding) -> BifResult<'a, Cow<'_, str>> {
    if encoding == Encoding::Latin1 && !bytes.is_ascii() {
        return Ok(bytes.iter().copied().map(char::from).collect());
    }
    // As on stock, being too long counts before what is wrong further on.
    let is_too_long =
        || bytes.utf8_chunks().next().is_some_and(|chunk| chunk.valid().chars().count() > MAX_LENGTH);
    str::from_utf8(bytes)
        .map(Cow::Borrowed)
        .map_err(|_| if is_too_long() { Raise::SYSTEM_LIMIT } else { Raise::BADARG })
}

#[bif("erlang:binary_to_atom/2", reads)]
fn binary_to_atom(text: Binary<'_>, encoding: Encoding) -> BifResult<'_, Atom> {
    Ok(Atom::new(&binary_text(&text, encoding)?)?)
}

#[bif("erlang:binary_to_existing_atom/2", reads)]
fn binary_to_existing_atom(text: Binary<'_>, encoding: Encoding) -> BifResult<'_, Atom> {
    Atom::existing(&binary_text(&text, encoding).ok().or_badarg()?).or_badarg()
}
