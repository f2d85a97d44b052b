//! The `tcp_inet` and `udp_inet` drivers, which `prim_inet` speaks to.
//!
//! A request or a readiness event changes a socket's state, and then [`Socket::advance`] does whatever
//! has become possible without blocking.

mod address;
mod ancillary;
mod connection;
mod input;
mod interfaces;
mod options;
mod output;
mod poller;
mod requests;
mod send_file;

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Port, Term, atom};
use purlin_vm::process;
use purlin_vm::process::ports::{Channel, Transmitter};
use purlin_vm::timer::{self, TimerId};

use super::request::Reader;
use super::{Driver, OpenPort};
use crate::net::would_block;
use crate::reply::{errno, posix};

/// `prim_inet` adds this to the number of each request.
const REQUEST_BASE: u32 = 0x03f1_a300;
/// How long a closed port's socket may go on writing what was queued.
const LONGEST_FLUSH: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Tcp,
    Udp,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    Listening,
    Connecting,
    Connected,
    /// The connection has ended, but the port remains.
    Ended,
}

/// A process that waits for `{inet_async, Port, Id, Result}`.
#[derive(Clone, Copy)]
struct Waiter {
    pid: Pid,
    id: u16,
    deadline: Option<Instant>,
    /// The number of bytes that a receive wants, or 0.
    length: usize,
}

#[derive(Clone, Copy, Default)]
struct Traffic {
    packets: u64,
    bytes: u64,
    largest: u64,
}

impl Traffic {
    fn add(&mut self, bytes: usize) {
        self.packets += 1;
        self.bytes += bytes as u64;
        self.largest = self.largest.max(bytes as u64);
    }
}

struct Socket {
    protocol: Protocol,
    port: Weak<OpenPort>,
    id: Port,
    descriptor: Option<socket2::Socket>,
    /// As `prim_inet` numbers them.
    family: u8,
    /// The path of the network namespace to open it in, if not the node's.
    namespace: Vec<u8>,
    /// Encoded addresses that are reported in place of its own and its peer's, as for a proxy.
    aliases: [Option<Vec<u8>>; 2],
    phase: Phase,
    settings: options::Settings,
    /// They all wait for the same: to accept, to connect or to receive, as the phase has it.
    waiters: VecDeque<Waiter>,
    last_waiter: u16,
    input: input::Input,
    output: output::Output,
    /// The connection to another node that the socket carries.
    channel: Option<Arc<dyn Channel>>,
    /// When its timer is due.
    alarm: Option<Instant>,
    timer: TimerId,
    /// The port is to close as soon as the lock is released.
    exits: bool,
    /// Set once the port has closed.
    flush_deadline: Option<Instant>,
}

struct Shared {
    socket: Mutex<Socket>,
    /// `port_info` reads this under the port's lock, which is taken after the socket's.
    queued: AtomicUsize,
}

impl Shared {
    fn update<T>(&self, change: impl FnOnce(&mut Socket) -> T) -> T {
        let mut socket = self.socket.lock();
        let result = change(&mut socket);
        socket.advance();
        self.queued.store(socket.output.len(), Relaxed);
        let exiting = std::mem::take(&mut socket.exits).then(|| socket.port.upgrade()).flatten();
        drop(socket);
        exiting.inspect(|port| port.close_quietly());
        result
    }
}

pub struct Inet(Arc<Shared>);

impl Inet {
    pub fn new(protocol: Protocol, port: Weak<OpenPort>) -> Inet {
        let socket = Mutex::new(Socket {
            protocol,
            port,
            id: Port(0),
            descriptor: None,
            family: 0,
            namespace: Vec::new(),
            aliases: [None, None],
            phase: Phase::Idle,
            settings: options::Settings::default(),
            waiters: VecDeque::new(),
            last_waiter: 0,
            input: input::Input::default(),
            output: output::Output::default(),
            channel: None,
            alarm: None,
            timer: TimerId { owner: None, id: purlin_term::identifier::next_reference_id() },
            exits: false,
            flush_deadline: None,
        });
        Inet(Arc::new(Shared { socket, queued: AtomicUsize::new(0) }))
    }
}

impl Driver for Inet {
    fn opened(&self, id: Port) {
        self.0.socket.lock().id = id;
    }

    fn command(&self, caller: Pid, data: &[u8]) -> io::Result<()> {
        self.0.update(|socket| socket.send(caller, data))
    }

    fn control(&self, caller: Pid, operation: u32, data: &[u8]) -> Option<Vec<u8>> {
        let request = operation.checked_sub(REQUEST_BASE)?;
        Some(match self.0.update(|socket| socket.serve(&self.0, caller, request, Reader(data))) {
            Ok(reply) => [&[1], &reply[..]].concat(),
            Err(error) => [&[0], posix(&error).text().as_bytes()].concat(),
        })
    }

    fn close(&self) {
        self.0.update(|socket| {
            socket.fail_waiters(atom!("closed"));
            socket.release_senders(Err(atom!("closed")));
            socket.end_transfer(Err(atom!("closed")));
            let linger = socket.descriptor.as_ref().and_then(|descriptor| descriptor.linger().ok()?);
            socket.flush_deadline = Some(Instant::now() + linger.unwrap_or(LONGEST_FLUSH));
        });
    }

    fn carry(&self, channel: Arc<dyn Channel>) -> Option<Transmitter> {
        let (mut socket, shared) = (self.0.socket.lock(), Arc::downgrade(&self.0));
        (socket.protocol == Protocol::Tcp && socket.channel.is_none()).then_some(())?;
        socket.descriptor.as_ref()?;
        socket.channel = Some(channel);
        Some(Box::new(move || _ = shared.upgrade().map(|shared| shared.update(|_| ()))))
    }

    fn can_be_forced(&self) -> bool {
        self.0.socket.lock().protocol == Protocol::Tcp
    }

    fn queue_size(&self) -> usize {
        self.0.queued.load(Relaxed)
    }

    fn is_busy(&self) -> bool {
        self.queue_size() > 0 && self.0.socket.lock().output.is_busy()
    }

    fn is_monitored_by_senders(&self) -> bool {
        true
    }

    fn when_ready(&self, resume: Box<dyn FnOnce() + Send>) {
        self.0.socket.lock().output.when_ready(resume);
    }
}

impl Socket {
    fn advance(&mut self) {
        let mut has_more = false;
        self.flush();
        self.transmit();
        match (self.flush_deadline, self.phase) {
            (Some(end), _) if self.output.len() == 0 || end <= Instant::now() => self.close_descriptor(),
            (Some(_), _) => {}
            _ if self.protocol == Protocol::Udp => has_more = self.receive_datagrams(),
            (_, Phase::Listening) => self.accept(),
            (_, Phase::Connecting | Phase::Connected) => {
                self.finish_connecting();
                has_more = self.receive_stream();
                self.transmit();
            }
            _ => {}
        }
        let mut next = self.next_deadline();
        if next.is_some_and(|next| next <= Instant::now()) {
            self.expire(Instant::now());
            next = self.next_deadline();
        }
        let Some(descriptor) = &self.descriptor else { return };
        if has_more {
            poller::repeat_event(self.id, descriptor);
        }
        if let Some(next) = next.filter(|&next| self.alarm.is_none_or(|alarm| next < alarm)) {
            self.alarm = Some(next);
            poller::set_alarm(self.id, self.timer, next);
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        let waiters = self.waiters.iter().map(|waiter| waiter.deadline);
        waiters.chain([self.output.deadline(), self.flush_deadline]).flatten().min()
    }

    fn expire(&mut self, now: Instant) {
        for waiter in std::mem::take(&mut self.waiters) {
            if waiter.deadline.is_some_and(|deadline| deadline <= now) {
                self.refuse(waiter, atom!("timeout"));
            } else {
                self.waiters.push_back(waiter);
            }
        }
        if self.output.deadline().is_some_and(|deadline| deadline <= now) {
            self.send_timed_out();
        }
    }

    fn descriptor(&self) -> io::Result<&socket2::Socket> {
        self.descriptor.as_ref().ok_or_else(|| errno(libc::EINVAL))
    }

    fn close_descriptor(&mut self) {
        let Some(descriptor) = self.descriptor.take() else { return };
        poller::remove(self.id, &descriptor);
        self.alarm.take().inspect(|_| timer::discard(self.timer));
        // A socket that lingers would block in `close`.
        if descriptor.linger().is_ok_and(|linger| linger.is_some_and(|time| !time.is_zero())) {
            _ = descriptor.set_linger(None);
        }
        self.phase = Phase::Ended;
        self.end_transfer(Err(atom!("closed")));
        self.discard_output();
    }

    /// Queues the caller, and gives the reply that tells it what to wait for.
    fn wait(&mut self, pid: Pid, timeout: i32, length: usize) -> Vec<u8> {
        self.last_waiter = self.last_waiter.wrapping_add(1);
        self.waiters.push_back(Waiter { pid, id: self.last_waiter, deadline: deadline(timeout), length });
        self.last_waiter.to_be_bytes().into()
    }

    fn answer(&self, waiter: Waiter, result: impl for<'h> FnOnce(&'h Heap) -> Term<'h>) {
        let message =
            OwnedTerm::build(|heap| heap.make((atom!("inet_async"), self.id, waiter.id, result(heap))));
        process::send(waiter.pid, message);
    }

    fn refuse(&self, waiter: Waiter, reason: Atom) {
        self.answer(waiter, |heap| heap.make((atom::ERROR, reason)));
    }

    fn fail_waiters(&mut self, reason: Atom) {
        std::mem::take(&mut self.waiters).into_iter().for_each(|waiter| self.refuse(waiter, reason));
    }

    fn tell_owner(&self, message: impl for<'h> FnOnce(&'h Heap) -> Term<'h>) {
        let message = OwnedTerm::build(message);
        self.port.upgrade().and_then(|port| port.with_state(|state| process::send(state.owner, message)));
    }
}

/// A negative number of milliseconds is no timeout.
fn deadline(milliseconds: i32) -> Option<Instant> {
    Some(Instant::now() + Duration::from_millis(milliseconds.try_into().ok()?))
}
