//! Receiving: cutting bytes into packets, and giving them to whoever wants them.

use std::cell::RefCell;
use std::io::{self, Read};

use purlin_bifs::packet::{Extent, Format};
use purlin_term::{Atom, Heap, Pid, Term, atom};
use purlin_vm::process::ports::Channel;

use super::options::Active;
use super::{Phase, Protocol, Socket, Traffic, address, ancillary, would_block};
use crate::net::message::{self, Received};
use crate::reply::{errno, posix};

/// After this many reads, other sockets get their turn.
const READS_AT_A_TIME: usize = 16;
const LARGEST_READ: usize = 256 << 10;
const LARGEST_RECEIVE: usize = 64 << 20;

thread_local! {
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; LARGEST_READ]);
}

#[derive(Default)]
pub struct Input {
    buffer: Vec<u8>,
    /// How much of the buffer has been delivered.
    used: usize,
    /// A read would block, and the poller will say when that changes.
    pub is_drained: bool,
    /// The poller has reported the end, and will say no more.
    pub is_ending: bool,
    /// Something else reads the descriptor for now.
    pub is_ignored: bool,
    has_ended: bool,
    /// Why the connection ended, if it did so while nobody was receiving.
    pub unreported_end: Option<Atom>,
    pub has_announced_end: bool,
    /// Between the first line of an HTTP message and the end of its headers.
    pub in_headers: bool,
    pub traffic: Traffic,
    /// A running mean of how far the sizes of packets are from their mean.
    pub deviation: u64,
}

impl Input {
    fn rest(&self) -> &[u8] {
        &self.buffer[self.used..]
    }

    pub fn put_back(&mut self, bytes: &[u8]) {
        self.buffer.splice(..std::mem::take(&mut self.used), bytes.iter().copied());
    }

    /// Gives a channel the whole packets in what has just been read, from where they are.
    fn hand_over(&mut self, channel: &dyn Channel, format: Format, fresh: &mut &[u8]) {
        let whole = |bytes: &[u8]| Some(4 + u32::from_be_bytes(*bytes.first_chunk()?) as usize);
        if format != Format::Length(4) {
            return;
        }
        if !self.rest().is_empty() {
            let missing = whole(self.rest()).and_then(|length| length.checked_sub(self.rest().len()));
            let Some(end) = missing.and_then(|missing| fresh.split_off(..missing)) else { return };
            self.buffer.extend_from_slice(end);
            self.traffic.add(self.rest().len());
            channel.receive(&self.rest()[4..]);
            self.used = self.buffer.len();
        }
        while let Some(packet) = whole(fresh).and_then(|length| fresh.split_off(..length)) {
            self.traffic.add(packet.len());
            channel.receive(&packet[4..]);
        }
    }

    pub fn finish(&mut self) {
        (self.buffer, self.used, self.has_ended) = (Vec::new(), 0, true);
    }
}

impl Socket {
    pub(super) fn begin_receive(&mut self, caller: Pid, timeout: i32, length: usize) -> io::Result<Vec<u8>> {
        let is_stream = self.protocol == Protocol::Tcp;
        let code = match self.phase {
            Phase::Ended if self.input.unreported_end.is_some() => 0,
            phase if is_stream && phase != Phase::Connected => libc::ENOTCONN,
            _ if self.settings.active != Active::No || self.descriptor.is_none() => libc::EINVAL,
            _ if is_stream && length > 0 && self.settings.format() != Format::Raw => libc::EINVAL,
            _ if is_stream && length > LARGEST_RECEIVE => libc::ENOMEM,
            _ if !self.waiters.is_empty() => libc::EALREADY,
            _ => 0,
        };
        if code != 0 {
            return Err(errno(code));
        }
        let reply = self.wait(caller, timeout, length);
        // What has arrived may not have been reported yet.
        self.input.is_drained &= timeout != 0;
        if self.input.has_ended && self.input.rest().is_empty() {
            let reason = self.input.unreported_end.take();
            self.fail_waiters(reason.unwrap_or(atom!("closed")));
        }
        Ok(reply)
    }

    fn wants_input(&self) -> bool {
        self.descriptor.is_some()
            && !self.input.is_ignored
            && (self.settings.active != Active::No || !self.waiters.is_empty())
    }

    fn format(&self) -> Format {
        match self.settings.format() {
            Format::Http { headers, binary } => {
                Format::Http { headers: headers || self.input.in_headers, binary }
            }
            other => other,
        }
    }

    /// Says whether it stopped only to be fair.
    pub(super) fn receive_stream(&mut self) -> bool {
        let mut reads = 0;
        while self.phase == Phase::Connected && self.wants_input() {
            let (format, rest) = (self.format(), self.input.rest());
            let extent = match self.waiters.front() {
                Some(waiter) if waiter.length > 0 => Extent::Known(waiter.length),
                _ => format.extent(rest, self.settings.limits()),
            };
            let missing = match extent {
                Extent::Known(length) if length <= rest.len() => {
                    self.deliver_packet(format, length);
                    continue;
                }
                Extent::Invalid => {
                    self.end(atom!("emsgsize"), false);
                    break;
                }
                _ if self.input.has_ended && self.settings.active != Active::No => {
                    self.announce_end(atom!("closed"));
                    break;
                }
                _ if self.input.is_drained => break,
                _ if reads == READS_AT_A_TIME => return true,
                Extent::Known(length) => length - rest.len(),
                Extent::Unknown if format == Format::Raw => self.settings.buffer(),
                Extent::Unknown => 1,
            };
            reads += 1;
            let size = if self.channel.is_some() {
                LARGEST_READ
            } else if self.settings.reads_ahead() {
                missing.max(self.settings.buffer())
            } else {
                missing
            };
            match self.read(size.min(LARGEST_READ)) {
                Ok(0) => self.end(atom!("closed"), false),
                Ok(count) => self.input.is_drained = count < size.min(LARGEST_READ) && !self.input.is_ending,
                Err(error) if would_block(&error) => self.input.is_drained = true,
                Err(error) => self.end(self.reason(&error), true),
            }
        }
        false
    }

    fn read(&mut self, size: usize) -> io::Result<usize> {
        let descriptor = self.descriptor.as_ref().ok_or_else(|| errno(libc::EINVAL))?;
        SCRATCH.with_borrow_mut(|scratch| {
            let count = (&*descriptor).read(&mut scratch[..size])?;
            let mut fresh = &scratch[..count];
            if let Some(channel) = self.channel.as_ref().filter(|_| self.settings.active == Active::Yes) {
                let before = self.input.traffic.bytes;
                self.input.hand_over(&**channel, self.settings.format(), &mut fresh);
                self.port
                    .upgrade()
                    .inspect(|port| port.count_input((self.input.traffic.bytes - before) as usize));
            }
            self.input.buffer.drain(..std::mem::take(&mut self.input.used));
            self.input.buffer.extend_from_slice(fresh);
            Ok(count)
        })
    }

    fn deliver_packet(&mut self, format: Format, length: usize) {
        let waiter = self.waiters.pop_front();
        let packet = &self.input.rest()[..length];
        let mut in_headers = self.input.in_headers;
        match waiter {
            Some(waiter) => self.answer(waiter, |heap| {
                let parsed = parse(heap, format, packet, self.id.term(), &mut in_headers);
                heap.make((atom::OK, parsed.unwrap_or_else(|| self.data(heap, &packet[format.body(packet)]))))
            }),
            None if let Some(channel) = &self.channel => channel.receive(&packet[format.body(packet)]),
            None => {
                self.tell_owner(|heap| match parse(heap, format, packet, self.id.term(), &mut in_headers) {
                    Some(record) if format == Format::Tls => record,
                    Some(parsed) => heap.make((atom!("http"), self.id, parsed)),
                    None => {
                        let data = self.data(heap, &packet[format.body(packet)]);
                        match self.settings.delivers_terms() {
                            true => heap.make((atom!("tcp"), self.id, data)),
                            false => heap.make((self.id, (atom!("data"), data))),
                        }
                    }
                })
            }
        }
        self.input.in_headers = in_headers;
        self.input.used += length;
        if self.input.rest().is_empty() {
            (self.input.buffer, self.input.used) = (Vec::new(), 0);
        }
        self.count_delivery(length);
    }

    /// Says whether it stopped only to be fair.
    pub(super) fn receive_datagrams(&mut self) -> bool {
        for _ in 0..READS_AT_A_TIME {
            if !self.wants_input() || self.input.is_drained {
                return false;
            }
            match self.deliver_datagram() {
                Ok(length) => self.count_delivery(length),
                Err(error) if would_block(&error) => self.input.is_drained = true,
                Err(error) if !self.waiters.is_empty() => self.fail_waiters(posix(&error)),
                Err(error) => self.tell_owner(|heap| heap.make((atom!("udp_error"), self.id, posix(&error)))),
            }
        }
        true
    }

    fn deliver_datagram(&mut self) -> io::Result<usize> {
        let Received { data, sender, control, .. } = message::receive(
            self.descriptor()?,
            self.settings.buffer().min(LARGEST_READ),
            ancillary::ROOM,
            0,
        )?;
        match self.waiters.pop_front() {
            Some(waiter) => self.answer(waiter, |heap| {
                let packet = heap.list_with_tail(address::encode(&sender), self.data(heap, &data));
                heap.make((
                    atom::OK,
                    ancillary::term(heap, &control).map_or(packet, |it| heap.make((packet, it))),
                ))
            }),
            None => self.tell_owner(|heap| {
                let ((ip, port), data) = (address::terms(heap, &sender), self.data(heap, &data));
                match ancillary::term(heap, &control) {
                    Some(items) => heap.make((atom!("udp"), self.id, ip, port, items, data)),
                    None => heap.make((atom!("udp"), self.id, ip, port, data)),
                }
            }),
        }
        Ok(data.len())
    }

    fn data<'a>(&self, heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
        match self.settings.binary_after().and_then(|header| bytes.split_at_checked(header)) {
            Some((header, body)) => heap.list_with_tail(header.iter().copied(), heap.binary(body)),
            None => heap.list(bytes.iter().copied()),
        }
    }

    fn count_delivery(&mut self, length: usize) {
        let Input { traffic, deviation, .. } = &mut self.input;
        traffic.add(length);
        let distance = (length as u64).abs_diff(traffic.bytes / traffic.packets);
        *deviation = (*deviation * (traffic.packets - 1) + distance) / traffic.packets;
        self.port.upgrade().inspect(|port| port.count_input(length));
        match self.settings.active {
            Active::Once => self.settings.active = Active::No,
            Active::Count(left) => self.set_active_count(left - 1),
            Active::No | Active::Yes => {}
        }
    }

    pub(super) fn set_active_count(&mut self, count: i16) {
        self.settings.active = if count > 0 { Active::Count(count) } else { Active::No };
        if count <= 0 {
            let tag =
                if self.protocol == Protocol::Tcp { atom!("tcp_passive") } else { atom!("udp_passive") };
            self.tell_owner(|heap| heap.make((tag, self.id)));
        }
    }
}

/// [`Format::parse`], which also follows where HTTP headers begin and end.
fn parse<'a>(
    heap: &'a Heap,
    format: Format,
    packet: &[u8],
    port: Term<'a>,
    in_headers: &mut bool,
) -> Option<Term<'a>> {
    let parsed = format.parse(heap, packet, port)?;
    match parsed.as_tuple().map_or(parsed, |items| items[0]).as_atom().map(Atom::text) {
        Some("http_request" | "http_response") => *in_headers = true,
        Some("http_eoh") => *in_headers = false,
        _ => {}
    }
    Some(parsed)
}
