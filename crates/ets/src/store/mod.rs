//! The objects of one table. Each is a tuple that has a key, and a table's type decides which may coexist.

mod hashed;
mod ordered;

use std::slice;

use purlin_term::order::equal_exact;
use purlin_term::{OwnedTerm, Term};

use self::hashed::Hashed;
use self::ordered::Ordered;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Set,
    OrderedSet,
    Bag,
    DuplicateBag,
}

impl Kind {
    pub fn is_set(self) -> bool {
        matches!(self, Kind::Set | Kind::OrderedSet)
    }
}

/// How far a traversal has come.
pub enum Position {
    Start,
    /// In a hash table, with so many slots left.
    Slots(usize),
    /// In an ordered table, at this key.
    After(OwnedTerm),
    End,
}

/// The tuples of one size whose first `length` elements are those of `pattern`.
#[derive(Clone, Copy)]
pub struct Prefix<'a> {
    pub pattern: Term<'a>,
    pub length: usize,
}

enum Index {
    Hashed(Hashed),
    Ordered(Ordered),
}

pub struct Store {
    kind: Kind,
    key_index: usize,
    index: Index,
    len: usize,
    object_words: usize,
}

#[inline]
fn key_of(object: Term<'_>, key_index: usize) -> Term<'_> {
    object.as_tuple().map_or(Term::NIL, |elements| elements[key_index])
}

impl Store {
    pub fn new(kind: Kind, key_index: usize) -> Store {
        let index = match kind {
            Kind::OrderedSet => Index::Ordered(Ordered::default()),
            _ => Index::Hashed(Hashed::new(key_index)),
        };
        Store { kind, key_index, index, len: 0, object_words: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn words(&self) -> usize {
        const ENTRY_WORDS: usize = size_of::<OwnedTerm>() / 8 + 4;
        size_of::<Store>() / 8 + self.object_words + self.len * ENTRY_WORDS
    }

    #[inline]
    pub fn key<'o>(&self, object: &'o OwnedTerm) -> Term<'o> {
        key_of(object.get(), self.key_index)
    }

    /// The objects with this key, oldest first.
    #[inline]
    pub fn get<'s>(&'s self, key: Term<'s>) -> &'s [OwnedTerm] {
        match &self.index {
            Index::Hashed(hashed) => hashed.get(key),
            Index::Ordered(ordered) => ordered.get(key).map_or(&[], slice::from_ref),
        }
    }

    #[inline]
    pub fn insert(&mut self, object: OwnedTerm) {
        self.len += 1;
        self.object_words += object.words();
        let surplus = match &mut self.index {
            Index::Hashed(hashed) => hashed.insert(object, self.kind),
            Index::Ordered(ordered) => ordered.insert(object, self.key_index),
        };
        self.forget(surplus.as_ref().map(OwnedTerm::words));
    }

    fn forget(&mut self, sizes: impl IntoIterator<Item = usize>) {
        for words in sizes {
            self.len -= 1;
            self.object_words -= words;
        }
    }

    /// Removes those objects with this key that `condemn` picks. It gets each with its place among them.
    pub fn remove(&mut self, key: Term<'_>, mut condemn: impl FnMut(usize, &OwnedTerm) -> bool) {
        let Store { index, len, object_words, .. } = self;
        let mut place = 0;
        let condemn = |object: &OwnedTerm| {
            let goes = condemn(place, object);
            place += 1;
            if goes {
                *len -= 1;
                *object_words -= object.words();
            }
            goes
        };
        match index {
            Index::Hashed(hashed) => hashed.remove(key, condemn),
            Index::Ordered(ordered) => ordered.remove(key, condemn),
        }
    }

    pub fn remove_object(&mut self, object: Term<'_>) {
        self.remove(key_of(object, self.key_index), |_, stored| equal_exact(stored.get(), object));
    }

    /// Lets `change` alter one of the objects with this key, though not its key.
    #[inline]
    pub fn update<T>(
        &mut self,
        key: Term<'_>,
        place: usize,
        change: impl FnOnce(&mut OwnedTerm) -> T,
    ) -> Option<T> {
        let object = match &mut self.index {
            Index::Hashed(hashed) => hashed.get_mut(key).get_mut(place)?,
            Index::Ordered(ordered) => ordered.get_mut(key)?,
        };
        self.object_words -= object.words();
        let result = change(object);
        self.object_words += object.words();
        Some(result)
    }

    /// Removes every object. What is returned holds them, to be dropped when convenient.
    pub fn clear(&mut self) -> Option<Store> {
        match &mut self.index {
            Index::Hashed(hashed) if hashed.is_fixed() => {
                hashed.bury_all();
                (self.len, self.object_words) = (0, 0);
                None
            }
            _ => Some(std::mem::replace(self, Store::new(self.kind, self.key_index))),
        }
    }

    /// While a table is fixed, a traversal meets each object that stays in it exactly once.
    pub fn set_fixed(&mut self, is_fixed: bool) {
        if let Index::Hashed(hashed) = &mut self.index {
            hashed.set_fixed(is_fixed);
        }
    }

    /// The objects of the key after `key`, or of the first: none at the end. It fails if a hash table does
    /// not know `key`. Such a table has one direction only.
    pub fn next<'s>(&'s self, key: Option<Term<'s>>, backward: bool) -> Option<&'s [OwnedTerm]> {
        match &self.index {
            Index::Hashed(hashed) => {
                let slots = key.map_or(Some(usize::MAX), |key| hashed.slot_of(key))?;
                Some(hashed.below(slots).next().map_or(&[], |(_, objects)| objects))
            }
            Index::Ordered(ordered) => {
                Some(ordered.beyond(key, None, backward).next().map_or(&[], slice::from_ref))
            }
        }
    }

    /// Shows `visit` the objects of each key in turn until it returns false, and says how far it came.
    /// An ordered table skips keys that lack the prefix.
    pub fn scan<'s>(
        &'s self,
        from: &'s Position,
        prefix: Option<&'s Prefix<'s>>,
        backward: bool,
        mut visit: impl FnMut(&'s [OwnedTerm]) -> bool,
    ) -> Position {
        let stop = match (&self.index, from) {
            (_, Position::End) => None,
            (Index::Hashed(hashed), _) => {
                let slots = if let Position::Slots(slots) = *from { slots } else { usize::MAX };
                let stop = hashed.below(slots).find(|(_, objects)| !visit(objects));
                stop.filter(|&(slot, _)| slot > 0).map(|(slot, _)| Position::Slots(slot))
            }
            (Index::Ordered(ordered), _) => {
                let key = if let Position::After(key) = from { Some(key.get()) } else { None };
                let mut objects = ordered.beyond(key, prefix, backward);
                let stop = objects.find(|object| !visit(slice::from_ref(object)));
                stop.filter(|_| objects.next().is_some())
                    .map(|object| Position::After(OwnedTerm::new(self.key(object))))
            }
        };
        stop.unwrap_or(Position::End)
    }

    /// Every object that takes up memory, with those that were deleted since the table was fixed.
    pub fn held(&self) -> Vec<&OwnedTerm> {
        match &self.index {
            Index::Hashed(hashed) => hashed.held().collect(),
            Index::Ordered(ordered) => ordered.beyond(None, None, false).collect(),
        }
    }

    pub fn slot_count(&self) -> usize {
        match &self.index {
            Index::Hashed(hashed) => hashed.slot_count(),
            Index::Ordered(_) => self.len,
        }
    }

    pub fn slot(&self, slot: usize) -> &[OwnedTerm] {
        match &self.index {
            Index::Hashed(hashed) => hashed.slot(slot),
            Index::Ordered(ordered) => {
                ordered.beyond(None, None, false).nth(slot).map_or(&[], slice::from_ref)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use purlin_term::Heap;

    use super::*;

    fn filled(kind: Kind, pairs: impl IntoIterator<Item = (i32, i32)>) -> Store {
        let mut store = Store::new(kind, 0);
        pairs.into_iter().for_each(|pair| store.insert(OwnedTerm::build(|heap| heap.make(pair))));
        store
    }

    #[test]
    fn the_type_decides_which_objects_stay() {
        let values = |kind| {
            let store = filled(kind, [(1, 7), (1, 8), (1, 7)]);
            let values: Vec<_> =
                store.get(Term::int(1)).iter().map(|object| object.get().to_string()).collect();
            assert_eq!(values.len(), store.len());
            values.concat()
        };
        assert_eq!(values(Kind::Set), "{1,7}");
        assert_eq!(values(Kind::OrderedSet), "{1,7}");
        assert_eq!(values(Kind::Bag), "{1,7}{1,8}");
        assert_eq!(values(Kind::DuplicateBag), "{1,7}{1,8}{1,7}");
    }

    #[test]
    fn a_fixed_table_is_traversed_once_while_it_changes() {
        let mut store = filled(Kind::Set, (0..100).map(|key| (key, 0)));
        store.set_fixed(true);
        let (mut seen, mut key) = (Vec::new(), None);
        while let Some(number) =
            store.next(key, false).unwrap().first().and_then(|object| store.key(object).decode())
        {
            seen.push(number);
            key = Some(Term::int(number));
            store.remove(Term::int(number), |_, _| true);
            store.insert(OwnedTerm::build(|heap| heap.make((number + 1000, 0))));
        }
        store.set_fixed(false);
        seen.sort();
        assert_eq!(seen, (0..100).collect::<Vec<i32>>());
        assert_eq!((store.len(), store.slot_count()), (100, 100));
        assert!((1000..1100).all(|key| store.get(Term::int(key)).len() == 1));
    }

    #[test]
    fn a_prefix_narrows_an_ordered_scan() {
        let (heap, mut store) = (Heap::new(), Store::new(Kind::OrderedSet, 0));
        (0..9).for_each(|number| store.insert(OwnedTerm::new(heap.make(((number / 3, number % 3),)))));
        let prefix = Prefix { pattern: heap.make((1, Term::NIL)), length: 1 };
        for (backward, expected) in [(false, "{1,0}{1,1}{1,2}"), (true, "{1,2}{1,1}{1,0}")] {
            let mut seen = String::new();
            store.scan(&Position::Start, Some(&prefix), backward, |objects| {
                seen += &store.key(&objects[0]).to_string();
                true
            });
            assert_eq!(seen, expected);
        }
    }
}
