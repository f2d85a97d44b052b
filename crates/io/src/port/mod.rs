//! Ports: their table, their links and monitors, and the drivers behind them.

mod bifs;
mod framing;
mod inet;
mod launch;
mod linked_in;
mod observed;
mod open;
mod ram_file;
mod request;
mod resolver;
mod spawn;
mod stream;
mod trace_sinks;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, RwLock};
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Port, Term, atom, iodata};
use purlin_vm::observer::PortEvent;
use purlin_vm::process::ports::{self, Channel, Ports, Transmitter};
use purlin_vm::process::{self, Address, ExitKind, Signal, registry};
use purlin_vm::scheduler::activity::{self, Activity};

use crate::reply::posix;

static TABLE: RwLock<BTreeMap<Port, Arc<OpenPort>>> = RwLock::new(BTreeMap::new());
static LIMIT: AtomicUsize = AtomicUsize::new(65536);
static BYTES_IN: AtomicU64 = AtomicU64::new(0);
static BYTES_OUT: AtomicU64 = AtomicU64::new(0);

pub fn count() -> usize {
    TABLE.read().len()
}

pub fn limit() -> usize {
    LIMIT.load(Relaxed)
}

pub fn set_limit(limit: usize) {
    LIMIT.store(limit, Relaxed);
}

/// Stock's first port starts its programs, and Erlang code counts on there always being one. Ours does nothing.
pub fn open_first() {
    struct Forker;

    impl Driver for Forker {
        fn command(&self, _caller: Pid, _data: &[u8]) -> io::Result<()> {
            Ok(())
        }
    }

    OpenPort::new(Pid(0), b"forker".into(), false, |_| Box::new(Forker))
        .with_state(|state| state.links.clear());
}

/// The bytes that all ports have received and sent.
pub fn traffic() -> (u64, u64) {
    (BYTES_IN.load(Relaxed), BYTES_OUT.load(Relaxed))
}

/// The ports' sections of a crash dump.
pub fn describe() -> String {
    let ports: Vec<_> = TABLE.read().values().cloned().collect();
    let sections = ports.iter().filter_map(|port| {
        let (owner, links, input, output) = port.with_state(|state| {
            let links: String = state.links.iter().map(|other| other.term().to_string()).collect();
            let links = if links.is_empty() { links } else { format!("Links: {links}\n") };
            (state.owner.term(), links, state.bytes_in, state.bytes_out)
        })?;
        let name = registry::name_of(port.id.into()).map(|name| format!("Registered as: {}\n", name.term()));
        let kind = if port.driver.os_pid().is_some() { "external process" } else { "linked-in driver" };
        Some(format!(
            "=port:{}\nState: CONNECTED\nSlot: {}\nConnected: {owner}\n{links}{}\
             Port controls {kind}: {}\nInput: {input}\nOutput: {output}\nQueue: {}\n",
            port.id.term(),
            port.id.0,
            name.unwrap_or_default(),
            String::from_utf8_lossy(&port.name).replace('\n', " "),
            port.driver.queue_size()
        ))
    });
    sections.collect()
}

pub struct Summary {
    pub id: Port,
    pub name: String,
    pub owner: Pid,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub bytes_queued: usize,
}

pub fn summaries() -> Vec<Summary> {
    let ports: Vec<_> = TABLE.read().values().cloned().collect();
    let summaries = ports.iter().filter_map(|port| {
        let (owner, bytes_in, bytes_out) =
            port.with_state(|state| (state.owner, state.bytes_in, state.bytes_out))?;
        let (name, bytes_queued) = (String::from_utf8_lossy(&port.name).into(), port.driver.queue_size());
        Some(Summary { id: port.id, name, owner, bytes_in, bytes_out, bytes_queued })
    });
    summaries.collect()
}

/// Sends data to a port for `caller`, or else for its owner. False if it is closed.
pub fn command(id: Port, caller: Option<Pid>, data: &[u8]) -> bool {
    let found = find(id).and_then(|port| Some((port.with_state(|state| state.owner)?, port)));
    found.map(|(owner, port)| port.command(caller.unwrap_or(owner), data)).is_some()
}

/// What is behind a port. No method may block.
trait Driver: Send + Sync {
    /// Called once, before anything else.
    fn opened(&self, _id: Port) {}

    /// An error closes the port.
    fn command(&self, caller: Pid, data: &[u8]) -> io::Result<()>;

    fn control(&self, _caller: Pid, _operation: u32, _data: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// Whether `control` answers with a binary rather than a list.
    fn controls_with_binaries(&self) -> bool {
        false
    }

    fn close(&self) {}

    fn queue_size(&self) -> usize {
        0
    }

    fn is_busy(&self) -> bool {
        false
    }

    /// Calls `resume` once the driver is not busy, or is closed.
    fn when_ready(&self, resume: Box<dyn FnOnce() + Send>) {
        resume();
    }

    /// From now on, the port's packets are those of a connection to another node.
    fn carry(&self, _channel: Arc<dyn Channel>) -> Option<Transmitter> {
        None
    }

    /// Whether it takes data while it is busy.
    fn can_be_forced(&self) -> bool {
        false
    }

    /// Whether senders monitor the port, and so need no error if it closes while they wait.
    fn is_monitored_by_senders(&self) -> bool {
        false
    }

    fn os_pid(&self) -> Option<u32> {
        None
    }
}

struct OpenPort {
    id: Port,
    name: Vec<u8>,
    sends_binaries: bool,
    driver: Box<dyn Driver>,
    channel: OnceLock<Arc<dyn Channel>>,
    /// None once the port is closed. Signals are sent under this lock, which keeps them in order.
    state: Mutex<Option<State>>,
}

struct State {
    owner: Pid,
    links: BTreeSet<Address>,
    watchers: BTreeMap<u64, Address>,
    data: OwnedTerm,
    bytes_in: u64,
    bytes_out: u64,
}

fn find(id: Port) -> Option<Arc<OpenPort>> {
    TABLE.read().get(&id).cloned()
}

impl OpenPort {
    /// Adds a port to the table. The owner has yet to record its side of their link.
    fn new(
        owner: Pid,
        name: Vec<u8>,
        sends_binaries: bool,
        driver: impl FnOnce(Weak<OpenPort>) -> Box<dyn Driver>,
    ) -> Arc<OpenPort> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        ports::install(&Table);
        let id = Port(NEXT_ID.fetch_add(1, Relaxed));
        let (links, data) = ([owner.into()].into(), OwnedTerm::new(atom::UNDEFINED.term()));
        let state = Mutex::new(Some(State {
            owner,
            links,
            watchers: BTreeMap::new(),
            data,
            bytes_in: 0,
            bytes_out: 0,
        }));
        let port = Arc::new_cyclic(|this| OpenPort {
            id,
            name,
            sends_binaries,
            driver: driver(this.clone()),
            channel: OnceLock::new(),
            state,
        });
        port.driver.opened(id);
        TABLE.write().insert(id, port.clone());
        port.announce(PortEvent::Open { owner, driver: &port.name });
        port.announce(PortEvent::GettingLinked(owner.into()));
        port
    }

    fn with_state<T>(&self, access: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.state.lock().as_mut().map(access)
    }

    /// Sends `{Port, Event}` to the owner.
    fn notify(&self, event: impl for<'h> FnOnce(&'h Heap) -> Term<'h>) {
        let message = OwnedTerm::build(|heap| heap.make((self.id, event(heap))));
        self.with_state(|state| self.send(state.owner, message));
    }

    /// Sends `{Port, {data, Data}}`, or `{Port, {data, {Tag, Data}}}`.
    fn send_data(&self, tag: Option<Atom>, bytes: &[u8]) {
        self.count_input(bytes.len());
        self.notify(|heap| {
            let data = self.data(heap, bytes);
            heap.make((atom!("data"), tag.map_or(data, |tag| heap.make((tag, data)))))
        });
    }

    fn data<'a>(&self, heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
        if self.sends_binaries { heap.binary(bytes) } else { heap.list(bytes.iter().copied()) }
    }

    fn count_input(&self, bytes: usize) {
        BYTES_IN.fetch_add(bytes as u64, Relaxed);
        self.with_state(|state| state.bytes_in += bytes as u64);
    }

    fn command(&self, caller: Pid, data: &[u8]) {
        let _working = activity::measure(Activity::Port);
        BYTES_OUT.fetch_add(data.len() as u64, Relaxed);
        self.with_state(|state| state.bytes_out += data.len() as u64);
        if let Err(error) = self.driver.command(caller, data) {
            self.close(posix(&error).term());
        }
    }

    /// Says whether the port was open.
    fn close(&self, reason: Term<'_>) -> bool {
        // Whoever finds the port gone may count on its connection being gone.
        self.channel.get().inspect(|channel| channel.closed(reason));
        let Some(state) = self.state.lock().take() else { return false };
        TABLE.write().remove(&self.id);
        self.announce(PortEvent::Closed(reason));
        registry::unregister_address(self.id.into());
        self.driver.close();
        // It may have got one meanwhile.
        self.channel.get().inspect(|channel| channel.closed(reason));
        for linked in state.links {
            let exit =
                Signal::Exit { from: self.id.into(), kind: ExitKind::Link, reason: OwnedTerm::new(reason) };
            linked.signal(state.owner, exit);
        }
        for (id, watcher) in state.watchers {
            watcher.signal(state.owner, Signal::Down { id, reason: OwnedTerm::new(reason) });
        }
        true
    }

    /// Closes with no exit signal to the owner, who has been told in another way.
    fn close_quietly(&self) {
        self.with_state(|state| {
            if state.links.remove(&state.owner.into()) {
                process::send_signal(state.owner, Signal::Unlink { from: self.id.into(), id: 0 });
            }
        });
        self.close(atom!("normal").term());
    }

    /// Serves `Port ! {Owner, Request}`. Anything else earns the owner a `badsig`.
    fn handle_message(&self, message: Term<'_>) {
        let Some(owner) = self.with_state(|state| state.owner) else { return };
        let acknowledge =
            |event: Atom| self.send(owner, OwnedTerm::build(|heap| heap.make((self.id, event))));
        let serve = || {
            let (_, request) = message.decode::<(Pid, Term<'_>)>().filter(|message| message.0 == owner)?;
            if request == atom!("close") {
                acknowledge(atom!("closed"));
                self.close(atom!("normal").term());
                return Some(());
            }
            let (name, argument) = request.decode::<(Atom, Term<'_>)>()?;
            match name.text() {
                "command" => self.command(owner, &iodata::to_bytes(argument)?),
                "connect" => {
                    let new_owner = argument.as_pid()?;
                    self.with_state(|state| state.owner = new_owner);
                    acknowledge(atom!("connected"));
                }
                _ => return None,
            }
            Some(())
        };
        if serve().is_none() {
            let reason = OwnedTerm::new(atom!("badsig").term());
            process::send_signal(
                owner,
                Signal::Exit { from: self.id.into(), kind: ExitKind::Explicit, reason },
            );
        }
    }

    fn handle_exit(&self, from: Address, kind: ExitKind, reason: Term<'_>) {
        let ends = self.with_state(|state| {
            let counts = kind == ExitKind::Explicit || state.links.remove(&from);
            counts && (reason != atom!("normal") || from == state.owner.into())
        });
        if ends == Some(true) {
            let is_kill = kind == ExitKind::Explicit && reason == atom!("kill");
            self.close(if is_kill { atom!("killed").term() } else { reason });
        }
    }
}

struct Table;

impl Ports for Table {
    fn exists(&self, port: Port) -> bool {
        TABLE.read().contains_key(&port)
    }

    fn carry(&self, port: Port, channel: Arc<dyn Channel>) -> Option<Transmitter> {
        let port = find(port)?;
        let transmitter = port.driver.carry(channel.clone())?;
        port.with_state(|_| port.channel.set(channel).ok())?.map(|()| transmitter)
    }

    fn deliver(&self, port: Port, _from: Pid, signal: Signal) -> bool {
        let Some(port) = find(port) else { return false };
        match signal {
            Signal::Message(message) => {
                port.announce(PortEvent::Receive(message.get()));
                port.handle_message(message.get())
            }
            Signal::Exit { from, kind, reason } => port.handle_exit(from, kind, reason.get()),
            Signal::Link { from } => {
                let is_new = port.with_state(|state| state.links.insert(from));
                (is_new == Some(true)).then(|| port.announce(PortEvent::GettingLinked(from)));
                return is_new.is_some();
            }
            Signal::Unlink { from, .. } => {
                let was_linked = port.with_state(|state| state.links.remove(&from));
                (was_linked == Some(true)).then(|| port.announce(PortEvent::GettingUnlinked(from)));
            }
            Signal::Monitor { watcher, id } => {
                return port.with_state(|state| state.watchers.insert(id, watcher)).is_some();
            }
            Signal::Demonitor { id } => _ = port.with_state(|state| state.watchers.remove(&id)),
            _ => {}
        }
        true
    }
}
