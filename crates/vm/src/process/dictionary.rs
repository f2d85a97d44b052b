//! The process dictionary.

use hashbrown::HashTable;
use purlin_term::{Term, hash, order};

use crate::Context;

struct Entry {
    key: Term<'static>,
    value: Term<'static>,
    hash: u64,
}

#[derive(Default)]
pub(super) struct Dictionary {
    entries: Vec<Entry>,
    index: HashTable<u32>,
    /// The entries that may point into the nursery, unless there are so many that all are taken to.
    young: Vec<u32>,
    all_young: bool,
}

#[inline]
fn hash_of(key: Term<'_>) -> u64 {
    if key.is_immediate() {
        let product = u128::from(key.word()) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    } else {
        hash::internal(key)
    }
}

impl Entry {
    #[inline]
    fn has_key(&self, key: Term<'_>, hash: u64) -> bool {
        self.key.is(key) || (self.hash == hash && order::equal_exact(self.key, key))
    }
}

impl Dictionary {
    #[inline]
    fn find(&self, key: Term<'_>, hash: u64) -> Option<usize> {
        self.index.find(hash, |&at| self.entries[at as usize].has_key(key, hash)).map(|&at| at as usize)
    }

    #[inline]
    fn get(&self, key: Term<'_>) -> Option<Term<'static>> {
        self.find(key, hash_of(key)).map(|at| self.entries[at].value)
    }

    #[inline]
    fn put(&mut self, key: Term<'static>, value: Term<'static>) -> Option<Term<'static>> {
        let hash = hash_of(key);
        if let Some(at) = self.find(key, hash) {
            self.mark_young(at);
            return Some(std::mem::replace(&mut self.entries[at].value, value));
        }
        let at = self.entries.len();
        self.entries.push(Entry { key, value, hash });
        self.index.insert_unique(hash, at as u32, |&at| self.entries[at as usize].hash);
        self.mark_young(at);
        None
    }

    fn erase(&mut self, key: Term<'_>) -> Option<Term<'static>> {
        let hash = hash_of(key);
        let (at, _) =
            self.index.find_entry(hash, |&at| self.entries[at as usize].has_key(key, hash)).ok()?.remove();
        let erased = self.entries.swap_remove(at as usize);
        if let Some(moved) = self.entries.get(at as usize) {
            let former = self.entries.len() as u32;
            *self.index.find_mut(moved.hash, |&at| at == former)? = at;
            self.mark_young(at as usize);
        }
        Some(erased.value)
    }

    #[inline]
    fn mark_young(&mut self, at: usize) {
        self.all_young |= self.young.len() >= self.entries.len() / 8;
        if !self.all_young {
            self.young.push(at as u32);
        }
    }

    pub fn visit_roots(&mut self, full: bool, mut visit: impl FnMut(&mut Term<'static>)) {
        let mut visit_entry = |entry: &mut Entry| {
            visit(&mut entry.key);
            visit(&mut entry.value);
        };
        if std::mem::take(&mut self.all_young) || full {
            self.entries.iter_mut().for_each(visit_entry);
        } else {
            for &at in &self.young {
                self.entries.get_mut(at as usize).into_iter().for_each(&mut visit_entry);
            }
        }
        self.young.clear();
    }
}

impl Context {
    #[inline]
    pub fn dictionary_get<'a>(&'a self, key: Term<'_>) -> Option<Term<'a>> {
        self.process().dictionary.borrow().as_ref()?.get(key)
    }

    /// Returns the former value. The terms are on this process's heap.
    #[inline]
    pub fn dictionary_put<'a>(&'a self, key: Term<'a>, value: Term<'a>) -> Option<Term<'a>> {
        // SAFETY: the dictionary shows both to the collector.
        let (key, value) = unsafe { (key.extend(), value.extend()) };
        self.process().dictionary.borrow_mut().get_or_insert_default().put(key, value)
    }

    pub fn dictionary_erase<'a>(&'a self, key: Term<'_>) -> Option<Term<'a>> {
        self.process().dictionary.borrow_mut().as_mut()?.erase(key)
    }

    pub fn dictionary_clear(&self) {
        self.process().dictionary.take();
    }

    /// The keys and values, the latest first.
    pub fn dictionary(&self) -> Vec<(Term<'_>, Term<'_>)> {
        let dictionary = self.process().dictionary.borrow();
        let entries = dictionary.iter().flat_map(|dictionary| dictionary.entries.iter().rev());
        entries.map(|entry| (entry.key, entry.value)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn erasing_keeps_the_other_entries_findable_and_young_ones_visited() {
        let mut dictionary = Dictionary::default();
        (0..100).for_each(|key| assert!(dictionary.put(Term::int(key), Term::int(-key)).is_none()));
        dictionary.visit_roots(false, |_| ());
        dictionary.put(Term::int(99), Term::int(1000));
        assert_eq!(dictionary.erase(Term::int(3)).and_then(Term::as_small), Some(-3));
        assert!(dictionary.get(Term::int(3)).is_none());
        assert_eq!(dictionary.get(Term::int(99)).and_then(Term::as_small), Some(1000));
        let mut visited = Vec::new();
        dictionary.visit_roots(false, |root| visited.extend(root.as_small()));
        assert_eq!(visited, [99, 1000]);
    }
}
