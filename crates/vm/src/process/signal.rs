//! Signals: how they are sent, and what a process does with each.

use std::cell::Cell;

use purlin_term::{Atom, FromTerm, Heap, IntoTerm, OwnedTerm, Pid, Port, Term, atom};

use super::mailbox::{Body, EncodedMessage};
use super::relations::{Link, Monitor, Watched};
use super::request::{Answer, Request};
use super::{ports, table};
use crate::Context;
use crate::observer::{Event, kinds};

/// A process or port of this node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(u64);

impl Address {
    #[inline]
    pub fn term<'a>(self) -> Term<'a> {
        // SAFETY: it was made from a pid or a port, which are immediates.
        unsafe { Term::from_word(self.0) }
    }

    #[inline]
    pub fn as_pid(self) -> Option<Pid> {
        self.term().as_pid()
    }

    #[inline]
    pub fn as_port(self) -> Option<Port> {
        self.term().as_port()
    }

    pub fn exists(self) -> bool {
        self.as_pid().is_some_and(table::exists) || self.as_port().is_some_and(ports::exists)
    }

    /// Sends a signal from `from`. False if nobody is there.
    #[inline]
    pub fn signal(self, from: Pid, signal: Signal) -> bool {
        match self.as_pid() {
            Some(pid) => send_signal(pid, signal),
            None => self.as_port().is_some_and(|port| ports::deliver(port, from, signal)),
        }
    }
}

impl From<Pid> for Address {
    fn from(pid: Pid) -> Address {
        Address(pid.term().word())
    }
}

impl From<Port> for Address {
    fn from(port: Port) -> Address {
        Address(port.term().word())
    }
}

impl FromTerm<'_> for Address {
    #[inline]
    fn from_term(term: Term<'_>) -> Option<Address> {
        (term.as_pid().is_some() || term.as_port().is_some()).then_some(Address(term.word()))
    }
}

impl<'a> IntoTerm<'a> for Address {
    fn into_term(self, _: &'a Heap) -> Term<'a> {
        self.term()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitKind {
    /// The sender has exited. It counts only if the two are still linked.
    Link,
    /// Sent by `exit/2`.
    Explicit,
}

/// Signals from one sender to one receiver arrive in the order in which they were sent.
pub enum Signal {
    Message(OwnedTerm),
    /// It is dropped unless the alias is active.
    AliasMessage {
        alias: u64,
        priority: bool,
        message: OwnedTerm,
    },
    Exit {
        from: Address,
        kind: ExitKind,
        reason: OwnedTerm,
    },
    /// An explicit exit signal, with its sender and reason.
    AliasExit {
        alias: u64,
        priority: bool,
        exit: Box<(Address, OwnedTerm)>,
    },
    Link {
        from: Address,
    },
    /// A process answers with `Unlinked`. A port does not.
    Unlink {
        from: Address,
        id: u64,
    },
    Unlinked {
        from: Address,
        id: u64,
    },
    Monitor {
        watcher: Address,
        id: u64,
    },
    Demonitor {
        id: u64,
    },
    Down {
        id: u64,
        reason: OwnedTerm,
    },
    /// A message from another node. If it is for an alias, it is dropped unless that is active.
    Encoded {
        alias: Option<u64>,
        priority: bool,
        message: Box<dyn EncodedMessage>,
    },
    /// Something else from another node, or about the connection to it.
    Remote {
        /// Whether it can end the process.
        is_exit: bool,
        act: Box<dyn FnOnce(&Context) + Send>,
    },
    /// Ends a `Pause::Wait`.
    Wake,
    ReceiveTimer {
        due: u64,
    },
    Request(Request),
    Answer(Answer),
}

impl Signal {
    #[inline]
    pub(crate) fn is_exit(&self) -> bool {
        matches!(self, Signal::Exit { .. } | Signal::AliasExit { .. } | Signal::Remote { is_exit: true, .. })
    }
}

/// Sends a signal from any thread. False if the process is gone.
#[inline]
pub fn send_signal(to: Pid, signal: Signal) -> bool {
    table::deliver(to, signal).is_ok()
}

fn no_process() -> OwnedTerm {
    OwnedTerm::new(atom!("noproc").term())
}

thread_local!(static SPARE_BUFFER: Cell<Vec<Signal>> = const { Cell::new(Vec::new()) });

impl Context {
    /// Handles the signals that have arrived. What needs the process at rest ends its time slice.
    #[inline]
    pub fn handle_signals(&self) {
        if self.process().slot.has_signals() {
            self.drain_signals();
        }
    }

    fn drain_signals(&self) {
        let mut signals = SPARE_BUFFER.take();
        self.process().slot.swap_signals(&mut signals);
        for signal in signals.drain(..) {
            let is_exit = signal.is_exit();
            self.handle_signal(signal);
            if is_exit && !self.process().is_doomed() {
                self.process().slot.survived_exit_signal();
            }
        }
        if signals.capacity() <= 1024 {
            SPARE_BUFFER.set(signals);
        }
    }

    /// Acts on a signal as if it had just arrived.
    #[inline]
    pub fn handle_signal(&self, signal: Signal) {
        let process = self.process();
        match signal {
            Signal::Message(message) => self.accept(message.into(), false),
            Signal::AliasMessage { alias, priority, message } => {
                let allowed = process.relations().use_alias(process.pid, alias);
                if let Some(allows_priority) = allowed {
                    self.accept(message.into(), priority && allows_priority);
                }
            }
            Signal::Exit { from, kind: ExitKind::Explicit, reason } => {
                self.handle_explicit_exit(from.term(), reason, false)
            }
            Signal::Exit { from, kind: ExitKind::Link, reason } => {
                let link = process.relations().links.remove(&from);
                if let Some(Link::Active { priority }) = link {
                    self.handle_link_exit(from.term(), reason, priority);
                }
            }
            Signal::AliasExit { alias, priority, exit } => {
                let allowed = process.relations().alias_priority(alias);
                if let Some(allows_priority) = allowed {
                    self.handle_explicit_exit(exit.0.term(), exit.1, priority && allows_priority);
                }
            }
            // What comes after the signal that ended the process finds it gone.
            Signal::Link { from }
                if process.is_doomed() && !process.relations().links.contains_key(&from) =>
            {
                from.signal(
                    process.pid,
                    Signal::Exit { from: process.pid.into(), kind: ExitKind::Link, reason: no_process() },
                );
            }
            Signal::Monitor { watcher, id } if process.is_doomed() => {
                watcher.signal(process.pid, Signal::Down { id, reason: no_process() });
            }
            Signal::Link { from } => {
                self.observe_link_change(from, false, Event::GettingLinked);
                process.relations().links.entry(from).or_insert(Link::Active { priority: false });
            }
            Signal::Unlink { from, id } => {
                self.observe_link_change(from, true, Event::GettingUnlinked);
                process.relations().remove_link_if(from, |link| matches!(link, Link::Active { .. }));
                if let Some(pid) = from.as_pid() {
                    send_signal(pid, Signal::Unlinked { from: process.pid.into(), id });
                }
            }
            Signal::Unlinked { from, id } => {
                process.relations().remove_link_if(from, |link| link == Link::Unlinking { id });
            }
            Signal::Monitor { watcher, id } => _ = process.relations().watchers.insert(id, watcher),
            Signal::Demonitor { id } => _ = process.relations().watchers.remove(&id),
            Signal::Down { id, reason } => self.handle_down(id, reason),
            Signal::Encoded { alias, priority, message } => {
                let allowed =
                    alias.map_or(Some(false), |alias| process.relations().use_alias(process.pid, alias));
                if let Some(allows_priority) = allowed {
                    self.accept(Body::Encoded(message), priority && allows_priority);
                }
            }
            Signal::Remote { act, .. } => act(self),
            Signal::Wake => process.waiting.set(false),
            Signal::ReceiveTimer { due } => process.receive_timer_fired(due),
            Signal::Request(request) => {
                process.pending.borrow_mut().get_or_insert_default().requests.push(request);
                self.end_time_slice();
            }
            Signal::Answer(answer) => {
                process.answer.set(Some(answer));
                process.waiting.set(false);
            }
        }
    }

    /// Reports an event that is about to change a link, unless the link is not as `was_linked` says.
    #[inline]
    pub fn observe_link_change<'a>(
        &'a self,
        other: Address,
        was_linked: bool,
        event: fn(Term<'a>) -> Event<'a>,
    ) {
        if self.is_observed(kinds::RELATIONS)
            && matches!(self.process().relations().links.get(&other), Some(Link::Active { .. })) == was_linked
        {
            self.announce(|| event(other.term()));
        }
    }

    /// Acts on what `exit/2` sent.
    pub fn handle_explicit_exit<'a>(&'a self, from: Term<'a>, reason: OwnedTerm, priority: bool) {
        if reason.get() == atom!("kill") {
            self.doom(OwnedTerm::new(atom!("killed").term()));
        } else {
            self.handle_exit(from, reason, priority);
        }
    }

    /// Acts on the end of a process that was linked to this one.
    pub fn handle_link_exit<'a>(&'a self, from: Term<'a>, reason: OwnedTerm, priority: bool) {
        if self.is_observed(kinds::RELATIONS)
            && (self.process().traps_exits.get() || reason.get() == atom!("normal"))
        {
            self.announce(|| Event::GettingUnlinked(from));
        }
        self.handle_exit(from, reason, priority);
    }

    fn handle_exit<'a>(&'a self, from: Term<'a>, reason: OwnedTerm, priority: bool) {
        if self.process().traps_exits.get() {
            self.post(self.make((atom!("EXIT"), from, reason.move_to(self))), priority);
        } else if reason.get() != atom!("normal") {
            self.doom(reason);
        }
    }

    pub(super) fn doom(&self, reason: OwnedTerm) {
        self.process().pending.borrow_mut().get_or_insert_default().exit_reason.get_or_insert(reason);
        self.end_time_slice();
    }

    /// Why the process must exit, if a signal has ended it.
    pub fn doom_reason(&self) -> Option<Term<'_>> {
        Some(self.process().pending.borrow().as_ref()?.exit_reason.as_ref()?.copy_to(self))
    }

    fn handle_down(&self, id: u64, reason: OwnedTerm) {
        let process = self.process();
        let Some(monitor) = process.relations().monitors.remove(&id) else { return };
        let Watched::Local { target, name } = monitor.watched else { return };
        let kind = if target.as_port().is_some() { atom!("port") } else { atom!("process") };
        let object =
            name.map_or(target.term(), |name| self.make((name, purlin_term::identifier::this_node().0)));
        self.post_down(id, monitor, kind, object, reason);
    }

    /// Posts the message of a monitor that has been removed.
    pub fn post_down<'a>(
        &'a self,
        id: u64,
        monitor: Monitor,
        kind: Atom,
        object: Term<'a>,
        reason: OwnedTerm,
    ) {
        let tag = monitor.tag.map_or(atom!("DOWN").term(), |tag| tag.move_to(self));
        let reference = self.reference(id, monitor.alias.map(|_| self.process().pid));
        self.post(self.make((tag, reference, kind, object, reason.move_to(self))), monitor.priority);
    }
}
