//! Links to the processes of other nodes.

use std::sync::Arc;

use purlin_term::identifier::next_reference_id;
use purlin_term::{Atom, Heap, OwnedTerm, Term, atom};
use purlin_vm::Context;
use purlin_vm::observer::{Event, kinds};
use purlin_vm::process::relations::{Link, Relations};

use super::{Key, Remote, all_ties, sender_for, signal, signal_exit, tie, with_existing_ties, with_ties};
use crate::wire::control::{self, Control};
use crate::{Connection, node};

/// False if the node cannot be reached.
pub fn link<'a>(cx: &'a Context, node: Atom, other: Term<'a>, priority: bool) -> bool {
    let Some(connection) = node::connect(node) else { return false };
    let link = (OwnedTerm::new(other), Link::Active { priority });
    let former = with_ties(cx.process(), &connection, |ties| ties.links.insert(Key::of(other), link));
    if !matches!(former, Some((_, Link::Active { .. }))) {
        _ = connection.send(cx, Control::new(control::LINK, &[cx.process().pid.term(), other]));
    }
    true
}

pub fn unlink<'a>(cx: &'a Context, other: Term<'a>) {
    let Some(node) = node::other_node(other).filter(|_| other.is_pid()) else { return };
    let (id, mut relations) = (next_reference_id(), cx.process().relations());
    // The process may not yet have heard that an earlier connection to the node has closed.
    for ties in Remote::of_mut(&mut relations).ties.values_mut().filter(|ties| ties.connection.node == node) {
        if let Some((_, link @ Link::Active { .. })) = ties.links.get_mut(&Key::of(other)) {
            *link = Link::Unlinking { id };
            _ = ties
                .connection
                .send(cx, Control::new(control::UNLINK, &[cx.make(id), cx.process().pid.term(), other]));
        }
    }
}

/// The processes of other nodes that a process is linked to.
pub fn linked<'a>(heap: &'a Heap, relations: &Relations) -> impl Iterator<Item = Term<'a>> {
    let links = all_ties(relations).flat_map(|ties| ties.links.values());
    links.filter(|(_, link)| matches!(link, Link::Active { .. })).map(|(other, _)| other.copy_to(heap))
}

/// Acts on the end of the other side of a link that has been removed.
pub(super) fn break_link(cx: &Context, other: OwnedTerm, link: Link, reason: OwnedTerm) {
    if let Link::Active { priority } = link {
        cx.handle_link_exit(other.move_to(cx), reason, priority);
    }
}

pub fn on_link(connection: &Arc<Connection>, from: Term<'_>, to: Term<'_>) {
    let other = OwnedTerm::new(from);
    let link = move |cx: &Context, connection: &Arc<Connection>| {
        let key = Key::of(other.get());
        if with_ties(cx.process(), connection, |ties| !ties.links.contains_key(&key)) {
            cx.observe(kinds::RELATIONS, || Event::GettingLinked(other.get()));
            with_ties(cx.process(), connection, |ties| {
                ties.links.insert(key, (other, Link::Active { priority: false }))
            });
        }
    };
    if !to.as_pid().is_some_and(|pid| tie(connection, pid, link)) {
        connection
            .reply(sender_for(to), Control::new(control::EXIT, &[to, from]).with(atom!("noproc").term()));
    }
}

pub fn on_unlink<'a>(connection: &Arc<Connection>, heap: &'a Heap, id: u64, from: Term<'a>, to: Term<'a>) {
    let (shared, other) = (connection.clone(), OwnedTerm::new(from));
    // The process answers itself, so that what it sent while linked is ahead of the answer.
    let unlink = move |cx: &Context| {
        let me = cx.process().pid;
        if remove_if(cx, shared.id, Key::of(other.get()), |link| matches!(link, Link::Active { .. }))
            .is_some()
        {
            cx.observe(kinds::RELATIONS, || Event::GettingUnlinked(other.get()));
        }
        shared.send_for(me, Control::new(control::UNLINKED, &[cx.make(id), me.term(), other.get()]));
    };
    if !to.as_pid().is_some_and(|pid| signal(pid, unlink)) {
        connection.reply(sender_for(to), Control::new(control::UNLINKED, &[heap.make(id), to, from]));
    }
}

pub fn on_unlinked(connection: &Connection, id: u64, from: Term<'_>, to: Term<'_>) {
    let (Some(pid), connection, key) = (to.as_pid(), connection.id, Key::of(from)) else { return };
    signal(pid, move |cx| _ = remove_if(cx, connection, key, |link| link == Link::Unlinking { id }));
}

pub fn on_exit(
    connection: &Connection,
    from: Term<'_>,
    to: Term<'_>,
    reason: Term<'_>,
    token: Option<Term<'_>>,
) {
    let (Some(pid), connection, key) = (to.as_pid(), connection.id, Key::of(from)) else { return };
    let reason = OwnedTerm::new(reason);
    signal_exit(pid, token, move |cx| {
        if let Some((other, link)) = remove_if(cx, connection, key, |_| true) {
            break_link(cx, other, link, reason);
        }
    });
}

fn remove_if(
    cx: &Context,
    connection: u32,
    key: Key,
    condition: impl FnOnce(Link) -> bool,
) -> Option<(OwnedTerm, Link)> {
    with_existing_ties(cx, connection, |ties| {
        condition(ties.links.get(&key)?.1).then(|| ties.links.remove(&key))?
    })
}
