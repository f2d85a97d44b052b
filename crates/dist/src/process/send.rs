//! The signals that leave no tie behind.

use purlin_term::{Atom, OwnedTerm, Term, atom};
use purlin_vm::{BifResult, Context};

use crate::node;
use crate::wire::control::{self, Control, action};

#[derive(Clone, Copy, Default)]
pub struct SendOptions {
    pub no_connect: bool,
    pub no_suspend: bool,
    pub priority: bool,
}

/// Sends to a pid, a name or an alias. Returns `ok`, or the option that held the message back.
pub fn send<'a>(
    cx: &'a Context,
    node: Atom,
    to: Term<'a>,
    message: Term<'a>,
    options: SendOptions,
) -> BifResult<'static, Atom> {
    let connection = if options.no_connect { node::find(node) } else { node::connect(node) };
    let Some(connection) = connection else {
        return Ok(if options.no_connect { atom!("noconnect") } else { atom::OK });
    };
    let is_async = cx.process().flags().async_dist;
    if options.no_suspend && !is_async && connection.is_busy_for(cx.process().pid) {
        return Ok(atom!("nosuspend"));
    }
    let from = cx.process().pid.term();
    let control = if to.is_pid() {
        Control::new(control::SEND, &[from, to])
    } else if to.is_atom() {
        Control::new(control::SEND_TO_NAME, &[from, control::unused(), to])
    } else {
        to_alias(from, to, options.priority, 0)
    };
    let token = cx.stamp(|| (if to.is_atom() { cx.make((to, node)) } else { to }, message));
    let control = control.with(message).carrying(token.as_ref().map(OwnedTerm::get));
    connection.send_as_allowed(cx, control, !is_async && !options.no_suspend).map(|()| atom::OK)
}

/// Sends an exit signal to a pid or an alias.
pub fn exit(
    cx: &Context,
    node: Atom,
    to: Term<'_>,
    reason: Term<'_>,
    priority: bool,
    token: Option<OwnedTerm>,
) -> BifResult<'static, ()> {
    let from = cx.process().pid.term();
    let control = match to.is_pid() {
        true => Control::new(control::EXPLICIT_EXIT, &[from, to]),
        false => to_alias(from, to, priority, action::EXIT),
    };
    let control = control.with(reason).carrying(token.as_ref().map(OwnedTerm::get));
    node::connect(node).map_or(Ok(()), |connection| connection.send(cx, control))
}

pub fn set_group_leader(cx: &Context, node: Atom, of: Term<'_>, leader: Term<'_>) {
    _ = node::connect(node)
        .map(|connection| connection.send(cx, Control::new(control::GROUP_LEADER, &[leader, of])));
}

fn to_alias<'a>(from: Term<'a>, alias: Term<'a>, priority: bool, bits: u8) -> Control<'a> {
    let bits = bits | action::ALIAS | if priority { action::PRIORITY } else { 0 };
    Control::new(control::ALTERNATE_ACTION, &[Term::int(bits.into()), from, alias])
}
