//! A hash table whose keys also have dense slot numbers, which growth does not change.
//!
//! Traversals go from the last slot down, and removing a key moves the last slot into its place. While the
//! table is fixed, a removed key leaves a grave instead, so that nothing moves and the key is still found.

use std::{mem, slice};

use hashbrown::HashTable;
use purlin_term::memory::prefetch;
use purlin_term::order::equal_exact;
use purlin_term::{OwnedTerm, Term, hash};

use super::{Kind, key_of};

enum Objects {
    One(OwnedTerm),
    /// Never empty.
    Many(Vec<OwnedTerm>),
    /// The last object that had the key.
    Grave(OwnedTerm),
}

struct Slot {
    hash: u64,
    objects: Objects,
}

impl Slot {
    #[inline]
    fn objects(&self) -> &[OwnedTerm] {
        match &self.objects {
            Objects::One(object) => slice::from_ref(object),
            Objects::Many(objects) => objects,
            Objects::Grave(_) => &[],
        }
    }

    /// Its objects, or the one in its grave.
    #[inline]
    fn held(&self) -> &[OwnedTerm] {
        match &self.objects {
            Objects::One(object) | Objects::Grave(object) => slice::from_ref(object),
            Objects::Many(objects) => objects,
        }
    }

    #[inline]
    fn key(&self, key_index: usize) -> Term<'_> {
        key_of(self.held()[0].get(), key_index)
    }

    fn bury(&mut self) {
        self.objects = match mem::replace(&mut self.objects, Objects::Many(Vec::new())) {
            Objects::One(object) | Objects::Grave(object) => Objects::Grave(object),
            Objects::Many(mut objects) => Objects::Grave(objects.swap_remove(0)),
        };
    }
}

struct Entry {
    number: usize,
    /// Where the slot's object was last seen. Fetching that along with the slot saves a wait for memory.
    hint: u64,
}

impl Entry {
    #[inline(always)]
    fn has(&self, key: Term<'_>, slots: &[Slot], key_index: usize) -> bool {
        prefetch(self.hint);
        equal_exact(slots[self.number].key(key_index), key)
    }
}

pub struct Hashed {
    key_index: usize,
    numbers: HashTable<Entry>,
    slots: Vec<Slot>,
    /// While the table is fixed, the slots that have been graves.
    graves: Option<Vec<usize>>,
}

impl Hashed {
    pub fn new(key_index: usize) -> Hashed {
        Hashed { key_index, numbers: HashTable::new(), slots: Vec::new(), graves: None }
    }

    #[inline]
    fn find(&self, hash: u64, key: Term<'_>) -> Option<usize> {
        self.numbers.find(hash, |entry| entry.has(key, &self.slots, self.key_index)).map(|entry| entry.number)
    }

    #[inline]
    pub fn slot_of(&self, key: Term<'_>) -> Option<usize> {
        self.find(hash::internal(key), key)
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn slot(&self, number: usize) -> &[OwnedTerm] {
        self.slots.get(number).map_or(&[], Slot::objects)
    }

    pub fn held(&self) -> impl Iterator<Item = &OwnedTerm> {
        self.slots.iter().flat_map(Slot::held)
    }

    /// The occupied slots under `limit`, from the highest down.
    pub fn below(&self, limit: usize) -> impl Iterator<Item = (usize, &[OwnedTerm])> {
        let slots = self.slots[..limit.min(self.slots.len())].iter().map(Slot::objects);
        slots.enumerate().rev().filter(|(_, objects)| !objects.is_empty())
    }

    #[inline]
    pub fn get(&self, key: Term<'_>) -> &[OwnedTerm] {
        self.slot_of(key).map_or(&[], |number| self.slot(number))
    }

    #[inline]
    pub fn get_mut(&mut self, key: Term<'_>) -> &mut [OwnedTerm] {
        match self.slot_of(key).map(|number| &mut self.slots[number].objects) {
            Some(Objects::One(object)) => slice::from_mut(object),
            Some(Objects::Many(objects)) => objects,
            _ => &mut [],
        }
    }

    /// Returns the object that this one replaces, or this one if a bag has it already.
    #[inline]
    pub fn insert(&mut self, object: OwnedTerm, kind: Kind) -> Option<OwnedTerm> {
        let key = key_of(object.get(), self.key_index);
        let hash = hash::internal(key);
        let hint = object.get().word();
        let Some(entry) = self.numbers.find_mut(hash, |entry| entry.has(key, &self.slots, self.key_index))
        else {
            let entry = Entry { number: self.slots.len(), hint };
            self.numbers.insert_unique(hash, entry, |entry| self.slots[entry.number].hash);
            self.slots.push(Slot { hash, objects: Objects::One(object) });
            return None;
        };
        entry.hint = hint;
        let slot = &mut self.slots[entry.number];
        if kind == Kind::Bag && slot.objects().iter().any(|stored| equal_exact(stored.get(), object.get())) {
            return Some(object);
        }
        match &mut slot.objects {
            Objects::One(old) if kind == Kind::Set => return Some(mem::replace(old, object)),
            Objects::One(old) => {
                slot.objects = Objects::Many(vec![mem::replace(old, OwnedTerm::new(Term::NIL)), object]);
            }
            Objects::Many(objects) => objects.push(object),
            Objects::Grave(_) => slot.objects = Objects::One(object),
        }
        None
    }

    pub fn remove(&mut self, key: Term<'_>, mut condemn: impl FnMut(&OwnedTerm) -> bool) {
        let Some(number) = self.slot_of(key) else { return };
        let is_emptied = match &mut self.slots[number].objects {
            Objects::One(object) => condemn(object),
            Objects::Many(objects) => {
                let last_removed = objects.extract_if(.., |object| condemn(object)).last();
                let is_emptied = objects.is_empty();
                objects.extend(last_removed.filter(|_| is_emptied));
                is_emptied
            }
            Objects::Grave(_) => false,
        };
        match &mut self.graves {
            Some(graves) if is_emptied => {
                self.slots[number].bury();
                graves.push(number);
            }
            None if is_emptied => self.free(number),
            _ => {}
        }
    }

    fn free(&mut self, number: usize) {
        let freed = self.slots.swap_remove(number);
        if let Ok(entry) = self.numbers.find_entry(freed.hash, |other| other.number == number) {
            entry.remove();
        }
        let last = self.slots.len();
        if let Some(moved) = self.slots.get(number)
            && let Some(entry) = self.numbers.find_mut(moved.hash, |other| other.number == last)
        {
            entry.number = number;
        }
        if self.slots.capacity() > 4 * last + 64 {
            self.slots.shrink_to(2 * last);
            self.numbers.shrink_to(2 * last, |entry| self.slots[entry.number].hash);
        }
    }

    pub fn is_fixed(&self) -> bool {
        self.graves.is_some()
    }

    /// Empties a table that is fixed.
    pub fn bury_all(&mut self) {
        self.slots.iter_mut().for_each(Slot::bury);
        self.graves = Some((0..self.slots.len()).collect());
    }

    pub fn set_fixed(&mut self, is_fixed: bool) {
        if is_fixed {
            self.graves.get_or_insert_default();
        } else if let Some(mut graves) = self.graves.take() {
            // From the top down, so that no grave is moved.
            graves.sort_unstable();
            graves.dedup();
            for number in graves.into_iter().rev() {
                if self.slot(number).is_empty() {
                    self.free(number);
                }
            }
        }
    }
}
