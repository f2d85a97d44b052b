//! The copying collector. What survives one collection is old, so old points to young only from
//! the few fields that the heap remembers.

use foldhash::HashMap;

use super::block::Block;
use super::copy::copy_words;
use super::literal::{self, Shareable};
use super::off_heap::Handles;
use crate::layout::{self, Kind};
use crate::{Heap, Term};

/// The first word of a list cell that has moved. The second is then the new cell.
const MOVED_CELL: u64 = 0;

/// The terms of one process that have survived a collection.
#[derive(Default)]
pub struct OldSpace {
    used_words: usize,
    off_heap_bytes: usize,
    handles: Handles,
    block: Option<Block>,
}

impl OldSpace {
    pub fn used_words(&self) -> usize {
        self.used_words
    }

    pub fn capacity_words(&self) -> usize {
        self.block.as_ref().map_or(0, Block::words)
    }

    pub fn off_heap_bytes(&self) -> usize {
        self.off_heap_bytes
    }

    /// The shared binaries that this space and `young` hold.
    pub fn binaries(&self, young: &Heap) -> Vec<super::SharedBinary> {
        young.binaries().chain(self.handles.binaries()).collect()
    }

    fn start(&self) -> *mut u64 {
        self.block.as_ref().map_or(std::ptr::null_mut(), Block::start)
    }

    /// Whether a minor collection of `young` is sure to fit.
    pub fn has_room_for(&self, young: &Heap) -> bool {
        self.used_words + young.used_words() <= self.capacity_words()
    }

    /// Moves what is reachable in `young` to this space, which must have room for it.
    ///
    /// # Safety
    /// `roots` visits every term of the process that may be young, and that is used afterwards.
    /// The caller then resets `young`.
    pub unsafe fn collect_minor(&mut self, young: &mut Heap, roots: impl FnOnce(&mut Collector)) {
        assert!(self.has_room_for(young));
        let mut literals = Shareable::now();
        literals.any_condemned = false;
        let old = self.start()..self.start().wrapping_add(self.used_words);
        let roots = |collector: &mut Collector| {
            for field in young.remembered_fields().filter(|field| old.contains(field)) {
                // SAFETY: it is a field of an old object, and holds a term.
                collector.visit(unsafe { &mut *field.cast() });
            }
            roots(collector)
        };
        // SAFETY: the caller's promise.
        unsafe { self.evacuate(literals, [&young.handles], roots) }
    }

    /// Moves everything reachable to a new space with at least `spare_words` to spare. It also takes
    /// its own copy of condemned literals. Returns the former space, which holds nothing of use.
    ///
    /// # Safety
    /// `roots` visits every term of the process that is used afterwards. The caller then resets `young`.
    pub unsafe fn collect_full(
        &mut self,
        young: &mut Heap,
        spare_words: usize,
        roots: impl FnOnce(&mut Collector),
    ) -> OldSpace {
        let literals = Shareable::now();
        let condemned = if literals.any_condemned { literal::condemned_words() } else { 0 };
        let words = self.used_words + young.used_words() + condemned + spare_words;
        // Large blocks come in few sizes, so that the allocator hands out pages that it has used before.
        let block =
            Block::reused(if words > 1 << 17 && spare_words > 0 { words.next_power_of_two() } else { words });
        let former = std::mem::replace(self, OldSpace { block: Some(block), ..OldSpace::default() });
        // SAFETY: the caller's promise.
        unsafe { self.evacuate(literals, [&young.handles, &former.handles], roots) };
        former
    }

    unsafe fn evacuate<const N: usize>(
        &mut self,
        literals: Shareable,
        chains: [&Handles; N],
        roots: impl FnOnce(&mut Collector),
    ) {
        let first = self.start().wrapping_add(self.used_words);
        let spaces = Spaces { start: self.start() as u64, bytes: self.capacity_words() as u64 * 8, literals };
        let mut collector = Collector { top: first, spaces, copied_literals: HashMap::default() };
        roots(&mut collector);
        // SAFETY: the words from `first` to the top are whole objects. A handle whose header has become a
        // pointer has moved, with its count; the others are dead.
        unsafe {
            collector.scan(first);
            self.used_words = (collector.top as usize - self.start() as usize) / 8;
            for handle in chains.into_iter().flat_map(|chain| std::iter::from_fn(|| chain.pop())) {
                match *handle {
                    header if header & layout::TAG_MASK == layout::HEADER => Handles::release(handle),
                    moved => self.off_heap_bytes += self.handles.link(Term::from_word(moved).address()),
                }
            }
            for copy in collector.copied_literals.into_values().map(|copy| Term::from_word(copy)) {
                if copy.kind().is_some_and(Kind::is_handle) {
                    self.off_heap_bytes += self.handles.link_copy(copy.address());
                }
            }
        }
    }

    /// Frees a space that has been evacuated, in the expectation that another of its size will be needed.
    pub fn give_up(mut self) {
        self.block.take().into_iter().for_each(Block::give_up);
    }

    /// Overwrites a space that has been evacuated, so that a stale pointer into it fails at once.
    pub fn poison(&mut self) {
        // SAFETY: the used words lie in the block.
        self.block.iter().for_each(|block| unsafe { block.start().write_bytes(0xdc, self.used_words) });
    }
}

/// Tells which pointers need no moving.
#[derive(Clone, Copy)]
struct Spaces {
    start: u64,
    bytes: u64,
    literals: Shareable,
}

/// A collection under way, which the roots are shown to.
pub struct Collector {
    top: *mut u64,
    spaces: Spaces,
    /// Literals cannot hold a forwarding pointer, since other processes read them.
    copied_literals: HashMap<u64, u64>,
}

impl Collector {
    /// Keeps the term alive, and updates it to where it has moved.
    #[inline(always)]
    pub fn visit(&mut self, root: &mut Term<'static>) {
        if !root.is_immediate() {
            let mut top = self.top;
            // SAFETY: a root is a term of the process that is being collected.
            *root = unsafe { Term::from_word(self.forward(root.word(), self.spaces, &mut top)) };
            self.top = top;
        }
    }

    #[inline]
    pub fn visit_all(&mut self, roots: &mut [Term<'static>]) {
        roots.iter_mut().for_each(|root| self.visit(root));
    }

    /// Takes `spaces` and `top` apart from `self`, so that they stay in registers while scanning.
    #[inline(always)]
    unsafe fn forward(&mut self, word: u64, spaces: Spaces, top: &mut *mut u64) -> u64 {
        if word.wrapping_sub(spaces.start) < spaces.bytes {
            return word;
        }
        let to = *top;
        // SAFETY: `word` points at an object or at what is left of a moved one, and the space has room.
        unsafe {
            if spaces.literals.in_region(word) {
                if spaces.literals.contains(word) {
                    return word;
                }
                let (copy, size) = self.copy_literal(word, to);
                *top = to.add(size);
                return copy;
            }
            if word & layout::CONS != 0 {
                let from = (word - layout::CONS) as *mut [u64; 2];
                let cell = *from;
                if cell[0] == MOVED_CELL {
                    return cell[1];
                }
                to.cast::<[u64; 2]>().write(cell);
                *top = to.add(2);
                *from = [MOVED_CELL, to as u64 | layout::CONS];
                return to as u64 | layout::CONS;
            }
            let from = (word - layout::BOXED) as *mut u64;
            let header = *from;
            if header & layout::SMALL == 0 {
                return header;
            }
            let size = 1 + layout::size_of_object(header);
            copy_words(from, to, size);
            *top = to.add(size);
            *from = to as u64 | layout::BOXED;
            *from
        }
    }

    /// Returns the copy, and how many words at `to` it took.
    #[cold]
    unsafe fn copy_literal(&mut self, word: u64, to: *mut u64) -> (u64, usize) {
        let mut size = 0;
        // SAFETY: `word` points at a whole object, and the space has room for all condemned literals.
        let copy = *self.copied_literals.entry(word).or_insert_with(|| unsafe {
            let from = (word & !layout::TAG_MASK) as *const u64;
            size = if word & layout::CONS != 0 { 2 } else { 1 + layout::size_of_object(*from) };
            copy_words(from, to, size);
            to as u64 | word & layout::TAG_MASK
        });
        (copy, size)
    }

    unsafe fn scan(&mut self, mut next: *mut u64) {
        let (spaces, mut top) = (self.spaces, self.top);
        // SAFETY: everything from `next` to the top is whole objects, whose raw words are skipped.
        unsafe {
            while next < top {
                let word = *next;
                if word & layout::POINTER != 0 {
                    if word & layout::SMALL == 0 {
                        *next = self.forward(word, spaces, &mut top);
                    } else if word as u8 > Kind::Fun.byte() {
                        let kind = Kind::of(word);
                        if kind == Kind::Cursor {
                            let owner = next.add(layout::bits::OWNER);
                            *owner = self.forward(*owner, spaces, &mut top);
                            crate::bits::rebase(next);
                        }
                        next = next.add(kind.raw_words(layout::size_of_object(word)));
                    }
                }
                next = next.add(1);
            }
        }
        self.top = top;
    }
}
