//! Monitors across a connection, and of the connection itself.

use std::sync::Arc;

use purlin_term::{Atom, Heap, OwnedTerm, Pid, Term, atom};
use purlin_vm::Context;
use purlin_vm::process::registry;
use purlin_vm::process::relations::Relations;

use super::{Key, Remote, all_ties, sender_for, signal, tie, with_existing_ties, with_ties};
use crate::wire::control::{self, Control};
use crate::{Connection, node};

/// Completes a monitor of a pid or a name, which the process has already recorded under `id`.
pub fn monitor<'a>(
    cx: &'a Context,
    connection: &Arc<Connection>,
    target: Term<'a>,
    reference: Term<'a>,
    id: u64,
) {
    let watched = (OwnedTerm::new(target), reference.as_reference().and_then(|reference| reference.owner));
    with_ties(cx.process(), connection, |ties| ties.monitors.insert(id, watched));
    _ = connection.send(cx, Control::new(control::MONITOR, &[cx.process().pid.term(), target, reference]));
}

pub(super) fn send_demonitor(
    connection: &Arc<Connection>,
    watcher: Pid,
    target: Term<'_>,
    id: u64,
    owner: Option<Pid>,
) {
    let heap = Heap::with_capacity(4);
    connection.send_for(
        watcher,
        Control::new(control::DEMONITOR, &[watcher.term(), target, heap.reference(id, owner)]),
    );
}

pub fn monitor_node(cx: &Context, node: Atom) {
    match node::connect(node) {
        Some(connection) => with_ties(cx.process(), &connection, |ties| ties.node_monitors += 1),
        None => cx.post(cx.make((atom!("nodedown"), node)), false),
    }
}

pub fn demonitor_node(cx: &Context, node: Atom) {
    let mut relations = cx.process().relations();
    let mut ties = Remote::of_mut(&mut relations).ties.values_mut();
    if let Some(ties) = ties.find(|ties| ties.connection.node == node && ties.node_monitors > 0) {
        ties.node_monitors -= 1;
    }
}

/// What a monitor watches, as its message will name it.
pub fn watched<'a>(heap: &'a Heap, relations: &Relations, connection: u32, id: u64) -> Option<Term<'a>> {
    let ties = Remote::of(relations)?.ties.get(&connection)?;
    Some(name_with_node(heap, ties.monitors.get(&id)?.0.copy_to(heap), ties.connection.node))
}

/// The processes of other nodes that monitor a process.
pub fn watchers<'a>(heap: &'a Heap, relations: &Relations) -> impl Iterator<Item = Term<'a>> {
    let watchers = all_ties(relations).flat_map(|ties| ties.watchers.values());
    watchers.filter_map(|watcher| Some(heap.copy(*watcher.get().as_tuple()?.get(1)?)))
}

fn name_with_node<'a>(heap: &'a Heap, target: Term<'a>, node: Atom) -> Term<'a> {
    if target.is_atom() { heap.make((target, node)) } else { target }
}

pub(super) fn post_down(cx: &Context, node: Atom, id: u64, target: OwnedTerm, reason: OwnedTerm) {
    let Some(monitor) = cx.process().relations().monitors.remove(&id) else { return };
    cx.post_down(id, monitor, atom!("process"), name_with_node(cx, target.move_to(cx), node), reason);
}

pub fn on_monitor<'a>(
    connection: &Arc<Connection>,
    heap: &'a Heap,
    from: Term<'a>,
    to: Term<'a>,
    reference: Term<'a>,
) {
    let (key, fields) = (Key::of(reference), [to, from, reference]);
    let found = to.as_pid().or_else(|| registry::whereis(to.as_atom()?)?.as_pid());
    if let Some(pid) = found {
        if to.is_atom() {
            connection.concerned().watched_by_name.insert(key, pid);
        }
        let watcher = OwnedTerm::new(heap.tuple(&fields));
        let watch = move |cx: &Context, connection: &Arc<Connection>| {
            with_ties(cx.process(), connection, |ties| ties.watchers.insert(key, watcher));
        };
        if tie(connection, pid, watch) {
            return;
        }
        connection.concerned().watched_by_name.remove(&key);
    }
    connection.reply(
        found.unwrap_or(sender_for(to)),
        Control::new(control::DOWN, &fields).with(atom!("noproc").term()),
    );
}

pub fn on_demonitor(connection: &Connection, to: Term<'_>, reference: Term<'_>) {
    let (key, id) = (Key::of(reference), connection.id);
    if let Some(pid) = to.as_pid().or_else(|| connection.concerned().watched_by_name.remove(&key)) {
        signal(pid, move |cx| _ = with_existing_ties(cx, id, |ties| ties.watchers.remove(&key)));
    }
}

pub fn on_down(connection: &Connection, to: Term<'_>, reference: Term<'_>, reason: Term<'_>) {
    let (Some(pid), Some(reference)) = (to.as_pid(), reference.as_reference()) else { return };
    let (node, connection, id, reason) =
        (connection.node, connection.id, reference.id, OwnedTerm::new(reason));
    signal(pid, move |cx| {
        if let Some((target, _)) = with_existing_ties(cx, connection, |ties| ties.monitors.remove(&id)) {
            post_down(cx, node, id, target, reason);
        }
    });
}
