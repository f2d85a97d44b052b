//! Safe types for what C passes.

use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;

use purlin_term::layout;

/// The library sees to it that a term does not outlive its environment.
pub type Term = purlin_term::Term<'static>;

/// `ERL_NIF_TERM`: a term's word, except that an atom has a tag that no term has. OTP's `crypto` walks
/// its tables of algorithms while `atom & 1`, so atoms must be odd, as they are on stock.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Word(u64);

const ODD_ATOM: u64 = layout::SMALL | layout::CONS;

impl Word {
    /// What a NIF returns in place of a result.
    pub const NONE: Word = Word(0);

    /// `NONE` becomes an immediate that fails every test.
    pub fn get(self) -> Term {
        let word = if self.0 & layout::TAG_MASK == ODD_ATOM { self.0 ^ ODD_ATOM } else { self.0 };
        // SAFETY: the library passed a live term.
        if word == 0 { Term::catch(0) } else { unsafe { Term::from_word(word) } }
    }
}

impl From<purlin_term::Term<'_>> for Word {
    fn from(term: purlin_term::Term<'_>) -> Word {
        Word(term.word() | if term.is_atom() { ODD_ATOM } else { 0 })
    }
}

#[repr(transparent)]
pub struct OutTerm<'a>(Out<'a, Word>);

impl OutTerm<'_> {
    pub fn give(self, term: impl Into<Option<Term>>) -> c_int {
        self.0.give(term.into().map(Word::from))
    }
}

/// Where a result goes. It may be null.
#[repr(transparent)]
pub struct Out<'a, T>(Option<&'a mut MaybeUninit<T>>);

impl<T> Out<'_, T> {
    /// Stores the value if there is one, and says so.
    pub fn give(self, value: impl Into<Option<T>>) -> c_int {
        let Some(value) = value.into() else { return 0 };
        if let Some(place) = self.0 {
            place.write(value);
        }
        1
    }
}

/// An array whose length is passed beside it. An empty one may be null.
#[repr(transparent)]
pub struct Array<T>(pub *mut T);

impl<T: Copy> Array<T> {
    pub fn first(&self, count: usize) -> &[T] {
        // SAFETY: the library passed this length with the array.
        if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } }
    }

    /// Fills the start of a buffer, whose length the caller has checked.
    pub fn fill(&self, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: the library passed a buffer of at least this length.
            unsafe { self.0.add(index).write(value) }
        }
    }
}

impl Array<Word> {
    pub fn terms(&self, count: usize) -> impl Iterator<Item = Term> {
        self.first(count).iter().map(|word| word.get())
    }
}

/// A C string. Null counts as empty.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(pub *const c_char);

impl Text {
    pub fn get(&self) -> &CStr {
        // SAFETY: the library passed a terminated string.
        if self.0.is_null() { c"" } else { unsafe { CStr::from_ptr(self.0) } }
    }

    pub fn bytes(&self) -> &[u8] {
        self.get().to_bytes()
    }
}
