//! What ties a process to other nodes. Only the process touches this, so whatever arrives for it is a signal.
//!
//! Each file has what the process asks for, and the `on_` functions that act on what the peer sent.

pub mod links;
pub mod monitors;
pub mod send;
pub mod spawn;

use std::any::Any;
use std::sync::Arc;

use foldhash::HashMap;
use purlin_term::{OwnedTerm, Pid, Term, atom};
use purlin_vm::Context;
use purlin_vm::observer::{self, Departure};
use purlin_vm::process::relations::{Link, Relations, RemoteRelations};
use purlin_vm::process::{Process, Signal, send_signal};

use crate::Connection;
use crate::wire::control::{self, Control};

/// Tells apart the pids, or the references, of one node.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Key([u32; 6]);

impl Key {
    fn of(identifier: Term<'_>) -> Key {
        let mut key = Key::default();
        if let Some(identity) = identifier.identity() {
            key.0[0] = identity.node.map_or(0, |(_, creation)| creation);
            key.0[1..].iter_mut().zip(identity.numbers).for_each(|(place, number)| *place = number as u32);
        }
        key
    }
}

#[derive(Default)]
struct Remote {
    /// By the id of their connection.
    ties: HashMap<u32, Ties>,
    parent: Option<OwnedTerm>,
}

/// What goes over one connection.
struct Ties {
    connection: Arc<Connection>,
    /// Each with the other's pid.
    links: HashMap<Key, (OwnedTerm, Link)>,
    /// Each is the pid or the name that is watched, and the reference's owner.
    monitors: HashMap<u64, (OwnedTerm, Option<Pid>)>,
    /// Each is `{Target, Watcher, Reference}`, as a `DOWN` has them.
    watchers: HashMap<Key, OwnedTerm>,
    spawns: HashMap<u64, spawn::Pending>,
    node_monitors: usize,
}

impl Remote {
    fn of(relations: &Relations) -> Option<&Remote> {
        (relations.remote.as_deref()? as &dyn Any).downcast_ref()
    }

    fn of_mut(relations: &mut Relations) -> &mut Remote {
        let remote: &mut dyn Any = &mut **relations.remote.get_or_insert_with(|| Box::new(Remote::default()));
        remote.downcast_mut().expect("only this crate implements the trait")
    }
}

fn all_ties(relations: &Relations) -> impl Iterator<Item = &Ties> {
    Remote::of(relations).into_iter().flat_map(|remote| remote.ties.values())
}

/// Changes the ties of the process over a connection, whose loss it will then hear of.
fn with_ties<T>(process: &Process, connection: &Arc<Connection>, change: impl FnOnce(&mut Ties) -> T) -> T {
    let mut relations = process.relations();
    change(Remote::of_mut(&mut relations).ties.entry(connection.id).or_insert_with(|| {
        if !connection.concern(process.pid) {
            tell_of_loss(process.pid, connection.id);
        }
        Ties {
            connection: connection.clone(),
            links: HashMap::default(),
            monitors: HashMap::default(),
            watchers: HashMap::default(),
            spawns: HashMap::default(),
            node_monitors: 0,
        }
    }))
}

/// Like `with_ties`, but makes none.
fn with_existing_ties<T>(
    cx: &Context,
    connection: u32,
    change: impl FnOnce(&mut Ties) -> Option<T>,
) -> Option<T> {
    change(Remote::of_mut(&mut cx.process().relations()).ties.get_mut(&connection)?)
}

/// Has the process do something, in order with its other signals. False if it is gone.
pub fn signal(pid: Pid, act: impl FnOnce(&Context) + Send + 'static) -> bool {
    send_signal(pid, Signal::Remote { is_exit: false, act: Box::new(act) })
}

/// Like `signal`, for what may end the process, and may have a trace token.
pub fn signal_exit(pid: Pid, token: Option<Term<'_>>, act: impl FnOnce(&Context) + Send + 'static) -> bool {
    send_signal(pid, Signal::Remote { is_exit: true, act: Box::new(act) }.carrying(token.map(OwnedTerm::new)))
}

/// Has the process add to its ties, before it hears of any loss of the connection. False if it is gone.
fn tie(
    connection: &Arc<Connection>,
    pid: Pid,
    change: impl FnOnce(&Context, &Arc<Connection>) + Send + 'static,
) -> bool {
    connection.concern(pid);
    let shared = connection.clone();
    let is_there = signal(pid, move |cx| change(cx, &shared));
    if !is_there {
        connection.forget(pid);
    }
    is_there
}

pub fn tell_of_loss(pid: Pid, connection: u32) {
    signal_exit(pid, None, move |cx| {
        let ties = Remote::of_mut(&mut cx.process().relations()).ties.remove(&connection);
        let Some(Ties { connection, links, monitors, spawns, node_monitors, .. }) = ties else { return };
        let reason = || OwnedTerm::new(atom!("noconnection").term());
        for (id, pending) in spawns {
            pending.fail(cx, id, atom!("noconnection"));
        }
        let mut monitors: Vec<_> = monitors.into_iter().collect();
        monitors.sort_unstable_by_key(|monitor| monitor.0);
        for (id, (target, _)) in monitors {
            monitors::post_down(cx, connection.node, id, target, reason());
        }
        for (other, link) in links.into_values() {
            links::break_link(cx, other, link, reason());
        }
        for _ in 0..node_monitors {
            cx.post(cx.make((atom!("nodedown"), connection.node)), false);
        }
    });
}

impl RemoteRelations for Remote {
    fn demonitor(&mut self, owner: Pid, connection: u32, id: u64) {
        if let Some(ties) = self.ties.get_mut(&connection)
            && let Some((target, alias_owner)) = ties.monitors.remove(&id)
        {
            monitors::send_demonitor(&ties.connection, owner, target.get(), id, alias_owner);
        }
    }

    fn has_priority_link(&self) -> bool {
        self.ties
            .values()
            .flat_map(|ties| ties.links.values())
            .any(|link| link.1 == Link::Active { priority: true })
    }

    fn owner_exited(
        self: Box<Self>,
        cx: &Context,
        reason: &OwnedTerm,
        departure: &mut Option<Box<dyn Departure>>,
    ) {
        let owner = cx.process().pid;
        for Ties { connection, links, monitors, watchers, .. } in self.ties.into_values() {
            connection.forget(owner);
            for (id, (target, alias_owner)) in monitors {
                monitors::send_demonitor(&connection, owner, target.get(), id, alias_owner);
            }
            for (other, _) in links.values().filter(|(_, link)| matches!(link, Link::Active { .. })) {
                let token =
                    departure.as_mut().and_then(|departure| departure.stamp(cx, other.get(), reason.get()));
                let exit = Control::new(control::EXIT, &[owner.term(), other.get()]).with(reason.get());
                connection.send_for(owner, exit.carrying(token.as_ref().map(OwnedTerm::get)));
            }
            for (key, watcher) in &watchers {
                let fields = watcher.get().as_tuple().unwrap_or_default();
                if fields.first().is_some_and(|target| target.is_atom()) {
                    connection.concerned().watched_by_name.remove(key);
                }
                connection.send_for(owner, Control::new(control::DOWN, fields).with(reason.get()));
            }
            if observer::active().is_some() && links.len() + watchers.len() > 0 {
                connection.observe_exit(cx, departure);
            }
        }
    }
}

/// In whose name to answer for a process that is not there: its own, so that the answer follows its last words.
fn sender_for(target: Term<'_>) -> Pid {
    target.as_pid().unwrap_or(Pid(0))
}
