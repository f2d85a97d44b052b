//! Type tests and sizes.

use purlin_term::number::Integer;
use purlin_term::order::compare;
use purlin_term::{Atom, Bits, Term};
use purlin_vm::{BifResult, bif};

use crate::support::{OrBadarg, require};

macro_rules! type_tests {
    ($($name:tt $function:ident($term:ident) $test:expr;)*) => {$(
        #[bif($name, pure)]
        fn $function($term: Term<'_>) -> bool {
            $test
        }
    )*};
}

type_tests! {
    "erlang:is_atom/1" is_atom(term) term.is_atom();
    "erlang:is_binary/1" is_binary(term) term.is_binary();
    "erlang:is_bitstring/1" is_bitstring(term) term.is_bitstring();
    "erlang:is_boolean/1" is_boolean(term) term.as_bool().is_some();
    "erlang:is_float/1" is_float(term) term.as_float().is_some();
    "erlang:is_function/1" is_function(term) term.as_fun().is_some();
    "erlang:is_integer/1" is_integer(term) term.is_integer();
    "erlang:is_list/1" is_list(term) term.is_list();
    "erlang:is_map/1" is_map(term) term.is_map();
    "erlang:is_number/1" is_number(term) term.is_number();
    "erlang:is_pid/1" is_pid(term) term.is_pid();
    "erlang:is_port/1" is_port(term) term.is_port();
    "erlang:is_record/1" is_native_record(term) term.as_record().is_some();
    "erlang:is_reference/1" is_reference(term) term.is_reference();
    "erlang:is_tuple/1" is_tuple(term) term.as_tuple().is_some();
}

#[bif("erlang:is_function/2", pure)]
fn is_function_of_arity<'a>(term: Term<'a>, arity: Integer<'a>) -> BifResult<'a, bool> {
    require(!arity.negative)?;
    let takes = |count: u32| {
        if count == 0 { arity.magnitude().is_empty() } else { arity.magnitude() == [count.into()] }
    };
    Ok(term.as_fun().is_some_and(|fun| takes(fun.callable.arity)))
}

#[bif("erlang:is_integer/3", pure)]
fn is_integer_within<'a>(term: Term<'a>, low: Term<'a>, high: Term<'a>) -> BifResult<'a, bool> {
    require(low.is_integer() && high.is_integer())?;
    Ok(term.is_integer() && compare(low, term).is_le() && compare(term, high).is_le())
}

#[bif("erlang:is_record/2", pure)]
fn is_record_named(term: Term<'_>, name: Atom) -> bool {
    matches!(term.as_tuple(), Some([tag, ..]) if *tag == name)
        || term.as_record().is_some_and(|record| record.name() == name)
}

/// Takes a tuple's tag and size, or a native record's module and name.
#[bif("erlang:is_record/3", pure)]
fn is_record<'a>(term: Term<'a>, first: Atom, second: Term<'a>) -> BifResult<'a, bool> {
    if let Some(name) = second.as_atom() {
        return Ok(term.as_record().is_some_and(|record| (record.module(), record.name()) == (first, name)));
    }
    let size = second.as_small().or_badarg()?;
    Ok(
        matches!(term.as_tuple(), Some(elements @ [tag, ..]) if *tag == first && elements.len() as i64 == size),
    )
}

#[bif("erlang:size/1", pure)]
fn size(term: Term<'_>) -> BifResult<'_> {
    term.as_tuple().map(<[_]>::len).or_else(|| Some(term.as_bits()?.len() / 8)).map(Term::size).or_badarg()
}

#[bif("erlang:bit_size/1", pure)]
fn bit_size(bits: Bits<'_>) -> Term<'_> {
    Term::size(bits.len())
}

#[bif("erlang:byte_size/1", pure)]
fn byte_size(bits: Bits<'_>) -> Term<'_> {
    Term::size(bits.len().div_ceil(8))
}
