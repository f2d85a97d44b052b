//! The lines of an HTTP/1 message's head.

use std::sync::LazyLock;

use purlin_term::{Atom, Heap, Term, atom};

const METHODS: [&str; 7] = ["OPTIONS", "GET", "HEAD", "POST", "PUT", "DELETE", "TRACE"];
/// The fields that are given as atoms, in the order of their numbers.
const FIELD_NAMES: &str = "Cache-Control Connection Date Pragma Transfer-Encoding Upgrade Via Accept \
    Accept-Charset Accept-Encoding Accept-Language Authorization From Host If-Modified-Since If-Match \
    If-None-Match If-Range If-Unmodified-Since Max-Forwards Proxy-Authorization Range Referer User-Agent Age \
    Location Proxy-Authenticate Public Retry-After Server Vary Warning Www-Authenticate Allow Content-Base \
    Content-Encoding Content-Language Content-Length Content-Location Content-Md5 Content-Range Content-Type \
    Etag Expires Last-Modified Accept-Ranges Set-Cookie Set-Cookie2 X-Forwarded-For Cookie Keep-Alive \
    Proxy-Connection";
/// Longer field names keep their case.
const MAX_CAPITALIZED: usize = 50;

static FIELDS: LazyLock<foldhash::HashMap<&[u8], (usize, Atom)>> = LazyLock::new(|| {
    FIELD_NAMES
        .split(' ')
        .zip(1..)
        .map(|(name, number)| (name.as_bytes(), (number, Atom::named(name))))
        .collect()
});

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn is_token(byte: &u8) -> bool {
    *byte > b' ' && !b"()<>@,;:\\\"/[]?={}\x7f".contains(byte)
}

/// Splits `text` after the bytes that pass `test`.
fn span(text: &[u8], test: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !test(byte)).unwrap_or(text.len()))
}

fn number(text: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, rest) = span(text, u8::is_ascii_digit);
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}

fn version(text: &[u8]) -> Option<((u32, u32), &[u8])> {
    let (major, rest) = number(text.strip_prefix(b"HTTP/")?)?;
    let (minor, rest) = number(rest.strip_prefix(b".")?)?;
    Some(((major, minor), rest))
}

/// Where the first line ends. A header goes on in lines that start with a blank.
pub(super) fn line_end(data: &[u8], headers: bool) -> Option<usize> {
    let mut ends = memchr::memchr_iter(b'\n', data).map(|at| at + 1);
    if !headers || data.starts_with(b"\r\n") || data.starts_with(b"\n") {
        return ends.next();
    }
    ends.find(|&end| data.get(end).is_some_and(|next| end <= 2 || !is_blank(next)))
}

pub(super) fn parse<'a>(heap: &'a Heap, packet: &[u8], headers: bool, binary: bool) -> Term<'a> {
    let parser = Parser { heap, binary };
    let line = packet.strip_suffix(b"\r\n").or_else(|| packet.strip_suffix(b"\n")).unwrap_or(packet);
    let parsed = match line {
        [] if headers => Some(atom!("http_eoh").term()),
        _ if headers => parser.header(line),
        _ if line.starts_with(b"HTTP/") => parser.response(line),
        _ => parser.request(line),
    };
    parsed.unwrap_or_else(|| heap.make((atom!("http_error"), parser.text(packet))))
}

struct Parser<'a> {
    heap: &'a Heap,
    binary: bool,
}

impl<'a> Parser<'a> {
    fn text(&self, bytes: &[u8]) -> Term<'a> {
        if self.binary { self.heap.binary(bytes) } else { self.heap.list(bytes.iter().copied()) }
    }

    fn response(&self, line: &[u8]) -> Option<Term<'a>> {
        let (version, rest) = version(line)?;
        let (status, rest) =
            number(span(rest.split_first().filter(|(first, _)| is_blank(first))?.1, is_blank).1)?;
        let (gap, phrase) = span(rest, is_blank);
        (rest.is_empty() || !gap.is_empty())
            .then(|| self.heap.make((atom!("http_response"), version, status, self.text(phrase))))
    }

    fn request(&self, line: &[u8]) -> Option<Term<'a>> {
        let (method, rest) = span(line, is_token);
        let (gap, rest) = span(rest, is_blank);
        let (uri, rest) = span(rest, |byte| !is_blank(byte));
        if method.is_empty() || gap.is_empty() || uri.is_empty() {
            return None;
        }
        let version = match span(rest, is_blank).1 {
            [] => (0, 9),
            rest => version(rest)?.0,
        };
        let known = METHODS.iter().find(|name| name.as_bytes() == method);
        let method = known.map_or_else(|| self.text(method), |name| Atom::named(name).term());
        Some(self.heap.make((atom!("http_request"), method, self.uri(uri), version)))
    }

    fn uri(&self, uri: &[u8]) -> Term<'a> {
        if uri == b"*" {
            return atom!("*").term();
        }
        if uri.starts_with(b"/") || uri.len() == 1 {
            return self.heap.make((atom!("abs_path"), self.text(uri)));
        }
        let (scheme, rest) = span(uri, |&byte| byte != b':');
        let web = [atom!("http"), atom!("https")]
            .into_iter()
            .find(|name| scheme.eq_ignore_ascii_case(name.text().as_bytes()));
        match (web, rest) {
            (Some(scheme), [b':', b'/', b'/', rest @ ..]) => {
                let (authority, path) = span(rest, |&byte| byte != b'/');
                let bracketed = if authority.starts_with(b"[") {
                    memchr::memchr(b']', authority).unwrap_or(0)
                } else {
                    0
                };
                let (host, port) = authority
                    .split_at(bracketed + span(&authority[bracketed..], |&byte| byte != b':').0.len());
                let port = match port.get(1..).and_then(number) {
                    Some((port @ 1.., [])) => self.heap.make(port),
                    _ => atom::UNDEFINED.term(),
                };
                let path = self.text(if path.is_empty() { b"/" } else { path });
                self.heap.make((atom!("absoluteURI"), scheme, self.text(host), port, path))
            }
            (_, [_, rest @ ..]) => self.heap.make((atom!("scheme"), self.text(scheme), self.text(rest))),
            _ => self.text(uri),
        }
    }

    fn header(&self, line: &[u8]) -> Option<Term<'a>> {
        let (name, rest) = span(line, is_token);
        let value = span(rest.strip_prefix(b":")?, is_blank).1;
        let mut capitalized = smallvec::SmallVec::<[u8; 64]>::from_slice(name);
        if name.len() <= MAX_CAPITALIZED {
            capitalized.make_ascii_lowercase();
            // A dash that starts a word does not start another.
            let mut starts_word = true;
            for byte in &mut capitalized {
                if starts_word {
                    byte.make_ascii_uppercase();
                }
                starts_word = !starts_word && *byte == b'-';
            }
        }
        let (number, field) = match FIELDS.get(&capitalized[..]) {
            Some(&(number, field)) => (number, field.term()),
            None => (0, self.text(&capitalized)),
        };
        Some(self.heap.make((atom!("http_header"), number, field, self.text(name), self.text(value))))
    }
}
