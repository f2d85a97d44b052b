//! Conversions between Erlang's strings and the bytes of file names, arguments and variables.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;

use purlin_term::{Atom, Binary, Heap, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Latin1,
    /// With what a directory listing does about other bytes: `warning`, `ignore` or `error`.
    Utf8(Atom),
}

static ENCODING: OnceLock<Encoding> = OnceLock::new();

/// Call this before any process runs.
pub fn set_encoding(encoding: Encoding) {
    ENCODING.get_or_init(|| encoding);
}

fn encoding() -> Encoding {
    *ENCODING.get_or_init(|| Encoding::Utf8(atom!("warning")))
}

/// The bytes of a string, an atom or a binary. No name holds a NUL.
pub(crate) fn encode(name: Term<'_>) -> Option<OsString> {
    let encode_text = |text: String| match encoding() {
        Encoding::Utf8(_) => Some(text.into_bytes()),
        Encoding::Latin1 => text.chars().map(|character| u8::try_from(character).ok()).collect(),
    };
    let bytes = match (name.as_binary(), name.as_atom()) {
        (Some(binary), _) => binary.to_vec(),
        (_, Some(atom)) => encode_text(atom.text().into())?,
        _ => encode_text(flat_text(name)?)?,
    };
    (!bytes.contains(&0)).then(|| OsString::from_vec(bytes))
}

/// The characters of a deep list.
fn flat_text(list: Term<'_>) -> Option<String> {
    let (mut text, mut pending) = (String::new(), vec![list]);
    while let Some(mut rest) = pending.pop() {
        while let Some((head, tail)) = rest.as_cons() {
            rest = tail;
            if head.is_list() {
                pending.push(std::mem::replace(&mut rest, head));
            } else {
                text.push(head.decode()?);
            }
        }
        rest.is_nil().then_some(())?;
    }
    Some(text)
}

/// A string. Bytes that are not in the node's encoding are taken as Latin-1.
pub fn decode<'a>(heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
    match (encoding(), str::from_utf8(bytes)) {
        (Encoding::Utf8(_), Ok(text)) => heap.string(text),
        _ => heap.list(bytes.iter().copied()),
    }
}

#[bif("file:native_name_encoding/0", reads)]
fn native_name_encoding() -> Atom {
    if encoding() == Encoding::Latin1 { atom!("latin1") } else { atom!("utf8") }
}

#[bif("prim_file:internal_name2native/1", reads)]
fn name_to_native<'a>(cx: &'a Context, name: Term<'a>) -> BifResult<'a> {
    let mut bytes = encode(name).filter(|_| !name.is_atom()).ok_or(Raise::BADARG)?.into_vec();
    bytes.push(0);
    Ok(cx.binary(&bytes))
}

#[bif("prim_file:internal_native2name/1", reads)]
fn native_to_name<'a>(cx: &'a Context, native: Binary<'a>) -> Term<'a> {
    match encoding() {
        Encoding::Utf8(treatment) if str::from_utf8(&native).is_err() => cx.make((atom::ERROR, treatment)),
        _ => decode(cx, &native),
    }
}

#[bif("prim_file:internal_normalize_utf8/1", pure)]
fn normalize(native: Binary<'_>) -> BifResult<'static, String> {
    Ok(str::from_utf8(&native).map_err(|_| Raise::BADARG)?.nfc().collect())
}

#[bif("prim_file:is_translatable/1", reads)]
fn is_translatable(native: Binary<'_>) -> bool {
    encoding() == Encoding::Latin1 || str::from_utf8(&native).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_names_are_flattened_and_nul_is_refused() {
        let heap = Heap::new();
        let deep = heap.list([heap.string("é/"), Term::NIL, heap.list([heap.string("b")]), Term::int(99)]);
        assert_eq!(encode(deep), Some("é/bc".into()));
        assert_eq!(encode(heap.string("a\0b")), None);
    }
}
