//! Bitstring objects on the heap.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use crate::layout::bits::{BASE, END, HEAP_DATA, OWNER, START, VIEW_WORDS};
use crate::layout::{self, Kind, MAX_HEAP_BITS};
use crate::memory::Buffer;
use crate::{BitSlice, Heap, Resource, Term};

/// The longest bitstring: 64 GiB. Whoever takes a size from a program checks it against this.
pub const MAX_BITS: usize = 1 << 39;

/// Positions are stored as small integers, so that native code computes with them as they are.
#[inline(always)]
fn tag(position: usize) -> u64 {
    Term::size(position).word()
}

#[inline(always)]
fn untag(word: u64) -> usize {
    (word >> layout::TAG_BITS) as usize
}

/// A bitstring term.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    term: Term<'a>,
    base: *const u8,
    start: usize,
    end: usize,
}

/// A bitstring of whole bytes, which it dereferences to. They are copied only if they are unaligned.
#[derive(Clone)]
pub struct Binary<'a> {
    pub bits: Bits<'a>,
    bytes: Cow<'a, [u8]>,
}

/// A bitstring whose start advances as it is matched.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(Term<'a>);

impl Deref for Binary<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl<'a> Term<'a> {
    #[inline(always)]
    pub fn as_bits(self) -> Option<Bits<'a>> {
        let object = self.address();
        // SAFETY: the kind says which words the object has.
        unsafe {
            let (base, start) = match self.kind()? {
                Kind::HeapBits => (object.add(HEAP_DATA).cast_const().cast(), 0),
                kind if kind.is_bits_view() => (*object.add(BASE) as *const u8, untag(*object.add(START))),
                _ => return None,
            };
            Some(Bits { term: self, base, start, end: untag(*object.add(END)) })
        }
    }

    #[inline]
    pub fn is_binary(self) -> bool {
        self.as_bits().is_some_and(|bits| bits.len().is_multiple_of(8))
    }

    #[inline(always)]
    pub fn as_binary(self) -> Option<Binary<'a>> {
        let bits = self.as_bits().filter(|bits| bits.len().is_multiple_of(8))?;
        Some(Binary { bits, bytes: bits.data().to_bytes() })
    }

    #[inline(always)]
    pub fn as_cursor(self) -> Option<Cursor<'a>> {
        (self.kind() == Some(Kind::Cursor)).then_some(Cursor(self))
    }
}

impl<'a> Bits<'a> {
    #[inline]
    pub fn term(self) -> Term<'a> {
        self.term
    }

    /// The length in bits.
    #[inline]
    pub fn len(self) -> usize {
        self.end - self.start
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline(always)]
    pub fn data(self) -> BitSlice<'a> {
        // SAFETY: the term keeps its bytes alive up to its end, and appends write only past that.
        let bytes = unsafe { std::slice::from_raw_parts(self.base, self.end.div_ceil(8)) };
        BitSlice::new(bytes, self.start, self.len())
    }

    /// The bytes in place, if the bits start and end on byte boundaries.
    #[inline(always)]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        // SAFETY: as for `data`.
        (self.start | self.end)
            .is_multiple_of(8)
            .then(|| unsafe { std::slice::from_raw_parts(self.base.add(self.start / 8), self.len() / 8) })
    }

    /// # Safety
    /// The bitstring is under construction: it starts at its first byte, and only the caller has it.
    #[inline]
    pub unsafe fn bytes_mut(self) -> &'a mut [u8] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.base.cast_mut(), self.end.div_ceil(8)) }
    }

    /// The size of the allocation that this bitstring keeps alive.
    pub fn referenced_bytes(self) -> usize {
        match self.owner().words_of(Kind::Buffer) {
            // SAFETY: the handle holds a count on its buffer.
            Some(&[_, buffer]) => unsafe { Buffer::capacity_at(buffer) },
            _ => self.len().div_ceil(8),
        }
    }

    /// What holds the bytes, if they came from [`Heap::lent_binary`].
    pub fn lender(self) -> Option<&'a Resource> {
        self.owner().as_resource()
    }

    #[inline]
    fn owner(self) -> Term<'a> {
        if self.term.kind() == Some(Kind::HeapBits) {
            return self.term;
        }
        // SAFETY: every other kind of bitstring is a view, which has an owner.
        unsafe { Term::from_word(*self.term.address().add(OWNER)) }
    }
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn term(self) -> Term<'a> {
        self.0
    }

    /// What is left to match.
    #[inline(always)]
    pub fn rest(self) -> Bits<'a> {
        // SAFETY: a cursor is a view.
        let word = |index| unsafe { *self.0.address().add(index) };
        Bits { term: self.0, base: word(BASE) as *const u8, start: untag(word(START)), end: untag(word(END)) }
    }

    #[inline]
    pub fn position(self) -> usize {
        self.rest().start
    }

    #[inline]
    pub fn set_position(self, position: usize) {
        // SAFETY: only the matching process sees a cursor, and it stays within its bytes.
        unsafe { *self.0.address().add(START) = tag(position.min(self.rest().end)) }
    }

    #[inline]
    pub fn advance(self, bits: usize) {
        self.set_position(self.position() + bits);
    }
}

impl Heap {
    #[inline]
    pub fn binary(&self, bytes: &[u8]) -> Term<'_> {
        self.bitstring_with(bytes.len() * 8, |out| super::copy_bytes(out, bytes))
    }

    #[inline]
    pub fn bitstring(&self, bits: BitSlice<'_>) -> Term<'_> {
        self.bitstring_with(bits.len(), |out| bits.write_to(out, 0))
    }

    /// A bitstring of `len` bits, at most [`MAX_BITS`]. `fill` must write every byte that it is given.
    #[inline(always)]
    pub fn bitstring_with(&self, len: usize, fill: impl FnOnce(&mut [u8])) -> Term<'_> {
        let bytes = len.div_ceil(8);
        let (term, data) = if len <= MAX_HEAP_BITS {
            let size = HEAP_DATA + len.div_ceil(64);
            let object = self.allocate(size);
            // SAFETY: `size` words were just allocated.
            unsafe {
                object.write(Kind::HeapBits.header(size - 1));
                object.add(END).write(tag(len));
                (Term::from_word(object as u64 | layout::BOXED), object.add(HEAP_DATA).cast())
            }
        } else {
            let (owner, data) = self.buffer(bytes);
            (self.bits_view(Kind::SharedBits, owner, data, 0, len), data)
        };
        // SAFETY: the bytes are new, so nothing else refers to them.
        fill(unsafe { std::slice::from_raw_parts_mut(data, bytes) });
        term
    }

    /// A binary of bytes that `lender` keeps alive.
    ///
    /// # Safety
    /// They stay as they are while `lender` lives, and the eight bytes after them can be read.
    pub unsafe fn lent_binary(&self, lender: Arc<Resource>, bytes: &[u8]) -> Term<'_> {
        self.bits_view(Kind::SharedBits, self.resource(lender), bytes.as_ptr(), 0, bytes.len() * 8)
    }

    /// `len` bits of `whole` from `start`: a copy if they are few, and otherwise shared.
    #[inline]
    pub fn sub_bits<'a>(&'a self, whole: Bits<'a>, start: usize, len: usize) -> Term<'a> {
        assert!(start + len <= whole.len());
        if len <= MAX_HEAP_BITS {
            return self.bitstring(whole.data().slice(start, len));
        }
        let start = whole.start + start;
        self.bits_view(Kind::SharedBits, whole.owner(), whole.base, start, start + len)
    }

    #[inline]
    pub fn cursor<'a>(&'a self, bits: Bits<'a>) -> Cursor<'a> {
        Cursor(self.bits_view(Kind::Cursor, bits.owner(), bits.base, bits.start, bits.end))
    }

    /// An empty bitstring with room to append `bytes`.
    pub fn writable_bits(&self, bytes: usize) -> Term<'_> {
        let (owner, data) = self.buffer(bytes);
        self.bits_view(Kind::WritableBits, owner, data, 0, 0)
    }

    /// `prefix` followed by `extra` bits, in amortized time. `fill` gets bytes that start with the
    /// prefix, and writes the rest. With `consume`, a writable prefix itself becomes the result: OTP's
    /// compiler counts on that, for it drops the result in a binary comprehension over zipped generators.
    #[inline]
    pub fn append_bits<'a>(
        &'a self,
        prefix: Bits<'a>,
        extra: usize,
        consume: bool,
        fill: impl FnOnce(&mut [u8]),
    ) -> Term<'a> {
        let len = prefix.len() + extra;
        let bytes = len.div_ceil(8);
        let object = prefix.term.address();
        // SAFETY: a writable view starts at its buffer's first byte, and is the only one that may
        // write past its end. That right passes to the result.
        unsafe {
            let is_writable = prefix.term.kind() == Some(Kind::WritableBits);
            let has_room = is_writable && bytes <= prefix.referenced_bytes();
            let (owner, data) = if has_room {
                (prefix.owner(), prefix.base.cast_mut())
            } else {
                let (owner, data) = self.buffer((bytes * 2).max(256));
                prefix.data().write_to(std::slice::from_raw_parts_mut(data, bytes), 0);
                (owner, data)
            };
            let term = if is_writable && consume {
                if !has_room {
                    (*object.add(OWNER), *object.add(BASE)) = (owner.word(), data as u64);
                    self.remember(object.add(OWNER));
                }
                *object.add(END) = tag(len);
                prefix.term
            } else {
                if has_room {
                    *object = Kind::SharedBits.header(VIEW_WORDS - 1);
                }
                self.bits_view(Kind::WritableBits, owner, data, 0, len)
            };
            fill(std::slice::from_raw_parts_mut(data, bytes));
            term
        }
    }

    #[inline]
    fn bits_view<'a>(
        &'a self,
        kind: Kind,
        owner: Term<'a>,
        base: *const u8,
        start: usize,
        end: usize,
    ) -> Term<'a> {
        self.raw_object(kind, &[tag(end), tag(start), base as u64, owner.word()])
    }
}

/// Points a cursor that was moved at its owner's bytes, if they are on the heap and so moved too.
///
/// # Safety
/// `view` is a bitstring view whose owner word is up to date.
#[inline]
pub(crate) unsafe fn rebase(view: *mut u64) {
    // SAFETY: the caller's promise.
    unsafe {
        let owner = Term::from_word(*view.add(OWNER));
        if owner.kind() == Some(Kind::HeapBits) {
            *view.add(BASE) = owner.address().add(HEAP_DATA) as u64;
        }
    }
}
