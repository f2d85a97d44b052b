//! Deep copies of terms. They do not preserve sharing.

use std::ops::Range;

use super::literal;
use super::off_heap::Handles;
use crate::depth::Depth;
use crate::layout::{self, Kind};
use crate::{Heap, Term};

/// Whether a copy may point at literals instead of holding its own.
#[derive(Clone, Copy)]
pub(super) enum Literals {
    Share(literal::Shareable),
    Copy,
}

impl Literals {
    pub fn share() -> Literals {
        Literals::Share(literal::Shareable::now())
    }

    #[inline(always)]
    fn must_copy(self, word: u64) -> bool {
        word & layout::POINTER != 0 && !matches!(self, Literals::Share(shareable) if shareable.contains(word))
    }
}

/// The words that a copy of `term` takes, literals included.
pub fn flat_size(term: Term<'_>) -> usize {
    measure(term, Literals::Copy)
}

/// The words that [`Heap::copy`] takes for `term`.
pub fn copied_size(term: Term<'_>) -> usize {
    measure(term, Literals::share())
}

#[inline]
pub(super) fn measure(term: Term<'_>, literals: Literals) -> usize {
    if literals.must_copy(term.word()) { measure_object(term.word(), &literals, Depth::default()) } else { 0 }
}

/// It recurses into all but the last part of each object.
fn measure_object(mut word: u64, literals: &Literals, depth: Depth) -> usize {
    let mut words = 0;
    loop {
        let object = (word & !layout::TAG_MASK) as *const u64;
        // SAFETY: `word` points into the term, and its tag or header gives its extent.
        let children = unsafe {
            let (skip, size) = if word & layout::CONS != 0 {
                (0, 2)
            } else {
                let size = layout::size_of_object(*object);
                (1 + Kind::of(*object).raw_words(size), 1 + size)
            };
            words += size;
            std::slice::from_raw_parts(object.add(skip), size - skip)
        };
        let Some((&last, others)) = children.split_last() else { return words };
        for &child in others {
            if literals.must_copy(child) {
                words += depth.deeper(|depth| measure_object(child, literals, depth));
            }
        }
        if !literals.must_copy(last) {
            return words;
        }
        word = last;
    }
}

/// Copies `term` to `room`. Returns the copy's word, its end, and the off-heap bytes that it holds, or
/// `None` if it does not fit.
///
/// # Safety
/// `room` may be written, and outlives `handles`.
#[inline(always)]
pub(super) unsafe fn copy_to(
    term: Term<'_>,
    room: Range<*mut u64>,
    literals: Literals,
    handles: &Handles,
) -> Option<(u64, *mut u64, usize)> {
    let mut top = room.start;
    let mut off_heap = 0;
    let mut cursors = Vec::new();
    // SAFETY: objects are copied whole into the room, and then scanned for what they point at.
    unsafe {
        let shallow = |word: u64, top: &mut *mut u64| {
            let (from, to) = ((word & !layout::TAG_MASK) as *const u64, *top);
            let size = if word & layout::CONS != 0 { 2 } else { 1 + layout::size_of_object(*from) };
            *top = Some(to.wrapping_add(size)).filter(|&top| top <= room.end)?;
            copy_words(from, to, size);
            Some(to as u64 | word & layout::TAG_MASK)
        };
        let root =
            if literals.must_copy(term.word()) { shallow(term.word(), &mut top)? } else { term.word() };
        let mut scan = room.start;
        while scan < top {
            let word = *scan;
            if word & layout::TAG_MASK == layout::HEADER {
                let (kind, size) = (Kind::of(word), layout::size_of_object(word));
                match kind {
                    Kind::WritableBits => *scan = Kind::SharedBits.header(size),
                    Kind::Cursor => cursors.push(scan),
                    Kind::Resource | Kind::Buffer => off_heap += handles.link_copy(scan),
                    _ => (),
                }
                scan = scan.add(kind.raw_words(size));
            } else if literals.must_copy(word) {
                *scan = shallow(word, &mut top)?;
            }
            scan = scan.add(1);
        }
        cursors.into_iter().for_each(|cursor| crate::bits::rebase(cursor));
        Some((root, top, off_heap))
    }
}

/// Copies an object. Most are too short for a call to `memcpy` to pay.
///
/// # Safety
/// As for `copy_nonoverlapping`, and `size` is not 0.
#[inline(always)]
pub(super) unsafe fn copy_words(from: *const u64, to: *mut u64, size: usize) {
    // SAFETY: each branch stays within the first `size` words; its two halves may overlap each other.
    unsafe {
        let ends = |half: usize| {
            to.copy_from_nonoverlapping(from, half);
            to.add(size - half).copy_from_nonoverlapping(from.add(size - half), half);
        };
        match size {
            2..=4 => ends(2),
            5..=8 => ends(4),
            9..=16 => ends(8),
            1 => *to = *from,
            _ => to.copy_from_nonoverlapping(from, size),
        }
    }
}

impl Heap {
    /// A copy of a term from anywhere. It may share literals, so it belongs on a process's heap.
    #[inline]
    pub fn copy(&self, term: Term<'_>) -> Term<'_> {
        term.as_immediate().or_else(|| self.copy_if_room(term)).unwrap_or_else(|| self.copy_measured(term))
    }

    /// Like `copy`, if that fits in the present block. It takes one pass.
    #[inline]
    pub fn copy_if_room(&self, term: Term<'_>) -> Option<Term<'_>> {
        self.copy_with(term, Literals::share())
    }

    #[cold]
    fn copy_measured(&self, term: Term<'_>) -> Term<'_> {
        let literals = Literals::share();
        self.make_room(measure(term, literals));
        self.copy_with(term, literals).expect("the room was measured")
    }

    fn copy_with(&self, term: Term<'_>, literals: Literals) -> Option<Term<'_>> {
        let (start, handles) = (self.allocate(0), Handles::default());
        // SAFETY: these words are free, and the heap takes over the handles together with them.
        unsafe {
            let (root, end, off_heap) =
                copy_to(term, start..start.wrapping_add(self.free_words()), literals, &handles)?;
            self.allocate((end as usize - start as usize) / 8);
            while let Some(handle) = handles.pop() {
                self.handles.link(handle);
            }
            self.add_off_heap(off_heap);
            Some(Term::from_word(root))
        }
    }
}
