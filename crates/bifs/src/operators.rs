//! The arithmetic, comparison and boolean operators.

use purlin_term::Term;
use purlin_term::number::{self, ArithError};
use purlin_term::order::{compare, compare_exact, equal_exact};
use purlin_vm::{BifResult, Context, Raise, bif};

fn raise<'a>(error: ArithError) -> Raise<'a> {
    match error {
        ArithError::Badarith => Raise::BADARITH,
        ArithError::SystemLimit => Raise::SYSTEM_LIMIT,
    }
}

macro_rules! arithmetic {
    ($($name:tt $function:ident($($argument:ident),*);)*) => {$(
        #[bif($name, pure)]
        fn $function<'a>(cx: &'a Context, $($argument: Term<'a>),*) -> BifResult<'a> {
            number::$function(cx, $($argument),*).map_err(raise)
        }
    )*};
}

arithmetic! {
    "erlang:+/2" add(a, b);
    "erlang:-/2" subtract(a, b);
    "erlang:*/2" multiply(a, b);
    "erlang://2" divide(a, b);
    "erlang:div/2" int_div(a, b);
    "erlang:rem/2" remainder(a, b);
    "erlang:band/2" band(a, b);
    "erlang:bor/2" bor(a, b);
    "erlang:bxor/2" bxor(a, b);
    "erlang:bsl/2" bsl(a, b);
    "erlang:bsr/2" bsr(a, b);
    "erlang:bnot/1" bnot(a);
    "erlang:-/1" negate(a);
}

#[bif("erlang:+/1", pure)]
fn plus(a: Term<'_>) -> BifResult<'_> {
    if a.is_number() { Ok(a) } else { Err(Raise::BADARITH) }
}

macro_rules! comparisons {
    ($($name:tt $function:ident $test:ident;)*) => {$(
        #[bif($name, pure)]
        fn $function(a: Term<'_>, b: Term<'_>) -> bool {
            compare(a, b).$test()
        }
    )*};
}

comparisons! {
    "erlang:</2" less is_lt;
    "erlang:=</2" at_most is_le;
    "erlang:>/2" greater is_gt;
    "erlang:>=/2" at_least is_ge;
    "erlang:==/2" equal is_eq;
    "erlang:/=/2" unequal is_ne;
}

#[bif("erlang:=:=/2", pure)]
fn exactly_equal(a: Term<'_>, b: Term<'_>) -> bool {
    equal_exact(a, b)
}

#[bif("erlang:=/=/2", pure)]
fn exactly_unequal(a: Term<'_>, b: Term<'_>) -> bool {
    !equal_exact(a, b)
}

#[bif("erts_internal:cmp_term/2", pure)]
fn cmp_term(a: Term<'_>, b: Term<'_>) -> i32 {
    compare_exact(a, b) as i32
}

#[bif("erlang:min/2", pure)]
fn min<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    if compare(a, b).is_gt() { b } else { a }
}

#[bif("erlang:max/2", pure)]
fn max<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    if compare(a, b).is_lt() { b } else { a }
}

#[bif("erlang:and/2", pure)]
fn and(a: bool, b: bool) -> bool {
    a & b
}

#[bif("erlang:or/2", pure)]
fn or(a: bool, b: bool) -> bool {
    a | b
}

#[bif("erlang:xor/2", pure)]
fn xor(a: bool, b: bool) -> bool {
    a ^ b
}

#[bif("erlang:not/1", pure)]
fn not(a: bool) -> bool {
    !a
}
