//! The headers of packets, with the atom cache and the fragments that they describe.

use std::sync::Arc;

use foldhash::HashMap;
use purlin_term::external::{self, DecodeOptions, VERSION};
use purlin_term::{Atom, Heap, Term};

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
const CACHE_SIZE: usize = 2048;

/// `left` counts this fragment and those after it.
pub fn fragment(sequence: u64, left: u64, is_first: bool) -> impl Iterator<Item = u8> {
    let tag = [VERSION, if is_first { FIRST_FRAGMENT } else { NEXT_FRAGMENT }];
    tag.into_iter().chain(sequence.to_be_bytes()).chain(left.to_be_bytes())
}

/// A packet that came in fragments, after its header.
#[derive(Default)]
pub struct Joined {
    atoms: Vec<Atom>,
    bytes: Vec<u8>,
}

impl Joined {
    /// The terms from `offset` on.
    pub fn terms(&self, offset: usize) -> Terms<'_> {
        Terms { bytes: &self.bytes, offset, atoms: Some(&self.atoms) }
    }
}

pub enum Packet<'p> {
    /// A tick, or a fragment that is not the last.
    Nothing,
    Whole(Terms<'p>),
    Joined(Arc<Joined>),
}

/// The terms of a packet that have yet to be decoded.
pub struct Terms<'p> {
    bytes: &'p [u8],
    pub offset: usize,
    /// Those that the header lists, if there is one.
    atoms: Option<&'p [Atom]>,
}

impl Terms<'_> {
    pub fn next<'a>(&mut self, heap: &'a Heap) -> Result<Term<'a>, Malformed> {
        let rest = &self.bytes[self.offset..];
        let decoded = match self.atoms {
            Some(atom_cache) => external::decode_body(heap, rest, DecodeOptions { safe: false, atom_cache }),
            None => external::decode(heap, rest, DecodeOptions::default()),
        };
        let (term, used) = decoded.map_err(|_| Malformed)?;
        self.offset += used;
        Ok(term)
    }
}

/// What earlier packets of a connection have left for later ones.
#[derive(Default)]
pub struct Reader {
    cache: Vec<Option<Atom>>,
    atoms: Vec<Atom>,
    /// By sequence, with the number of fragments to come.
    unfinished: HashMap<u64, (u64, Joined)>,
}

impl Reader {
    pub fn read<'p>(&'p mut self, packet: &'p [u8]) -> Option<Packet<'p>> {
        let (tag, mut rest) = match packet {
            [] => return Some(Packet::Nothing),
            [PASS_THROUGH, bytes @ ..] => {
                return Some(Packet::Whole(Terms { bytes, offset: 0, atoms: None }));
            }
            [VERSION, tag @ (WHOLE | FIRST_FRAGMENT | NEXT_FRAGMENT), rest @ ..] => (*tag, rest),
            _ => return None,
        };
        let mut number = || Some(u64::from_be_bytes(rest.split_off(..8)?.try_into().ok()?));
        let (sequence, left) = if tag == WHOLE { (0, 1) } else { (number()?, number()?) };
        let mut joined = if tag == NEXT_FRAGMENT {
            self.unfinished.remove(&sequence).filter(|known| known.0 == left)?.1
        } else {
            self.read_atoms(&mut rest)?;
            if left == 1 {
                return Some(Packet::Whole(Terms { bytes: rest, offset: 0, atoms: Some(&self.atoms) }));
            }
            let mut bytes = Vec::new();
            // The count is only a claim, so a refusal is no fault, and the pages are not touched yet.
            _ = bytes.try_reserve_exact(rest.len().saturating_mul(left as usize).min(1 << 30));
            Joined { atoms: self.atoms.clone(), bytes }
        };
        joined.bytes.extend_from_slice(rest);
        match left.checked_sub(1)? {
            0 => Some(Packet::Joined(Arc::new(joined))),
            left => self.unfinished.insert(sequence, (left, joined)).is_none().then_some(Packet::Nothing),
        }
    }

    fn read_atoms(&mut self, rest: &mut &[u8]) -> Option<()> {
        self.atoms.clear();
        let count = usize::from(*rest.split_off_first()?);
        if count == 0 {
            return Some(());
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
            self.atoms.push((*entry)?);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_term(reader: &mut Reader, packet: &[u8]) -> Option<String> {
        let heap = Heap::new();
        match reader.read(packet)? {
            Packet::Nothing => Some(String::new()),
            Packet::Whole(mut terms) => Some(terms.next(&heap).ok()?.to_string()),
            Packet::Joined(joined) => Some(joined.terms(0).next(&heap).ok()?.to_string()),
        }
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
