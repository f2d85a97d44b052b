//! Sending exit signals.

use purlin_term::{OwnedTerm, Reference, Term, atom};
use purlin_vm::process::{Address, ExitKind, Signal, send_signal};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::options::has_priority;

/// Unlike `exit_signal`, this lets a process end itself with `normal`.
#[bif("erlang:exit/2,3")]
fn exit<'a>(
    cx: &'a Context,
    to: Term<'a>,
    reason: Term<'a>,
    options: Option<Term<'a>>,
) -> BifResult<'a, bool> {
    exit_signal(cx, to, reason, options)?;
    let process = cx.process();
    if to.as_pid() == Some(process.pid) && reason == atom!("normal") && !process.traps_exits.get() {
        return Err(Raise::terminate(reason));
    }
    Ok(true)
}

#[bif("erlang:exit_signal/2,3")]
fn exit_signal<'a>(
    cx: &'a Context,
    to: Term<'a>,
    reason: Term<'a>,
    options: Option<Term<'a>>,
) -> BifResult<'a, bool> {
    let (priority, me) = (has_priority(options)?, cx.process().pid);
    let stamp = || cx.stamp(|| (to, cx.make((atom!("EXIT"), me, reason))));
    let (from, reason) = (Address::from(me), OwnedTerm::new(reason));
    if let Some(address) = to.decode::<Address>() {
        let token = address.as_pid().and_then(|_| stamp());
        address.signal(me, Signal::Exit { from, kind: ExitKind::Explicit, reason }.carrying(token));
    } else if let Some(Reference { id, owner: Some(owner), .. }) = to.as_reference() {
        send_signal(
            owner,
            Signal::AliasExit { alias: id, priority, exit: Box::new((from, reason)) }.carrying(stamp()),
        );
    } else if let Some(node) = purlin_dist::other_node(to).filter(|_| !to.is_port()) {
        purlin_dist::exit(cx, node, to, reason.get(), priority, stamp())?;
    } else if !to.is_pid() && !to.is_reference() {
        return Err(Raise::BADARG);
    }
    // A signal to the process itself takes effect at once.
    cx.handle_signals();
    cx.doom_reason().map_or(Ok(true), |reason| Err(Raise::terminate(reason)))
}
