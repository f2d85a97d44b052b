//! The instructions of `receive`. Both tiers call these.
#![allow(unused_variables)]

use purlin_term::Term;

use crate::{BifResult, Context, bif};

/// `loop_rec`: the message at the scan position, on the heap, or any error if there is none.
#[bif(reads)]
pub fn peek_message(cx: &Context) -> BifResult<'_> {
    todo!()
}

/// `loop_rec_end`: moves the scan position on.
#[bif(writes)]
pub fn skip_message(cx: &Context) -> bool {
    todo!()
}

/// `remove_message`
#[bif(writes)]
pub fn remove_message(cx: &Context) -> bool {
    todo!()
}

/// `wait` (with `infinity`) and `wait_timeout`: true if the time is up, false to scan again.
#[bif]
pub fn wait_for_message<'a>(cx: &'a Context, timeout: Term<'a>) -> BifResult<'a, bool> {
    todo!()
}

/// `timeout`
#[bif(writes)]
pub fn end_timed_out_receive(cx: &Context) -> bool {
    todo!()
}

/// `recv_marker_reserve`
#[bif(writes)]
pub fn reserve_marker(cx: &Context) -> Term<'_> {
    todo!()
}

/// `recv_marker_bind`
#[bif(writes)]
pub fn bind_marker<'a>(cx: &'a Context, marker: Term<'a>, reference: Term<'a>) -> bool {
    todo!()
}

/// `recv_marker_use`
#[bif(writes)]
pub fn use_marker<'a>(cx: &'a Context, reference: Term<'a>) -> bool {
    todo!()
}

/// `recv_marker_clear`
#[bif(writes)]
pub fn clear_marker<'a>(cx: &'a Context, reference: Term<'a>) -> bool {
    todo!()
}
