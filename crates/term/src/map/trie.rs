//! Large maps: a 16-way hash trie whose shape depends only on its keys.
//!
//! A node is a bitmap, then its own keys and values in turn, then its children; the root has the
//! number of keys in front. The bitmap's low half marks the slots that hold a pair, and its high half
//! those that hold a child. A child has at least two keys under it. Keys with the same whole hash
//! share a node at [`BOTTOM`], in key order and with an empty bitmap. That bounds the recursion here.

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use super::{MAX_FLAT, Map, Pair, Terms, flat};
use crate::layout::Kind;
use crate::order::{compare_exact, equal_exact};
use crate::{Heap, Term, hash};

const BOTTOM: u32 = 16;

/// The fields of a node from its bitmap on.
#[derive(Clone, Copy)]
pub(super) struct Node<'a>(Terms<'a>);

#[derive(Clone, Copy)]
enum Slot<'a> {
    Empty,
    Pair(Term<'a>, Term<'a>),
    Child(Term<'a>),
}

/// The bit of the slot that `hash` selects. High bits go first, so that hash order is slot order.
#[inline(always)]
fn slot_bit(hash: u64, depth: u32) -> u32 {
    1 << (hash << (4 * depth) >> 60)
}

impl<'a> Node<'a> {
    #[inline(always)]
    pub fn root(map: Map<'a>) -> Node<'a> {
        Node(&root_fields(map)[1..])
    }

    #[inline(always)]
    pub fn of(child: Term<'a>) -> Node<'a> {
        Node(child.fields_of(Kind::MapNode).unwrap_or_default())
    }

    #[inline(always)]
    fn bitmap(self) -> u32 {
        (self.0[0].word() >> crate::layout::TAG_BITS) as u32
    }

    /// The node's keys and values in turn, and its children.
    #[inline(always)]
    pub fn parts(self) -> (Terms<'a>, Terms<'a>) {
        self.0[1..].split_at(self.0.len() - 1 - (self.bitmap() >> 16).count_ones() as usize)
    }

    /// Where the slot's key is or would be.
    #[inline(always)]
    fn pair_index(self, bit: u32) -> usize {
        1 + 2 * (self.bitmap() & (bit - 1)).count_ones() as usize
    }

    /// Where the slot's child is or would be.
    #[inline(always)]
    fn child_index(self, bit: u32) -> usize {
        self.0.len() - (self.bitmap() >> 16 & !(bit - 1)).count_ones() as usize
    }

    #[inline(always)]
    fn slot(self, bit: u32) -> Slot<'a> {
        if self.bitmap() & bit << 16 != 0 {
            Slot::Child(self.0[self.child_index(bit)])
        } else if self.bitmap() & bit != 0 {
            let at = self.pair_index(bit);
            Slot::Pair(self.0[at], self.0[at + 1])
        } else {
            Slot::Empty
        }
    }

    /// A copy with other contents in one slot. With a `size` it is a root.
    #[inline(always)]
    fn with(self, heap: &'a Heap, size: Option<usize>, bit: u32, slot: Slot<'a>) -> Term<'a> {
        let (fields, old) = (self.0, self.bitmap());
        let size = size.map(Term::size);
        let kind = if size.is_some() { Kind::HashMap } else { Kind::MapNode };
        let (pair_at, child_at) = (self.pair_index(bit), self.child_index(bit));
        // Most copies keep their shape.
        match slot {
            Slot::Child(child) if old & bit << 16 != 0 => {
                return self.replacing(heap, size, child_at, [child]);
            }
            Slot::Pair(key, value) if old & bit != 0 => {
                return self.replacing(heap, size, pair_at, [key, value]);
            }
            _ => (),
        }
        let between = &fields[pair_at + 2 * usize::from(old & bit != 0)..child_at];
        let after = &fields[child_at + usize::from(old & bit << 16 != 0)..];
        let (mark, pair, child): (_, &[_], &[_]) = match slot {
            Slot::Empty => (0, &[], &[]),
            Slot::Pair(key, value) => (bit, &[key, value], &[]),
            Slot::Child(child) => (bit << 16, &[], &[child]),
        };
        let bitmap = old & !(bit | bit << 16) | mark;

        let bitmap = [Term::size(bitmap as usize)];
        heap.object_joined(kind, [size.as_slice(), &bitmap, &fields[1..pair_at], pair, between, child, after])
    }

    #[inline(always)]
    fn replacing<const N: usize>(
        self,
        heap: &'a Heap,
        size: Option<Term<'a>>,
        at: usize,
        new: [Term<'a>; N],
    ) -> Term<'a> {
        let kind = if size.is_some() { Kind::HashMap } else { Kind::MapNode };
        heap.object_joined_with(kind, [size.as_slice(), self.0], |fields| {
            fields[size.iter().len() + at..][..N].copy_from_slice(&new)
        })
    }

    /// Where `key` is or would be in a node at the bottom.
    #[cold]
    fn search(self, key: Term<'_>) -> Result<usize, usize> {
        let found = self.0[1..].as_chunks().0.binary_search_by(|&[other, _]| compare_exact(other, key));
        found.map(|index| 1 + 2 * index).map_err(|index| 1 + 2 * index)
    }
}

#[inline(always)]
fn root_fields(map: Map<'_>) -> Terms<'_> {
    map.0.fields_of(Kind::HashMap).unwrap_or_default()
}

#[inline]
pub(super) fn len(map: Map<'_>) -> usize {
    root_fields(map)[0].as_small().unwrap_or(0) as usize
}

pub(super) fn get<'a>(map: Map<'a>, key: Term<'_>) -> Option<Term<'a>> {
    let (hash, mut node) = (hash::internal(key), Node::root(map));
    for depth in 0..BOTTOM {
        match node.slot(slot_bit(hash, depth)) {
            Slot::Child(child) => node = Node::of(child),
            Slot::Pair(other, value) => return equal_exact(other, key).then_some(value),
            Slot::Empty => return None,
        }
    }
    node.search(key).ok().map(|at| node.0[at + 1])
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    hash: u64,
    key: Term<'a>,
    value: Term<'a>,
}

impl<'a> Entry<'a> {
    #[inline]
    fn new((key, value): Pair<'a>) -> Entry<'a> {
        Entry { hash: hash::internal(key), key, value }
    }

    #[inline]
    fn order(&self, other: &Entry<'_>) -> std::cmp::Ordering {
        self.hash.cmp(&other.hash).then_with(|| compare_exact(self.key, other.key))
    }
}

/// The putting of one pair, and what it has found out.
struct Put<'a> {
    heap: &'a Heap,
    entry: Entry<'a>,
    may_add: bool,
    may_replace: bool,
    found: bool,
}

impl<'a> Put<'a> {
    /// What a slot of a node at `depth` becomes, if it changes.
    #[inline(always)]
    fn in_slot(&mut self, slot: Slot<'a>, depth: u32) -> Option<Slot<'a>> {
        let entry = self.entry;
        match slot {
            Slot::Child(child) => self.in_node(Node::of(child), depth + 1).map(Slot::Child),
            Slot::Pair(key, value) if equal_exact(key, entry.key) => {
                self.found = true;
                (self.may_replace && !value.is(entry.value)).then_some(Slot::Pair(key, entry.value))
            }
            _ if !self.may_add => None,
            Slot::Empty => Some(Slot::Pair(entry.key, entry.value)),
            Slot::Pair(key, value) => {
                let other = Entry::new((key, value));
                let both = if other.order(&entry).is_lt() { [other, entry] } else { [entry, other] };
                Some(Slot::Child(build_node(self.heap, None, &both, depth + 1)))
            }
        }
    }

    fn in_node(&mut self, node: Node<'a>, depth: u32) -> Option<Term<'a>> {
        if depth == BOTTOM {
            let place = node.search(self.entry.key);
            let (Ok(at) | Err(at)) = place;
            self.found = place.is_ok();
            let changes = if self.found {
                self.may_replace && !node.0[at + 1].is(self.entry.value)
            } else {
                self.may_add
            };
            let (pair, after) =
                ([self.entry.key, self.entry.value], &node.0[at + 2 * usize::from(self.found)..]);
            return changes.then(|| self.heap.object_joined(Kind::MapNode, [&node.0[..at], &pair, after]));
        }
        let bit = slot_bit(self.entry.hash, depth);
        let slot = self.in_slot(node.slot(bit), depth)?;
        Some(node.with(self.heap, None, bit, slot))
    }
}

/// The map with this pair, unless the key is new and may not be added.
pub(super) fn put<'a>(
    heap: &'a Heap,
    map: Map<'a>,
    key: Term<'a>,
    value: Term<'a>,
    may_add: bool,
) -> Option<Term<'a>> {
    let mut put = Put { heap, entry: Entry::new((key, value)), may_add, may_replace: true, found: false };
    let (root, bit) = (Node::root(map), slot_bit(put.entry.hash, 0));
    match put.in_slot(root.slot(bit), 0) {
        Some(slot) => Some(root.with(heap, Some(len(map) + usize::from(!put.found)), bit, slot)),
        None => put.found.then_some(map.0),
    }
}

pub(super) fn take<'a>(heap: &'a Heap, map: Map<'a>, key: Term<'_>) -> Option<(Term<'a>, Term<'a>)> {
    if len(map) == MAX_FLAT + 1 {
        let value = get(map, key)?;
        return Some((value, heap.map_from(map.iter().filter(|pair| !equal_exact(pair.0, key)))));
    }
    let hash = hash::internal(key);
    let (root, bit) = (Node::root(map), slot_bit(hash, 0));
    let (value, slot) = take_from(heap, root.slot(bit), key, hash, 1)?;
    Some((value, root.with(heap, Some(len(map) - 1), bit, slot)))
}

/// The key's value and what becomes of `slot`, whose child would be at `depth`.
fn take_from<'a>(
    heap: &'a Heap,
    slot: Slot<'a>,
    key: Term<'_>,
    hash: u64,
    depth: u32,
) -> Option<(Term<'a>, Slot<'a>)> {
    let node = match slot {
        Slot::Empty => return None,
        Slot::Pair(other, value) => return equal_exact(other, key).then_some((value, Slot::Empty)),
        Slot::Child(child) => Node::of(child),
    };
    let (value, child) = if depth == BOTTOM {
        let at = node.search(key).ok()?;
        (node.0[at + 1], heap.object_joined(Kind::MapNode, [&node.0[..at], &node.0[at + 2..]]))
    } else {
        let bit = slot_bit(hash, depth);
        let (value, slot) = take_from(heap, node.slot(bit), key, hash, depth + 1)?;
        (value, node.with(heap, None, bit, slot))
    };
    match Node::of(child).parts() {
        (&[key, last], []) => Some((value, Slot::Pair(key, last))),
        _ => Some((value, Slot::Child(child))),
    }
}

/// A node that is being put together, slot by slot in order.
#[derive(Default)]
struct Builder<'a> {
    bitmap: u32,
    pairs: ArrayVec<Term<'a>, 32>,
    children: ArrayVec<Term<'a>, 16>,
}

impl<'a> Builder<'a> {
    #[inline(always)]
    fn push(&mut self, bit: u32, slot: Slot<'a>) {
        match slot {
            Slot::Empty => (),
            Slot::Pair(key, value) => {
                self.bitmap |= bit;
                self.pairs.push(key);
                self.pairs.push(value);
            }
            Slot::Child(child) => {
                self.bitmap |= bit << 16;
                self.children.push(child);
            }
        }
    }

    fn finish(&self, heap: &'a Heap, size: Option<usize>) -> Term<'a> {
        let kind = if size.is_some() { Kind::HashMap } else { Kind::MapNode };
        let bitmap = [Term::size(self.bitmap as usize)];
        heap.object_joined(kind, [size.map(Term::size).as_slice(), &bitmap, &self.pairs, &self.children])
    }
}

#[cold]
fn bottom_node<'a>(heap: &'a Heap, pairs: &[[Term<'a>; 2]]) -> Term<'a> {
    heap.object_joined(Kind::MapNode, [&[Term::size(0)], pairs.as_flattened()])
}

/// The node of distinct entries in their order.
fn build_node<'a>(heap: &'a Heap, size: Option<usize>, entries: &[Entry<'a>], depth: u32) -> Term<'a> {
    if depth == BOTTOM {
        return bottom_node(heap, &Vec::from_iter(entries.iter().map(|entry| [entry.key, entry.value])));
    }
    let mut node = Builder::default();
    for group in entries.chunk_by(|a, b| slot_bit(a.hash ^ b.hash, depth) == 1) {
        let slot = match group {
            [only] => Slot::Pair(only.key, only.value),
            _ => Slot::Child(build_node(heap, None, group, depth + 1)),
        };
        node.push(slot_bit(group[0].hash, depth), slot);
    }
    node.finish(heap, size)
}

/// Of equal hashes, the later comes first. Hashes are spread evenly, so placing each by its
/// leading bits leaves little to sort.
fn in_hash_order<'a>(pairs: &[Pair<'a>]) -> Vec<Entry<'a>> {
    let unsorted: Vec<_> = pairs.iter().copied().map(Entry::new).collect();
    let bits = (pairs.len() + 1).next_power_of_two().ilog2().clamp(1, 16);
    let bucket = |entry: &Entry<'_>| (entry.hash >> (64 - bits)) as usize;
    let mut ends = vec![0; 1 << bits];
    unsorted.iter().for_each(|entry| ends[bucket(entry)] += 1);
    ends.iter_mut().fold(0, |before, end| {
        *end += before;
        *end
    });
    let mut entries = unsorted.clone();
    for entry in unsorted {
        ends[bucket(&entry)] -= 1;
        entries[ends[bucket(&entry)]] = entry;
    }
    entries
        .chunk_by_mut(|a, b| bucket(a) == bucket(b))
        .filter(|group| group.len() > 1)
        .for_each(|group| group.sort_by_key(|entry| entry.hash));
    entries
}

/// The map of pairs in any order, which is a small one if few keys are distinct.
pub(super) fn build<'a>(heap: &'a Heap, pairs: &[Pair<'a>]) -> Term<'a> {
    let mut entries = in_hash_order(pairs);
    for colliding in entries.chunk_by_mut(|a, b| a.hash == b.hash).filter(|group| group.len() > 1) {
        colliding.sort_by(Entry::order);
    }
    entries.dedup_by(|a, b| a.hash == b.hash && equal_exact(a.key, b.key));
    if entries.len() <= MAX_FLAT {
        return flat::build(
            heap,
            &mut entries.iter().map(|entry| (entry.key, entry.value)).collect::<Vec<_>>(),
        );
    }
    build_node(heap, Some(entries.len()), &entries, 0)
}

/// Merges two maps of which at least one is large.
pub(super) fn merge<'a>(heap: &'a Heap, older: Map<'a>, newer: Map<'a>) -> Term<'a> {
    if let Some((&[key], &[value])) = newer.flat() {
        return older.put(heap, key, value);
    }
    // A small map passes for a trie here, so that each node is copied once.
    let root = |map: Map<'a>| match map.flat() {
        None => Node::root(map),
        Some(_) => {
            let mut entries: SmallVec<[_; MAX_FLAT]> = map.iter().map(Entry::new).collect();
            entries.sort_unstable_by(Entry::order);
            Node::of(build_node(heap, None, &entries, 0))
        }
    };
    let (mut common, mut node) = (0, Builder::default());
    merge_slots(heap, root(older), root(newer), 0, &mut common, &mut node);
    if common == older.len() { newer.0 } else { node.finish(heap, Some(older.len() + newer.len() - common)) }
}

/// Adds the number of keys that both nodes have to `common`.
fn merge_nodes<'a>(
    heap: &'a Heap,
    older: Node<'a>,
    newer: Node<'a>,
    depth: u32,
    common: &mut usize,
) -> Term<'a> {
    if depth == BOTTOM {
        let mut pairs: Vec<[Term<'a>; 2]> = [newer.0[1..].as_chunks().0, older.0[1..].as_chunks().0].concat();
        *common += pairs.len();
        pairs.sort_by(|a, b| compare_exact(a[0], b[0]));
        pairs.dedup_by(|a, b| equal_exact(a[0], b[0]));
        *common -= pairs.len();
        return bottom_node(heap, &pairs);
    }
    let mut node = Builder::default();
    merge_slots(heap, older, newer, depth, common, &mut node);
    node.finish(heap, None)
}

#[inline(always)]
fn merge_slots<'a>(
    heap: &'a Heap,
    older: Node<'a>,
    newer: Node<'a>,
    depth: u32,
    common: &mut usize,
    node: &mut Builder<'a>,
) {
    let either = older.bitmap() | newer.bitmap();
    let mut occupied = (either | either >> 16) & 0xffff;
    while occupied != 0 {
        let bit = occupied & occupied.wrapping_neg();
        occupied ^= bit;
        let mut put = |pair, slot, may_replace| {
            let mut put = Put { heap, entry: Entry::new(pair), may_add: true, may_replace, found: false };
            let slot = put.in_slot(slot, depth).unwrap_or(slot);
            *common += usize::from(put.found);
            slot
        };
        let slot = match (older.slot(bit), newer.slot(bit)) {
            (slot, Slot::Empty) | (Slot::Empty, slot) => slot,
            (Slot::Pair(old, _), Slot::Pair(key, value)) if old.is(key) => {
                *common += 1;
                Slot::Pair(key, value)
            }
            (slot, Slot::Pair(key, value)) => put((key, value), slot, true),
            (Slot::Pair(key, value), slot) => put((key, value), slot, false),
            (Slot::Child(a), Slot::Child(b)) if a.is(b) => {
                *common += count(Node::of(a));
                Slot::Child(a)
            }
            (Slot::Child(a), Slot::Child(b)) => {
                Slot::Child(merge_nodes(heap, Node::of(a), Node::of(b), depth + 1, common))
            }
        };
        node.push(bit, slot);
    }
}

fn count(node: Node<'_>) -> usize {
    let (pairs, children) = node.parts();
    pairs.len() / 2 + children.iter().map(|&child| count(Node::of(child))).sum::<usize>()
}
