//! Testing, comparing, reading and making numbers, tuples, lists and references.

use std::ffi::{c_int, c_uint};
use std::hash::BuildHasher;

use purlin_term::identifier::next_reference_id;
use purlin_term::{View, hash, order};

use crate::env::{Env, enif_make_badarg};
use crate::ffi::{Array, Out, OutTerm, Term, Word};

macro_rules! tests {
    ($($name:ident: $test:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(_: Option<&Env>, term: Word) -> c_int { let test: fn(Term) -> bool = $test;
            test(term.get()).into()
        }
    )*};
}

tests! {
    enif_is_atom: Term::is_atom;
    enif_is_binary: Term::is_binary;
    enif_is_empty_list: Term::is_nil;
    enif_is_fun: |term| term.as_fun().is_some();
    enif_is_list: Term::is_list;
    enif_is_map: Term::is_map;
    enif_is_number: Term::is_number;
    enif_is_pid: Term::is_pid;
    enif_is_port: Term::is_port;
    enif_is_ref: Term::is_reference;
    enif_is_tuple: |term| term.as_tuple().is_some();
}

macro_rules! integers {
    ($($type:ty: $get:ident $make:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $get(_: Option<&Env>, term: Word, out: Out<$type>) -> c_int {
            out.give(term.get().decode::<$type>())
        }

        #[unsafe(no_mangle)]
        extern "C" fn $make(env: Option<&Env>, value: $type) -> Word {
            let small = i64::try_from(i128::from(value)).ok().and_then(Term::small).map(Word::from);
            small.unwrap_or_else(|| env.expect("a large integer needs an environment").make(value))
        }
    )*};
}

integers! {
    i32: enif_get_int enif_make_int;
    u32: enif_get_uint enif_make_uint;
    i64: enif_get_long enif_make_long;
    u64: enif_get_ulong enif_make_ulong;
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_double(_: Option<&Env>, term: Word, out: Out<f64>) -> c_int {
    out.give(term.get().as_float())
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_double(env: &Env, value: f64) -> Word {
    if value.is_finite() { env.make(value) } else { enif_make_badarg(env) }
}

/// -1 is for the types that the header has no name for.
#[unsafe(no_mangle)]
extern "C" fn enif_term_type(_: Option<&Env>, term: Word) -> c_int {
    match term.get().view() {
        View::Atom(_) => 1,
        View::Bits(_) => 2,
        View::Float(_) => 3,
        View::Fun(_) => 4,
        View::Small(_) | View::Big(_) => 5,
        View::Nil | View::Cons(..) => 6,
        View::Map => 7,
        View::Pid(_) | View::ExternalPid(_) => 8,
        View::Port(_) | View::ExternalPort(_) => 9,
        View::Ref(_) | View::ExternalRef(_) => 10,
        View::Tuple(_) => 11,
        View::Record(_) | View::Internal => -1,
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_identical(left: Word, right: Word) -> c_int {
    order::equal_exact(left.get(), right.get()).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_compare(left: Word, right: Word) -> c_int {
    order::compare(left.get(), right.get()) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn enif_hash(kind: c_int, term: Word, salt: u64) -> u64 {
    match kind {
        1 => foldhash::quality::FixedState::default().hash_one((hash::internal(term.get()), salt)),
        2 => u64::from(hash::phash2(term.get())) & ((1 << 27) - 1),
        _ => 0,
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_tuple(env: &Env, term: Word, arity: Out<c_int>, elements: Out<*const Word>) -> c_int {
    let Some(tuple) = term.get().as_tuple() else { return 0 };
    arity.give(tuple.len() as c_int);
    elements.give(env.show(tuple))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_tuple_from_array(env: &Env, elements: Array<Word>, count: c_uint) -> Word {
    env.heap().tuple_from(count as usize, elements.terms(count as usize)).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_list_cell(_: Option<&Env>, term: Word, head: OutTerm, tail: OutTerm) -> c_int {
    let Some(cell) = term.get().as_cons() else { return 0 };
    head.give(cell.0);
    tail.give(cell.1)
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_list_length(_: Option<&Env>, term: Word, out: Out<c_uint>) -> c_int {
    out.give(term.get().list_length().and_then(|length| c_uint::try_from(length).ok()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_list_cell(env: &Env, head: Word, tail: Word) -> Word {
    env.heap().cons(head.get(), tail.get()).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_list_from_array(env: &Env, elements: Array<Word>, count: c_uint) -> Word {
    env.heap().list(elements.terms(count as usize)).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_reverse_list(env: &Env, term: Word, out: OutTerm) -> c_int {
    out.give(term.get().as_list().map(|list| list.fold(Term::NIL, |tail, head| env.heap().cons(head, tail))))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_ref(env: &Env) -> Word {
    env.heap().reference(next_reference_id(), None).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_term_size(term: Word) -> usize {
    purlin_term::memory::flat_size(term.get()) * size_of::<Term>()
}

#[unsafe(no_mangle)]
extern "C" fn purlin_nif_print_term(out: *mut libc::FILE, term: Word) -> c_int {
    let text = term.get().to_string();
    // SAFETY: the library passed an open stream.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), out) as c_int }
}
