//! The headers of packets, with the atom cache and the fragments that they describe.

use foldhash::HashMap;
use purlin_term::external::{self, DecodeOptions, SharedInput, VERSION};
use purlin_term::{Atom, Heap, Term};
use smallvec::SmallVec;

use super::Malformed;

/// Starts a packet from a node that uses no headers. Each term after it has a version byte.
pub const PASS_THROUGH: u8 = 112;
const WHOLE: u8 = 68;
const FIRST_FRAGMENT: u8 = 69;
const NEXT_FRAGMENT: u8 = 70;
/// The header of a whole packet that uses no cached atoms.
pub const PLAIN: [u8; 3] = [VERSION, WHOLE, 0];
/// What a fragment's header replaces of [`PLAIN`].
pub const TAG_BYTES: usize = 2;
/// The most that this node sends in one, and stock too.
pub const FRAGMENT_BYTES: usize = 64 << 10;
const CACHE_SIZE: usize = 2048;

/// `left` counts this fragment and those after it.
pub fn fragment(sequence: u64, left: u64, is_first: bool) -> impl Iterator<Item = u8> {
    let tag = [VERSION, if is_first { FIRST_FRAGMENT } else { NEXT_FRAGMENT }];
    tag.into_iter().chain(sequence.to_be_bytes()).chain(left.to_be_bytes())
}

/// A packet that is coming in fragments, after its header.
struct Unfinished {
    fragments_left: u64,
    atoms: Atoms,
    bytes: Vec<u8>,
}

/// Those that a header lists.
type Atoms = SmallVec<[Atom; 12]>;

enum Bytes<'p> {
    Borrowed(&'p [u8]),
    Copied(Box<[u8]>),
    Joined(SharedInput),
}

/// The terms of a packet.
pub struct Terms<'p> {
    bytes: Bytes<'p>,
    /// Where the first that has not been decoded starts.
    offset: usize,
    /// Absent if there was no header.
    atoms: Option<Atoms>,
}

impl Terms<'_> {
    pub fn rest(&self) -> &[u8] {
        let all = match &self.bytes {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Copied(bytes) => &**bytes,
            Bytes::Joined(input) => input.bytes(),
        };
        &all[self.offset..]
    }

    /// The next term, and its size.
    pub fn peek<'a>(&self, heap: &'a Heap) -> Result<(Term<'a>, usize), Malformed> {
        let source = if let Bytes::Joined(input) = &self.bytes { Some(input) } else { None };
        let decoded = match &self.atoms {
            Some(atom_cache) => {
                external::decode_body(heap, self.rest(), DecodeOptions { safe: false, atom_cache, source })
            }
            None => external::decode(heap, self.rest(), DecodeOptions::default()),
        };
        decoded.map_err(|_| Malformed)
    }

    pub fn next<'a>(&mut self, heap: &'a Heap) -> Result<Term<'a>, Malformed> {
        self.peek(heap).map(|(term, used)| {
            self.offset += used;
            term
        })
    }

    /// The rest, to be decoded later.
    pub fn keep(self) -> Terms<'static> {
        match self.bytes {
            Bytes::Joined(input) => {
                Terms { bytes: Bytes::Joined(input), offset: self.offset, atoms: self.atoms }
            }
            _ => Terms { bytes: Bytes::Copied(self.rest().into()), offset: 0, atoms: self.atoms },
        }
    }
}

/// What earlier packets of a connection have left for later ones.
#[derive(Default)]
pub struct Reader {
    cache: Vec<Option<Atom>>,
    /// By sequence.
    unfinished: HashMap<u64, Unfinished>,
}

impl Reader {
    /// Gives nothing for a tick, or for a fragment that is not the last.
    pub fn read<'p>(&mut self, packet: &'p [u8]) -> Result<Option<Terms<'p>>, Malformed> {
        let complete = |bytes, atoms| Ok(Some(Terms { bytes, offset: 0, atoms }));
        let (tag, mut rest) = match packet {
            [] => return Ok(None),
            [PASS_THROUGH, bytes @ ..] => return complete(Bytes::Borrowed(bytes), None),
            [VERSION, tag @ (WHOLE | FIRST_FRAGMENT | NEXT_FRAGMENT), rest @ ..] => (*tag, rest),
            _ => return Err(Malformed),
        };
        let mut number = || Some(u64::from_be_bytes(rest.split_off(..8)?.try_into().ok()?));
        let (sequence, left) = if tag == WHOLE { (0, 1) } else { number().zip(number()).ok_or(Malformed)? };
        let mut joined = if tag == NEXT_FRAGMENT {
            self.unfinished.remove(&sequence).filter(|known| known.fragments_left == left).ok_or(Malformed)?
        } else {
            let atoms = self.read_atoms(&mut rest).ok_or(Malformed)?;
            if left == 1 {
                return complete(Bytes::Borrowed(rest), Some(atoms));
            }
            let mut bytes = Vec::new();
            // The count is only a claim, so a refusal is no fault, and the pages are not touched yet.
            _ = bytes.try_reserve_exact(FRAGMENT_BYTES.saturating_mul(left as usize).min(1 << 30) + 1024);
            Unfinished { fragments_left: left, atoms, bytes }
        };
        joined.bytes.extend_from_slice(rest);
        joined.fragments_left = left.checked_sub(1).ok_or(Malformed)?;
        match joined.fragments_left {
            0 => complete(Bytes::Joined(SharedInput::new(joined.bytes)), Some(joined.atoms)),
            _ => self.unfinished.insert(sequence, joined).map_or(Ok(None), |_| Err(Malformed)),
        }
    }

    fn read_atoms(&mut self, rest: &mut &[u8]) -> Option<Atoms> {
        let mut atoms = Atoms::new();
        let count = usize::from(*rest.split_off_first()?);
        if count == 0 {
            return Some(atoms);
        }
        self.cache.resize(CACHE_SIZE, None);
        let halves = rest.split_off(..count / 2 + 1)?;
        let half = |index: usize| usize::from(halves[index / 2] >> (index % 2 * 4) & 15);
        let length_bytes = 1 + (half(count) & 1);
        for flags in (0..count).map(half) {
            let entry = &mut self.cache[(flags & 7) << 8 | usize::from(*rest.split_off_first()?)];
            if flags & 8 != 0 {
                let length =
                    rest.split_off(..length_bytes)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
                *entry = Some(Atom::new(str::from_utf8(rest.split_off(..length)?).ok()?).ok()?);
            }
            atoms.push((*entry)?);
        }
        Some(atoms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_term(reader: &mut Reader, packet: &[u8]) -> Option<String> {
        let heap = Heap::new();
        let Some(mut terms) = reader.read(packet).ok()? else { return Some(String::new()) };
        Some(terms.next(&heap).ok()?.to_string())
    }

    #[test]
    fn an_atom_stays_cached_and_an_empty_entry_is_refused() {
        let mut reader = Reader::default();
        assert_eq!(first_term(&mut reader, &[131, 68, 1, 0x0b, 7, 2, b'h', b'i', 82, 0]).unwrap(), "hi");
        assert_eq!(first_term(&mut reader, &[131, 68, 1, 0x03, 7, 82, 0]).unwrap(), "hi");
        assert_eq!(first_term(&mut reader, &[131, 68, 1, 0x03, 8, 82, 0]), None);
    }

    #[test]
    fn fragments_of_two_packets_may_alternate_but_not_skip() {
        let mut reader = Reader::default();
        let mut send = |sequence, left, is_first, bytes: &[u8]| {
            first_term(
                &mut reader,
                &fragment(sequence, left, is_first).chain(bytes.iter().copied()).collect::<Vec<_>>(),
            )
        };
        assert_eq!(send(1, 2, true, &[0, 97]).unwrap(), "");
        assert_eq!(send(2, 3, true, &[0, 97]).unwrap(), "");
        assert_eq!(send(1, 1, false, &[42]).unwrap(), "42");
        assert_eq!(send(2, 1, false, &[42]), None);
        assert_eq!(send(3, 0, true, &[0, 106]), None);
    }
}
