//! Conversions between terms and Rust values.

use crate::{Atom, Binary, Bits, Fun, Heap, List, Map, Pid, Port, Record, Reference, Term};

/// A Rust type that some terms stand for.
pub trait FromTerm<'a>: Sized {
    fn from_term(term: Term<'a>) -> Option<Self>;
}

/// A Rust value that can be built as a term. Tuples become tuples, and a `Vec` becomes a list.
pub trait IntoTerm<'a> {
    fn into_term(self, heap: &'a Heap) -> Term<'a>;
}

impl<'a> Term<'a> {
    /// The term as a Rust value: `let (key, count): (Atom, usize) = term.decode()?`.
    #[inline(always)]
    pub fn decode<T: FromTerm<'a>>(self) -> Option<T> {
        T::from_term(self)
    }
}

macro_rules! from_term {
    ($($type:ty: $convert:expr;)*) => {$(
        impl<'a> FromTerm<'a> for $type {
            #[inline(always)]
            fn from_term(term: Term<'a>) -> Option<Self> {
                let convert: fn(Term<'a>) -> Option<Self> = $convert;
                convert(term)
            }
        }
    )*};
}

from_term! {
    Term<'a>: Some;
    Atom: Term::as_atom;
    bool: Term::as_bool;
    f64: Term::as_float;
    char: |term| char::from_u32(term.decode()?);
    Pid: Term::as_pid;
    Port: Term::as_port;
    Reference<'a>: Term::as_reference;
    Fun<'a>: Term::as_fun;
    Record<'a>: Term::as_record;
    Map<'a>: Term::as_map;
    Bits<'a>: Term::as_bits;
    crate::bits::Cursor<'a>: Term::as_cursor;
    Binary<'a>: Term::as_binary;
    List<'a>: Term::as_list;
    &'a [Term<'a>]: Term::as_tuple;
    String: |term| term.as_list()?.map(Term::decode::<char>).collect();
}

impl<'a, T: FromTerm<'a>> FromTerm<'a> for Vec<T> {
    fn from_term(term: Term<'a>) -> Option<Self> {
        let mut cells = term.cells();
        let elements = cells.by_ref().map(T::from_term).collect();
        if cells.rest().is_nil() { elements } else { None }
    }
}

macro_rules! into_term {
    ($($type:ty: |$value:pat_param, $heap:pat_param| $build:expr;)*) => {$(
        impl<'a> IntoTerm<'a> for $type {
            #[inline(always)]
            fn into_term(self, $heap: &'a Heap) -> Term<'a> {
                let $value = self;
                $build
            }
        }
    )*};
}

into_term! {
    Atom: |atom, _| atom.term();
    bool: |value, _| Term::bool(value);
    f64: |value, heap| heap.float(value);
    char: |value, _| Term::int(value as i32);
    Map<'a>: |map, _| map.term();
    Pid: |pid, _| pid.term();
    Port: |port, _| port.term();
    &str: |text, heap| heap.string(text);
    String: |text, heap| heap.string(&text);
}

impl<'a, 'b: 'a> IntoTerm<'a> for Term<'b> {
    #[inline(always)]
    fn into_term(self, _: &'a Heap) -> Term<'a> {
        self
    }
}

impl<'a, T: IntoTerm<'a>> IntoTerm<'a> for Vec<T> {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        heap.list(self)
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        from_term! {
            $type: |term| match term.as_small() {
                Some(small) => small.try_into().ok(),
                None => term.as_i128()?.try_into().ok(),
            };
        }
        into_term! { $type: |value, heap| heap.integer(value as i128); }
    )*};
}

integers!(u8 u16 u32 u64 usize i32 i64 isize i128);

macro_rules! tuples {
    ($(($($type:ident $value:ident),*))*) => {$(
        impl<'a, $($type: FromTerm<'a>),*> FromTerm<'a> for ($($type,)*) {
            #[inline]
            fn from_term(term: Term<'a>) -> Option<Self> {
                let &[$($value),*] = term.as_tuple()? else { return None };
                Some(($($value.decode()?,)*))
            }
        }

        impl<'a, $($type: IntoTerm<'a>),*> IntoTerm<'a> for ($($type,)*) {
            #[inline]
            fn into_term(self, heap: &'a Heap) -> Term<'a> {
                let ($($value,)*) = self;
                heap.tuple(&[$($value.into_term(heap)),*])
            }
        }
    )*};
}

tuples! {
    (A a)
    (A a, B b)
    (A a, B b, C c)
    (A a, B b, C c, D d)
    (A a, B b, C c, D d, E e)
    (A a, B b, C c, D d, E e, F f)
}
