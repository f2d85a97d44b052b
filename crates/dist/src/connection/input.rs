//! Receiving. Whichever thread has read a packet decodes its control tuple, and signals the process that
//! it is for. That process decodes a message itself.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use purlin_term::{Atom, Heap, OwnedTerm, Pid, Term, atom};
use purlin_vm::process::{EncodedMessage, Signal, registry, report, send_signal};

use super::Connection;
use crate::node;
use crate::process::{self, links, monitors, spawn};
use crate::wire::Malformed;
use crate::wire::control::{self, Control, action};
use crate::wire::header::{Reader, Terms};

const SCRATCH_WORDS: usize = 16 << 10;

thread_local!(static SCRATCH: RefCell<Heap> = RefCell::new(Heap::with_capacity(SCRATCH_WORDS)));

#[derive(Default)]
pub(super) struct Input {
    is_stopped: bool,
    reader: Reader,
    /// The process that may call `dist_ctrl_put_data`.
    pub handler: Option<Pid>,
}

impl Input {
    pub fn stop(&mut self) {
        (self.is_stopped, self.reader) = (true, Reader::default());
    }
}

/// What follows a control tuple.
struct Payload<'a, 'p> {
    heap: &'a Heap,
    terms: Terms<'p>,
    /// A reason that was in the tuple itself.
    known: Option<Term<'a>>,
    token: Option<Term<'a>>,
}

impl<'a> Payload<'a, '_> {
    fn term(mut self) -> Result<Term<'a>, Malformed> {
        self.known.map_or_else(|| self.terms.next(self.heap), Ok)
    }
}

/// A message that waits in a mailbox.
struct Message {
    terms: Terms<'static>,
    node: Atom,
    connection: u32,
}

impl EncodedMessage for Message {
    fn decode<'a>(&self, heap: &'a Heap) -> Option<Term<'a>> {
        let decoded = self.terms.peek(heap).ok();
        if decoded.is_none() {
            node::find(self.node)
                .filter(|found| found.id == self.connection)
                .inspect(|connection| connection.reject());
        }
        Some(decoded?.0)
    }

    fn bytes(&self) -> usize {
        size_of::<Message>() + self.terms.rest().len()
    }

    fn node(&self) -> Atom {
        self.node
    }
}

/// Where a message or an explicit exit signal goes.
#[derive(Clone, Copy)]
struct Destination {
    pid: Pid,
    alias: Option<u64>,
    priority: bool,
}

impl Destination {
    /// None if nobody can be there.
    fn find(to: Term<'_>, priority: bool) -> Option<Destination> {
        let (pid, alias) = match (to.as_atom(), to.as_reference()) {
            (Some(name), _) => (registry::whereis(name)?.as_pid()?, None),
            (_, Some(alias)) => (alias.owner?, Some(alias.id)),
            _ => (to.as_pid()?, None),
        };
        Some(Destination { pid, alias, priority: priority && alias.is_some() })
    }
}

impl Connection {
    pub(crate) fn input_handler(&self) -> Option<Pid> {
        self.input.lock().handler
    }

    pub(crate) fn set_input_handler(&self, handler: Pid) {
        self.input.lock().handler = Some(handler);
    }

    /// Acts on a packet. One that is malformed ends the connection.
    pub(crate) fn take_packet(self: &Arc<Self>, packet: &[u8]) {
        let mut input = self.input.lock();
        if input.is_stopped || self.carrier().is_none() {
            return;
        }
        self.packets_in.fetch_add(1, Relaxed);
        let Some(terms) = input.reader.read(packet).transpose() else { return };
        let outcome = SCRATCH.with_borrow_mut(|heap| {
            let outcome = terms.and_then(|terms| self.dispatch(heap, terms));
            heap.reset(SCRATCH_WORDS);
            outcome
        });
        if outcome.is_err() {
            input.stop();
            self.reject();
        }
    }

    fn reject(&self) {
        let format = "Got a malformed packet from ~p, and closed the connection to it~n";
        report::log(atom!("warning"), None, &Heap::new(), format, &[self.node.term()]);
        self.kill();
    }

    fn dispatch(self: &Arc<Self>, heap: &Heap, mut terms: Terms<'_>) -> Result<(), Malformed> {
        let Control { operation, fields, payload, token } =
            Control::parse(terms.next(heap)?).ok_or(Malformed)?;
        let payload = Payload { heap, terms, known: payload, token };
        let theirs =
            |pid: Term<'_>| pid.is_pid() && pid.as_external().is_some_and(|pid| pid.node == self.node);
        let is_process = |target: Term<'_>| target.is_pid() || target.is_atom();
        match (operation, &fields[..]) {
            (control::SEND, &[_, to]) if to.is_pid() => self.deliver(Destination::find(to, false), payload),
            (control::SEND_TO_NAME, &[from, _, to]) if from.is_pid() && to.is_atom() => {
                self.deliver(Destination::find(to, false), payload);
            }
            (control::ALTERNATE_ACTION, &[bits, from, to]) => {
                let bits = bits.decode::<u8>().ok_or(Malformed)?;
                let fits = match bits & (action::ALIAS | action::NAME) {
                    0 => to.is_pid(),
                    action::ALIAS => to.is_reference(),
                    kind => kind == action::NAME && to.is_atom(),
                };
                let to = Destination::find(to, bits & action::PRIORITY != 0);
                match bits & action::EXIT {
                    0 if fits => self.deliver(to, payload),
                    _ if fits && (from.is_pid() || from.is_port()) => exit(from, to, payload.term()?, token),
                    _ => return Err(Malformed),
                }
            }
            (control::EXPLICIT_EXIT, &[from, to]) if from.is_pid() && to.is_pid() => {
                exit(from, Destination::find(to, false), payload.term()?, token);
            }
            (control::LINK, &[from, to]) if theirs(from) && to.is_pid() => links::on_link(self, from, to),
            (control::UNLINK, &[id, from, to]) if theirs(from) && to.is_pid() => {
                links::on_unlink(self, heap, id.decode().ok_or(Malformed)?, from, to);
            }
            (control::UNLINKED, &[id, from, to]) if theirs(from) && to.is_pid() => {
                links::on_unlinked(self, id.decode().ok_or(Malformed)?, from, to);
            }
            (control::EXIT, &[from, to]) if theirs(from) && to.is_pid() => {
                links::on_exit(self, from, to, payload.term()?, token);
            }
            (control::MONITOR, &[from, to, reference])
                if theirs(from) && is_process(to) && reference.is_reference() =>
            {
                monitors::on_monitor(self, heap, from, to, reference);
            }
            (control::DEMONITOR, &[from, to, reference])
                if from.is_pid() && is_process(to) && reference.is_reference() =>
            {
                monitors::on_demonitor(self, to, reference);
            }
            (control::DOWN, &[from, to, reference])
                if is_process(from) && to.is_pid() && reference.is_reference() =>
            {
                monitors::on_down(self, to, reference, payload.term()?);
            }
            (control::SPAWN_REQUEST, &[request, from, leader, entry, options])
                if request.is_reference() && theirs(from) && leader.is_pid() =>
            {
                spawn::on_request(
                    self,
                    heap,
                    [request, from, leader, entry, options, payload.term()?],
                    token,
                )?;
            }
            (control::SPAWN_REPLY, &[request, to, bits, result])
                if request.is_reference() && to.is_pid() && (result.is_atom() || theirs(result)) =>
            {
                spawn::on_reply(
                    self,
                    request,
                    to,
                    bits.decode::<u64>().ok_or(Malformed)? as u8,
                    result,
                    token,
                );
            }
            (control::GROUP_LEADER, &[leader, to]) if leader.is_pid() && to.is_pid() => {
                let leader = OwnedTerm::new(leader);
                to.as_pid().map(|pid| process::signal(pid, |cx| cx.process().set_group_leader(leader)));
            }
            (control::NODE_LINK, []) => {}
            _ => return Err(Malformed),
        }
        Ok(())
    }

    fn deliver(&self, to: Option<Destination>, payload: Payload<'_, '_>) {
        if let Some(Destination { pid, alias, priority }) = to {
            let message =
                Box::new(Message { terms: payload.terms.keep(), node: self.node, connection: self.id });
            send_signal(
                pid,
                Signal::Encoded { alias, priority, message }.carrying(payload.token.map(OwnedTerm::new)),
            );
        }
    }
}

fn exit(from: Term<'_>, to: Option<Destination>, reason: Term<'_>, token: Option<Term<'_>>) {
    let Some(Destination { pid, alias, priority }) = to else { return };
    let (from, reason) = (OwnedTerm::new(from), OwnedTerm::new(reason));
    process::signal_exit(pid, token, move |cx| {
        let allowed = alias.map_or(Some(false), |alias| cx.process().relations().alias_priority(alias));
        if let Some(allows_priority) = allowed {
            cx.handle_explicit_exit(from.move_to(cx), reason, priority && allows_priority);
        }
    });
}
