//! Small maps.

use std::cmp::Ordering;

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use super::{MAX_FLAT, Map, Pair, Terms, trie};
use crate::bits::same_bytes;
use crate::layout::Kind;
use crate::order::{compare_exact, equal_exact};
use crate::{Heap, Term};

/// The fields of a small map: its key tuple, then its values.
#[derive(Clone, Copy)]
pub(super) struct Flat<'a>(pub Terms<'a>);

impl<'a> Flat<'a> {
    #[inline(always)]
    pub fn keys(self) -> Terms<'a> {
        self.0[0].as_tuple().unwrap_or_default()
    }

    #[inline(always)]
    pub fn values(self) -> Terms<'a> {
        &self.0[1..]
    }

    #[inline(always)]
    pub fn position(self, key: Term<'_>) -> Option<usize> {
        let keys = self.keys();
        if key.is_small() && keys.len() > 4 && keys[0].is_small() {
            search_small(keys, key).ok()
        } else if key.is_immediate() {
            keys.iter().position(|candidate| candidate.is(key))
        } else {
            position_of_object(keys, key)
        }
    }

    #[inline]
    pub fn update(self, heap: &'a Heap, map: Map<'a>, key: Term<'a>, value: Term<'a>) -> Option<Term<'a>> {
        Some(self.replace(heap, map, self.position(key)?, value))
    }

    #[inline]
    fn replace(self, heap: &'a Heap, map: Map<'a>, at: usize, value: Term<'a>) -> Term<'a> {
        if self.0[1 + at].is(value) {
            map.0
        } else {
            heap.object_changed(Kind::FlatMap, self.0, |fields| fields[1 + at] = value)
        }
    }

    #[inline]
    pub fn update_many(
        self,
        heap: &'a Heap,
        map: Map<'a>,
        pairs: &[[Term<'a>; 2]],
    ) -> Result<Term<'a>, Term<'a>> {
        let mut changes = SmallVec::<[(usize, Term<'a>); 8]>::new();
        for &[key, value] in pairs {
            let field = 1 + self.position(key).ok_or(key)?;
            if !changes.is_empty() || !self.0[field].is(value) {
                changes.push((field, value));
            }
        }
        if changes.is_empty() {
            return Ok(map.0);
        }
        Ok(heap.object_changed(Kind::FlatMap, self.0, |fields| {
            changes.iter().for_each(|&(field, value)| fields[field] = value)
        }))
    }

    #[inline]
    pub fn put(self, heap: &'a Heap, map: Map<'a>, key: Term<'a>, value: Term<'a>) -> Term<'a> {
        match (key.is_immediate() && !key.is_small()).then(|| self.position(key)).flatten() {
            Some(at) => self.replace(heap, map, at, value),
            None => self.put_in_order(heap, map, key, value),
        }
    }

    #[inline(never)]
    fn put_in_order(self, heap: &'a Heap, map: Map<'a>, key: Term<'a>, value: Term<'a>) -> Term<'a> {
        let keys = self.keys();
        let at = match search(keys, key) {
            Ok(at) => return self.replace(heap, map, at, value),
            Err(_) if keys.len() == MAX_FLAT => {
                return trie::build(heap, &map.iter().chain([(key, value)]).collect::<Vec<_>>());
            }
            Err(at) => at,
        };
        let keys = heap.object_inserting(Kind::Tuple, keys, at, key, |_| ());
        heap.object_inserting(Kind::FlatMap, self.0, 1 + at, value, |fields| fields[0] = keys)
    }

    pub fn take(self, heap: &'a Heap, key: Term<'_>) -> Option<(Term<'a>, Term<'a>)> {
        let (keys, values, at) = (self.keys(), self.values(), self.position(key)?);
        let keys = heap.object_joined(Kind::Tuple, [&keys[..at], &keys[at + 1..]]);
        Some((values[at], heap.object_joined(Kind::FlatMap, [&[keys], &values[..at], &values[at + 1..]])))
    }

    pub fn merge(self, heap: &'a Heap, map: Map<'a>, newer: Flat<'a>, newer_map: Map<'a>) -> Term<'a> {
        if self.0[0].is(newer.0[0]) {
            return newer_map.0;
        }
        let (old_keys, new_keys) = (self.keys(), newer.keys());
        let mut pairs = ArrayVec::<Pair<'a>, { 2 * MAX_FLAT }>::new();
        let (mut old, mut new) = (0, 0);
        while old < old_keys.len() || new < new_keys.len() {
            let order = match (old_keys.get(old), new_keys.get(new)) {
                (Some(&a), Some(&b)) => compare_exact(a, b),
                (Some(_), None) => Ordering::Less,
                _ => Ordering::Greater,
            };
            pairs.push(if order.is_lt() {
                (old_keys[old], self.0[1 + old])
            } else {
                (new_keys[new], newer.0[1 + new])
            });
            old += usize::from(order.is_le());
            new += usize::from(order.is_ge());
        }
        if pairs.len() == new_keys.len() {
            newer_map.0
        } else if pairs.len() > MAX_FLAT {
            trie::build(heap, &pairs)
        } else if pairs.len() > old_keys.len() {
            from_sorted(heap, &pairs)
        } else if pairs.iter().zip(self.values()).all(|(pair, &value)| pair.1.is(value)) {
            map.0
        } else {
            with_keys(heap, self.0[0], &pairs)
        }
    }
}

/// The first key is small, so all the small ones come first. With no branch on the data, this is never mispredicted.
#[inline(always)]
fn search_small(keys: Terms<'_>, key: Term<'_>) -> Result<usize, usize> {
    // Integer keys are often consecutive, and new ones the largest so far.
    let (distance, last) = (key.word().wrapping_sub(keys[0].word()) as usize / 8, keys[keys.len() - 1]);
    if keys.get(distance).is_some_and(|other| other.is(key)) {
        return Ok(distance);
    }
    if last.is_small() && (last.word() as i64) < key.word() as i64 {
        return Err(keys.len());
    }
    let at = keys.partition_point(|other| other.is_small() & ((other.word() as i64) < key.word() as i64));
    if keys.get(at).is_some_and(|other| other.is(key)) { Ok(at) } else { Err(at) }
}

/// Unlike the standard binary search, this stops at a match, since comparisons are dear.
#[inline(always)]
fn search(keys: Terms<'_>, key: Term<'_>) -> Result<usize, usize> {
    if key.is_small() && keys.first().is_some_and(|first| first.is_small()) {
        return search_small(keys, key);
    }
    let (mut low, mut high) = (0, keys.len());
    while low < high {
        let middle = (low + high) / 2;
        match compare_exact(keys[middle], key) {
            Ordering::Less => low = middle + 1,
            Ordering::Equal => return Ok(middle),
            Ordering::Greater => high = middle,
        }
    }
    Err(low)
}

#[inline(never)]
fn position_of_object(keys: Terms<'_>, key: Term<'_>) -> Option<usize> {
    if let Some((bits, bytes)) = key.as_bits().and_then(|bits| Some((bits, bits.as_bytes()?))) {
        let same = |other: crate::Bits<'_>| {
            other.len() == bits.len()
                && other
                    .as_bytes()
                    .map_or_else(|| equal_exact(other.term(), key), |other| same_bytes(other, bytes))
        };
        keys.iter().position(|candidate| candidate.as_bits().is_some_and(same))
    } else if let Some((fields, &last)) = key.as_tuple().and_then(|fields| Some((fields, fields.last()?)))
        && last.is_immediate()
    {
        // The first and last elements together tell most keys apart, with a branch that is predicted.
        let may_match = |other: Terms<'_>| {
            other.len() == fields.len()
                && other[fields.len() - 1].is(last) & (other[0].is(fields[0]) | !fields[0].is_immediate())
        };
        keys.iter()
            .position(|&candidate| candidate.as_tuple().is_some_and(may_match) && equal_exact(candidate, key))
    } else if keys.len() <= 6 {
        keys.iter().position(|&candidate| equal_exact(candidate, key))
    } else {
        search(keys, key).ok()
    }
}

fn with_keys<'a>(heap: &'a Heap, keys: Term<'a>, pairs: &[Pair<'a>]) -> Term<'a> {
    heap.object(Kind::FlatMap, 1 + pairs.len(), [keys].into_iter().chain(pairs.iter().map(|pair| pair.1)))
}

fn from_sorted<'a>(heap: &'a Heap, pairs: &[Pair<'a>]) -> Term<'a> {
    with_keys(heap, heap.tuple_from(pairs.len(), pairs.iter().map(|pair| pair.0)), pairs)
}

/// The map of at most [`MAX_FLAT`] pairs in any order.
pub(super) fn build<'a>(heap: &'a Heap, pairs: &mut [Pair<'a>]) -> Term<'a> {
    // An insertion sort, which takes one comparison a pair when they are already in order.
    let mut done = 0;
    for next in 0..pairs.len() {
        let pair = pairs[next];
        let place = match pairs[..done].last() {
            Some(last) if compare_exact(last.0, pair.0).is_ge() => {
                pairs[..done].binary_search_by(|other| compare_exact(other.0, pair.0))
            }
            _ => Err(done),
        };
        if let Err(at) = place {
            pairs.copy_within(at..done, at + 1);
            done += 1;
        }
        let (Ok(at) | Err(at)) = place;
        pairs[at] = pair;
    }
    from_sorted(heap, &pairs[..done])
}
