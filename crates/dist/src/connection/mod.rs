//! A connection to another node: pending, then up, then closed. The next one to that node is a new one.
//!
//! Locks are taken in the order: the port's, `input`, `output`, `concerned`, the node's table.

mod input;
mod output;
mod queue;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

use foldhash::{HashMap, HashSet};
pub use output::{busy_limit, set_busy_limit};
use parking_lot::{Mutex, MutexGuard};
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Resource, Term, atom};
use purlin_vm::process::ports::{Channel, Transmitter};
use purlin_vm::process::relations::Watched;
use purlin_vm::process::{Address, ExitKind, Signal};
use purlin_vm::scheduler::{self, Batch};

use crate::process::{self, Key};
use crate::wire::Flags;
use crate::{node, subscriptions};

pub struct Connection {
    pub(crate) node: Atom,
    /// No other connection of this run has it.
    pub(crate) id: u32,
    this: Weak<Connection>,
    /// It holds `this`.
    handle: Arc<Resource>,
    carrier: OnceLock<Carrier>,
    input: Mutex<input::Input>,
    output: Mutex<output::Output>,
    concerned: Mutex<Concerned>,
    packets_in: AtomicU64,
}

/// What a connection has once it is up.
pub(crate) struct Carrier {
    pub controller: Address,
    pub flags: Flags,
    /// Present if the controller is a port.
    pub transmitter: Option<Transmitter>,
}

/// The processes of this node that have to do with the connection.
#[derive(Default)]
pub(crate) struct Concerned {
    is_closed: bool,
    /// They are told when it closes.
    processes: HashSet<Pid>,
    /// Whom each of the peer's monitors by name found.
    pub watched_by_name: HashMap<Key, Pid>,
    /// The exit reasons of processes that ended before a child that they were to be linked to had started.
    pub orphaned_spawns: HashMap<u64, OwnedTerm>,
}

impl Connection {
    pub(crate) fn new(node: Atom) -> Arc<Connection> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        Arc::new_cyclic(|this| Connection {
            node,
            id: NEXT_ID.fetch_add(1, Relaxed),
            this: this.clone(),
            handle: Resource::new(this.clone(), 0),
            carrier: OnceLock::new(),
            input: Mutex::default(),
            output: Mutex::default(),
            concerned: Mutex::default(),
            packets_in: AtomicU64::new(0),
        })
    }

    /// What a monitor of a process over there watches.
    pub fn watched(&self) -> Watched {
        Watched::Remote { connection: self.id }
    }

    /// What Erlang code knows the connection by.
    pub(crate) fn handle<'a>(&self, heap: &'a Heap) -> Term<'a> {
        heap.make((self.id, heap.resource(self.handle.clone())))
    }

    pub(crate) fn from_handle(handle: Term<'_>) -> Option<Arc<Connection>> {
        let (id, resource) = handle.decode::<(u32, Term<'_>)>()?;
        resource.as_resource()?.get::<Weak<Connection>>()?.upgrade().filter(|connection| connection.id == id)
    }

    pub(crate) fn carrier(&self) -> Option<&Carrier> {
        self.carrier.get()
    }

    /// `visible` or `hidden`, once it is up.
    pub(crate) fn kind(&self) -> Option<Atom> {
        Some(if self.carrier()?.flags.has(Flags::PUBLISHED) { atom!("visible") } else { atom!("hidden") })
    }

    pub(crate) fn concerned(&self) -> MutexGuard<'_, Concerned> {
        self.concerned.lock()
    }

    /// Has the process told when the connection closes. False if it has closed.
    pub(crate) fn concern(&self, pid: Pid) -> bool {
        let mut concerned = self.concerned();
        if !concerned.is_closed {
            concerned.processes.insert(pid);
        }
        !concerned.is_closed
    }

    pub(crate) fn forget(&self, pid: Pid) {
        self.concerned().processes.remove(&pid);
    }

    /// Brings a pending connection up. False if it is not pending.
    pub(crate) fn establish(self: &Arc<Self>, carrier: Carrier) -> bool {
        // This keeps the announcement ahead of every packet, and of a closing.
        let mut input = self.input.lock();
        input.handler = carrier.controller.as_pid();
        if !self.start_output(carrier) {
            return false;
        }
        self.kind().inspect(|&kind| subscriptions::announce(self.node, kind, Some(self.id), None));
        drop(input);
        self.flush();
        true
    }

    /// Gives up a connection that is not up yet, and says whether it was not.
    pub(crate) fn abort(&self) -> bool {
        self.close_if(atom!("noconnection").term(), || self.carrier().is_none())
    }

    /// The controller has ended.
    pub(crate) fn close(&self, reason: Term<'_>) {
        self.close_if(
            if reason == atom!("normal") { atom!("connection_closed").term() } else { reason },
            || true,
        );
    }

    fn close_if(&self, reason: Term<'_>, condition: impl FnOnce() -> bool) -> bool {
        let mut input = self.input.lock();
        if !condition() {
            return false;
        }
        input.stop();
        self.stop_output();
        let mut concerned = self.concerned();
        if concerned.is_closed {
            return true;
        }
        let processes =
            std::mem::replace(&mut *concerned, Concerned { is_closed: true, ..Concerned::default() })
                .processes;
        drop(concerned);
        node::remove(self, || {
            processes.into_iter().for_each(|pid| process::tell_of_loss(pid, self.id));
            if let Some(kind) = self.kind() {
                subscriptions::announce(self.node, kind, Some(self.id), Some(reason));
            }
        });
        true
    }

    /// Ends the controller, and with it the connection. The caller may hold any lock.
    pub(crate) fn kill(&self) {
        let Some(controller) = self.carrier().map(|carrier| carrier.controller) else { return };
        scheduler::DIRTY_IO.submit(move || {
            let reason = OwnedTerm::new(atom!("kill").term());
            controller.signal(Pid(0), Signal::Exit { from: controller, kind: ExitKind::Explicit, reason });
        });
    }

    /// The packets received, sent and still queued.
    pub(crate) fn statistics(&self) -> (u64, u64, usize) {
        let (sent, queued) = self.output.lock().statistics();
        (self.packets_in.load(Relaxed), sent, queued)
    }
}

impl Channel for Connection {
    fn receive(&self, packet: &[u8]) {
        self.this.upgrade().inspect(|this| this.take_packet(packet));
    }

    fn transmit(&self, write: &mut dyn FnMut([&[u8]; 2])) -> bool {
        self.pop(queue::Queue::pop_chunk).map(|chunk| write(chunk.parts())).is_some()
    }

    fn closed(&self, reason: Term<'_>) {
        self.close(reason);
    }
}
