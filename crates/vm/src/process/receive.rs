//! The instructions of `receive`, which both tiers call, and what BIFs may do with the mailbox.

use std::cell::Cell;

use purlin_term::{OwnedTerm, Term, atom};

use super::mailbox::Body;
use super::{Process, Signal, table};
use crate::observer::{Event, kinds};
use crate::{BifResult, Context, Raise, bif, scheduler, time, timer};

/// The time limit of a `receive`. Ending one leaves its timer running, and a later `receive` reuses
/// that timer if it fires soon enough, so most set and cancel nothing. Times are monotonic; 0 is none.
#[derive(Default)]
pub(super) struct Timeout {
    deadline: Cell<u64>,
    timer: Cell<u64>,
}

/// The deadline of a `receive` whose time is up.
const EXPIRED: u64 = 1;
/// With this bit, a deadline is the time that was left when the process was suspended.
const PAUSED: u64 = 1 << 63;

impl Process {
    fn arm_timeout(&self) {
        let (deadline, timer) = (self.timeout.deadline.get(), self.timeout.timer.get());
        if timer == 0 || timer > deadline {
            self.timeout.timer.set(deadline);
            timer::set_receive_timer(self.pid, deadline);
        }
    }

    pub(super) fn receive_timer_fired(&self, due: u64) {
        if self.timeout.timer.get() == due {
            self.timeout.timer.set(0);
        }
        match self.timeout.deadline.get() {
            0 | EXPIRED | PAUSED.. => (),
            deadline if deadline <= due => {
                self.timeout.deadline.set(EXPIRED);
                self.waiting.set(false);
            }
            _ => self.arm_timeout(),
        }
    }

    /// Holds the process back, and stops the clock of its `receive`, until as many calls of `resume`.
    pub fn suspend(&self) {
        self.suspensions.update(|count| count + 1);
        if let deadline @ 2..PAUSED = self.timeout.deadline.get() {
            self.timeout.deadline.set(PAUSED | deadline.saturating_sub(time::monotonic()));
        }
    }

    pub fn resume(&self) {
        self.suspensions.update(|count| count - 1);
        if let (0, left @ PAUSED..) = (self.suspensions.get(), self.timeout.deadline.get()) {
            self.timeout.deadline.set(time::monotonic() + (left - PAUSED));
            self.arm_timeout();
        }
    }

    /// Counts the ordinary messages that it has got.
    pub fn last_message_serial(&self) -> u64 {
        self.mailbox.borrow().last_serial()
    }

    pub fn message_count(&self) -> usize {
        self.mailbox.borrow().len()
    }

    /// The bytes that the mailbox holds outside the heap.
    pub fn mailbox_bytes(&self) -> usize {
        self.mailbox.borrow().bytes()
    }
}

impl Context {
    /// Puts a term from the heap into the process's own mailbox.
    #[inline]
    pub fn post<'a>(&'a self, message: Term<'a>, priority: bool) {
        // SAFETY: the mailbox shows it to the collector.
        self.accept(Body::OnHeap(unsafe { message.extend() }), priority);
    }

    #[inline]
    pub(super) fn accept(&self, mut message: Body, priority: bool) {
        let process = self.process();
        // It must not act on anything that came after the signal that ended it.
        if process.is_doomed() {
            return;
        }
        if self.is_observed(kinds::ARRIVALS) {
            self.announce_arrival(&mut message, priority);
        }
        let mut mailbox = process.mailbox.borrow_mut();
        if priority {
            mailbox.push_priority(message);
        } else {
            mailbox.push(message);
        }
        process.waiting.set(false);
    }

    #[cold]
    fn announce_arrival(&self, body: &mut Body, priority: bool) {
        let other_node = if let Body::Encoded(encoded) = body { Some(encoded.node()) } else { None };
        if let Body::Encoded(encoded) = body
            && let Some(decoded) = encoded.decode(self)
        {
            *body = Body::Owned(OwnedTerm::new(decoded));
        }
        let message = match body {
            Body::Owned(owned) => owned.get(),
            Body::OnHeap(term) => *term,
            Body::Encoded(_) => return,
        };
        self.announce(|| Event::Arrival { message, other_node, priority });
        if self.is_observed(kinds::ALLOCATION) {
            let before = self.used_words();
            body.move_to(self);
            self.announce(|| Event::Unpacked(self.used_words() - before));
        }
    }

    /// Moves the messages that are in the mailbox to the heap.
    pub fn unpack_messages(&self) {
        self.process().mailbox.borrow_mut().move_all_to(self);
    }

    /// A list of copies of the messages.
    pub fn messages(&self) -> Term<'_> {
        let mut mailbox = self.process().mailbox.borrow_mut();
        mailbox.decode_all(self);
        self.list(mailbox.iter().map(|message| self.copy(message)))
    }

    /// What `look` makes of the first messages that need no decoding.
    pub fn first_messages<T>(&self, count: usize, look: impl FnMut(Term<'_>) -> T) -> Vec<T> {
        self.process().mailbox.borrow().iter().take(count).map(look).collect()
    }

    /// Removes the first message that `matches`, and says whether there was one.
    pub fn flush_message(&self, matches: impl FnMut(Term<'_>) -> bool) -> bool {
        self.process().mailbox.borrow_mut().remove_first(matches)
    }

    /// Sends a message to a process of this node, if it is alive.
    #[inline]
    pub fn send<'a>(&'a self, to: purlin_term::Pid, message: Term<'a>) {
        if to == self.process().pid {
            self.handle_signals();
            return self.post(message, false);
        }
        match table::unpark(to) {
            Some(receiver) => self.hand_over(receiver, message),
            None => _ = super::send_signal(to, Signal::Message(self.detach(message))),
        }
    }

    /// Sends a message through an alias of `owner`.
    #[inline]
    pub fn send_to_alias<'a>(
        &'a self,
        owner: purlin_term::Pid,
        alias: u64,
        message: Term<'a>,
        priority: bool,
    ) {
        let Some(receiver) = (!priority).then(|| table::unpark(owner)).flatten() else {
            super::send_signal(
                owner,
                Signal::AliasMessage { alias, priority, message: self.detach(message) },
            );
            return;
        };
        let is_active = receiver.relations().use_alias(owner, alias).is_some();
        if is_active { self.hand_over(receiver, message) } else { scheduler::make_runnable(receiver) }
    }

    /// The copy must go straight to a process.
    #[inline]
    fn detach(&self, message: Term<'_>) -> OwnedTerm {
        // SAFETY: both callers put it in a queue of signals or a mailbox.
        let message = unsafe { OwnedTerm::for_process(message) };
        self.charge(4 + message.words() / 16);
        message
    }

    /// Copies a message straight to the heap of a process that was asleep, if it has the room.
    #[inline]
    fn hand_over(&self, receiver: Box<Process>, message: Term<'_>) {
        let heap = receiver.execution.heap_at_rest();
        let before = heap.used_words();
        // SAFETY: the mailbox shows it to the collector.
        let body = match heap.copy_if_room(message).map(|copy| unsafe { copy.extend() }) {
            Some(copy) => {
                self.charge(4 + (heap.used_words() - before) / 16);
                Body::OnHeap(copy)
            }
            None => self.detach(message).into(),
        };
        wake_with(receiver, body);
    }
}

#[inline(always)]
fn wake_with(mut receiver: Box<Process>, message: Body) {
    receiver.mailbox.get_mut().push(message);
    receiver.waiting.set(false);
    scheduler::make_runnable(receiver);
}

/// Sends a message from any thread. False if the process is gone.
#[inline]
pub fn send(to: purlin_term::Pid, message: OwnedTerm) -> bool {
    let Some(receiver) = table::unpark(to) else { return super::send_signal(to, Signal::Message(message)) };
    wake_with(receiver, message.into());
    true
}

/// `loop_rec`: the message at the scan position, on the heap, or any error if there is none.
#[bif(reads)]
pub fn peek_message(cx: &Context) -> BifResult<'_> {
    let mailbox = &cx.process().mailbox;
    if !mailbox.borrow().has_unseen() {
        cx.handle_signals();
    }
    mailbox.borrow_mut().peek(cx).ok_or(Raise::BADARG)
}

/// `loop_rec_end`: moves the scan position on.
#[bif(writes)]
pub fn skip_message(cx: &Context) -> bool {
    cx.charge(1);
    cx.process().mailbox.borrow_mut().skip();
    true
}

/// `remove_message`
#[bif(writes)]
pub fn remove_message(cx: &Context) -> bool {
    let process = cx.process();
    if cx.is_observed(kinds::REMOVALS) {
        let current = process.mailbox.borrow().current(cx);
        current.into_iter().for_each(|(message, serial)| cx.announce(|| Event::Removal { message, serial }));
    }
    process.mailbox.borrow_mut().remove();
    process.timeout.deadline.set(0);
    true
}

/// `wait` (with `infinity`) and `wait_timeout`: true if the time is up, false to scan again.
#[bif]
pub fn wait_for_message<'a>(cx: &'a Context, timeout: Term<'a>) -> BifResult<'a, bool> {
    // Signals may have been handled at a pause since the scan ended.
    if cx.process().mailbox.borrow().has_unseen() {
        return Ok(false);
    }
    is_time_up(cx, timeout)?.then_some(true).ok_or(Raise(bif::Stop::AwaitMessage))
}

/// The wait of a `receive` with no clauses, which messages do not end.
#[bif]
pub fn sleep<'a>(cx: &'a Context, timeout: Term<'a>) -> BifResult<'a, bool> {
    is_time_up(cx, timeout)?.then_some(true).ok_or_else(|| cx.wait_then(&SLEEP, &[timeout]))
}

/// Starts the clock of a `receive` if it is not running yet.
#[inline]
fn is_time_up<'a>(cx: &'a Context, timeout: Term<'a>) -> BifResult<'a, bool> {
    let process = cx.process();
    if timeout != atom!("infinity") && !process.is_doomed() {
        match (timeout.decode::<u32>(), process.timeout.deadline.get()) {
            (None, _) => {
                end_timed_out_receive(cx);
                return Err(Raise::exception(crate::Class::Error, atom!("timeout_value").term()));
            }
            (Some(0), _) | (_, EXPIRED) => return Ok(true),
            (Some(milliseconds), 0) => {
                process.timeout.deadline.set(time::monotonic() + u64::from(milliseconds) * time::MILLISECOND);
                process.arm_timeout();
            }
            _ => (),
        }
    }
    Ok(false)
}

/// `timeout`
#[bif(writes)]
pub fn end_timed_out_receive(cx: &Context) -> bool {
    let process = cx.process();
    cx.observe(kinds::ARRIVALS | kinds::REMOVALS, || Event::Timeout);
    process.mailbox.borrow_mut().rewind();
    process.timeout.deadline.set(0);
    true
}

/// `recv_marker_reserve`
#[bif(writes)]
pub fn reserve_marker(cx: &Context) -> Term<'_> {
    Term::size(cx.process().mailbox.borrow().last_serial() as usize)
}

/// `recv_marker_bind`
#[bif(writes)]
pub fn bind_marker<'a>(cx: &'a Context, marker: Term<'a>, reference: Term<'a>) -> bool {
    if let (Some(serial), Some(reference)) = (marker.as_small(), reference.as_reference()) {
        cx.process().mailbox.borrow_mut().bind_marker(reference.id, serial as u64);
    }
    true
}

/// `recv_marker_use`
#[bif(writes)]
pub fn use_marker<'a>(cx: &'a Context, reference: Term<'a>) -> bool {
    if let Some(reference) = reference.as_reference() {
        cx.process().mailbox.borrow_mut().use_marker(reference.id);
    }
    true
}

/// `recv_marker_clear`
#[bif(writes)]
pub fn clear_marker<'a>(cx: &'a Context, reference: Term<'a>) -> bool {
    if let Some(reference) = reference.as_reference() {
        cx.process().mailbox.borrow_mut().clear_marker(reference.id);
    }
    true
}
