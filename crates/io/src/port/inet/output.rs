//! Sending, and the queue that holds senders back when the peer is slow.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::net::Shutdown;
use std::time::Instant;

use purlin_bifs::packet::Format;
use purlin_term::{Atom, Heap, OwnedTerm, Pid, atom, external};
use purlin_vm::process;

use super::send_file::Transfer;
use super::{Phase, Protocol, Reader, Socket, Traffic, address, ancillary, deadline, would_block};
use crate::net::message;
use crate::reply::{errno, posix};

/// A process that waits for `{inet_reply, Port, Result, Tag}`.
struct Sender {
    pid: Pid,
    tag: OwnedTerm,
    deadline: Option<Instant>,
}

#[derive(Default)]
pub struct Output {
    queue: VecDeque<u8>,
    /// Those whose data took the queue past the high watermark.
    held: Vec<Sender>,
    /// Those who came after, and whose data is not queued yet.
    suspended: Vec<Box<dyn FnOnce() + Send>>,
    subscribers: Vec<Pid>,
    /// It waits for the queue to empty.
    shutdown: Option<Shutdown>,
    pub transfer: Option<Transfer>,
    pub traffic: Traffic,
}

impl Output {
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.transfer.is_none()
    }

    pub fn is_busy(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.held.iter().filter_map(|sender| sender.deadline).min()
    }

    pub fn when_ready(&mut self, resume: Box<dyn FnOnce() + Send>) {
        if self.is_busy() { self.suspended.push(resume) } else { resume() }
    }

    /// Has `pid` told when the queue empties, unless it is empty now. Returns its length.
    pub fn subscribe(&mut self, pid: Pid) -> usize {
        self.subscribers.extend((!self.queue.is_empty()).then_some(pid));
        self.len()
    }
}

impl Socket {
    /// The data follows the encoded tag of the reply.
    pub(super) fn send(&mut self, pid: Pid, data: &[u8]) -> io::Result<()> {
        // The sender of a stream monitors the port, and would leave a reply that came after the `DOWN`.
        if self.protocol == Protocol::Tcp
            && self.port.upgrade().is_none_or(|port| port.with_state(|_| ()).is_none())
        {
            return Ok(());
        }
        let (mut data, heap) = (Reader(data), Heap::new());
        let tag = data.short().and_then(|length| data.bytes(length.into()))?;
        let (tag, _) = external::decode(&heap, tag, Default::default()).map_err(|_| errno(libc::EINVAL))?;
        let mut sender = Sender { pid, tag: OwnedTerm::new(tag), deadline: None };
        // Programs count on one send of any size returning before the peer reads.
        let was_behind = self.output.len() > 0;
        let result = match self.protocol {
            Protocol::Udp => self.send_datagram(data).map_err(|error| posix(&error)),
            Protocol::Tcp => self.send_packet(data.0),
        };
        if result.is_ok() && was_behind && self.output.len() >= self.settings.watermarks().1 {
            sender.deadline = deadline(self.settings.send_timeout());
            self.output.held.push(sender);
        } else {
            self.reply(sender, result);
        }
        Ok(())
    }

    fn send_datagram(&mut self, mut data: Reader<'_>) -> io::Result<()> {
        let peer = address::read(&mut data, self.family)?;
        let control = ancillary::read(Reader(data.binary()?))?;
        let peer = Some(&peer).filter(|_| self.phase != Phase::Connected);
        let sent = message::send(self.descriptor()?, peer, &[IoSlice::new(data.0)], &control, 0)?;
        self.output.traffic.add(sent);
        Ok(())
    }

    fn send_packet(&mut self, body: &[u8]) -> Result<(), Atom> {
        match self.phase {
            Phase::Connected => {}
            Phase::Ended => return Err(atom!("closed")),
            _ => return Err(atom!("enotconn")),
        }
        let width = if let Format::Length(width) = self.settings.format() { width } else { 0 };
        if width > 0 && body.len() >> (8 * width) != 0 {
            return Err(atom!("emsgsize"));
        }
        let length = (body.len() as u32).to_be_bytes();
        self.send_parts([&length[4 - width..], body])
    }

    /// Sends what the channel has ready, for as long as the peer keeps up.
    pub(super) fn transmit(&mut self) {
        let Some(channel) = self.channel.clone() else { return };
        while self.phase == Phase::Connected
            && (self.output.queue.is_empty() || self.flush_deadline.is_some())
            && channel.transmit(&mut |parts| _ = self.send_parts(parts))
        {}
    }

    fn send_parts(&mut self, parts: [&[u8]; 2]) -> Result<(), Atom> {
        self.output.traffic.add(parts[0].len() + parts[1].len());
        let mut written = if self.output.is_idle() { self.write(parts) } else { Ok(0) }
            .map_err(|error| self.break_off(&error))?;
        for part in parts {
            let skipped = written.min(part.len());
            self.output.queue.extend(&part[skipped..]);
            written -= skipped;
        }
        Ok(())
    }

    fn write(&self, parts: [&[u8]; 2]) -> io::Result<usize> {
        let written =
            self.descriptor()?.send_vectored_with_flags(&parts.map(IoSlice::new), libc::MSG_NOSIGNAL);
        written.or_else(|error| if would_block(&error) { Ok(0) } else { Err(error) })
    }

    pub(super) fn break_off(&mut self, error: &io::Error) -> Atom {
        let reason = self.reason(error);
        self.release_senders(Err(reason));
        self.end(reason, true);
        reason
    }

    pub(super) fn flush(&mut self) {
        let had_output = !self.output.queue.is_empty();
        while let due @ 1.. = self.output.transfer.as_ref().map_or(self.output.len(), |it| it.preceding) {
            let (front, back) = self.output.queue.as_slices();
            let front = &front[..due.min(front.len())];
            match self.write([front, &back[..due - front.len()]]) {
                Ok(0) => break,
                Ok(written) => {
                    self.output.queue.drain(..written);
                    self.output.transfer.iter_mut().for_each(|transfer| transfer.preceding -= written);
                }
                Err(error) => _ = self.break_off(&error),
            }
        }
        self.continue_transfer();
        if had_output && self.output.len() <= self.settings.watermarks().0 {
            self.release_senders(Ok(()));
        }
        if had_output && self.output.queue.is_empty() {
            self.discard_output();
        }
        if self.output.is_idle() {
            self.output.shutdown.take().inspect(|&way| _ = self.shut_down(way));
        }
    }

    pub(super) fn discard_output(&mut self) {
        self.output.queue = VecDeque::new();
        for pid in std::mem::take(&mut self.output.subscribers) {
            process::send(pid, OwnedTerm::build(|heap| heap.make((atom!("empty_out_q"), self.id))));
        }
    }

    pub(super) fn shut_down(&mut self, way: Shutdown) -> io::Result<()> {
        if way == Shutdown::Read || self.output.is_idle() {
            return self.descriptor()?.shutdown(way);
        }
        self.output.shutdown = Some(way);
        Ok(())
    }

    pub(super) fn send_timed_out(&mut self) {
        self.release_senders(Err(atom!("timeout")));
        if self.settings.closes_on_send_timeout() {
            self.end(atom!("closed"), true);
        }
    }

    pub(super) fn release_senders(&mut self, result: Result<(), Atom>) {
        std::mem::take(&mut self.output.held).into_iter().for_each(|sender| self.reply(sender, result));
        self.output.suspended.drain(..).for_each(|resume| resume());
    }

    fn reply(&self, sender: Sender, result: Result<(), Atom>) {
        let message = OwnedTerm::build(|heap| {
            let result = result.map_or_else(|reason| heap.make((atom::ERROR, reason)), |()| atom::OK.term());
            heap.make((atom!("inet_reply"), self.id, result, sender.tag.copy_to(heap)))
        });
        process::send(sender.pid, message);
    }
}
