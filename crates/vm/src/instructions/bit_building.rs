//! Building bitstrings.

use purlin_term::bits::{MAX_BITS, copy_bytes, segment};
use purlin_term::{Atom, BitSlice, Bits, Term, atom, number};

use super::errors::detailed;
use crate::{BifResult, Class, Context, Raise, bif};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SegmentKind {
    Integer,
    Binary,
    Float,
    Utf8,
    Utf16,
    Utf32,
    /// A first segment that is likely to be appended to again.
    Append,
    /// An `Append` whose value is not used afterwards.
    PrivateAppend,
}

const KINDS: [(SegmentKind, &str); 8] = [
    (SegmentKind::Integer, "integer"),
    (SegmentKind::Binary, "binary"),
    (SegmentKind::Float, "float"),
    (SegmentKind::Utf8, "utf8"),
    (SegmentKind::Utf16, "utf16"),
    (SegmentKind::Utf32, "utf32"),
    (SegmentKind::Append, "append"),
    (SegmentKind::PrivateAppend, "private_append"),
];

impl SegmentKind {
    pub fn named(name: &str) -> Option<SegmentKind> {
        KINDS.iter().find(|kind| kind.1 == name).map(|kind| kind.0)
    }

    pub fn is_append(self) -> bool {
        matches!(self, SegmentKind::Append | SegmentKind::PrivateAppend)
    }
}

/// What is constant about a segment.
#[derive(Clone, Copy)]
pub struct Segment {
    pub kind: SegmentKind,
    pub little: bool,
    pub unit: usize,
    /// Its number in the source, for error messages.
    pub place: usize,
}

/// What is wrong with a segment, in the terms that `erl_erts_errors` explains.
struct Fault<'a> {
    reason: Atom,
    problem: &'static str,
    value: Term<'a>,
}

impl Segment {
    pub fn pack(self) -> usize {
        self.kind as usize | usize::from(self.little) << 3 | self.unit << 4 | self.place << 16
    }

    #[inline(always)]
    pub fn unpack(term: Term<'_>) -> Segment {
        let bits = term.as_small().unwrap_or(0) as usize;
        Segment { kind: KINDS[bits & 7].0, little: bits & 8 != 0, unit: bits >> 4 & 0xfff, place: bits >> 16 }
    }

    #[inline(always)]
    fn sized<'a>(self, size: Term<'a>) -> Result<usize, Fault<'a>> {
        let bits = size
            .decode::<usize>()
            .and_then(|size| size.checked_mul(self.unit))
            .filter(|&bits| bits <= MAX_BITS);
        bits.ok_or_else(|| {
            let too_large = size.as_small().is_some_and(|size| size > 0)
                || size.as_big().is_some_and(|size| !size.negative);
            Fault {
                reason: if too_large { atom::SYSTEM_LIMIT } else { atom::BADARG },
                problem: "size",
                value: size,
            }
        })
    }

    /// Checks a value, and gives the number of bits that it takes.
    #[inline(always)]
    fn measure<'a>(self, value: Term<'a>, size: Term<'a>) -> Result<usize, Fault<'a>> {
        let bad = |problem, value| Fault { reason: atom::BADARG, problem, value };
        let character = || value.decode::<char>().ok_or(bad("type", value));
        match self.kind {
            SegmentKind::Integer => {
                self.sized(size).and_then(|bits| value.is_integer().then_some(bits).ok_or(bad("type", value)))
            }
            SegmentKind::Float => match self.sized(size)? {
                _ if !value.is_number() => Err(bad("type", value)),
                bits @ (16 | 32 | 64) => number::to_float(value).map(|_| bits).ok_or(bad("no_float", value)),
                bits => Err(bad("invalid", Term::size(bits))),
            },
            SegmentKind::Utf8 => Ok(character()?.len_utf8() * 8),
            SegmentKind::Utf16 => Ok(character()?.len_utf16() * 16),
            SegmentKind::Utf32 => character().map(|_| 32),
            SegmentKind::Binary | SegmentKind::Append | SegmentKind::PrivateAppend => {
                let wanted = if size.is(super::ALL_BITS) { None } else { Some(self.sized(size)?) };
                let available = value.as_bits().ok_or(bad("type", value))?.len();
                match wanted {
                    Some(bits) => (bits <= available).then_some(bits).ok_or(bad("short", value)),
                    None if self.unit <= 1 || self.unit == 8 && available.is_multiple_of(8) => Ok(available),
                    None => {
                        available.is_multiple_of(self.unit).then_some(available).ok_or(bad("unit", value))
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn write(self, value: Term<'_>, bits: usize, out: &mut [u8], at: usize) {
        let character = || value.decode::<char>().unwrap_or_default();
        match self.kind {
            SegmentKind::Integer | SegmentKind::Utf32 => {
                segment::write_integer(value, bits, self.little, out, at)
            }
            SegmentKind::Float => {
                let float = match value.as_small() {
                    // Stock rounds an integer of up to 60 bits once, and a larger one to a double first.
                    Some(integer) if bits == 32 && (-(1 << 59)..1 << 59).contains(&integer) => {
                        f64::from(integer as f32)
                    }
                    _ => number::to_float(value).unwrap_or_default(),
                };
                segment::write_float(float, bits, self.little, out, at)
            }
            SegmentKind::Utf8 => {
                BitSlice::from(character().encode_utf8(&mut [0; 4]).as_bytes()).write_to(out, at)
            }
            SegmentKind::Utf16 => {
                for (index, &unit) in character().encode_utf16(&mut [0; 2]).iter().enumerate() {
                    segment::write_integer(Term::size(unit.into()), 16, self.little, out, at + 16 * index);
                }
            }
            SegmentKind::Binary | SegmentKind::Append | SegmentKind::PrivateAppend => {
                value.as_bits().into_iter().for_each(|source| source.data().slice(0, bits).write_to(out, at));
            }
        }
    }

    #[cold]
    fn raise<'a>(self, cx: &'a Context, fault: Fault<'a>) -> Raise<'a> {
        let kind = if self.kind.is_append() { "binary" } else { KINDS[self.kind as usize].1 };
        let cause = cx.make((self.place, Atom::named(kind), Atom::named(fault.problem), fault.value));
        let info = cx.map_from([
            (atom!("cause").term(), cause),
            (atom!("function").term(), atom!("format_bs_fail").term()),
            (atom!("module").term(), atom!("erl_erts_errors").term()),
        ]);
        detailed(
            cx,
            Class::Error,
            fault.reason.term(),
            atom!("none").term(),
            cx.list([(atom!("error_info"), info)]),
        )
    }
}

/// Takes a packed [`Segment`], a value and a size for each segment.
#[bif(writes, variadic)]
pub fn build_bits<'a>(cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a> {
    let (segments, _) = arguments.as_chunks::<3>();
    let mut total = 0;
    for &[packed, value, size] in segments {
        let segment = Segment::unpack(packed);
        total += segment.measure(value, size).map_err(|fault| segment.raise(cx, fault))?;
        if total > MAX_BITS {
            return Err(segment.raise(cx, Fault { reason: atom::SYSTEM_LIMIT, problem: "size", value: size }));
        }
    }
    cx.charge(total / 4096);
    let write = |segments: &[[Term<'a>; 3]], mut at: usize, out: &mut [u8]| {
        for &[packed, value, size] in segments {
            let segment = Segment::unpack(packed);
            let bits = segment.measure(value, size).unwrap_or(0);
            segment.write(value, bits, out, at);
            at += bits;
        }
    };
    if let Some((&[packed, value, _], rest)) = segments.split_first()
        && let (kind, Some(prefix)) = (Segment::unpack(packed).kind, value.as_bits())
        && kind.is_append()
    {
        let (start, consume) = (prefix.len(), kind == SegmentKind::PrivateAppend);
        return Ok(cx.append_bits(prefix, total - start, consume, |out| write(rest, start, out)));
    }
    Ok(cx.bitstring_with(total, |out| write(segments, 0, out)))
}

/// For native code, which has checked the segments and writes them itself: `len` unwritten bits.
#[bif(reads)]
pub fn blank_bits(cx: &Context, len: usize) -> BifResult<'_> {
    cx.charge(len / 4096);
    (len <= MAX_BITS).then(|| cx.bitstring_with(len, |_| ())).ok_or(Raise::SYSTEM_LIMIT)
}

/// For native code: writes the first `len` bits of `source` into the unwritten part of `blank`.
#[bif(writes)]
pub fn fill_bits(blank: Bits<'_>, at: usize, source: Bits<'_>, len: usize) -> bool {
    // SAFETY: native code has just made or lengthened it.
    let (out, source) = (unsafe { blank.bytes_mut() }, source.data());
    match source.as_bytes() {
        Some(bytes) if (at | len).is_multiple_of(8) => {
            copy_bytes(&mut out[at / 8..][..len / 8], &bytes[..len / 8])
        }
        _ => source.slice(0, len).write_to(out, at),
    }
    true
}

/// `size_hint` is the compiler's estimate, in bytes.
#[bif(reads)]
pub fn new_writable<'a>(cx: &'a Context, size_hint: Term<'a>) -> Term<'a> {
    cx.writable_bits(size_hint.decode().unwrap_or(256).min(1 << 26))
}
