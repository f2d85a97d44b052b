//! The `purlin` module.

use purlin_term::{Atom, Term, atom};

use super::tiering::{TOTALS, Totals};
use super::{archive, is_enabled};
use crate::code::{self, Function};
use crate::scheduler::DIRTY_CPU;
use crate::{BifResult, Context, Raise, bif};

/// What this node has compiled and restored so far.
#[bif("purlin:statistics/0")]
fn statistics(cx: &Context) -> Term<'_> {
    let Totals { compiled, restored, microseconds, native_bytes, beam_bytes } = *TOTALS.lock();
    let totals = [
        (atom!("compiled"), compiled),
        (atom!("restored"), restored),
        (atom!("microseconds"), microseconds),
        (atom!("native_bytes"), native_bytes),
        (atom!("beam_bytes"), beam_bytes),
    ];
    cx.map_from(totals.map(|(key, total)| (key.term(), cx.make(total))))
}

/// Compiles a loaded module, or one function of it.
#[bif("purlin:optimize/1")]
fn optimize<'a>(cx: &'a Context, target: Term<'a>) -> BifResult<'a> {
    let (name, only) = match target.decode::<(Atom, Atom, u32)>() {
        Some((module, function, arity)) => (module, Some((function, arity))),
        None => (target.as_atom().ok_or(Raise::BADARG)?, None),
    };
    let is_wanted =
        move |function: &&Function| only.is_none_or(|only| only == (function.name, function.arity));
    let module = match code::current(name) {
        _ if !is_enabled() => return Ok(cx.make((atom::ERROR, atom!("no_native_code")))),
        Some(module) if module.functions.iter().any(|function| is_wanted(&function)) => module,
        _ => return Ok(cx.make((atom::ERROR, atom!("not_loaded")))),
    };
    let work = move || {
        archive::open(&module);
        for function in module.functions.iter().filter(is_wanted) {
            // SAFETY: the module is held here, and its native code does not outlive it.
            let function: &'static Function = unsafe { &*std::ptr::from_ref(function) };
            function.tiering.compile_now(function);
        }
    };
    Err(cx.run_dirty(&DIRTY_CPU, work, |_, ()| Ok(atom::OK.term())))
}
