//! The term word and typed access to what it points at.

use std::marker::PhantomData;
use std::num::NonZeroU64;

use crate::layout::{self, Kind};
use crate::{Atom, Bits, External, Fun, Pid, Port, Record, Reference, atom};

/// An Erlang term whose memory stays in place for `'a`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Term<'a>(NonZeroU64, PhantomData<&'a ()>);

/// An integer outside the small range.
#[derive(Clone, Copy, Debug)]
pub struct BigInt<'a> {
    pub negative: bool,
    /// Least significant word first, with no leading zero word.
    pub magnitude: &'a [u64],
}

/// A term taken apart for `match`.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Small(i64),
    Big(BigInt<'a>),
    Float(f64),
    Atom(Atom),
    Ref(Reference<'a>),
    ExternalRef(External<'a>),
    Fun(Fun<'a>),
    Port(Port),
    ExternalPort(External<'a>),
    Pid(Pid),
    ExternalPid(External<'a>),
    Tuple(&'a [Term<'a>]),
    Record(Record<'a>),
    Map,
    Nil,
    Cons(Term<'a>, Term<'a>),
    Bits(Bits<'a>),
    /// Something that programs never see, such as a node of a map.
    Internal,
}

impl<'a> Term<'a> {
    pub const NIL: Term<'a> = Term::immediate(layout::NIL, 0);

    #[inline(always)]
    pub(crate) const fn immediate(low_byte: u64, payload: u64) -> Self {
        // SAFETY: every caller passes one of the non-zero low bytes of `layout`.
        unsafe { Term::from_word(payload << layout::PAYLOAD_SHIFT | low_byte) }
    }

    /// # Safety
    /// `word` is a term, and what it points at stays in place for `'a`.
    #[inline(always)]
    pub const unsafe fn from_word(word: u64) -> Self {
        // SAFETY: no term is 0.
        Term(unsafe { NonZeroU64::new_unchecked(word) }, PhantomData)
    }

    #[inline(always)]
    pub const fn word(self) -> u64 {
        self.0.get()
    }

    /// # Safety
    /// The term stays in place for `'b`, or is stored where the collector will update it.
    #[inline(always)]
    pub const unsafe fn extend<'b>(self) -> Term<'b> {
        Term(self.0, PhantomData)
    }

    /// The same term with no borrow, if it points at nothing.
    #[inline]
    pub fn as_immediate(self) -> Option<Term<'static>> {
        self.is_immediate().then_some(Term(self.0, PhantomData))
    }

    /// Whether both are the same word. For an immediate, that is exact equality.
    #[inline(always)]
    pub const fn is(self, other: Term<'_>) -> bool {
        self.word() == other.word()
    }

    #[inline(always)]
    pub const fn small(value: i64) -> Option<Self> {
        if value < layout::MIN_SMALL || value > layout::MAX_SMALL {
            return None;
        }
        // SAFETY: a tagged small integer.
        Some(unsafe { Term::from_word((value as u64) << layout::TAG_BITS | layout::SMALL) })
    }

    #[inline(always)]
    pub const fn int(value: i32) -> Self {
        Term::size(value as usize)
    }

    /// A count of things in memory, which always fits a small integer.
    #[inline(always)]
    pub const fn size(value: usize) -> Self {
        // SAFETY: a tagged small integer.
        unsafe { Term::from_word((value as u64) << layout::TAG_BITS | layout::SMALL) }
    }

    #[inline(always)]
    pub const fn bool(value: bool) -> Self {
        if value { atom::TRUE.term() } else { atom::FALSE.term() }
    }

    /// The marker of the exception handler at `position`.
    pub const fn catch(position: u32) -> Self {
        Term::immediate(layout::CATCH, position as u64)
    }

    #[inline(always)]
    pub fn as_catch(self) -> Option<u32> {
        self.payload(layout::CATCH).map(|position| position as u32)
    }

    #[inline(always)]
    pub(crate) fn payload(self, low_byte: u64) -> Option<u64> {
        (self.word() & 0xff == low_byte).then_some(self.word() >> layout::PAYLOAD_SHIFT)
    }

    #[inline(always)]
    pub const fn is_immediate(self) -> bool {
        self.word() & layout::POINTER == 0
    }

    #[inline(always)]
    pub const fn is_small(self) -> bool {
        self.word() & layout::SMALL != 0
    }

    #[inline(always)]
    pub const fn is_cons(self) -> bool {
        self.word() & layout::CONS != 0
    }

    #[inline(always)]
    pub const fn is_boxed(self) -> bool {
        self.word() & layout::BOXED != 0
    }

    #[inline(always)]
    pub const fn is_nil(self) -> bool {
        self.word() == layout::NIL
    }

    #[inline(always)]
    pub(crate) fn address(self) -> *mut u64 {
        (self.word() & !layout::TAG_MASK) as *mut u64
    }

    #[inline(always)]
    fn header(self) -> Option<u64> {
        // SAFETY: a boxed term points at a header.
        self.is_boxed().then(|| unsafe { *((self.word() - layout::BOXED) as *const u64) })
    }

    #[inline(always)]
    pub fn kind(self) -> Option<Kind> {
        // SAFETY: it is a header.
        self.header().map(|header| unsafe { Kind::of(header) })
    }

    #[inline(always)]
    fn kind_within(self, first: Kind, last: Kind) -> bool {
        self.header().is_some_and(|header| (first.byte()..=last.byte()).contains(&(header as u8)))
    }

    /// The words after the header, if this is an object of that kind.
    #[inline(always)]
    pub(crate) fn words_of(self, kind: Kind) -> Option<&'a [u64]> {
        let header = self.header().filter(|&header| header as u8 == kind.byte())?;
        let first = (self.word() - layout::BOXED + 8) as *const u64;
        // SAFETY: the header counts the words that follow it.
        Some(unsafe { std::slice::from_raw_parts(first, layout::size_of_object(header)) })
    }

    /// The words after the header, if this is an object of that kind and the kind holds only terms.
    #[inline(always)]
    pub fn fields_of(self, kind: Kind) -> Option<&'a [Term<'a>]> {
        let words = self.words_of(kind).filter(|_| kind <= Kind::Fun)?;
        // SAFETY: objects of these kinds hold only terms, which live as long as they do.
        Some(unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) })
    }

    #[inline(always)]
    pub fn as_small(self) -> Option<i64> {
        self.is_small().then_some(self.word() as i64 >> layout::TAG_BITS)
    }

    #[inline(always)]
    pub fn as_atom(self) -> Option<Atom> {
        self.payload(layout::ATOM).map(|index| Atom(index as u32))
    }

    #[inline(always)]
    pub fn as_bool(self) -> Option<bool> {
        (self == atom::TRUE || self == atom::FALSE).then_some(self == atom::TRUE)
    }

    #[inline(always)]
    pub fn as_cons(self) -> Option<(Term<'a>, Term<'a>)> {
        // SAFETY: a list term points at two terms.
        self.is_cons().then(|| unsafe { (*((self.word() - layout::CONS) as *const [Term<'a>; 2])).into() })
    }

    /// The head and tail of a list cell, in place.
    #[inline(always)]
    pub fn as_cell(self) -> Option<&'a [Term<'a>; 2]> {
        // SAFETY: a list term points at two terms.
        self.is_cons().then(|| unsafe { &*((self.word() - layout::CONS) as *const [Term<'a>; 2]) })
    }

    #[inline(always)]
    pub fn as_tuple(self) -> Option<&'a [Term<'a>]> {
        self.fields_of(Kind::Tuple)
    }

    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        // SAFETY: a float has one word after its header.
        self.words_of(Kind::Float).map(|words| f64::from_bits(unsafe { *words.get_unchecked(0) }))
    }

    #[inline]
    pub fn as_big(self) -> Option<BigInt<'a>> {
        let kind = self.kind().filter(|kind| matches!(kind, Kind::PositiveBig | Kind::NegativeBig))?;
        Some(BigInt { negative: kind == Kind::NegativeBig, magnitude: self.words_of(kind)? })
    }

    /// The integer, if it is one and fits.
    #[inline]
    pub fn as_i128(self) -> Option<i128> {
        if let Some(small) = self.as_small() {
            return Some(small.into());
        }
        let big = self.as_big()?;
        let magnitude = match *big.magnitude {
            [low] => u128::from(low),
            [low, high] => u128::from(high) << 64 | u128::from(low),
            _ => return None,
        };
        if big.negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
    }

    #[inline(always)]
    pub fn is_atom(self) -> bool {
        self.as_atom().is_some()
    }

    /// Whether this is nil or a list cell; the list need not be proper.
    #[inline(always)]
    pub fn is_list(self) -> bool {
        self.is_cons() || self.is_nil()
    }

    #[inline(always)]
    pub fn is_integer(self) -> bool {
        self.is_small() || self.kind_within(Kind::PositiveBig, Kind::NegativeBig)
    }

    #[inline(always)]
    pub fn is_number(self) -> bool {
        self.is_small() || self.kind_within(Kind::Float, Kind::NegativeBig)
    }

    #[inline(always)]
    pub fn is_map(self) -> bool {
        self.kind_within(Kind::FlatMap, Kind::HashMap)
    }

    #[inline(always)]
    pub fn is_bitstring(self) -> bool {
        self.kind_within(Kind::HeapBits, Kind::Cursor)
    }

    /// Whether this is a reference of any node.
    #[inline]
    pub fn is_reference(self) -> bool {
        self.kind_within(Kind::Ref, Kind::ExternalRef)
    }

    /// Whether this is a pid of any node.
    #[inline]
    pub fn is_pid(self) -> bool {
        self.as_pid().is_some() || self.kind() == Some(Kind::ExternalPid)
    }

    /// Whether this is a port of any node.
    #[inline]
    pub fn is_port(self) -> bool {
        self.as_port().is_some() || self.kind() == Some(Kind::ExternalPort)
    }

    #[inline(always)]
    pub fn view(self) -> View<'a> {
        let view = match self.kind() {
            None => (self.as_small().map(View::Small))
                .or_else(|| self.as_cons().map(|(head, tail)| View::Cons(head, tail)))
                .or_else(|| self.as_atom().map(View::Atom))
                .or_else(|| self.is_nil().then_some(View::Nil))
                .or_else(|| self.as_pid().map(View::Pid))
                .or_else(|| self.as_port().map(View::Port)),
            Some(Kind::Tuple) => self.as_tuple().map(View::Tuple),
            Some(Kind::Record) => self.as_record().map(View::Record),
            Some(Kind::FlatMap | Kind::HashMap) => Some(View::Map),
            Some(Kind::Fun) => self.as_fun().map(View::Fun),
            Some(Kind::HeapBits | Kind::SharedBits | Kind::WritableBits | Kind::Cursor) => {
                self.as_bits().map(View::Bits)
            }
            Some(Kind::Float) => self.as_float().map(View::Float),
            Some(Kind::PositiveBig | Kind::NegativeBig) => self.as_big().map(View::Big),
            Some(Kind::Ref | Kind::Resource) => self.as_reference().map(View::Ref),
            Some(Kind::ExternalRef) => self.as_external().map(View::ExternalRef),
            Some(Kind::ExternalPid) => self.as_external().map(View::ExternalPid),
            Some(Kind::ExternalPort) => self.as_external().map(View::ExternalPort),
            Some(Kind::MapNode | Kind::Buffer) => None,
        };
        view.unwrap_or(View::Internal)
    }
}

impl PartialEq<Atom> for Term<'_> {
    #[inline(always)]
    fn eq(&self, atom: &Atom) -> bool {
        self.is(atom.term())
    }
}
