//! Giving up the scheduler.

use purlin_term::{Atom, List, Term, atom};
use purlin_vm::execution::{Collection, TIME_SLICE};
use purlin_vm::process::{Signal, request, send_signal};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::options::call_arguments;

#[bif("erlang:yield/0")]
fn yield_now(cx: &Context) -> BifResult<'_> {
    Err(cx.yield_then(&bif::IDENTITY, &[Term::bool(true)]))
}

#[bif("erlang:bump_reductions/1")]
fn bump_reductions<'a>(cx: &'a Context, reductions: Term<'a>) -> BifResult<'a, bool> {
    let reductions = reductions.as_small().filter(|&reductions| reductions >= 0).ok_or(Raise::BADARG)?;
    cx.charge(reductions.min(TIME_SLICE) as usize);
    Ok(true)
}

#[bif("erlang:hibernate/3")]
fn hibernate<'a>(cx: &'a Context, module: Atom, function: Atom, arguments: List<'a>) -> BifResult<'a> {
    call_arguments(arguments)?;
    let process = cx.process();
    process.is_hibernating.set(true);
    if process.message_count() > 0 {
        send_signal(process.pid, Signal::Wake);
    }
    Err(cx.hibernate_then(&CALL_ON_MESSAGE, &[module.term(), function.term(), arguments.rest()]))
}

#[bif]
fn call_on_message<'a>(cx: &'a Context, module: Atom, function: Atom, arguments: List<'a>) -> BifResult<'a> {
    if cx.process().message_count() == 0 {
        return Err(cx.wait_then(&CALL_ON_MESSAGE, &[module.term(), function.term(), arguments.rest()]));
    }
    cx.process().is_hibernating.set(false);
    Err(cx.tail_call(module, function, &call_arguments(arguments)?))
}

/// This one keeps the stack.
#[bif("erlang:hibernate/0")]
fn hibernate_in_place(cx: &Context) -> BifResult<'_, Atom> {
    request(cx.process().pid, |cx| cx.into_iter().for_each(|cx| cx.collect(Collection::Shrink)));
    return_on_message(cx)
}

#[bif]
fn return_on_message(cx: &Context) -> BifResult<'_, Atom> {
    if cx.process().message_count() == 0 { Err(cx.wait_then(&RETURN_ON_MESSAGE, &[])) } else { Ok(atom::OK) }
}
