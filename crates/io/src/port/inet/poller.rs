//! The one thread that waits for every socket's events and deadlines.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token, Waker};
use parking_lot::Mutex;
use purlin_term::Port;
use purlin_vm::scheduler;
use purlin_vm::scheduler::activity::{self, Activity, ThreadKind};

use super::Shared;

const WAKER: Token = Token(usize::MAX);

struct Poller {
    registry: Registry,
    waker: Waker,
    sockets: Mutex<HashMap<Port, Arc<Shared>>>,
    alarms: Mutex<BTreeSet<(Instant, Port)>>,
}

static POLLER: OnceLock<Poller> = OnceLock::new();

fn started() -> io::Result<&'static Poller> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _starting = STARTING.lock();
    if let Some(poller) = POLLER.get() {
        return Ok(poller);
    }
    let poll = Poll::new()?;
    let (registry, waker) = (poll.registry().try_clone()?, Waker::new(poll.registry(), WAKER)?);
    let poller = POLLER.get_or_init(|| Poller {
        registry,
        waker,
        sockets: Mutex::default(),
        alarms: Mutex::default(),
    });
    scheduler::spawn_thread("sockets", || poller.run(poll));
    Ok(poller)
}

/// Events are edge-triggered: the next comes only after an operation would have blocked.
pub fn add(id: Port, descriptor: &socket2::Socket, socket: &Arc<Shared>) -> io::Result<()> {
    let poller = started()?;
    let mut sockets = poller.sockets.lock();
    let interest = Interest::READABLE | Interest::WRITABLE;
    poller.registry.register(&mut SourceFd(&descriptor.as_raw_fd()), Token(id.0 as usize), interest)?;
    sockets.insert(id, socket.clone());
    Ok(())
}

pub fn remove(id: Port, descriptor: &socket2::Socket, alarm: Option<Instant>) {
    let Some(poller) = POLLER.get() else { return };
    _ = poller.registry.deregister(&mut SourceFd(&descriptor.as_raw_fd()));
    poller.sockets.lock().remove(&id);
    move_alarm(id, alarm, None);
}

pub fn find(id: Port) -> Option<Arc<Shared>> {
    POLLER.get()?.sockets.lock().get(&id).cloned()
}

/// Lets schedulers wait for the input of a socket that has been added.
pub fn share_with_schedulers(id: Port, descriptor: &socket2::Socket) -> io::Result<()> {
    super::direct::add(id, descriptor.as_fd(), started()?.registry.as_fd())
}

pub fn handle_event(id: Port, is_readable: bool) {
    let Some(shared) = find(id) else { return };
    shared.update(|socket| {
        socket.input.is_drained &= !is_readable;
        socket.output.transfer.iter_mut().for_each(|transfer| transfer.may_proceed = true);
    });
}

pub fn move_alarm(id: Port, from: Option<Instant>, to: Option<Instant>) {
    let Some(poller) = POLLER.get() else { return };
    let mut alarms = poller.alarms.lock();
    from.inspect(|&from| _ = alarms.remove(&(from, id)));
    if let Some(to) = to {
        if alarms.first().is_none_or(|first| to < first.0) {
            _ = poller.waker.wake();
        }
        alarms.insert((to, id));
    }
}

impl Poller {
    fn run(&self, mut poll: Poll) {
        activity::open_account(ThreadKind::Poll, 0, Activity::CheckIo);
        let mut events = Events::with_capacity(256);
        loop {
            let next =
                self.alarms.lock().first().map(|alarm| alarm.0.saturating_duration_since(Instant::now()));
            let asleep = activity::sleep();
            // Only a signal makes it fail.
            _ = poll.poll(&mut events, next);
            drop(asleep);
            for event in &events {
                let is_readable = event.is_readable() || event.is_read_closed() || event.is_error();
                handle_event(Port(event.token().0 as u64), is_readable);
            }
            let now = Instant::now();
            while let Some(id) = self.pop_due(now) {
                find(id).inspect(|shared| {
                    shared.update(|socket| _ = socket.alarm.take_if(|alarm| *alarm <= now))
                });
            }
        }
    }

    fn pop_due(&self, now: Instant) -> Option<Port> {
        let mut alarms = self.alarms.lock();
        alarms.first().filter(|alarm| alarm.0 <= now)?;
        alarms.pop_first().map(|alarm| alarm.1)
    }
}
