//! Maps: a sorted key tuple and values up to [`MAX_FLAT`] keys, and a hash trie above that.

mod flat;
mod iter;
mod trie;

pub use iter::Iter;
use smallvec::SmallVec;

use crate::layout::Kind;
use crate::order::compare_exact;
use crate::{Heap, Term};

/// The most keys in a `Kind::FlatMap`. Every larger map is a `Kind::HashMap`.
pub const MAX_FLAT: usize = 32;

pub type Pair<'a> = (Term<'a>, Term<'a>);
type Terms<'a> = &'a [Term<'a>];

#[derive(Clone, Copy)]
pub struct Map<'a>(Term<'a>);

impl<'a> Term<'a> {
    #[inline(always)]
    pub fn as_map(self) -> Option<Map<'a>> {
        self.is_map().then_some(Map(self))
    }
}

impl<'a> Map<'a> {
    #[inline(always)]
    pub fn term(self) -> Term<'a> {
        self.0
    }

    /// The keys in order and their values, if this map is small.
    #[inline(always)]
    pub fn flat(self) -> Option<(Terms<'a>, Terms<'a>)> {
        self.as_flat().map(|flat| (flat.keys(), flat.values()))
    }

    #[inline(always)]
    fn as_flat(self) -> Option<flat::Flat<'a>> {
        self.0.fields_of(Kind::FlatMap).map(flat::Flat)
    }

    #[inline]
    pub fn len(self) -> usize {
        self.as_flat().map_or_else(|| trie::len(self), |flat| flat.values().len())
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(self, key: Term<'_>) -> Option<Term<'a>> {
        match self.as_flat() {
            Some(flat) => flat.position(key).map(|index| flat.values()[index]),
            None => trie::get(self, key),
        }
    }

    /// The pairs: in key order if the map is small.
    #[inline]
    pub fn iter(self) -> Iter<'a> {
        Iter::new(self)
    }

    /// The pairs in key order.
    pub fn sorted(self) -> Vec<Pair<'a>> {
        let mut pairs: Vec<_> = self.iter().collect();
        if pairs.len() > MAX_FLAT {
            pairs.sort_unstable_by(|a, b| compare_exact(a.0, b.0));
        }
        pairs
    }

    #[inline(always)]
    pub fn put(self, heap: &'a Heap, key: Term<'a>, value: Term<'a>) -> Term<'a> {
        match self.as_flat() {
            Some(flat) => flat.put(heap, self, key, value),
            None => trie::put(heap, self, key, value, true).unwrap_or(self.0),
        }
    }

    /// Like `put`, if the key is present.
    #[inline]
    pub fn update(self, heap: &'a Heap, key: Term<'a>, value: Term<'a>) -> Option<Term<'a>> {
        match self.as_flat() {
            Some(flat) => flat.update(heap, self, key, value),
            None => trie::put(heap, self, key, value, false),
        }
    }

    /// The key's value, and the map without it.
    pub fn take(self, heap: &'a Heap, key: Term<'_>) -> Option<(Term<'a>, Term<'a>)> {
        match self.as_flat() {
            Some(flat) => flat.take(heap, key),
            None => trie::take(heap, self, key),
        }
    }

    pub fn remove(self, heap: &'a Heap, key: Term<'_>) -> Term<'a> {
        self.take(heap, key).map_or(self.0, |(_, rest)| rest)
    }

    /// The pairs of both maps. Those of `other` win.
    pub fn merge(self, heap: &'a Heap, other: Map<'a>) -> Term<'a> {
        match (self.as_flat(), other.as_flat()) {
            _ if other.is_empty() => self.0,
            _ if self.is_empty() || self.0.is(other.0) => other.0,
            (Some(flat), Some(newer)) => flat.merge(heap, self, newer, other),
            _ => trie::merge(heap, self, other),
        }
    }

    /// Puts `[key, value, key, value, ...]` in turn.
    #[inline]
    pub fn put_many(self, heap: &'a Heap, items: &[Term<'a>]) -> Term<'a> {
        let pairs = items.as_chunks().0;
        match (pairs, self.as_flat()) {
            (&[[key, value]], _) => self.put(heap, key, value),
            (_, Some(flat)) => flat.update_many(heap, self, pairs).unwrap_or_else(|_| {
                self.merge(heap, Map(heap.map_from(pairs.iter().map(|&[key, value]| (key, value)))))
            }),
            _ => pairs.iter().fold(self.0, |map, &[key, value]| Map(map).put(heap, key, value)),
        }
    }

    /// Updates `[key, value, key, value, ...]` in turn. The error is a missing key.
    #[inline]
    pub fn update_many(self, heap: &'a Heap, items: &[Term<'a>]) -> Result<Term<'a>, Term<'a>> {
        let pairs = items.as_chunks().0;
        match self.as_flat() {
            Some(flat) => flat.update_many(heap, self, pairs),
            None => pairs
                .iter()
                .try_fold(self.0, |map, &[key, value]| Map(map).update(heap, key, value).ok_or(key)),
        }
    }
}

impl Heap {
    /// The map of these pairs. Of equal keys, the last wins.
    pub fn map_from<'a>(&'a self, pairs: impl IntoIterator<Item = Pair<'a>>) -> Term<'a> {
        let mut pairs: SmallVec<[Pair<'a>; MAX_FLAT]> = pairs.into_iter().collect();
        if pairs.len() > MAX_FLAT { trie::build(self, &pairs) } else { flat::build(self, &mut pairs) }
    }
}
