//! The BIFs of the `ets` module.

mod info;
mod lifecycle;
mod objects;
mod select;
mod traversal;
mod update;

use purlin_term::{OwnedTerm, Term, atom};
use purlin_vm::Context;

fn end_of_table() -> Term<'static> {
    atom!("$end_of_table").term()
}

#[inline]
fn copies<'a>(cx: &'a Context, objects: &[OwnedTerm]) -> Term<'a> {
    objects.iter().rfold(Term::NIL, |list, object| cx.cons(object.copy_to(cx), list))
}
