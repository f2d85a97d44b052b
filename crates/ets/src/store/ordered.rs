//! The B-tree of an `ordered_set`, in which keys that are `==` are the same.
#![expect(clippy::mutable_key_type, reason = "the cells in an owned term take no part in its order")]

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Bound::{Excluded, Unbounded};

use purlin_term::order::{compare, summary};
use purlin_term::{OwnedTerm, Term};

use super::{Prefix, key_of};

/// The tree holds `Key<'static>`, and a shared reference to it can be searched with a borrowed one.
struct Key<'a> {
    /// It is 0 for an edge.
    summary: u64,
    form: Form<'a>,
}

enum Form<'a> {
    Borrowed(Term<'a>),
    Owned(Box<OwnedTerm>),
    /// Just before or just after all the keys that have a prefix.
    Edge(&'a Prefix<'a>, Ordering),
}

impl<'a> Key<'a> {
    #[inline]
    fn borrowed(key: Term<'a>) -> Key<'a> {
        Key { summary: summary(key), form: Form::Borrowed(key) }
    }

    #[inline]
    fn owned(key: Term<'_>) -> Key<'static> {
        let form =
            key.as_immediate().map_or_else(|| Form::Owned(Box::new(OwnedTerm::new(key))), Form::Borrowed);
        Key { summary: summary(key), form }
    }

    #[inline(never)]
    fn compare_in_full(&self, other: &Self) -> Ordering {
        match (&self.form, &other.form) {
            (Form::Edge(prefix, side), _) => prefix.compare(other.term()).then(*side),
            (_, Form::Edge(..)) => other.compare_in_full(self).reverse(),
            _ => compare(self.term(), other.term()),
        }
    }

    #[inline]
    fn term(&self) -> Term<'_> {
        match &self.form {
            Form::Borrowed(term) => *term,
            Form::Owned(term) => term.get(),
            Form::Edge(prefix, _) => prefix.pattern,
        }
    }
}

impl Prefix<'_> {
    /// `Equal` if the key has this prefix.
    fn compare(&self, key: Term<'_>) -> Ordering {
        match self.pattern.as_tuple().zip(key.as_tuple()) {
            Some((pattern, key)) if pattern.len() == key.len() => {
                let mut orders = pattern[..self.length].iter().zip(key).map(|(&a, &b)| compare(a, b));
                orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
            }
            _ => compare(self.pattern, key),
        }
    }
}

impl Ord for Key<'_> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        if self.summary > other.summary && other.summary != 0 {
            Ordering::Greater
        } else if self.summary < other.summary && self.summary != 0 {
            Ordering::Less
        } else {
            self.compare_in_full(other)
        }
    }
}

impl PartialOrd for Key<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key<'_> {}

#[derive(Default)]
pub struct Ordered(BTreeMap<Key<'static>, OwnedTerm>);

impl Ordered {
    #[inline]
    pub fn get<'s>(&'s self, key: Term<'s>) -> Option<&'s OwnedTerm> {
        let tree: &BTreeMap<Key<'s>, _> = &self.0;
        tree.get(&Key::borrowed(key))
    }

    pub fn get_mut(&mut self, key: Term<'_>) -> Option<&mut OwnedTerm> {
        self.0.get_mut(&Key::owned(key))
    }

    pub fn insert(&mut self, object: OwnedTerm, key_index: usize) -> Option<OwnedTerm> {
        self.0.insert(Key::owned(key_of(object.get(), key_index)), object)
    }

    pub fn remove(&mut self, key: Term<'_>, condemn: impl FnOnce(&OwnedTerm) -> bool) {
        if let Entry::Occupied(entry) = self.0.entry(Key::owned(key))
            && condemn(entry.get())
        {
            entry.remove();
        }
    }

    /// The objects past `key`, or from the start, for as long as their keys have the prefix.
    pub fn beyond<'s>(
        &'s self,
        key: Option<Term<'s>>,
        prefix: Option<&'s Prefix<'s>>,
        backward: bool,
    ) -> impl Iterator<Item = &'s OwnedTerm> {
        let tree: &BTreeMap<Key<'s>, _> = &self.0;
        let side = if backward { Ordering::Greater } else { Ordering::Less };
        let start = key
            .map(Key::borrowed)
            .or(prefix.map(|prefix| Key { summary: 0, form: Form::Edge(prefix, side) }))
            .map_or(Unbounded, Excluded);
        let mut range = tree.range(if backward { (Unbounded, start) } else { (start, Unbounded) });
        std::iter::from_fn(move || if backward { range.next_back() } else { range.next() })
            .take_while(move |(key, _)| prefix.is_none_or(|prefix| prefix.compare(key.term()).is_eq()))
            .map(|(_, object)| object)
    }
}
