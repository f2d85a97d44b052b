//! Taking turns on a socket. Only the first process in a queue may try its operation.

use std::collections::VecDeque;
use std::io;

use purlin_io::net::would_block;
use purlin_term::order::equal_exact;
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Term, atom};
use purlin_vm::{BifResult, Context, bif, process};
use rustix::event::epoll::EventFlags;

use crate::socket::{Counters, Handle, Socket};
use crate::terms::{Failure, Outcome, finish};
use crate::{lifecycle, poller};

#[derive(Default)]
pub struct Queue {
    waiters: VecDeque<Waiter>,
    /// The first has been told to go ahead.
    is_notified: bool,
}

struct Waiter {
    pid: Pid,
    /// Its `select` message, which also keeps the socket alive.
    message: OwnedTerm,
}

impl Waiter {
    fn handle(&self) -> Option<Term<'_>> {
        self.message.get().as_tuple()?.last().copied()
    }

    fn abort(&self, socket: Handle<'_>, reason: Atom) {
        let Some(handle) = self.handle().map(OwnedTerm::new) else { return };
        let abort = OwnedTerm::build(|heap| {
            message(heap, socket, atom!("abort"), heap.make((handle.move_to(heap), reason)))
        });
        process::send(self.pid, abort);
    }
}

impl Queue {
    pub fn len(&self) -> usize {
        self.waiters.len()
    }

    pub fn first(&self) -> Option<Pid> {
        self.waiters.front().map(|waiter| waiter.pid)
    }

    pub fn holds(&self, pid: Pid) -> bool {
        self.waiters.iter().any(|waiter| waiter.pid == pid)
    }

    pub fn needs_event(&self) -> bool {
        !self.waiters.is_empty() && !self.is_notified
    }

    pub fn notify(&mut self) {
        if let Some(first) = self.waiters.front().filter(|_| !self.is_notified) {
            process::send(first.pid, first.message.clone());
            self.is_notified = true;
        }
    }

    pub fn remove(&mut self, pid: Pid) {
        self.is_notified &= self.first() != Some(pid);
        if let Some(place) = self.waiters.iter().position(|waiter| waiter.pid == pid) {
            self.waiters.remove(place);
        }
    }

    pub fn abort(&mut self, socket: Handle<'_>, reason: Atom) {
        std::mem::take(self).waiters.iter().for_each(|waiter| waiter.abort(socket, reason));
    }
}

fn message<'a>(heap: &'a Heap, socket: Handle<'_>, tag: Atom, detail: Term<'a>) -> Term<'a> {
    heap.make((atom!("$socket"), socket.term(heap), tag, detail))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Read,
    Accept,
    Write,
    Connect,
    SendFile,
}

/// One call of an operation that may have to wait.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub cx: &'a Context,
    pub socket: Handle<'a>,
    pub operation: Operation,
    /// It goes in the `select` message. A caller that will not wait gives an atom.
    pub handle: Term<'a>,
}

impl<'a> Turn<'a> {
    pub fn will_wait(self) -> bool {
        !self.handle.is_atom()
    }

    pub fn is_due(self, socket: &mut Socket) -> bool {
        socket.queue(self.operation).first().is_none_or(|first| first == self.cx.process().pid)
    }

    /// Gives nothing if the caller has to wait. An error ends its turn.
    pub fn attempt<T>(
        self,
        socket: &mut Socket,
        work: impl FnOnce() -> io::Result<T>,
    ) -> Outcome<'a, Option<T>> {
        if !self.is_due(socket) {
            return Ok(None);
        }
        socket.counters(self.operation).tries += 1;
        match work() {
            Ok(value) => Ok(Some(value)),
            Err(error) if would_block(&error) => Ok(None),
            Err(error) => Err(self.fail(socket, error.into())),
        }
    }

    pub fn fail(self, socket: &mut Socket, failure: Failure) -> Failure {
        socket.counters(self.operation).fails += 1;
        self.end(socket);
        failure
    }

    /// Queues the caller, and gives the atom that tells it so.
    pub fn wait(self, socket: &mut Socket) -> Outcome<'a> {
        if !self.will_wait() {
            self.end(socket);
            return Ok(atom!("timeout").term());
        }
        socket.counters(self.operation).waits += 1;
        self.queue_up(socket, false);
        socket.poll().map_err(|error| self.fail(socket, error.into()))?;
        Ok(atom!("select").term())
    }

    /// Keeps others out until the caller comes back, which it does unprompted. Its turn must be due.
    pub fn hold(self, socket: &mut Socket) {
        self.queue_up(socket, true);
    }

    pub fn end(self, socket: &mut Socket) {
        let queue = socket.queue(self.operation);
        if queue.len() > 0 {
            queue.remove(self.cx.process().pid);
            socket.poll_or_notify();
        }
    }

    fn queue_up(self, socket: &mut Socket, is_notified: bool) {
        let pid = self.cx.process().pid;
        lifecycle::watch(self.socket, socket, pid);
        let message = OwnedTerm::new(message(self.cx, self.socket, atom!("select"), self.handle));
        let queue = socket.queue(self.operation);
        match queue.waiters.iter_mut().find(|waiter| waiter.pid == pid) {
            Some(waiter) => {
                let is_another = waiter.handle().is_some_and(|former| !equal_exact(former, self.handle));
                if self.operation == Operation::Accept && is_another && !queue.is_notified {
                    waiter.abort(self.socket, atom!("cancelled"));
                }
                waiter.message = message;
            }
            None => queue.waiters.push_back(Waiter { pid, message }),
        }
        if queue.first() == Some(pid) {
            queue.is_notified = is_notified;
        }
    }
}

impl Socket {
    fn queue(&mut self, operation: Operation) -> &mut Queue {
        match operation {
            Operation::Read | Operation::Accept => &mut self.readers,
            Operation::Write | Operation::Connect | Operation::SendFile => &mut self.writers,
        }
    }

    fn counters(&mut self, operation: Operation) -> &mut Counters {
        match operation {
            Operation::Read => &mut self.reads,
            Operation::Accept => &mut self.accepts,
            Operation::Write | Operation::Connect => &mut self.writes,
            Operation::SendFile => &mut self.file_sends,
        }
    }

    fn poll(&mut self) -> io::Result<()> {
        let mut interest = EventFlags::empty();
        interest.set(EventFlags::IN, self.readers.needs_event());
        interest.set(EventFlags::OUT, self.writers.needs_event());
        if let Some(descriptor) = self.descriptor.as_ref().filter(|_| !interest.is_empty()) {
            poller::arm(descriptor, self.id, interest, self.is_polled)?;
            self.is_polled = true;
        }
        Ok(())
    }

    /// If polling fails, the waiters try again and get the error.
    pub fn poll_or_notify(&mut self) {
        if self.poll().is_err() {
            self.readers.notify();
            self.writers.notify();
        }
    }
}

#[bif("prim_socket:nif_cancel/3")]
fn cancel<'a>(cx: &'a Context, socket: Handle<'a>, operation: Atom, handle: Term<'a>) -> BifResult<'a> {
    finish(cx, || {
        let operation = match operation.text() {
            "recv" | "recvfrom" | "recvmsg" | "recvmmsg" | "accept" => Operation::Read,
            "send" | "sendto" | "sendmsg" | "sendmmsg" | "sendv" | "sendfile" | "connect" => Operation::Write,
            _ => return Err(Failure::BadArgument),
        };
        let (mut state, _) = socket.open()?;
        let (queue, pid) = (state.queue(operation), cx.process().pid);
        if !queue
            .waiters
            .iter()
            .any(|waiter| waiter.pid == pid && waiter.handle().is_some_and(|it| equal_exact(it, handle)))
        {
            return Ok(atom!("not_found").term());
        }
        let was_sent = queue.is_notified && queue.first() == Some(pid);
        if operation == Operation::Write && queue.first() == Some(pid) {
            (state.is_connecting, state.file_in_transit) = (false, None);
        }
        Turn { cx, socket, operation, handle }.end(&mut state);
        Ok(if was_sent { atom!("select_sent") } else { atom::OK }.term())
    })
}
