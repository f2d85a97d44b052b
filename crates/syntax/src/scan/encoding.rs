//! The encoding of a source file: UTF-8, unless a comment on one of its first two lines says otherwise.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Latin1,
}

/// The text, the encoding that it declares, and whether all of it was valid. If not, the text is the part
/// before the fault.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<Encoding>, bool) {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let encoding = bytes[..bytes.len().min(512)].split(|&byte| byte == b'\n').take(2).find_map(declared);
    if encoding == Some(Encoding::Latin1) {
        return (bytes.iter().copied().map(char::from).collect(), encoding, true);
    }
    let valid =
        str::from_utf8(bytes).unwrap_or_else(|_| bytes.utf8_chunks().next().map_or("", |c| c.valid()));
    (valid.into(), encoding, valid.len() == bytes.len())
}

fn declared(line: &[u8]) -> Option<Encoding> {
    let comment = &line[memchr::memchr(b'%', line)?..];
    let name = memchr::memmem::find_iter(comment, b"coding").find_map(|start| {
        match comment[start + "coding".len()..].trim_ascii_start() {
            [b':' | b'=', name @ ..] => Some(name.trim_ascii_start().to_ascii_lowercase()),
            _ => None,
        }
    })?;
    let names = [("latin-1", Encoding::Latin1), ("utf-8", Encoding::Utf8)];
    names.into_iter().find_map(|(text, encoding)| {
        let rest = name.strip_prefix(text.as_bytes())?;
        rest.first().is_none_or(|byte| !byte.is_ascii_alphanumeric()).then_some(encoding)
    })
}
