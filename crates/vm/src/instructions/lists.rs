//! Building a list forward.

use purlin_term::Term;

use crate::{Context, bif};

/// For native code: extends a list whose last cell may have become old.
#[bif(writes)]
pub fn set_old_tail<'a>(cx: &'a Context, last: Term<'a>, tail: Term<'a>) -> Term<'a> {
    // SAFETY: native code calls this only on a list that it is building.
    unsafe { cx.set_tail(last, tail) };
    last
}
