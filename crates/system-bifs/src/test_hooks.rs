//! The parts of `erts_debug` that OTP's test suites call in passing. Most force rare paths in stock's
//! emulator, which have no counterpart here.

use std::sync::atomic::{AtomicBool, Ordering};

use purlin_term::{Atom, Term, atom};
use purlin_vm::process::Responder;
use purlin_vm::{BifResult, Context, Raise, bif, scheduler};

static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);

#[bif("erts_debug:set_internal_state/2")]
fn set_internal_state<'a>(cx: &'a Context, key: Atom, value: Term<'a>) -> BifResult<'a, Atom> {
    match key.text() {
        "available_internal_state" => {
            let was_available = IS_AVAILABLE.swap(value.as_bool().ok_or(Raise::BADARG)?, Ordering::Relaxed);
            return Ok(if was_available { atom::TRUE } else { atom::FALSE });
        }
        "reds_left" => {
            let wanted = value.as_small().ok_or(Raise::BADARG)?;
            cx.charge(usize::try_from(cx.reductions_left() - wanted).unwrap_or(0));
        }
        "wait" => {
            let done = |responder: Responder| responder.respond(|_| Ok(atom::OK.term()));
            return Err(cx.wait_for_answer(|responder| scheduler::after_chores(move || done(responder))));
        }
        "node_tab_delayed_delete"
        | "binary_loop_limit"
        | "re_loop_limit"
        | "unicode_loop_limit"
        | "ets_force_split"
        | "ets_force_trap" => {}
        _ => return Err(Raise::BADARG),
    }
    Ok(atom::OK)
}

#[bif("erts_debug:get_internal_state/1")]
fn get_internal_state(cx: &Context, key: Atom) -> BifResult<'_> {
    match key.text() {
        "available_internal_state" => Ok(Term::bool(IS_AVAILABLE.load(Ordering::Relaxed))),
        "reds_left" => Ok(cx.make(cx.reductions_left())),
        "flxctr_memory_usage" => Ok(atom!("notsup").term()),
        _ => Err(Raise::BADARG),
    }
}
