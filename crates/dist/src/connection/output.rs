//! Sending. The sender encodes, and its scheduler writes once it has nothing more to add.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use purlin_term::external::{self, EncodeError, Gap};
use purlin_term::{OwnedTerm, Pid, Term, atom};
use purlin_vm::observer::{Departure, Event};
use purlin_vm::scheduler::{self, Batch};
use purlin_vm::{BifResult, Context, Raise};

use super::queue::{LENGTH_BYTES, Queue};
use super::{Carrier, Connection};
use crate::process;
use crate::wire::Flags;
use crate::wire::control::{self, Control};
use crate::wire::header::FRAGMENT_BYTES;

static BUSY_LIMIT: AtomicUsize = AtomicUsize::new(1 << 20);

thread_local!(static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });

/// How many bytes may wait on a connection before it suspends senders.
pub fn busy_limit() -> usize {
    BUSY_LIMIT.load(Relaxed)
}

pub fn set_busy_limit(bytes: usize) {
    BUSY_LIMIT.store(bytes, Relaxed);
}

#[derive(Default)]
pub(super) struct Output {
    is_closed: bool,
    /// What was sent before the handshake told how to encode it.
    early: Vec<Early>,
    early_bytes: usize,
    queue: Queue,
    unflushed_bytes: usize,
    suspended: Vec<Pid>,
    /// Processes that have exited and would be suspended. Each is seen to be gone once its entry is dropped.
    departing: Vec<(Pid, Box<dyn Send>)>,
    /// The controlling process waits for `dist_data`.
    wants_notice: bool,
    /// The controlling process takes each packet with its size.
    wants_size: bool,
    packets: u64,
}

struct Early {
    sender: Pid,
    operation: u8,
    fields: Vec<OwnedTerm>,
    payload: Option<OwnedTerm>,
    token: Option<OwnedTerm>,
}

impl Output {
    pub fn statistics(&self) -> (u64, usize) {
        (self.packets, self.queue.len())
    }

    fn is_busy_for(&self, sender: Pid) -> bool {
        self.queue.line_bytes() + self.early_bytes >= busy_limit() || self.queue.has_lane(sender)
    }

    fn keep(&mut self, sender: Pid, Control { operation, fields, payload, token }: Control<'_>) {
        self.early_bytes += 64 + payload.map_or(0, weight);
        let (fields, payload) =
            (fields.into_iter().map(OwnedTerm::new).collect(), payload.map(OwnedTerm::new));
        self.early.push(Early { sender, operation, fields, payload, token: token.map(OwnedTerm::new) });
    }

    fn push(&mut self, sender: Pid, packet: &mut Vec<u8>, gaps: Option<Vec<Gap<'_>>>) {
        self.packets += 1;
        self.unflushed_bytes += packet.len() + gaps.as_ref().map_or(0, |gaps| gaps.len() * FRAGMENT_BYTES);
        self.queue.push(sender, packet, gaps);
        self.queue.fill_line(busy_limit());
    }

    fn resume_senders(&mut self) {
        if self.suspended.len() + self.departing.len() > 0 && self.queue.line_bytes() <= busy_limit() / 2 {
            self.departing.retain(|(pid, _)| self.queue.has_lane(*pid));
            let resumed = self.suspended.extract_if(.., |pid| !self.queue.has_lane(*pid));
            resumed.for_each(|pid| {
                process::signal(pid, |cx| cx.process().resume());
            });
        }
    }

    fn give_notice(&mut self, carrier: &Carrier) {
        if self.wants_notice
            && self.queue.len() > 0
            && let Some(controller) = carrier.controller.as_pid()
        {
            self.wants_notice = false;
            purlin_vm::process::send(controller, OwnedTerm::new(atom!("dist_data").term()));
        }
    }
}

/// Makes what [`Queue::push`] takes.
fn encode<'a>(
    control: &Control<'a>,
    flags: Flags,
    buffer: &mut Vec<u8>,
) -> Result<Option<Vec<Gap<'a>>>, EncodeError> {
    buffer.clear();
    buffer.extend_from_slice(&[0; LENGTH_BYTES]);
    let gaps = control.encode(flags, buffer)?;
    if gaps.is_some() || u32::try_from(buffer.len()).is_ok() { Ok(gaps) } else { Err(EncodeError) }
}

/// About the size of a payload once it is encoded.
fn weight(payload: Term<'_>) -> usize {
    let mut bytes = Vec::new();
    let gaps = external::encode_with_gaps(payload, Default::default(), 1024, &mut bytes).unwrap_or_default();
    bytes.len() + gaps.iter().filter_map(|gap| gap.binary.as_bits()).map(|bits| bits.len() / 8).sum::<usize>()
}

/// What the caller of [`Connection::enqueue`] has left to do.
#[derive(Default)]
struct Queued {
    bytes: usize,
    must_suspend: bool,
    must_flush: bool,
}

impl Connection {
    /// Sends for the running process, which is then suspended if it is too far ahead of the peer.
    pub(crate) fn send(self: &Arc<Self>, cx: &Context, control: Control<'_>) -> BifResult<'static, ()> {
        self.send_as_allowed(cx, control, !cx.process().flags().async_dist)
    }

    pub(crate) fn send_as_allowed(
        self: &Arc<Self>,
        cx: &Context,
        control: Control<'_>,
        may_suspend: bool,
    ) -> BifResult<'static, ()> {
        let process = cx.process();
        let queued = self.enqueue(process.pid, control, may_suspend).map_err(|_| Raise::SYSTEM_LIMIT)?;
        cx.charge(8 + queued.bytes / 32);
        if queued.must_suspend {
            self.announce_busy(cx);
            process.suspend();
            cx.end_time_slice();
        }
        self.schedule(queued.must_flush);
        Ok(())
    }

    fn announce_busy(&self, cx: &Context) {
        if let Some(carrier) = self.carrier() {
            cx.announce(|| Event::Busy { port: carrier.controller, is_connection: true });
        }
    }

    /// Shows an exiting process as suspended for as long as a running one would be.
    pub(crate) fn observe_exit(&self, cx: &Context, departure: &mut Option<Box<dyn Departure>>) {
        let (pid, mut output) = (cx.process().pid, self.output.lock());
        if output.is_busy_for(pid) && !cx.process().flags().async_dist {
            output.departing.extend(departure.as_mut().map(|departure| (pid, departure.prolong())));
            drop(output);
            self.announce_busy(cx);
        }
    }

    /// Sends for a process that cannot wait or fail, such as one that has exited.
    pub(crate) fn send_for(self: &Arc<Self>, sender: Pid, control: Control<'_>) {
        self.reply(sender, control);
        self.schedule(false);
    }

    /// Like `send_for`, while a packet is being received. The port looks for output after that.
    pub(crate) fn reply(&self, sender: Pid, control: Control<'_>) {
        if self.enqueue(sender, control, false).is_err() {
            self.kill();
        }
    }

    fn enqueue(&self, sender: Pid, control: Control<'_>, may_suspend: bool) -> Result<Queued, EncodeError> {
        let mut bytes = 0;
        let mut output = match self.carrier() {
            Some(carrier) => {
                let Some(control) = adapt(self.id, sender, control, carrier.flags) else {
                    return Ok(Queued::default());
                };
                let mut buffer = BUFFER.take();
                let gaps = encode(&control, carrier.flags, &mut buffer)?;
                bytes = buffer.len();
                let mut output = self.output.lock();
                if !output.is_closed {
                    output.push(sender, &mut buffer, gaps);
                    output.give_notice(carrier);
                    BUFFER.set(buffer);
                }
                output
            }
            None => {
                let mut output = self.output.lock();
                if self.carrier().is_some() {
                    drop(output);
                    return self.enqueue(sender, control, may_suspend);
                } else if !output.is_closed {
                    output.keep(sender, control);
                }
                output
            }
        };
        let must_suspend = output.is_busy_for(sender) && may_suspend && !self.is_served_by(sender);
        output.suspended.extend(must_suspend.then_some(sender));
        let must_flush = output.unflushed_bytes >= FRAGMENT_BYTES;
        if must_flush {
            output.unflushed_bytes = 0;
        }
        Ok(Queued { bytes, must_suspend, must_flush })
    }

    /// Whether the process is the one that empties the queue, which therefore must not wait for that.
    pub(crate) fn is_served_by(&self, pid: Pid) -> bool {
        self.carrier().is_some_and(|carrier| carrier.controller == pid.into())
    }

    pub(crate) fn is_busy_for(&self, sender: Pid) -> bool {
        self.output.lock().is_busy_for(sender)
    }

    fn schedule(self: &Arc<Self>, is_urgent: bool) {
        if is_urgent {
            self.flush();
        } else if self.carrier().is_some_and(|carrier| carrier.transmitter.is_some()) {
            scheduler::flush_soon(self);
        }
    }

    /// Takes something off the queue.
    pub(super) fn pop<T>(&self, take: impl FnOnce(&mut Queue) -> Option<T>) -> Option<T> {
        let mut output = self.output.lock();
        let taken = take(&mut output.queue);
        output.unflushed_bytes = 0;
        output.resume_senders();
        output.queue.fill_line(busy_limit().min(4 * FRAGMENT_BYTES));
        taken
    }

    /// Gives `take` the next packet for the controlling process, in two parts.
    pub(crate) fn pop_packet<T>(&self, take: impl FnOnce([&[u8]; 2]) -> T) -> Option<T> {
        self.pop(|queue| queue.pop_packet(take))
    }

    /// Has the controlling process sent `dist_data` when there is a packet for it.
    pub(crate) fn ask_for_notice(&self) {
        let mut output = self.output.lock();
        output.wants_notice = true;
        self.carrier().inspect(|carrier| output.give_notice(carrier));
    }

    /// The `get_size` option, as it was before any change.
    pub(crate) fn wants_size(&self, change: Option<bool>) -> bool {
        let mut output = self.output.lock();
        let former = output.wants_size;
        output.wants_size = change.unwrap_or(former);
        former
    }

    /// False unless the connection was pending.
    pub(super) fn start_output(&self, carrier: Carrier) -> bool {
        let (mut output, flags, mut buffer) = (self.output.lock(), carrier.flags, Vec::new());
        if output.is_closed || self.carrier.set(carrier).is_err() {
            return false;
        }
        for Early { sender, operation, fields, payload, token } in std::mem::take(&mut output.early) {
            let (fields, payload) =
                (fields.iter().map(OwnedTerm::get).collect(), payload.as_ref().map(OwnedTerm::get));
            let token = token.as_ref().map(OwnedTerm::get);
            let control = adapt(self.id, sender, Control { operation, fields, payload, token }, flags);
            match control.map(|control| encode(&control, flags, &mut buffer)) {
                Some(Ok(gaps)) => output.push(sender, &mut buffer, gaps),
                Some(Err(EncodeError)) => self.kill(),
                None => {}
            }
        }
        output.early_bytes = 0;
        output.resume_senders();
        true
    }

    pub(super) fn stop_output(&self) {
        let mut output = self.output.lock();
        let suspended = std::mem::take(&mut output.suspended);
        *output = Output { is_closed: true, suspended, ..Output::default() };
        output.resume_senders();
    }
}

/// [`Control::adapt`], which also refuses a spawn that the peer cannot serve.
#[inline]
fn adapt<'a>(connection: u32, sender: Pid, control: Control<'a>, flags: Flags) -> Option<Control<'a>> {
    if control.operation == control::SPAWN_REQUEST && !flags.has(Flags::SPAWN) {
        process::spawn::refuse(sender, connection, control.fields[0].as_reference()?.id, atom!("notsup"));
    }
    control.adapt(flags)
}

impl Batch for Connection {
    fn flush(&self) {
        self.carrier().and_then(|carrier| carrier.transmitter.as_ref()).inspect(|transmit| transmit());
    }
}
