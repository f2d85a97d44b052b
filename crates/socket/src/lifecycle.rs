//! Opening and closing. A socket also closes when its owner exits, or when no term refers to it.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once, Weak};

use parking_lot::{Mutex, RwLock};
use purlin_io::{descriptor, net};
use purlin_process_bifs::nif_activity::SOCKET_MONITORS;
use purlin_term::{Atom, Binary, Map, OwnedTerm, Pid, Resource, Term, atom};
use purlin_vm::process::{self, registry, table};
use purlin_vm::scheduler::DIRTY_IO;
use purlin_vm::{BifResult, Context, bif};

use crate::names::{DOMAINS, Names, TYPES};
use crate::socket::{DEFAULT_BUFFER, DEFAULT_CONTROL_BUFFER, Handle, Kind, Origin, Settings, Socket};
use crate::terms::{Failure, Outcome, field, finish};
use crate::{info, poller};

/// A socket's lock is taken before these two, never after.
static OPEN: RwLock<BTreeMap<u64, (Weak<Resource>, Kind)>> = RwLock::new(BTreeMap::new());
static WATCHED: Mutex<BTreeMap<(Pid, u64), Weak<Resource>>> = Mutex::new(BTreeMap::new());

pub fn find(id: u64) -> Option<Arc<Resource>> {
    OPEN.read().get(&id)?.0.upgrade()
}

pub fn open_kinds() -> Vec<Kind> {
    OPEN.read().values().map(|open| open.1).collect()
}

/// Has the socket hear of the process's exit. False if it is too late for that.
pub fn watch(handle: Handle<'_>, socket: &mut Socket, pid: Pid) -> bool {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        process::add_exit_hook(|cx, _| process_exited(cx.process().pid));
        SOCKET_MONITORS.get_or_init(|| in_use_by);
    });
    if socket.watched.contains(&pid) {
        return true;
    }
    // The hook waits for this lock, so it cannot miss the entry.
    let mut watched = WATCHED.lock();
    let is_alive = table::watch_exit(pid);
    if is_alive {
        socket.watched.insert(pid);
        watched.insert((pid, socket.id), Arc::downgrade(&handle.resource.share()));
    }
    is_alive
}

/// The sockets that a process owns or waits on.
fn in_use_by(pid: Pid) -> Vec<Arc<Resource>> {
    let sockets: Vec<_> =
        WATCHED.lock().range((pid, 0)..=(pid, u64::MAX)).map(|entry| entry.1.clone()).collect();
    let is_used =
        |socket: &Socket| socket.owner == Some(pid) || socket.readers.holds(pid) || socket.writers.holds(pid);
    sockets
        .iter()
        .filter_map(Weak::upgrade)
        .filter(|it| Handle::of(it).is_some_and(|it| is_used(&it.lock())))
        .collect()
}

fn process_exited(pid: Pid) {
    let sockets: Vec<_> = WATCHED.lock().extract_if((pid, 0)..=(pid, u64::MAX), |_, _| true).collect();
    for resource in sockets.iter().filter_map(|(_, socket)| socket.upgrade()) {
        let Some(handle) = Handle::of(&resource) else { continue };
        let mut socket = handle.lock();
        socket.watched.remove(&pid);
        if socket.owner == Some(pid) {
            shut(handle, &mut socket);
            socket.linger_elsewhere();
        } else {
            if socket.writers.first() == Some(pid) {
                (socket.is_connecting, socket.file_in_transit) = (false, None);
            }
            socket.readers.remove(pid);
            socket.writers.remove(pid);
            socket.poll_or_notify();
        }
    }
}

fn tell_registry(handle: Handle<'_>, event: Atom) {
    if let Some(registry) = registry::whereis(atom!("socket_registry")).and_then(|found| found.as_pid()) {
        process::send(
            registry,
            OwnedTerm::build(|heap| heap.make((atom!("$socket"), event, handle.term(heap)))),
        );
    }
}

pub fn register(handle: Handle<'_>, socket: &mut Socket) {
    if !std::mem::replace(&mut socket.settings.uses_registry, true) {
        tell_registry(handle, atom!("add"));
    }
}

/// Gives `{ok, Reference}` for a new socket that the caller owns.
pub fn adopt(cx: &Context, descriptor: socket2::Socket, mut socket: Socket) -> Outcome<'_> {
    descriptor.set_nonblocking(true)?;
    (socket.descriptor, socket.owner) = (Some(Arc::new(descriptor)), Some(cx.process().pid));
    let resource = Resource::new(Mutex::new(socket), size_of::<Socket>());
    if let Some(handle) = Handle::of(&resource) {
        let mut socket = handle.lock();
        socket.id = resource.id();
        OPEN.write().insert(socket.id, (Arc::downgrade(&resource), socket.kind));
        watch(handle, &mut socket, cx.process().pid);
        if socket.settings.uses_registry {
            tell_registry(handle, atom!("add"));
        }
    }
    Ok(cx.make((atom::OK, cx.resource(resource))))
}

fn shut(handle: Handle<'_>, socket: &mut Socket) {
    socket.release();
    socket.readers.abort(handle, atom!("closed"));
    socket.writers.abort(handle, atom!("closed"));
    if socket.settings.uses_registry {
        tell_registry(handle, atom!("del"));
    }
}

impl Socket {
    pub fn new(kind: Kind, origin: Origin, settings: Settings) -> Socket {
        let mut socket = Socket::default();
        (socket.kind, socket.origin, socket.settings) = (kind, origin, settings);
        socket
    }

    fn release(&mut self) {
        let Some(descriptor) = self.descriptor.take() else { return };
        OPEN.write().remove(&self.id);
        for pid in std::mem::take(&mut self.watched) {
            WATCHED.lock().remove(&(pid, self.id));
        }
        if self.is_polled {
            poller::forget(&descriptor);
        }
        let lingers = descriptor.linger().is_ok_and(|linger| linger.is_some_and(|time| !time.is_zero()));
        (self.lingering, self.owner, self.file_in_transit) = (lingers.then_some(descriptor), None, None);
    }

    fn linger_elsewhere(&mut self) {
        if let Some(descriptor) = self.lingering.take() {
            DIRTY_IO.submit(|| drop(descriptor));
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.release();
        self.linger_elsewhere();
    }
}

fn settings(options: Map<'_>) -> Settings {
    Settings {
        debug: field(options, "debug").unwrap_or(info::SOCKET_DEBUG.load(Relaxed)),
        uses_registry: field(options, "use_registry").unwrap_or(info::USES_REGISTRY.load(Relaxed)),
        buffer: DEFAULT_BUFFER,
        control_buffer: DEFAULT_CONTROL_BUFFER,
        send_control_buffer: DEFAULT_CONTROL_BUFFER,
        ..Settings::default()
    }
}

fn property(descriptor: &socket2::Socket, name: i32) -> io::Result<i32> {
    net::get_integer(descriptor, (libc::SOL_SOCKET, name))
}

#[bif("prim_socket:nif_open/4")]
fn open<'a>(
    cx: &'a Context,
    domain: Term<'a>,
    style: Term<'a>,
    protocol: i32,
    options: Map<'a>,
) -> BifResult<'a> {
    finish(cx, || {
        let domain = DOMAINS.number(domain).ok_or(Failure::Invalid(atom!("domain")))?;
        let style = TYPES.number(style).ok_or(Failure::Invalid(atom!("type")))?;
        let namespace = field::<Binary<'_>>(options, "netns");
        let create = || socket2::Socket::new(domain.into(), style.into(), Some(protocol.into()));
        let descriptor = net::in_namespace(namespace.as_deref().unwrap_or_default(), create)?;
        let kind =
            Kind { domain, style, protocol: property(&descriptor, libc::SO_PROTOCOL).unwrap_or(protocol) };
        adopt(cx, descriptor, Socket::new(kind, Origin::Made, settings(options)))
    })
}

#[bif("prim_socket:nif_open/2")]
fn open_descriptor<'a>(cx: &'a Context, number: i32, options: Map<'a>) -> BifResult<'a> {
    finish(cx, || {
        let descriptor = descriptor::duplicate(number).map(socket2::Socket::from);
        let learn = |name, key, names: Names| {
            let asked = descriptor.as_ref().ok().and_then(|descriptor| property(descriptor, name).ok());
            asked.or_else(|| names.number(field(options, key)?)).ok_or(Failure::Invalid(Atom::named(key)))
        };
        let (domain, style) =
            (learn(libc::SO_DOMAIN, "domain", DOMAINS)?, learn(libc::SO_TYPE, "type", TYPES)?);
        let kind =
            Kind { domain, style, protocol: learn(libc::SO_PROTOCOL, "protocol", Names(&[])).unwrap_or(0) };
        let origin = match field(options, "dup") {
            Some(false) => Origin::Borrowed(number),
            _ => Origin::Duplicated(number),
        };
        let (descriptor, mut socket) = (descriptor?, Socket::new(kind, origin, settings(options)));
        socket.is_connected = descriptor.peer_addr().is_ok();
        adopt(cx, descriptor, socket)
    })
}

#[bif("prim_socket:nif_close/1")]
fn close<'a>(cx: &'a Context, socket: Handle<'a>) -> BifResult<'a> {
    finish(cx, || {
        let (mut state, descriptor) = socket.open()?;
        drop(descriptor);
        shut(socket, &mut state);
        Ok(atom::OK.term())
    })
}

#[bif("prim_socket:nif_finalize_close/1")]
fn finalize_close<'a>(cx: &'a Context, socket: Handle<'a>) -> BifResult<'a, Atom> {
    let Some(descriptor) = socket.lock().lingering.take() else { return Ok(atom::OK) };
    Err(cx.run_dirty(&DIRTY_IO, || drop(descriptor), |_, ()| Ok(atom::OK.term())))
}
