//! Terms that belong to no process: messages in flight, table entries, exit reasons.

use super::block::Block;
use super::copy::{Literals, copy_to, measure};
use super::off_heap::Handles;
use crate::layout::{self, Kind};
use crate::{Heap, Term};

/// A term in one allocation of its own. An immediate needs none.
pub struct OwnedTerm {
    root: u64,
    handles: Handles,
    block: Option<Block>,
}

// SAFETY: through a shared reference, neither the terms nor the chain of handles change.
unsafe impl Sync for OwnedTerm {}

impl OwnedTerm {
    /// A copy that depends on nothing else, and can be kept for any time.
    pub fn new(term: Term<'_>) -> OwnedTerm {
        OwnedTerm::with(term, Literals::Copy)
    }

    /// A copy that may point at literals.
    ///
    /// # Safety
    /// It goes straight into a process's signal queue, where the release of a literal area finds it.
    #[inline]
    pub unsafe fn for_process(term: Term<'_>) -> OwnedTerm {
        OwnedTerm::with(term, Literals::share())
    }

    /// Builds a term on a scratch heap, and keeps a copy.
    pub fn build(build: impl for<'a> FnOnce(&'a Heap) -> Term<'a>) -> OwnedTerm {
        const SCRATCH_WORDS: usize = 256;
        thread_local!(static SCRATCH: std::cell::Cell<Option<Box<Heap>>> = const { std::cell::Cell::new(None) });
        let mut heap = SCRATCH.take().unwrap_or_default();
        let owned = OwnedTerm::new(build(&heap));
        heap.reset(SCRATCH_WORDS);
        SCRATCH.set(Some(heap));
        owned
    }

    #[inline]
    fn with(term: Term<'_>, literals: Literals) -> OwnedTerm {
        let mut owned = OwnedTerm { root: term.word(), handles: Handles::default(), block: None };
        let words = if term.is_immediate() { 0 } else { measure(term, literals) };
        if words > 0 {
            let block = owned.block.insert(Block::new(words));
            // SAFETY: the block has the measured room, and is dropped after the handles.
            let copy = unsafe { copy_to(term, block.start()..block.end(), literals, &owned.handles) };
            owned.root = copy.expect("the room was measured").0;
        }
        owned
    }

    #[inline]
    pub fn get(&self) -> Term<'_> {
        // SAFETY: the block holds the term for as long as `self` lives.
        unsafe { Term::from_word(self.root) }
    }

    /// The size of the allocation.
    #[inline]
    pub fn words(&self) -> usize {
        self.block.as_ref().map_or(0, Block::words)
    }

    /// Replaces an immediate element of the outermost tuple with another. Says whether it could.
    pub fn replace_immediate(&mut self, index: usize, value: Term<'_>) -> bool {
        let old = self.get().as_tuple().and_then(|elements| elements.get(index));
        let possible =
            self.block.is_some() && value.is_immediate() && old.is_some_and(|old| old.is_immediate());
        if possible {
            // SAFETY: the root is in this block, which is borrowed exclusively, and `index` is in range.
            unsafe { *self.get().address().add(1 + index) = value.word() };
        }
        possible
    }

    /// A copy on `heap`, made in one pass over the block.
    #[inline]
    pub fn copy_to<'a>(&self, heap: &'a Heap) -> Term<'a> {
        // SAFETY: with no block the root is an immediate or a literal. Otherwise the block holds whole
        // objects only, and pointers into it move by the same distance as it does.
        unsafe {
            let Some(block) = &self.block else { return Term::from_word(self.root) };
            let (from, words) = (block.start(), block.words());
            let to = heap.allocate(words);
            let moved = |word: u64| match word.wrapping_sub(from as u64) {
                offset if offset < words as u64 * 8 => to as u64 + offset,
                _ => word,
            };
            let mut index = 0;
            while index < words {
                let word = *from.add(index);
                if word & layout::TAG_MASK != layout::HEADER {
                    *to.add(index) = if word & layout::POINTER != 0 { moved(word) } else { word };
                } else if word as u8 <= Kind::Fun.byte() {
                    *to.add(index) = word;
                } else {
                    let kind = Kind::of(word);
                    let raw = kind.raw_words(layout::size_of_object(word));
                    super::copy::copy_words(from.add(index), to.add(index), 1 + raw);
                    if kind.is_handle() {
                        heap.add_off_heap(heap.handles.link_copy(to.add(index)));
                    } else if kind == Kind::Cursor {
                        *to.add(index + layout::bits::BASE) = moved(*from.add(index + layout::bits::BASE));
                    }
                    index += raw;
                }
                index += 1;
            }
            Term::from_word(moved(self.root))
        }
    }

    /// Gives the term to `heap`: by copying if that is cheap, and otherwise with its allocation.
    #[inline]
    pub fn move_to(mut self, heap: &Heap) -> Term<'_> {
        if self.words() <= heap.free_words().min(256) {
            return self.copy_to(heap);
        }
        // SAFETY: the heap takes over the block together with the handles in it.
        unsafe {
            while let Some(handle) = self.handles.pop() {
                heap.add_off_heap(heap.handles.link(handle));
            }
            self.block.take().into_iter().for_each(|block| heap.attach(block));
            Term::from_word(self.root)
        }
    }
}

impl Clone for OwnedTerm {
    fn clone(&self) -> OwnedTerm {
        OwnedTerm::new(self.get())
    }
}
