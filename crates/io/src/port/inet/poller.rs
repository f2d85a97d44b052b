//! The epoll set of all sockets. The schedulers wait on it themselves.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use foldhash::HashMap;
use parking_lot::RwLock;
use purlin_term::Port;
use purlin_vm::scheduler::activity::{self, Activity};
use purlin_vm::scheduler::{self, EventSource};
use purlin_vm::time;
use purlin_vm::timer::{self, Action, TimerId};
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::event::{EventfdFlags, Timespec, eventfd};

use super::Shared;

const INTERRUPTION: u64 = u64::MAX;
/// Events are edge-triggered: the next comes only when more has arrived, or when there is room again.
const INTEREST: EventFlags =
    EventFlags::IN.union(EventFlags::OUT).union(EventFlags::RDHUP).union(EventFlags::ET);

struct Poller {
    set: OwnedFd,
    interruption: OwnedFd,
    sockets: RwLock<HashMap<Port, Arc<Shared>>>,
}

static POLLER: OnceLock<Poller> = OnceLock::new();

fn started() -> io::Result<&'static Poller> {
    if let Some(poller) = POLLER.get() {
        return Ok(poller);
    }
    let set = epoll::create(CreateFlags::CLOEXEC)?;
    let interruption = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
    // Each write is an edge, so the counter needs no reading.
    epoll::add(&set, &interruption, EventData::new_u64(INTERRUPTION), EventFlags::IN | EventFlags::ET)?;
    let poller = POLLER.get_or_init(|| Poller { set, interruption, sockets: RwLock::default() });
    scheduler::set_event_source(poller);
    Ok(poller)
}

pub fn add(id: Port, descriptor: &socket2::Socket, socket: &Arc<Shared>) -> io::Result<()> {
    let poller = started()?;
    let mut sockets = poller.sockets.write();
    epoll::add(&poller.set, descriptor, EventData::new_u64(id.0), INTEREST)?;
    sockets.insert(id, socket.clone());
    Ok(())
}

/// Has the socket's last event come again, after those of the others.
pub fn repeat_event(id: Port, descriptor: &socket2::Socket) {
    POLLER
        .get()
        .inspect(|poller| _ = epoll::modify(&poller.set, descriptor, EventData::new_u64(id.0), INTEREST));
}

pub fn remove(id: Port, descriptor: &socket2::Socket) {
    let Some(poller) = POLLER.get() else { return };
    _ = epoll::delete(&poller.set, descriptor);
    poller.sockets.write().remove(&id);
}

pub fn find(id: Port) -> Option<Arc<Shared>> {
    POLLER.get()?.sockets.read().get(&id).cloned()
}

/// Has the socket looked at when `due`, in place of any earlier alarm with this timer.
pub fn set_alarm(id: Port, timer: TimerId, due: Instant) {
    let ring = move || _ = find(id).inspect(|shared| shared.update(|socket| socket.alarm = None));
    let delay = due.saturating_duration_since(Instant::now()).as_nanos() as u64;
    timer::set(timer, time::monotonic() + delay, Action::Call(Box::new(ring)));
}

impl EventSource for Poller {
    fn handle_events(&self, may_block: bool, woken: &mut dyn FnMut()) {
        let mut room = [MaybeUninit::<epoll::Event>::uninit(); 128];
        let timeout = (!may_block).then(Timespec::default);
        // Only a signal makes it fail.
        let Ok((events, _)) = epoll::wait(&self.set, &mut room, timeout.as_ref()) else { return };
        let is_interruption = |event: &&epoll::Event| event.data.u64() == INTERRUPTION;
        if !may_block && events.iter().any(|event| is_interruption(&event)) {
            // It may be for a scheduler that has begun to wait since.
            scheduler::repeat_interruption();
        }
        let mut events = events.iter().filter(|event| !is_interruption(event)).peekable();
        if events.peek().is_none() {
            return;
        }
        woken();
        let _handling = activity::measure(Activity::CheckIo);
        for &epoll::Event { flags, data, .. } in events {
            let Some(shared) = find(Port(data.u64())) else { continue };
            let is_ending = flags.intersects(EventFlags::RDHUP | EventFlags::HUP | EventFlags::ERR);
            shared.update(|socket| {
                socket.input.is_ending |= is_ending;
                socket.input.is_drained &= !(is_ending || flags.contains(EventFlags::IN));
                socket.output.transfer.iter_mut().for_each(|transfer| transfer.may_proceed = true);
            });
        }
    }

    fn interrupt(&self) {
        _ = rustix::io::write(&self.interruption, &1u64.to_ne_bytes());
    }
}
