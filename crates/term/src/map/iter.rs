//! Walking a map.

use smallvec::SmallVec;

use super::trie::Node;
use super::{Map, Pair, Terms};

/// The pairs of a map.
#[derive(Clone)]
pub struct Iter<'a> {
    /// What is left of a small map.
    keys: Terms<'a>,
    values: Terms<'a>,
    /// What is left of a node's own keys and values.
    pairs: Terms<'a>,
    /// The children of each node from the root down, and how many of them have been entered.
    path: SmallVec<[(Terms<'a>, usize); 8]>,
}

/// The bits that each level takes in a bookmark.
const LEVEL_BITS: u32 = 5;

impl<'a> Iter<'a> {
    #[inline]
    pub(super) fn new(map: Map<'a>) -> Iter<'a> {
        let (keys, values) = map.flat().unwrap_or_default();
        let mut iter = Iter { keys, values, pairs: &[], path: SmallVec::new() };
        if map.flat().is_none() {
            iter.enter(Node::root(map));
        }
        iter
    }

    #[inline]
    fn enter(&mut self, node: Node<'a>) {
        let children;
        (self.pairs, children) = node.parts();
        self.path.push((children, 0));
    }

    /// Moves to the next node, if there is one.
    fn advance(&mut self) -> Option<()> {
        loop {
            let (children, entered) = self.path.last_mut()?;
            if let Some(&child) = children.get(*entered) {
                *entered += 1;
                self.enter(Node::of(child));
                return Some(());
            }
            self.path.pop();
        }
    }

    /// Visits at least `count` pairs, or all that are left. If some remain, it returns a bookmark for
    /// [`Iter::resume`], which is never 0.
    pub fn visit_some(mut self, count: usize, mut visit: impl FnMut(Pair<'a>)) -> Option<u128> {
        self.by_ref().take(count).for_each(&mut visit);
        while !self.pairs.is_empty() || !self.keys.is_empty() {
            visit(self.next()?);
        }
        self.advance()?;
        Some(self.path.iter().rfold(0, |bookmark, &(_, entered)| bookmark << LEVEL_BITS | entered as u128))
    }

    /// Goes on from a bookmark, or starts if it is 0. Fails if the bookmark does not fit the map.
    pub fn resume(map: Map<'a>, mut bookmark: u128) -> Option<Iter<'a>> {
        let mut iter = Iter::new(map);
        while bookmark != 0 {
            let (children, entered) = iter.path.last_mut()?;
            *entered = (bookmark % (1 << LEVEL_BITS)) as usize;
            let child = *children.get(entered.checked_sub(1)?)?;
            iter.enter(Node::of(child));
            bookmark >>= LEVEL_BITS;
        }
        Some(iter)
    }
}

impl<'a> Iterator for Iter<'a> {
    type Item = Pair<'a>;

    #[inline]
    fn next(&mut self) -> Option<Pair<'a>> {
        if let ([key, keys @ ..], [value, values @ ..]) = (self.keys, self.values) {
            (self.keys, self.values) = (keys, values);
            return Some((*key, *value));
        }
        loop {
            if let [key, value, rest @ ..] = self.pairs {
                self.pairs = rest;
                return Some((*key, *value));
            }
            self.advance()?;
        }
    }
}
