//! The bump allocator that new terms are built in.

use std::cell::Cell;
use std::mem::offset_of;

use super::block::Block;
use super::off_heap::Handles;
use crate::layout::{self, Kind};
use crate::{IntoTerm, Term};

/// A nursery that never moves or frees a term while it is borrowed: when it is full it chains on
/// more blocks, and asks for a collection. On its own it serves as an arena.
#[derive(Default)]
#[repr(C)]
pub struct Heap {
    top: Cell<usize>,
    /// What [`Heap::has_room`] tests: `end`, or 0 once a collection is due.
    limit: Cell<usize>,
    end: Cell<usize>,
    /// Where the nursery starts, and its size in bytes.
    nursery_range: [usize; 2],
    /// Words in overflow blocks, less the ends of blocks that were left unused.
    overflow_words: Cell<usize>,
    off_heap_bytes: Cell<usize>,
    /// Raises [`OFF_HEAP_BYTES`].
    off_heap_allowance: usize,
    pub(super) handles: Handles,
    /// The latest of a chain of `[field, next]`, each made by [`Heap::remember`].
    remembered: Cell<usize>,
    nursery: Option<Block>,
    overflow: Cell<Option<Block>>,
}

/// How much new off-heap data makes a collection due.
const OFF_HEAP_BYTES: usize = 1 << 20;

impl Heap {
    pub const TOP_OFFSET: usize = offset_of!(Heap, top);
    pub const LIMIT_OFFSET: usize = offset_of!(Heap, limit);

    pub const NURSERY_RANGE_OFFSET: usize = offset_of!(Heap, nursery_range);

    pub fn new() -> Heap {
        Heap::default()
    }

    pub fn with_capacity(words: usize) -> Heap {
        let mut heap = Heap::new();
        heap.reset(words);
        heap
    }

    /// Frees every term, and leaves an empty nursery of `words`.
    pub fn reset(&mut self, words: usize) {
        self.handles = Handles::default();
        self.remembered.set(0);
        self.overflow.take();
        if self.nursery_words() != words {
            self.nursery = None;
            self.nursery = (words > 0).then(|| Block::new(words));
        }
        let (start, end) =
            self.nursery.as_ref().map_or((0, 0), |block| (block.start() as usize, block.end() as usize));
        self.nursery_range = [start, end - start];
        self.top.set(start);
        self.end.set(end);
        self.limit.set(end);
        self.overflow_words.set(0);
        self.off_heap_bytes.set(0);
    }

    /// Lets this much new off-heap data pile up before a collection is due, if that is more than usual.
    pub fn allow_off_heap(&mut self, bytes: usize) {
        self.off_heap_allowance = bytes;
    }

    #[inline]
    pub fn nursery_words(&self) -> usize {
        self.nursery.as_ref().map_or(0, Block::words)
    }

    /// The words that the nursery and its overflow take up.
    #[inline]
    pub fn capacity_words(&self) -> usize {
        self.nursery_words() + self.overflow_words.get()
    }

    /// At least as many words as the terms take up.
    #[inline]
    pub fn used_words(&self) -> usize {
        self.capacity_words() - self.free_words()
    }

    #[inline]
    pub(super) fn free_words(&self) -> usize {
        (self.end.get() - self.top.get()) / 8
    }

    /// The off-heap bytes that have been attached since the last collection.
    pub fn off_heap_bytes(&self) -> usize {
        self.off_heap_bytes.get()
    }

    /// Whether `words` can be allocated with no collection being due.
    #[inline(always)]
    pub fn has_room(&self, words: usize) -> bool {
        self.top.get() + words * 8 <= self.limit.get()
    }

    /// Makes `has_room` fail until the next collection.
    #[inline]
    pub fn request_collection(&self) {
        self.limit.set(0);
    }

    #[inline]
    pub(super) fn add_off_heap(&self, bytes: usize) {
        self.off_heap_bytes.set(self.off_heap_bytes.get() + bytes);
        if self.off_heap_bytes.get() > OFF_HEAP_BYTES.max(self.off_heap_allowance) {
            self.request_collection();
        }
    }

    /// Replaces the tail of a list cell, which may have become old.
    ///
    /// # Safety
    /// `cell` belongs to this heap's process, and only the code that is building its list has seen it.
    pub unsafe fn set_tail<'a>(&'a self, cell: Term<'a>, tail: Term<'a>) {
        let field = cell.address().wrapping_add(1);
        // SAFETY: the caller's promise.
        unsafe { field.write(tail.word()) };
        self.remember(field);
    }

    /// Notes that a young term was stored in `field`, which may be part of an old object.
    pub(crate) fn remember(&self, field: *mut u64) {
        let note = self.allocate(2);
        // SAFETY: two words were just allocated.
        unsafe { note.cast::<[usize; 2]>().write([field as usize, self.remembered.replace(note as usize)]) }
    }

    pub(super) fn remembered_fields(&self) -> impl Iterator<Item = *mut u64> {
        // SAFETY: notes stay in place until the reset that empties their chain.
        let note = |address: usize| unsafe { (address as *const [usize; 2]).as_ref() };
        std::iter::successors(note(self.remembered.get()), move |last| note(last[1]))
            .map(|note| note[0] as *mut u64)
    }

    /// Keeps a block of terms alive until the next collection.
    pub(super) fn attach(&self, mut block: Block) {
        self.overflow_words.set(self.overflow_words.get() + block.words());
        *block.next() = self.overflow.take();
        self.overflow.set(Some(block));
        self.request_collection();
    }

    #[inline(always)]
    pub(crate) fn allocate(&self, words: usize) -> *mut u64 {
        self.make_room(words);
        self.top.replace(self.top.get() + words * 8) as *mut u64
    }

    #[inline(always)]
    pub(super) fn make_room(&self, words: usize) {
        if self.top.get() + words * 8 > self.end.get() {
            self.overflow(words);
        }
    }

    #[cold]
    fn overflow(&self, words: usize) {
        let block = Block::new(words + (self.overflow_words.get() / 2).clamp(32, 1 << 20));
        let abandoned = self.free_words();
        self.top.set(block.start() as usize);
        self.end.set(block.end() as usize);
        self.attach(block);
        self.overflow_words.set(self.overflow_words.get() - abandoned);
    }

    #[inline(always)]
    pub fn cons<'a>(&'a self, head: Term<'a>, tail: Term<'a>) -> Term<'a> {
        let cell = self.allocate(2);
        // SAFETY: two words were just allocated.
        unsafe {
            cell.cast::<[Term<'a>; 2]>().write([head, tail]);
            Term::from_word(cell as u64 | layout::CONS)
        }
    }

    /// An object of a kind that holds only terms, whose `size` fields start as nil. `fill` may allocate.
    #[inline(always)]
    pub fn object_with<'a>(
        &'a self,
        kind: Kind,
        size: usize,
        fill: impl FnOnce(&mut [Term<'a>]),
    ) -> Term<'a> {
        let term = self.object(kind, size, []);
        // SAFETY: the object is new, so nothing else refers to its fields.
        fill(unsafe { std::slice::from_raw_parts_mut(term.address().add(1).cast(), size) });
        term
    }

    /// An object of a kind that holds only terms. Fields that `fields` does not supply are nil.
    #[inline(always)]
    pub fn object<'a>(
        &'a self,
        kind: Kind,
        size: usize,
        fields: impl IntoIterator<Item = Term<'a>>,
    ) -> Term<'a> {
        assert!(kind <= Kind::Fun);
        let object = self.allocate(1 + size);
        let mut fields = fields.into_iter();
        // SAFETY: `1 + size` words were just allocated, and all are written.
        unsafe {
            object.write(kind.header(size));
            for index in 1..=size {
                object.add(index).write(fields.next().unwrap_or(Term::NIL).word());
            }
            Term::from_word(object as u64 | layout::BOXED)
        }
    }

    /// An object with the fields of `source`, as `change` leaves them. `change` may allocate.
    #[inline(always)]
    pub fn object_changed<'a>(
        &'a self,
        kind: Kind,
        source: &[Term<'a>],
        change: impl FnOnce(&mut [Term<'a>]),
    ) -> Term<'a> {
        self.object_joined_with(kind, [source], change)
    }

    /// An object of a kind that holds only terms, whose fields are those of `parts` in turn.
    #[inline(always)]
    pub fn object_joined<'a, const N: usize>(&'a self, kind: Kind, parts: [&[Term<'a>]; N]) -> Term<'a> {
        self.object_joined_with(kind, parts, |_| ())
    }

    /// Like `object_changed`, with one more field at `at`.
    #[inline(always)]
    pub fn object_inserting<'a>(
        &'a self,
        kind: Kind,
        source: &[Term<'a>],
        at: usize,
        new: Term<'a>,
        change: impl FnOnce(&mut [Term<'a>]),
    ) -> Term<'a> {
        const FEW: usize = 8;
        if source.len() > FEW {
            return self.object_joined_with(kind, [&source[..at], &[new], &source[at..]], change);
        }
        // One loop that does not depend on `at` is predicted better than two copies that do.
        assert!(kind <= Kind::Fun && at <= source.len());
        let object = self.allocate(2 + source.len());
        // SAFETY: that many words were just allocated, and each is written once.
        unsafe {
            object.write(kind.header(1 + source.len()));
            let fields = object.add(1).cast::<Term<'a>>();
            source
                .iter()
                .enumerate()
                .for_each(|(index, &field)| fields.add(index + usize::from(index >= at)).write(field));
            fields.add(at).write(new);
            change(std::slice::from_raw_parts_mut(fields, 1 + source.len()));
            Term::from_word(object as u64 | layout::BOXED)
        }
    }

    /// Like `object_joined`, with the fields as `change` leaves them. `change` may allocate.
    #[inline(always)]
    pub fn object_joined_with<'a, const N: usize>(
        &'a self,
        kind: Kind,
        parts: [&[Term<'a>]; N],
        change: impl FnOnce(&mut [Term<'a>]),
    ) -> Term<'a> {
        assert!(kind <= Kind::Fun);
        let size = parts.iter().map(|part| part.len()).sum::<usize>();
        let object = self.allocate(1 + size);
        // SAFETY: `1 + size` words were just allocated, and the parts fill all but the header.
        unsafe {
            object.write(kind.header(size));
            let mut next = object.add(1);
            for part in parts.into_iter().filter(|part| !part.is_empty()) {
                super::copy::copy_words(part.as_ptr().cast(), next, part.len());
                next = next.add(part.len());
            }
            change(std::slice::from_raw_parts_mut(object.add(1).cast(), size));
            Term::from_word(object as u64 | layout::BOXED)
        }
    }

    #[inline(always)]
    pub(crate) fn raw_object(&self, kind: Kind, words: &[u64]) -> Term<'_> {
        let object = self.allocate(1 + words.len());
        // SAFETY: that many words were just allocated; callers in this crate follow the kind's layout.
        unsafe {
            object.write(kind.header(words.len()));
            if !words.is_empty() {
                super::copy::copy_words(words.as_ptr(), object.add(1), words.len());
            }
            Term::from_word(object as u64 | layout::BOXED)
        }
    }

    #[inline(always)]
    pub fn tuple<'a>(&'a self, elements: &[Term<'a>]) -> Term<'a> {
        self.object_changed(Kind::Tuple, elements, |_| ())
    }

    #[inline(always)]
    pub fn tuple_from<'a>(&'a self, arity: usize, elements: impl IntoIterator<Item = Term<'a>>) -> Term<'a> {
        self.object(Kind::Tuple, arity, elements)
    }

    /// A proper list. The iterator may allocate.
    #[inline]
    pub fn list<'a>(&'a self, elements: impl IntoIterator<Item = impl IntoTerm<'a>>) -> Term<'a> {
        self.list_with_tail(elements, Term::NIL)
    }

    /// The elements in order, in front of `tail`. The iterator may allocate.
    #[inline]
    pub fn list_with_tail<'a>(
        &'a self,
        elements: impl IntoIterator<Item = impl IntoTerm<'a>>,
        tail: Term<'a>,
    ) -> Term<'a> {
        let mut first = tail;
        let mut hole = &raw mut first;
        for element in elements {
            let cell = self.cons(element.into_term(self), tail);
            // SAFETY: `hole` is `first` or the tail of the last cell, which nobody else has seen.
            unsafe {
                hole.write(cell);
                hole = cell.address().add(1).cast();
            }
        }
        first
    }

    /// The elements, each put in front of the one before, starting from `tail`. Faster than
    /// `cons` in a loop, because the heap pointer stays in a register. The iterator should not allocate.
    #[inline]
    pub fn prepend_each<'a>(
        &'a self,
        mut elements: impl Iterator<Item = Term<'a>>,
        mut tail: Term<'a>,
    ) -> Term<'a> {
        while let Some(first) = elements.next() {
            tail = self.cons(first, tail);
            let (mut top, end) = (self.top.replace(self.end.get()), self.end.get());
            while top + 16 <= end
                && let Some(element) = elements.next()
            {
                // SAFETY: the free words were claimed above, and these two are among them.
                unsafe {
                    (top as *mut [Term<'a>; 2]).write([element, tail]);
                    tail = Term::from_word(top as u64 | layout::CONS);
                }
                top += 16;
            }
            let is_finished = top + 16 <= end;
            if self.end.get() == end {
                self.top.set(top);
            }
            if is_finished {
                break;
            }
        }
        tail
    }

    /// A list of the text's code points.
    pub fn string(&self, text: &str) -> Term<'_> {
        self.list(text.chars())
    }

    /// `value` is finite.
    #[inline(always)]
    pub fn float(&self, value: f64) -> Term<'_> {
        self.raw_object(Kind::Float, &[value.to_bits()])
    }

    #[inline]
    pub fn integer(&self, value: i128) -> Term<'_> {
        i64::try_from(value).ok().and_then(Term::small).unwrap_or_else(|| {
            let magnitude = value.unsigned_abs();
            let kind = if value < 0 { Kind::NegativeBig } else { Kind::PositiveBig };
            match [magnitude as u64, (magnitude >> 64) as u64] {
                [low, 0] => self.raw_object(kind, &[low]),
                both => self.raw_object(kind, &both),
            }
        })
    }

    /// The integer whose magnitude `fill` writes, in all `words`. It must not allocate.
    #[inline]
    pub(crate) fn integer_with(
        &self,
        negative: bool,
        words: usize,
        fill: impl FnOnce(&mut [u64]),
    ) -> Term<'_> {
        let object = self.allocate(1 + words);
        // SAFETY: that many words were just allocated, and being the last they can be given back.
        unsafe {
            let magnitude = std::slice::from_raw_parts_mut(object.add(1), words);
            fill(magnitude);
            let len = magnitude.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
            self.top.set(object.add(1 + len) as usize);
            if len <= 1 {
                let low = i128::from(magnitude.first().copied().unwrap_or(0));
                self.top.set(object as usize);
                return self.integer(if negative { -low } else { low });
            }
            object.write(if negative { Kind::NegativeBig } else { Kind::PositiveBig }.header(len));
            Term::from_word(object as u64 | layout::BOXED)
        }
    }

    /// The integer with this magnitude (least significant word first), small if it can be.
    #[inline(always)]
    pub fn integer_from_words(&self, negative: bool, magnitude: &[u64]) -> Term<'_> {
        let magnitude =
            &magnitude[..magnitude.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)];
        let small = match *magnitude {
            [] => Term::small(0),
            [word] => {
                i64::try_from(word).ok().and_then(|word| Term::small(if negative { -word } else { word }))
            }
            _ => None,
        };
        small.unwrap_or_else(|| {
            self.raw_object(if negative { Kind::NegativeBig } else { Kind::PositiveBig }, magnitude)
        })
    }

    /// Builds a term from a Rust value: `heap.make((atom::OK, 42))`.
    #[inline(always)]
    pub fn make<'a>(&'a self, value: impl IntoTerm<'a>) -> Term<'a> {
        value.into_term(self)
    }
}

impl Heap {
    /// Overwrites the nursery and takes another, so that a stale pointer into it fails at once.
    pub fn poison(&mut self) {
        self.handles = Handles::default();
        if let Some(block) = self.nursery.take() {
            // SAFETY: the exclusive borrow says that no term in the block is in use.
            unsafe { block.start().write_bytes(0xdc, block.words()) };
            self.reset(block.words());
        }
    }
}
