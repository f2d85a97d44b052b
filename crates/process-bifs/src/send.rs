//! Sending messages, and the aliases that they can be sent to.

use purlin_dist::SendOptions;
use purlin_term::identifier::{next_reference_id, this_node};
use purlin_term::{Atom, OwnedTerm, Reference, Term, atom};
use purlin_vm::process::relations::Alias;
use purlin_vm::process::{Address, Signal, registry};
use purlin_vm::{BifResult, Context, Raise, bif, observer};

use crate::options::{bad_option, name_of, switches};

#[bif("erlang:send/2", "erlang:!/2", writes)]
fn send<'a>(cx: &'a Context, to: Term<'a>, message: Term<'a>) -> BifResult<'a> {
    match to.as_pid().filter(|_| observer::active().is_none()) {
        Some(pid) => cx.send(pid, message),
        None => _ = route(cx, to, message, SendOptions::default())?,
    }
    Ok(message)
}

#[bif("erlang:send/3", writes)]
fn send_with_options<'a>(
    cx: &'a Context,
    to: Term<'a>,
    message: Term<'a>,
    options: Term<'a>,
) -> BifResult<'a, Atom> {
    let [no_connect, no_suspend, priority] =
        switches(Some(options), ["noconnect", "nosuspend", "priority"]).ok_or_else(bad_option)?;
    route(cx, to, message, SendOptions { no_connect, no_suspend, priority })
}

/// Returns `ok`, or the option that kept the message from another node.
fn route<'a>(cx: &'a Context, to: Term<'a>, message: Term<'a>, options: SendOptions) -> BifResult<'a, Atom> {
    if observer::active().is_some_and(|observer| observer.send(cx, to, message, options.priority)) {
        return Ok(atom::OK);
    }
    if let Some(address) = to.decode() {
        send_to_address(cx, address, message);
    } else if let Some(name) = to.as_atom() {
        send_to_address(cx, registry::whereis(name).ok_or(Raise::BADARG)?, message);
    } else if let Some(Reference { id, owner, .. }) = to.as_reference() {
        owner.inspect(|&owner| cx.send_to_alias(owner, id, message, options.priority));
    } else if let Some((name, node)) = to.decode::<(Atom, Atom)>() {
        if node != this_node().0 {
            return purlin_dist::send(cx, node, name.term(), message, options);
        }
        registry::whereis(name).into_iter().for_each(|address| send_to_address(cx, address, message));
    } else {
        let external = to.as_external().ok_or(Raise::BADARG)?;
        if external.node != this_node().0 {
            return if to.is_port() {
                Err(Raise::BADARG)
            } else {
                purlin_dist::send(cx, external.node, to, message, options)
            };
        }
    }
    Ok(atom::OK)
}

fn send_to_address<'a>(cx: &'a Context, to: Address, message: Term<'a>) {
    match to.as_pid() {
        Some(pid) => cx.send(pid, message),
        None => _ = to.signal(cx.process().pid, Signal::Message(OwnedTerm::new(message))),
    }
}

#[bif("erlang:alias/1", writes)]
fn alias<'a>(cx: &'a Context, options: purlin_term::List<'a>) -> BifResult<'a> {
    let mut alias = Alias { ends_with_reply: false, priority: false };
    for option in options {
        match name_of(option) {
            Some("explicit_unalias") => alias.ends_with_reply = false,
            Some("reply") => alias.ends_with_reply = true,
            Some("priority") => alias.priority = true,
            _ => return Err(Raise::BADARG),
        }
    }
    let id = next_reference_id();
    cx.process().relations().aliases.insert(id, alias);
    Ok(cx.reference(id, Some(cx.process().pid)))
}

#[bif("erlang:unalias/1", writes)]
fn unalias<'a>(cx: &'a Context, alias: Term<'a>) -> BifResult<'a, bool> {
    if !alias.is_reference() {
        return Err(Raise::BADARG);
    }
    cx.handle_signals();
    Ok(alias.as_reference().is_some_and(|alias| cx.process().relations().unalias(alias.id)))
}
