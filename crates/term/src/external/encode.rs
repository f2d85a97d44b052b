//! Terms to bytes.

use std::borrow::Cow;
use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::{FLOAT_TEXT_BYTES, VERSION, local_checksum, tag};
use crate::callable::CallableName;
use crate::depth::Depth;
use crate::identifier::this_node;
use crate::layout::Kind;
use crate::number::text::format_scientific;
use crate::{Atom, Fun, Map, Pid, Term, View};

/// With room for a checksum.
const LOCAL_HEADER: [u8; 5] = [tag::LOCAL, 0, 0, 0, 0];

#[derive(Clone, Copy, Debug)]
pub struct EncodeOptions {
    /// A zlib level from 0 (none) to 9.
    pub compression: u32,
    /// Below 2, atoms are Latin-1 where they can be; below 1, floats are text.
    pub minor_version: u8,
    /// Writes every map in key order.
    pub deterministic: bool,
    /// Writes a form that only this run decodes, and that outlasts a change of the node's name.
    pub local: bool,
}

impl Default for EncodeOptions {
    fn default() -> Self {
        EncodeOptions { compression: 0, minor_version: 2, deterministic: false, local: false }
    }
}

/// A size does not fit its 32-bit field. Erlang calls that `system_limit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EncodeError;

/// The whole encoding, from the version byte on.
pub fn encode(term: Term<'_>, options: EncodeOptions) -> Result<Vec<u8>, EncodeError> {
    let mut out = Vec::with_capacity(128);
    out.push(VERSION);
    encode_body(term, options, &mut out)?;
    if options.compression == 0 {
        return Ok(out);
    }
    let header = [&[VERSION, tag::COMPRESSED], &size_field(out.len() - 1)?[..]].concat();
    let mut encoder = ZlibEncoder::new(header, Compression::new(options.compression));
    let compressed = encoder.write_all(&out[1..]).and_then(|()| encoder.finish());
    Ok(compressed.ok().filter(|compressed| compressed.len() < out.len()).unwrap_or(out))
}

/// The length of what [`encode`] gives with no compression.
pub fn encoded_size(term: Term<'_>, options: EncodeOptions) -> Result<usize, EncodeError> {
    let mut size = 1 + if options.local { LOCAL_HEADER.len() } else { 0 };
    Encoder::new(&mut size, options, usize::MAX).run(term)?;
    Ok(size)
}

/// Appends the encoding with no version byte and no compression.
pub fn encode_body(term: Term<'_>, options: EncodeOptions, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    let start = out.len();
    if options.local {
        out.extend_from_slice(&LOCAL_HEADER);
    }
    Encoder::new(out, options, usize::MAX).run(term)?;
    if options.local {
        let checksum = local_checksum(&out[start + 5..]);
        out[start + 1..start + 5].copy_from_slice(&checksum);
    }
    Ok(())
}

/// A binary whose bytes belong in an encoding, and were not copied there.
#[derive(Clone, Copy)]
pub struct Gap<'a> {
    /// They go before the byte at this offset.
    pub offset: usize,
    /// It starts and ends at whole bytes.
    pub binary: Term<'a>,
}

/// Like [`encode_body`], but leaves out the binaries of at least `least_bytes`. It ignores `local`.
pub fn encode_with_gaps<'a>(
    term: Term<'a>,
    options: EncodeOptions,
    least_bytes: usize,
    out: &mut Vec<u8>,
) -> Result<Vec<Gap<'a>>, EncodeError> {
    let mut encoder = Encoder::new(out, EncodeOptions { local: false, ..options }, least_bytes);
    encoder.run(term)?;
    Ok(encoder.gaps)
}

#[inline]
fn size_field(size: usize) -> Result<[u8; 4], EncodeError> {
    u32::try_from(size).map(u32::to_be_bytes).map_err(|_| EncodeError)
}

/// Where an encoding goes.
trait Sink {
    fn put(&mut self, bytes: &[u8]);
    fn len(&self) -> usize;
    fn truncate(&mut self, len: usize);
    fn replace(&mut self, at: usize, bytes: &[u8]);

    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.put(&[byte]);
    }
}

impl Sink for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    fn len(&self) -> usize {
        Vec::len(self)
    }

    fn truncate(&mut self, len: usize) {
        Vec::truncate(self, len);
    }

    fn replace(&mut self, at: usize, bytes: &[u8]) {
        self[at..][..bytes.len()].copy_from_slice(bytes);
    }
}

/// Only counts the bytes.
impl Sink for usize {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        *self += bytes.len();
    }

    fn len(&self) -> usize {
        *self
    }

    fn truncate(&mut self, len: usize) {
        *self = len;
    }

    fn replace(&mut self, _at: usize, _bytes: &[u8]) {}
}

struct Encoder<'a, 'o, S> {
    out: &'o mut S,
    options: EncodeOptions,
    least_gap: usize,
    gaps: Vec<Gap<'a>>,
    gap_bytes: usize,
}

impl<'a, 'o, S: Sink> Encoder<'a, 'o, S> {
    #[inline]
    fn new(out: &'o mut S, options: EncodeOptions, least_gap: usize) -> Self {
        Encoder { out, options, least_gap, gaps: Vec::new(), gap_bytes: 0 }
    }

    fn run(&mut self, term: Term<'a>) -> Result<(), EncodeError> {
        self.walk(term, Depth::default())
    }

    fn walk(&mut self, mut term: Term<'a>, depth: Depth) -> Result<(), EncodeError> {
        while let Some(last) = self.term(term, depth)? {
            term = last;
        }
        Ok(())
    }

    #[inline(always)]
    fn each(&mut self, terms: impl IntoIterator<Item = Term<'a>>, depth: Depth) -> Result<(), EncodeError> {
        terms.into_iter().try_for_each(|term| depth.deeper(|depth| self.walk(term, depth)))
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.out.put(bytes);
    }

    #[inline(always)]
    fn sized(&mut self, tag: u8, size: usize) -> Result<(), EncodeError> {
        let [a, b, c, d] = size_field(size)?;
        self.put(&[tag, a, b, c, d]);
        Ok(())
    }

    #[inline(always)]
    fn short_or_long(&mut self, short: u8, long: u8, size: usize) -> Result<(), EncodeError> {
        u8::try_from(size).map(|size| self.put(&[short, size])).or_else(|_| self.sized(long, size))
    }

    /// Writes `term`, or all but the term that it ends with, which it then returns.
    #[inline(always)]
    fn term(&mut self, term: Term<'a>, depth: Depth) -> Result<Option<Term<'a>>, EncodeError> {
        match term.view() {
            View::Small(small) if i32::try_from(small).is_ok() => {
                self.short_or_long(tag::SMALL_INTEGER, tag::INTEGER, small as u32 as usize)?;
            }
            View::Small(_) | View::Big(_) => {
                let integer = term.as_integer().ok_or(EncodeError)?;
                let size = integer.bit_length().div_ceil(8);
                self.short_or_long(tag::SMALL_BIG, tag::LARGE_BIG, size)?;
                self.out.push(integer.negative.into());
                integer
                    .magnitude()
                    .iter()
                    .flat_map(|word| word.to_le_bytes())
                    .take(size)
                    .for_each(|byte| self.out.push(byte));
            }
            View::Float(float) if self.options.minor_version == 0 => {
                let mut text = format_scientific(float, 20);
                text.resize(FLOAT_TEXT_BYTES, 0);
                self.out.push(tag::FLOAT);
                self.put(&text);
            }
            View::Float(float) => {
                self.out.push(tag::NEW_FLOAT);
                self.put(&float.to_be_bytes());
            }
            View::Atom(atom) => self.atom(atom),
            View::Nil => self.out.push(tag::NIL),
            View::Cons(..) => return self.list(term, depth),
            View::Tuple(elements) => {
                self.short_or_long(tag::SMALL_TUPLE, tag::LARGE_TUPLE, elements.len())?;
                if let Some((&last, others)) = elements.split_last() {
                    return self.each(others.iter().copied(), depth).map(|()| Some(last));
                }
            }
            View::Map => {
                let map = term.as_map().ok_or(EncodeError)?;
                self.sized(tag::MAP, map.len())?;
                match map.flat() {
                    Some((keys, values)) => keys
                        .iter()
                        .zip(values)
                        .try_for_each(|(&key, &value)| self.each([key, value], depth))?,
                    None => self.large_map(map, depth)?,
                }
            }
            View::Record(record) => {
                self.sized(tag::RECORD, record.values.len())?;
                self.out.push(record.is_exported().into());
                self.atom(record.module());
                self.atom(record.name());
                self.each(record.field_names().iter().chain(record.values).copied(), depth)?;
            }
            View::Bits(bits) => {
                let odd = (bits.len() % 8) as u8;
                self.sized(if odd == 0 { tag::BINARY } else { tag::BIT_BINARY }, bits.len().div_ceil(8))?;
                (odd != 0).then_some(odd).into_iter().for_each(|byte| self.out.push(byte));
                match bits.data().to_bytes() {
                    Cow::Borrowed(bytes) if bytes.len() >= self.least_gap && odd == 0 => {
                        self.gaps.push(Gap { offset: self.out.len(), binary: term });
                        self.gap_bytes += bytes.len();
                    }
                    bytes => self.put(&bytes),
                }
            }
            View::Fun(fun) => self.fun(fun, depth)?,
            _ => self.identifier(term)?,
        }
        Ok(None)
    }

    #[inline(never)]
    fn large_map(&mut self, map: Map<'a>, depth: Depth) -> Result<(), EncodeError> {
        let pairs = if self.options.deterministic { map.sorted() } else { map.iter().collect() };
        self.each(pairs.into_iter().flat_map(|(key, value)| [key, value]), depth)
    }

    #[inline]
    fn atom(&mut self, atom: Atom) {
        let text = atom.text();
        if self.options.minor_version < 2 && text.chars().all(|character| character <= '\u{ff}') {
            self.put(&[tag::ATOM, 0, text.chars().count() as u8]);
            return text.chars().map(|character| character as u8).for_each(|byte| self.out.push(byte));
        }
        match (text.len() as u16).to_be_bytes() {
            // A copy of a fixed size needs no call.
            [0, size @ ..=8] => {
                let [a, b, c, d, e, f, g, h] = atom.prefix().to_be_bytes();
                self.put(&[tag::SMALL_ATOM_UTF8, size, a, b, c, d, e, f, g, h]);
                return self.out.truncate(self.out.len() + text.len() - 8);
            }
            [0, size] => self.put(&[tag::SMALL_ATOM_UTF8, size]),
            [high, low] => self.put(&[tag::ATOM_UTF8, high, low]),
        }
        self.put(text.as_bytes());
    }

    /// Returns the tail, unless it was written as a string.
    fn list(&mut self, list: Term<'a>, depth: Depth) -> Result<Option<Term<'a>>, EncodeError> {
        let start = self.out.len();
        self.put(&[tag::STRING, 0, 0]);
        let mut rest = list;
        while let Some((byte, tail)) = rest.as_cons().and_then(|(head, tail)| Some((head.decode()?, tail))) {
            self.out.push(byte);
            rest = tail;
        }
        if let Some(size) = u16::try_from(self.out.len() - start - 3).ok().filter(|_| rest.is_nil()) {
            self.out.replace(start + 1, &size.to_be_bytes());
            return Ok(None);
        }
        self.out.truncate(start);
        self.put(&[tag::LIST, 0, 0, 0, 0]);
        let (mut cells, mut count) = (list.cells(), 0);
        self.each(cells.by_ref().inspect(|_| count += 1), depth)?;
        self.out.replace(start + 1, &size_field(count)?);
        Ok(Some(cells.rest()))
    }

    #[inline(never)]
    fn fun(&mut self, Fun { callable, captured }: Fun<'a>, depth: Depth) -> Result<(), EncodeError> {
        match callable.name {
            CallableName::Export(name) => {
                self.out.push(tag::EXPORT);
                self.atom(callable.module);
                self.atom(name);
                self.short_or_long(tag::SMALL_INTEGER, tag::INTEGER, callable.arity as usize)
            }
            CallableName::Lambda(lambda) => {
                let (start, gap_bytes) = (self.out.len() + 1, self.gap_bytes);
                self.put(&[tag::NEW_FUN, 0, 0, 0, 0, callable.arity as u8]);
                self.put(&lambda.module_md5);
                self.put(&lambda.index.to_be_bytes());
                self.put(&lambda.captured.to_be_bytes());
                self.atom(callable.module);
                self.short_or_long(tag::SMALL_INTEGER, tag::INTEGER, lambda.index as usize)?;
                self.short_or_long(tag::SMALL_INTEGER, tag::INTEGER, lambda.old_uniq as usize)?;
                // Funs no longer record who made them, and name the first process instead.
                self.identifier(Pid(0).term())?;
                self.each(captured.iter().copied(), depth)?;
                let size = size_field(self.out.len() - start + self.gap_bytes - gap_bytes)?;
                self.out.replace(start, &size);
                Ok(())
            }
        }
    }

    #[inline(never)]
    fn identifier(&mut self, term: Term<'a>) -> Result<(), EncodeError> {
        let identity = term.identity().ok_or(EncodeError)?;
        term.as_resource().inspect(|resource| resource.publish());
        match identity.kind {
            Kind::ExternalPid => self.out.push(tag::NEW_PID),
            Kind::ExternalPort => self.out.push(tag::V4_PORT),
            _ => self.put(&[tag::NEWER_REFERENCE, 0, identity.numbers.len() as u8]),
        }
        let creation = if self.options.local && identity.node.is_none() {
            self.out.push(tag::NIL);
            [0; 4]
        } else {
            let (name, creation) = identity.node.unwrap_or_else(this_node);
            self.atom(name);
            creation.to_be_bytes()
        };
        let (reference, width) = (identity.kind == Kind::ExternalRef, if term.is_port() { 8 } else { 4 });
        self.put(if reference { &creation } else { &[] });
        identity.numbers.iter().for_each(|number| self.put(&number.to_be_bytes()[8 - width..]));
        self.put(if reference { &[] } else { &creation });
        Ok(())
    }
}
