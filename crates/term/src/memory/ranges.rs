//! Handing out parts of a reserved address range.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A best-fit allocator of offsets that merges neighbours when they are freed.
pub struct RangeAllocator {
    length_by_start: BTreeMap<usize, usize>,
    by_length: BTreeSet<(usize, usize)>,
}

impl RangeAllocator {
    pub fn new(length: usize) -> Self {
        RangeAllocator { length_by_start: [(0, length)].into(), by_length: [(length, 0)].into() }
    }

    pub fn allocate(&mut self, length: usize) -> Option<Range<usize>> {
        let &(found, start) = self.by_length.range((length, 0)..).next()?;
        self.remove(start, found);
        self.insert(start + length, found - length);
        Some(start..start + length)
    }

    /// Returns the free range that `range` is now part of.
    pub fn free(&mut self, mut range: Range<usize>) -> Range<usize> {
        if let Some((&start, &length)) = self.length_by_start.range(..range.start).next_back()
            && start + length == range.start
        {
            self.remove(start, length);
            range.start = start;
        }
        if let Some(&length) = self.length_by_start.get(&range.end) {
            self.remove(range.end, length);
            range.end += length;
        }
        self.insert(range.start, range.len());
        range
    }

    fn insert(&mut self, start: usize, length: usize) {
        if length > 0 {
            self.length_by_start.insert(start, length);
            self.by_length.insert((length, start));
        }
    }

    fn remove(&mut self, start: usize, length: usize) {
        self.length_by_start.remove(&start);
        self.by_length.remove(&(length, start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_neighbours_merge() {
        let mut ranges = RangeAllocator::new(30);
        let [first, second, third] = [10, 10, 10].map(|length| ranges.allocate(length).unwrap());
        assert_eq!(ranges.allocate(1), None);
        assert_eq!(ranges.free(first), 0..10);
        assert_eq!(ranges.free(third), 20..30);
        assert_eq!(ranges.allocate(11), None);
        assert_eq!(ranges.free(second), 0..30);
        assert_eq!(ranges.allocate(30), Some(0..30));
    }
}
