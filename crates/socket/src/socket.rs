//! What a socket holds.

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::fs::File;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use purlin_term::{FromTerm, Heap, OwnedTerm, Pid, Resource, Term, atom};

use crate::queue::Queue;
use crate::terms::{Failure, Outcome};

pub const DEFAULT_BUFFER: usize = 8192;
pub const DEFAULT_CONTROL_BUFFER: usize = 1024;

/// An argument that refers to a socket.
#[derive(Clone, Copy)]
pub struct Handle<'a> {
    pub resource: &'a Resource,
    socket: &'a Mutex<Socket>,
}

impl<'a> FromTerm<'a> for Handle<'a> {
    fn from_term(term: Term<'a>) -> Option<Self> {
        Handle::of(term.as_resource()?)
    }
}

impl<'a> Handle<'a> {
    pub fn of(resource: &'a Resource) -> Option<Self> {
        Some(Handle { resource, socket: resource.get()? })
    }

    pub fn lock(self) -> MutexGuard<'a, Socket> {
        self.socket.lock()
    }

    /// The socket and its descriptor, unless it is closed.
    pub fn open(self) -> Outcome<'a, (MutexGuard<'a, Socket>, Arc<socket2::Socket>)> {
        let socket = self.lock();
        let descriptor = socket.descriptor.clone().ok_or(Failure::Error(atom!("closed")))?;
        Ok((socket, descriptor))
    }

    /// As programs see it.
    pub fn term(self, heap: &Heap) -> Term<'_> {
        heap.make((atom!("$socket"), heap.resource(self.resource.share())))
    }
}

#[derive(Default)]
pub struct Socket {
    /// That of its resource.
    pub id: u64,
    /// None once it is closed. A `sendfile` under way holds a share.
    pub descriptor: Option<Arc<socket2::Socket>>,
    /// A descriptor whose closing will wait for its data to leave.
    pub lingering: Option<Arc<socket2::Socket>>,
    pub kind: Kind,
    pub origin: Origin,
    pub owner: Option<Pid>,
    /// The processes whose exit it will hear of.
    pub watched: BTreeSet<Pid>,
    /// Those who receive or accept.
    pub readers: Queue,
    /// Those who send or connect.
    pub writers: Queue,
    pub is_polled: bool,
    pub is_bound: bool,
    pub is_listening: bool,
    pub is_connecting: bool,
    pub is_connected: bool,
    pub settings: Settings,
    /// Receives in a row that filled the buffer.
    pub full_reads: usize,
    pub file_in_transit: Option<Arc<File>>,
    pub reads: Counters,
    pub writes: Counters,
    pub accepts: Counters,
    pub file_sends: Counters,
}

#[derive(Clone, Copy, Default)]
pub struct Kind {
    pub domain: c_int,
    pub style: c_int,
    pub protocol: c_int,
}

impl Kind {
    pub fn is_stream(self) -> bool {
        self.style == libc::SOCK_STREAM
    }
}

/// A descriptor that the program supplied is always duplicated, so that each socket is polled by itself.
#[derive(Clone, Copy, Default)]
pub enum Origin {
    #[default]
    Made,
    Duplicated(c_int),
    Borrowed(c_int),
}

/// The options at the level `otp`.
#[derive(Clone, Default)]
pub struct Settings {
    pub debug: bool,
    pub informs_on_wrap: bool,
    pub uses_registry: bool,
    pub selects_after_read: bool,
    pub buffer: usize,
    /// How many times a receive may fill the buffer, or 0 for any.
    pub reads_at_a_time: usize,
    pub control_buffer: usize,
    pub send_control_buffer: usize,
    pub meta: Option<OwnedTerm>,
}

#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub tries: u64,
    pub waits: u64,
    pub fails: u64,
    pub packets: u64,
    pub bytes: u64,
    pub largest: u64,
}

impl Counters {
    pub fn add_packet(&mut self, bytes: usize) {
        self.packets += 1;
        self.bytes += bytes as u64;
        self.largest = self.largest.max(bytes as u64);
    }
}
