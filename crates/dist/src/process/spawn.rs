//! Starting processes on other nodes, and for them.

use std::sync::Arc;

use purlin_term::identifier::this_node;
use purlin_term::{Atom, Callable, Heap, List, OwnedTerm, Pid, Term, atom};
use purlin_vm::observer::{self, Event, kinds};
use purlin_vm::process::relations::{Link, Monitor};
use purlin_vm::process::{Process, Signal, send_signal, table};
use purlin_vm::{BifResult, Context, scheduler};

use super::{Key, Remote, all_ties, sender_for, signal, with_existing_ties, with_ties};
use crate::wire::Malformed;
use crate::wire::control::{self, Control, spawned};
use crate::{Connection, node};

/// The outcomes of a spawn request that its maker wants a message about.
#[derive(Clone, Copy)]
pub struct Replies {
    pub on_success: bool,
    pub on_error: bool,
}

/// What the maker of a request does once the child has started.
pub struct SpawnRequest {
    pub tag: OwnedTerm,
    pub replies: Replies,
    /// Present for a link, and true if that has priority.
    pub link: Option<bool>,
    pub monitor: Option<Monitor>,
}

/// A process that is not yet runnable.
pub struct Child {
    pub process: Box<Process>,
    pub is_linked: bool,
    pub is_monitored: bool,
}

/// Makes a process from its function, arguments and options, or says why not.
pub type Spawner = fn(&'static Callable, List<'_>, List<'_>) -> Result<Child, Atom>;

pub(super) struct Pending {
    /// None once it is abandoned.
    request: Option<SpawnRequest>,
    /// That of the reference.
    owner: Option<Pid>,
}

impl Pending {
    pub fn fail(self, cx: &Context, id: u64, reason: Atom) {
        if let Some(request) = self.request.filter(|request| request.replies.on_error) {
            cx.post(
                cx.make((request.tag.move_to(cx), cx.reference(id, self.owner), atom::ERROR, reason)),
                false,
            );
        }
    }
}

/// Asks for a process. `entry` is `{Module, Function, Arity}`.
pub fn spawn<'a>(
    cx: &'a Context,
    connection: &Arc<Connection>,
    request: SpawnRequest,
    reference: Term<'a>,
    [entry, options, arguments]: [Term<'a>; 3],
) -> BifResult<'static, ()> {
    let (process, Some(identity)) = (cx.process(), reference.as_reference()) else { return Ok(()) };
    if request.link.is_some() {
        table::watch_exit(process.pid);
    }
    let pending = Pending { request: Some(request), owner: identity.owner };
    with_ties(process, connection, |ties| ties.spawns.insert(identity.id, pending));
    let fields = [reference, process.pid.term(), process.group_leader().copy_to(cx), entry, options];
    // To a sequential trace these are two messages, and the token is that of the second.
    let node = connection.node.term();
    let token = cx.stamp(|| (node, as_message(cx, fields))).and_then(|_| cx.stamp(|| (node, arguments)));
    let control = Control::new(control::SPAWN_REQUEST, &fields).with(arguments);
    let sent = connection.send(cx, control.carrying(token.as_ref().map(OwnedTerm::get)));
    sent.inspect_err(|_| _ = take_pending(cx, connection.id, identity.id))
}

fn as_message<'a>(heap: &'a Heap, fields: [Term<'a>; 5]) -> Term<'a> {
    heap.tuple_from(6, [atom!("spawn_request").term()].into_iter().chain(fields))
}

/// Says whether the request was still unanswered.
pub fn abandon(cx: &Context, id: u64) -> bool {
    let mut relations = cx.process().relations();
    let mut ties = Remote::of_mut(&mut relations).ties.values_mut();
    ties.find_map(|ties| ties.spawns.get_mut(&id)?.request.take()).is_some()
}

/// The process that spawned this one, if that is on another node.
pub fn parent(cx: &Context) -> Option<Term<'_>> {
    Some(Remote::of(&*cx.process().existing_relations()?)?.parent.as_ref()?.copy_to(cx))
}

/// Keeps the reason of an exiting process for the children that it will turn out to be linked to.
pub fn leave_reason(cx: &Context, reason: Term<'_>) {
    let Some(relations) = cx.process().existing_relations() else { return };
    for ties in all_ties(&relations) {
        let reason_for = |pending: &Pending| match &pending.request {
            Some(request) => request.link.map(|_| OwnedTerm::new(reason)),
            None => Some(OwnedTerm::new(atom!("abandoned").term())),
        };
        let reasons = ties.spawns.iter().filter_map(|(&id, pending)| Some((id, reason_for(pending)?)));
        ties.connection.concerned().orphaned_spawns.extend(reasons);
    }
}

fn take_pending(cx: &Context, connection: u32, id: u64) -> Option<Pending> {
    with_existing_ties(cx, connection, |ties| ties.spawns.remove(&id))
}

/// Fails a request.
pub fn refuse(maker: Pid, connection: u32, id: u64, reason: Atom) {
    let fail =
        move |cx: &Context| _ = take_pending(cx, connection, id).map(|pending| pending.fail(cx, id, reason));
    // A process that is setting up the connection first tells `net_kernel` that it is up.
    scheduler::defer(move || _ = signal(maker, fail));
}

pub fn on_request<'a>(
    connection: &Arc<Connection>,
    heap: &'a Heap,
    [request, parent, leader, entry, options, arguments]: [Term<'a>; 6],
    token: Option<Term<'a>>,
) -> Result<(), Malformed> {
    let fields = [request, parent, leader, entry, options];
    let (module, function, arity) = entry.decode::<(Atom, Atom, u32)>().ok_or(Malformed)?;
    let options = options.as_list().ok_or(Malformed)?;
    let arguments =
        arguments.as_list().filter(|_| arguments.list_length() == Some(arity as usize)).ok_or(Malformed)?;
    let answer = |sender, bits: u8, result: Term<'a>| {
        let from = if result.is_pid() { result } else { this_node().0.term() };
        let reply_token = token.and_then(|token| observer::installed()?.stamp_reply(heap, token, from));
        let reply = Control::new(control::SPAWN_REPLY, &[request, parent, Term::int(bits.into()), result]);
        connection.reply(sender, reply.carrying(reply_token));
        if let Some(token) = token {
            let outcome = if result.is_pid() { atom::OK } else { atom::ERROR };
            let reply = heap.make((atom!("spawn_reply"), request, outcome, result));
            announce_answer(
                heap,
                result.as_pid(),
                [token, as_message(heap, fields), reply, arguments.rest()],
            );
        }
    };
    let create = node::spawner().filter(|_| arity <= 255).ok_or(atom::SYSTEM_LIMIT);
    let Child { process, is_linked, is_monitored } = match create
        .and_then(|create| create(Callable::export(module, function, arity), arguments, options))
    {
        Ok(child) => child,
        Err(reason) => {
            answer(Pid(0), 0, reason.term());
            return Ok(());
        }
    };
    let child = process.pid;
    process.set_group_leader(OwnedTerm::new(leader));
    Remote::of_mut(&mut process.relations()).parent = Some(OwnedTerm::new(parent));
    let mut bits = 0;
    if is_linked {
        let link = (OwnedTerm::new(parent), Link::Active { priority: false });
        with_ties(&process, connection, |ties| ties.links.insert(Key::of(parent), link));
        bits |= spawned::LINKED;
    }
    if is_monitored {
        let watcher = OwnedTerm::new(heap.make((child, parent, request)));
        with_ties(&process, connection, |ties| ties.watchers.insert(Key::of(request), watcher));
        bits |= spawned::MONITORED;
    }
    if observer::active().is_some() {
        let (parent, call) =
            (OwnedTerm::new(parent), OwnedTerm::new(heap.make((module, function, arguments.rest()))));
        signal(child, move |cx| {
            cx.announce(|| Event::Spawned { parent: parent.get(), call: call.get(), is_linked })
        });
    }
    answer(child, bits, child.term());
    scheduler::make_runnable(process);
    Ok(())
}

/// `terms` are the token, the request, the reply and the arguments.
fn announce_answer<'a>(heap: &'a Heap, child: Option<Pid>, terms: [Term<'a>; 4]) {
    let terms = OwnedTerm::new(heap.tuple(&terms));
    let announce = move |cx: &Context| {
        if let (Some(observer), Some(&[token, request, reply, arguments])) =
            (observer::installed(), terms.get().as_tuple())
        {
            observer.notify(
                cx,
                Event::SpawnAnswered { token, request, reply, arguments: child.map(|_| arguments) },
            );
        }
    };
    match child {
        Some(child) => _ = signal(child, announce),
        None => observer::with_stand_in(announce),
    }
}

pub fn on_reply(
    connection: &Arc<Connection>,
    request: Term<'_>,
    to: Term<'_>,
    bits: u8,
    result: Term<'_>,
    token: Option<Term<'_>>,
) {
    let id = request.as_reference().map_or(0, |request| request.id);
    let (shared, child) = (connection.clone(), OwnedTerm::new(result));
    let accept = Signal::Remote {
        is_exit: false,
        act: Box::new(move |cx| accept_reply(cx, &shared, id, bits, child)),
    };
    if !to.as_pid().is_some_and(|pid| send_signal(pid, accept.carrying(token.map(OwnedTerm::new)))) {
        let reason = connection.concerned().orphaned_spawns.remove(&id);
        let reason = reason.as_ref().map_or(atom!("noproc").term(), OwnedTerm::get);
        disown([to, result, request], bits, reason)
            .for_each(|control| connection.reply(sender_for(to), control));
    }
}

fn accept_reply(cx: &Context, connection: &Arc<Connection>, id: u64, bits: u8, result: OwnedTerm) {
    let (process, Some(pending)) = (cx.process(), take_pending(cx, connection.id, id)) else { return };
    if !table::exists(process.pid) {
        connection.concerned().orphaned_spawns.remove(&id);
    }
    if let Some(reason) = result.get().as_atom() {
        return pending.fail(cx, id, reason);
    }
    let (child, reference) = (result.copy_to(cx), cx.reference(id, pending.owner));
    let Some(SpawnRequest { tag, replies, link, monitor }) = pending.request else {
        let controls = disown([process.pid.term(), child, reference], bits, atom!("abandoned").term());
        return controls.for_each(|control| connection.send_for(process.pid, control));
    };
    if let Some(priority) = link.filter(|_| bits & spawned::LINKED != 0) {
        let link = (result.clone(), Link::Active { priority });
        with_ties(process, connection, |ties| ties.links.insert(Key::of(child), link));
        cx.observe(kinds::RELATIONS, || Event::Link(child));
    }
    if let Some(monitor) = monitor.filter(|_| bits & spawned::MONITORED != 0) {
        process.relations().add_monitor(id, monitor);
        with_ties(process, connection, |ties| ties.monitors.insert(id, (result, pending.owner)));
    }
    if replies.on_success {
        cx.post(cx.make((tag.move_to(cx), reference, atom::OK, child)), false);
    }
}

/// What undoes the link and the monitor of a child that nobody waits for.
fn disown<'a>(
    [parent, child, request]: [Term<'a>; 3],
    bits: u8,
    reason: Term<'a>,
) -> impl Iterator<Item = Control<'a>> {
    let controls = [
        (spawned::LINKED, Control::new(control::EXIT, &[parent, child]).with(reason)),
        (spawned::MONITORED, Control::new(control::DEMONITOR, &[parent, child, request])),
    ];
    controls.into_iter().filter(move |(bit, _)| child.is_pid() && bits & bit != 0).map(|(_, control)| control)
}
