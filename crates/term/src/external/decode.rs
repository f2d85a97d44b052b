//! Bytes to terms. A container is built after its contents, so a claimed size allocates nothing.

use std::io::Read;
use std::sync::Arc;

use flate2::bufread::ZlibDecoder;
use smallvec::{SmallVec, smallvec};

use super::{FLOAT_TEXT_BYTES, VERSION, local_checksum, tag};
use crate::callable::Lambda;
use crate::identifier::{Identity, REFERENCE_LOW_BITS};
use crate::layout::{Kind, MAX_TUPLE_ARITY};
use crate::number::text::parse_float;
use crate::{Atom, BitSlice, Callable, Heap, Resource, Term};

#[derive(Clone, Copy, Default)]
pub struct DecodeOptions<'c> {
    /// Refuses to make new atoms and new external funs.
    pub safe: bool,
    /// The atoms of the distribution header that came before the term.
    pub atom_cache: &'c [Atom],
    /// What holds the input. A binary that takes up much of it is not copied.
    pub source: Option<&'c SharedInput>,
}

/// Input that decoded binaries can point into.
pub struct SharedInput(Arc<Resource>);

/// What may be read after the end of a binary.
const SPARE_BYTES: usize = 8;

impl SharedInput {
    pub fn new(mut bytes: Vec<u8>) -> SharedInput {
        bytes.reserve_exact(SPARE_BYTES);
        bytes.extend([0; SPARE_BYTES]);
        let size = bytes.len();
        SharedInput(Resource::new(bytes, size))
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.get::<Vec<u8>>().map_or(&[], |bytes| &bytes[..bytes.len() - SPARE_BYTES])
    }

    fn lend<'a>(&self, heap: &'a Heap, part: &[u8]) -> Option<Term<'a>> {
        let (all, range) = (self.bytes().as_ptr_range(), part.as_ptr_range());
        let is_worthwhile = part.len() >= (self.bytes().len() / 2).max(1024);
        // SAFETY: the part is inside the resource's bytes, which never change and have spare ones after them.
        (is_worthwhile && all.start <= range.start && range.end <= all.end)
            .then(|| unsafe { heap.lent_binary(self.0.clone(), part) })
    }
}

/// The bytes are not a term, or not one that the options allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DecodeError;

/// The term at the start of `bytes`, from the version byte on, and how many bytes it takes.
pub fn decode<'a>(
    heap: &'a Heap,
    bytes: &[u8],
    options: DecodeOptions<'_>,
) -> Result<(Term<'a>, usize), DecodeError> {
    match *bytes {
        [VERSION, tag::COMPRESSED, a, b, c, d, ref compressed @ ..] => {
            let size = u32::from_be_bytes([a, b, c, d]) as usize;
            let mut body = Vec::with_capacity(size.min(compressed.len() * 16));
            let mut stream = ZlibDecoder::new(compressed);
            if (&mut stream).take(size as u64 + 1).read_to_end(&mut body).ok() != Some(size) {
                return Err(DecodeError);
            }
            Ok((decode_body(heap, &body, options)?.0, 6 + stream.total_in() as usize))
        }
        [VERSION, ref body @ ..] => decode_body(heap, body, options).map(|(term, used)| (term, used + 1)),
        _ => Err(DecodeError),
    }
}

/// Like [`decode`], with no version byte and no compression.
pub fn decode_body<'a>(
    heap: &'a Heap,
    bytes: &[u8],
    options: DecodeOptions<'_>,
) -> Result<(Term<'a>, usize), DecodeError> {
    let mut decoder = Decoder { heap, rest: bytes, options, local: false };
    let term = decoder.run().ok_or(DecodeError)?;
    Ok((term, bytes.len() - decoder.rest.len()))
}

/// What to make of some terms that follow.
#[derive(Clone, Copy)]
enum Container<'a> {
    Tuple,
    List,
    Map,
    Record(Term<'a>),
    Fun(&'static Callable),
    /// The offset of a local term's checksum from the end of the input.
    Local(usize),
}

enum Item<'a> {
    Term(Term<'a>),
    Open(Container<'a>, usize),
}

struct Decoder<'a, 'b> {
    heap: &'a Heap,
    rest: &'b [u8],
    options: DecodeOptions<'b>,
    local: bool,
}

impl<'a, 'b> Decoder<'a, 'b> {
    fn run(&mut self) -> Option<Term<'a>> {
        let input = self.rest;
        let mut values = SmallVec::<[Term<'a>; 64]>::new();
        // Each unfinished container, with where its contents start and end in `values`.
        let mut open = SmallVec::<[(Container<'a>, usize, usize); 16]>::new();
        loop {
            match self.item()? {
                Item::Term(term) => values.push(term),
                Item::Open(_, count) if count > self.rest.len() => return None,
                Item::Open(container, count) => open.push((container, values.len(), values.len() + count)),
            }
            loop {
                let Some(&(container, start, end)) = open.last() else { return values.pop() };
                if values.len() < end {
                    break;
                }
                let term = self.close(container, &values[start..], input)?;
                open.pop();
                values.truncate(start);
                values.push(term);
            }
        }
    }

    #[inline]
    fn close(&mut self, container: Container<'a>, contents: &[Term<'a>], input: &[u8]) -> Option<Term<'a>> {
        let heap = self.heap;
        match container {
            Container::Tuple => Some(heap.tuple(contents)),
            Container::List => {
                contents.split_last().map(|(&tail, heads)| heap.list_with_tail(heads.iter().copied(), tail))
            }
            Container::Map => {
                let map = heap.map_from(contents.as_chunks().0.iter().map(|&[key, value]| (key, value)));
                (map.as_map()?.len() * 2 == contents.len()).then_some(map)
            }
            Container::Record(definition) => Some(heap.record(definition, contents)),
            Container::Fun(callable) => Some(heap.fun(callable, contents.iter().copied())),
            Container::Local(from_end) => {
                self.local = false;
                let (checksum, body) =
                    input[input.len() - from_end..input.len() - self.rest.len()].split_first_chunk()?;
                (*checksum == local_checksum(body)).then_some(contents[0])
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, count: usize) -> Option<&'b [u8]> {
        self.rest.split_off(..count)
    }

    /// An unsigned number of `width` bytes.
    #[inline(always)]
    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    /// Bytes that come after their count.
    #[inline(always)]
    fn counted(&mut self, width: usize) -> Option<&'b [u8]> {
        let count = self.number(width)?;
        self.take(count)
    }

    #[inline(always)]
    fn item(&mut self) -> Option<Item<'a>> {
        let heap = self.heap;
        Some(Item::Term(match self.byte()? {
            tag::SMALL_TUPLE => return Some(Item::Open(Container::Tuple, self.number(1)?)),
            tag::LARGE_TUPLE => {
                return Some(Item::Open(
                    Container::Tuple,
                    self.number(4).filter(|&arity| arity <= MAX_TUPLE_ARITY)?,
                ));
            }
            tag::LIST => return Some(Item::Open(Container::List, self.number(4)? + 1)),
            tag::MAP => return Some(Item::Open(Container::Map, self.number(4)? * 2)),
            tag::RECORD => return self.record(),
            tag::NEW_FUN => return self.lambda(),
            tag::LOCAL if !self.local => {
                self.local = true;
                self.take(4)?;
                return Some(Item::Open(Container::Local(self.rest.len() + 4), 1));
            }
            tag::SMALL_INTEGER => Term::size(self.number(1)?),
            tag::INTEGER => Term::int(self.number(4)? as i32),
            tag::NIL => Term::NIL,
            tag::STRING => heap.list(self.counted(2)?.iter().copied()),
            tag::BINARY => {
                let bytes = self.counted(4)?;
                self.options
                    .source
                    .and_then(|source| source.lend(heap, bytes))
                    .unwrap_or_else(|| heap.binary(bytes))
            }
            tag::BIT_BINARY => {
                let (count, used) = (self.number(4)?, self.number(1)?);
                if used > 8 || (count == 0) != (used == 0) {
                    return None;
                }
                heap.bitstring(BitSlice::new(self.take(count)?, 0, (count * 8 + used).saturating_sub(8)))
            }
            tag::NEW_FLOAT => {
                heap.float(Some(f64::from_bits(self.number(8)? as u64)).filter(|float| float.is_finite())?)
            }
            tag::FLOAT => heap.float(parse_float(self.take(FLOAT_TEXT_BYTES)?)?),
            tag::SMALL_BIG => self.big(1)?,
            tag::LARGE_BIG => self.big(4)?,
            tag::EXPORT => {
                let (module, name) = (self.atom()?, self.atom()?);
                let arity = self.integer().filter(|&arity| arity <= 255)?;
                match self.options.safe {
                    true => heap.fun(Callable::existing_export(module, name, arity)?, []),
                    false => heap.fun(Callable::export(module, name, arity), []),
                }
            }
            tag @ (tag::PID | tag::NEW_PID | tag::PORT | tag::NEW_PORT | tag::V4_PORT) => {
                self.pid_or_port(tag)?
            }
            tag @ (tag::REFERENCE | tag::NEW_REFERENCE | tag::NEWER_REFERENCE) => self.reference(tag)?,
            tag => self.atom_after(tag)?.term(),
        }))
    }

    fn big(&mut self, width: usize) -> Option<Term<'a>> {
        let (count, sign) = (self.number(width)?, self.byte()?);
        self.heap.integer_from_bytes(sign != 0, self.take(count)?).ok()
    }

    /// An integer term that is a field of a fun.
    fn integer(&mut self) -> Option<u32> {
        match self.byte()? {
            tag::SMALL_INTEGER => Some(self.number(1)? as u32),
            tag::INTEGER => Some(self.number(4)? as u32),
            tag::SMALL_BIG => self.big(1)?.decode(),
            _ => None,
        }
    }

    fn atom(&mut self) -> Option<Atom> {
        let tag = self.byte()?;
        self.atom_after(tag)
    }

    fn atom_after(&mut self, tag: u8) -> Option<Atom> {
        let bytes = match tag {
            tag::SMALL_ATOM_UTF8 | tag::SMALL_ATOM => self.counted(1)?,
            tag::ATOM_UTF8 | tag::ATOM => self.counted(2)?,
            tag::ATOM_CACHE_REF => return self.options.atom_cache.get(self.number(1)?).copied(),
            _ => return None,
        };
        let intern = |text: &str| if self.options.safe { Atom::existing(text) } else { Atom::new(text).ok() };
        if matches!(tag, tag::ATOM | tag::SMALL_ATOM) && !bytes.is_ascii() {
            intern(&bytes.iter().copied().map(char::from).collect::<String>())
        } else {
            Atom::recalled(bytes, intern)
        }
    }

    fn record(&mut self) -> Option<Item<'a>> {
        let (count, flags) = (self.number(4)?, self.byte().filter(|&flags| flags <= 1)?);
        let (module, name) = (self.atom()?, self.atom()?);
        let fields = (0..count).map(|_| self.atom()).collect::<Option<SmallVec<[Atom; 16]>>>()?;
        let mut sorted = fields.clone();
        sorted.sort_unstable_by_key(|field| field.0);
        let distinct = sorted.windows(2).all(|pair| pair[0] != pair[1]);
        distinct.then(|| {
            Item::Open(
                Container::Record(self.heap.record_definition(module, name, flags == 1, &fields)),
                count,
            )
        })
    }

    fn lambda(&mut self) -> Option<Item<'a>> {
        let (_size, arity, module_md5) = (self.number(4)?, self.number(1)?, self.take(16)?.try_into().ok()?);
        let (index, captured) = (self.number(4)? as u32, self.number(4).filter(|&count| count <= 255)?);
        let (module, _old_index, old_uniq) = (self.atom()?, self.integer()?, self.integer()?);
        let creator = self.byte().filter(|&tag| matches!(tag, tag::PID | tag::NEW_PID))?;
        self.pid_or_port(creator)?;
        let lambda = Lambda { module_md5, index, old_uniq, captured: captured as u32 };
        Some(Item::Open(Container::Fun(Callable::lambda(module, lambda, arity as u32)), captured))
    }

    /// A node's name, or none where a local term stands for this node.
    fn node(&mut self) -> Option<Option<Atom>> {
        match self.byte()? {
            tag::NIL if self.local => Some(None),
            tag => self.atom_after(tag).map(Some),
        }
    }

    fn creation(&mut self, old: bool) -> Option<u32> {
        if old {
            self.byte().filter(|&creation| creation < 4).map(u32::from)
        } else {
            Some(self.number(4)? as u32)
        }
    }

    fn pid_or_port(&mut self, tag: u8) -> Option<Term<'a>> {
        let node = self.node()?;
        let (kind, numbers) = match tag {
            tag::PID | tag::NEW_PID => {
                (Kind::ExternalPid, smallvec![self.number(4)? as u64, self.number(4)? as u64])
            }
            _ => {
                (Kind::ExternalPort, smallvec![self.number(if tag == tag::V4_PORT { 8 } else { 4 })? as u64])
            }
        };
        let creation = self.creation(matches!(tag, tag::PID | tag::PORT))?;
        Identity { kind, node: node.map(|name| (name, creation)), numbers }.to_term(self.heap)
    }

    fn reference(&mut self, tag: u8) -> Option<Term<'a>> {
        let (node, numbers, creation): (_, SmallVec<[u64; 5]>, _);
        if tag == tag::REFERENCE {
            (node, numbers, creation) =
                (self.node()?, smallvec![self.number(4)? as u64], self.creation(true)?);
        } else {
            let count = self.number(2).filter(|count| (1..=5).contains(count))?;
            (node, creation) = (self.node()?, self.creation(tag == tag::NEW_REFERENCE)?);
            numbers = (0..count).map(|_| Some(self.number(4)? as u64)).collect::<Option<_>>()?;
        }
        (tag == tag::NEWER_REFERENCE || numbers[0] >> REFERENCE_LOW_BITS == 0).then_some(())?;
        Identity { kind: Kind::ExternalRef, node: node.map(|name| (name, creation)), numbers }
            .to_term(self.heap)
    }
}
