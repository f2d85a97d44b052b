//! Links.

use purlin_term::identifier::this_node;
use purlin_term::{Term, atom};
use purlin_vm::observer::{Event, kinds};
use purlin_vm::process::Address;
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::options::has_priority;

#[bif("erlang:link/1,2")]
fn link<'a>(cx: &'a Context, other: Term<'a>, options: Option<Term<'a>>) -> BifResult<'a, bool> {
    let (process, priority) = (cx.process(), has_priority(options)?);
    if let Some(address) =
        other.decode::<Address>().filter(|&other| other != process.pid.into() && other.exists())
    {
        cx.observe_link_change(address, false, Event::Link);
    }
    let reason = match (other.decode::<Address>(), other.as_external()) {
        (Some(address), _) if process.link(address, priority) => return Ok(true),
        (Some(_), _) => atom!("noproc"),
        (_, Some(external)) if !other.is_reference() && external.node == this_node().0 => atom!("noproc"),
        (_, Some(pid)) if other.is_pid() && purlin_dist::link(cx, pid.node, other, priority) => {
            cx.observe(kinds::RELATIONS, || Event::Link(other));
            return Ok(true);
        }
        (_, Some(_)) if other.is_pid() => atom!("noconnection"),
        _ => return Err(Raise::BADARG),
    };
    if process.traps_exits.get() {
        // What the other process sent before it ended comes first.
        cx.handle_signals();
        cx.post(cx.make((atom!("EXIT"), other, reason)), priority);
        Ok(true)
    } else if reason == atom!("noproc") {
        Err(Raise::error(reason.term()))
    } else {
        Err(Raise::terminate(reason.term()))
    }
}

#[bif("erlang:unlink/1", writes)]
fn unlink<'a>(cx: &'a Context, other: Term<'a>) -> BifResult<'a, bool> {
    if !other.is_pid() && !other.is_port() {
        return Err(Raise::BADARG);
    }
    // A link that the other side has just made is also removed.
    cx.handle_signals();
    match other.decode() {
        Some(address) => {
            cx.observe_link_change(address, true, Event::Unlink);
            cx.process().unlink(address)
        }
        None => {
            cx.observe(kinds::RELATIONS, || Event::Unlink(other));
            purlin_dist::unlink(cx, other)
        }
    }
    Ok(true)
}
