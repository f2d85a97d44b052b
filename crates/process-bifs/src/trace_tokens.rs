//! The tags of dynamic tracing, which this runtime is not built for, so no process has any.

use purlin_term::{Atom, Term, atom};
use purlin_vm::bif;

#[bif("erlang:dt_get_tag/0", "erlang:dt_get_tag_data/0", pure)]
fn get_tag() -> Atom {
    atom::UNDEFINED
}

#[bif("erlang:dt_put_tag/1", pure)]
fn put_tag(_tag: Term<'_>) -> Atom {
    atom::UNDEFINED
}

#[bif("erlang:dt_spread_tag/1", "erlang:dt_restore_tag/1", pure)]
fn spread_tag(_state: Term<'_>) -> bool {
    true
}

#[bif("erlang:dt_prepend_vm_tag_data/1", "erlang:dt_append_vm_tag_data/1", pure)]
fn add_tag_data(data: Term<'_>) -> Term<'_> {
    data
}
