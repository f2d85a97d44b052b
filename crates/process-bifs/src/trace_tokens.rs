//! Dynamic trace tags and sequential trace tokens, of which no process has any.

use purlin_term::{Atom, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::options::unsupported;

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

fn is_token_flag(name: Atom) -> bool {
    matches!(
        name.text(),
        "send" | "receive" | "print" | "timestamp" | "monotonic_timestamp" | "strict_monotonic_timestamp"
    )
}

/// Only what leaves the token empty is supported.
#[bif("erlang:seq_trace/2")]
fn seq_trace<'a>(cx: &'a Context, component: Atom, value: Term<'a>) -> BifResult<'a> {
    match component.text() {
        "sequential_trace_token" if value.is_nil() => Ok(Term::NIL),
        _ if is_token_flag(component) && value == atom::FALSE => Ok(value),
        _ if is_token_flag(component) && value == atom::TRUE => Err(unsupported(cx, atom!("seq_trace"))),
        "label" | "serial" => Err(unsupported(cx, atom!("seq_trace"))),
        _ => Err(Raise::BADARG),
    }
}

#[bif("erlang:seq_trace_info/1", reads)]
fn seq_trace_info(cx: &Context, component: Atom) -> BifResult<'_> {
    match component.text() {
        "label" | "serial" => Ok(Term::NIL),
        _ if is_token_flag(component) => Ok(cx.make((component, false))),
        _ => Err(Raise::BADARG),
    }
}

#[bif("erlang:seq_trace_print/1,2", writes)]
fn seq_trace_print(_first: Term<'_>, _second: Option<Term<'_>>) -> bool {
    false
}
