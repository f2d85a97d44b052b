//! The packet formats of `erlang:decode_packet/3` and of sockets.

mod http;

use std::ops::Range;

use purlin_term::{Binary, FromTerm, Heap, Term, atom};
use purlin_vm::{BifResult, Context, bif};

use crate::support::{OrBadarg, bad_option, each_option};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Raw,
    /// A big-endian length of this many bytes comes first.
    Length(usize),
    Asn1,
    Cdr,
    SunRm,
    FastCgi,
    Tpkt,
    Line,
    /// A request or status line, or with `headers` a header. Text is given as lists unless `binary`.
    Http {
        headers: bool,
        binary: bool,
    },
    Tls,
}

impl FromTerm<'_> for Format {
    fn from_term(term: Term<'_>) -> Option<Self> {
        Some(match term.as_small() {
            Some(0) => Format::Raw,
            Some(width @ (1 | 2 | 4)) => Format::Length(width as usize),
            _ => match term.as_atom()?.text() {
                "raw" => Format::Raw,
                "asn1" => Format::Asn1,
                "cdr" => Format::Cdr,
                "sunrm" => Format::SunRm,
                "fcgi" => Format::FastCgi,
                "tpkt" => Format::Tpkt,
                "line" => Format::Line,
                "http" => Format::Http { headers: false, binary: false },
                "http_bin" => Format::Http { headers: false, binary: true },
                "httph" => Format::Http { headers: true, binary: false },
                "httph_bin" => Format::Http { headers: true, binary: true },
                "ssl_tls" => Format::Tls,
                _ => return None,
            },
        })
    }
}

/// A size of 0 is no limit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Longer bodies are invalid.
    pub packet_size: usize,
    /// Longer lines are cut.
    pub line_length: usize,
    pub line_delimiter: u8,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { packet_size: 0, line_length: 0, line_delimiter: b'\n' }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// The length of the whole packet, which may be more than has come.
    Known(usize),
    Unknown,
    Invalid,
}

fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

impl Format {
    /// How long the packet is that `data` starts with.
    pub fn extent(self, data: &[u8], limits: Limits) -> Extent {
        self.measure(data, limits).unwrap_or(Extent::Unknown)
    }

    fn measure(self, data: &[u8], limits: Limits) -> Option<Extent> {
        let field = |range: Range<usize>| data.get(range).map(big_endian);
        let (header, body) = match self {
            Format::Raw => return (!data.is_empty()).then_some(Extent::Known(data.len())),
            Format::Line => {
                return line_extent(
                    data,
                    memchr::memchr(limits.line_delimiter, data).map(|at| at + 1),
                    limits,
                );
            }
            Format::Http { headers, .. } => {
                // A line of HTTP is never cut, and `line_length` only stands in for `packet_size`.
                let packet_size =
                    if limits.packet_size == 0 { limits.line_length } else { limits.packet_size };
                let end = http::line_end(data, headers);
                // An empty line that is all of the data passes any limit.
                if matches!(data, b"\n" | b"\r\n") {
                    return end.map(Extent::Known);
                }
                if end.is_none() && packet_size != 0 && data.len() == packet_size {
                    return (!data.ends_with(b"\n")).then_some(Extent::Invalid);
                }
                return line_extent(data, end, Limits { packet_size, line_length: 0, ..limits });
            }
            Format::Length(width) => (width, field(0..width)),
            Format::SunRm => (4, Some(field(0..4)? & 0x7fff_ffff)),
            Format::Asn1 => {
                let long_tag = *data.first()? & 0x1f == 0x1f;
                let at = if long_tag { data[1..].iter().position(|&byte| byte < 0x80)? + 2 } else { 1 };
                match usize::from(*data.get(at)?) {
                    short @ ..0x80 => (at + 1, Some(short)),
                    long => (
                        at + 1 + long % 0x80,
                        Some(field(at + 1..at + 1 + long % 0x80)?).filter(|_| long <= 0x84),
                    ),
                }
            }
            Format::Cdr => {
                let size = field(8..12)? as u32;
                let size = if data[6] & 1 == 1 { size.swap_bytes() } else { size };
                (12, data.starts_with(b"GIOP").then_some(size as usize))
            }
            Format::FastCgi => (8, Some(field(4..6)? + field(6..8)? / 256).filter(|_| data[0] == 1)),
            Format::Tpkt => (4, field(2..4)?.checked_sub(4).filter(|_| data[0] == 3)),
            Format::Tls if is_ssl2_hello(data.get(..5)?) => (5, (field(0..2)? & 0x7fff).checked_sub(3)),
            Format::Tls => (5, field(3..5)),
        };
        data.get(..header)?;
        let fits = |&body: &usize| {
            (limits.packet_size == 0 || body <= limits.packet_size) && header + body <= i32::MAX as usize
        };
        Some(body.filter(fits).map_or(Extent::Invalid, |body| Extent::Known(header + body)))
    }

    /// The part of a whole packet that programs get.
    pub fn body(self, packet: &[u8]) -> Range<usize> {
        match self {
            Format::Length(width) => width..packet.len(),
            Format::FastCgi => 0..packet.len() - usize::from(packet[6]),
            _ => 0..packet.len(),
        }
    }

    /// A whole packet as a term, for the formats that give more than bytes. `socket` goes into a TLS record.
    pub fn parse<'a>(self, heap: &'a Heap, packet: &[u8], socket: Term<'a>) -> Option<Term<'a>> {
        let record = |kind: u8, version: (u8, u8), body: &[u8]| {
            heap.make((atom!("ssl_tls"), socket, kind, version, heap.binary(body)))
        };
        match (self, packet) {
            (Format::Http { headers, binary }, _) => Some(http::parse(heap, packet, headers, binary)),
            (Format::Tls, &[_, _, _, major, minor, ..]) if is_ssl2_hello(packet) => {
                const HANDSHAKE: u8 = 22;
                let [_, high, middle, low] = (packet.len() as u32 - 3).to_be_bytes();
                Some(record(HANDSHAKE, (major, minor), &[&[1, high, middle, low], &packet[3..]].concat()))
            }
            (Format::Tls, &[kind, major, minor, _, _, ref body @ ..]) => {
                Some(record(kind, (major, minor), body))
            }
            _ => None,
        }
    }
}

fn is_ssl2_hello(header: &[u8]) -> bool {
    matches!(header, [0x80..=0xff, _, 1, ..])
}

fn line_extent(
    data: &[u8],
    end: Option<usize>,
    Limits { packet_size, line_length, .. }: Limits,
) -> Option<Extent> {
    if packet_size != 0 && end.unwrap_or(data.len()) > packet_size {
        Some(Extent::Invalid)
    } else if line_length != 0 && end.unwrap_or(data.len()) >= line_length {
        Some(Extent::Known(line_length))
    } else {
        end.map(Extent::Known)
    }
}

#[bif("erlang:decode_packet/3", pure)]
fn decode_packet<'a>(cx: &'a Context, format: Term<'a>, data: Term<'a>, options: Term<'a>) -> BifResult<'a> {
    let format: Format = format.decode().ok_or_else(bad_option)?;
    let data: Binary<'a> = data.as_binary().or_badarg()?;
    let mut limits = Limits::default();
    let accept = |name: &str, values: &[Term<'_>]| {
        match (name, values) {
            ("packet_size", [size]) => limits.packet_size = size.decode::<u32>()? as usize,
            ("line_length", [size]) => limits.line_length = size.decode::<u32>()? as usize,
            ("line_delimiter", [byte]) if format == Format::Line => limits.line_delimiter = byte.decode()?,
            _ => return None,
        }
        Some(())
    };
    each_option(options, accept).or_badarg()?;
    let part = |range: Range<usize>| cx.sub_bits(data.bits, range.start * 8, range.len() * 8);
    Ok(match format.extent(&data, limits) {
        Extent::Invalid => cx.make((atom::ERROR, atom!("invalid"))),
        Extent::Unknown => cx.make((atom!("more"), atom::UNDEFINED)),
        Extent::Known(length) if length > data.len() => cx.make((atom!("more"), length)),
        Extent::Known(length) => {
            let packet = format
                .parse(cx, &data[..length], Term::NIL)
                .unwrap_or_else(|| part(format.body(&data[..length])));
            cx.make((atom::OK, packet, part(length..data.len())))
        }
    })
}
