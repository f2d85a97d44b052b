//! The thread that tells waiting processes when their sockets are ready.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::OnceLock;

use purlin_vm::scheduler;
use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, Event, EventData, EventFlags};

use crate::lifecycle;
use crate::socket::Handle;

static EPOLL: OnceLock<OwnedFd> = OnceLock::new();

fn started() -> io::Result<&'static OwnedFd> {
    if let Some(epoll) = EPOLL.get() {
        return Ok(epoll);
    }
    let epoll = epoll::create(CreateFlags::CLOEXEC)?;
    Ok(EPOLL.get_or_init(|| {
        scheduler::spawn_thread("socket", || run(EPOLL.wait()));
        epoll
    }))
}

/// Asks for one event.
pub fn arm(descriptor: &socket2::Socket, id: u64, interest: EventFlags, is_known: bool) -> io::Result<()> {
    let (epoll, data, interest) = (started()?, EventData::new_u64(id), interest | EventFlags::ONESHOT);
    Ok(match is_known {
        true => epoll::modify(epoll, descriptor, data, interest),
        false => epoll::add(epoll, descriptor, data, interest),
    }?)
}

/// Closing is not enough, if the descriptor has duplicates.
pub fn forget(descriptor: &socket2::Socket) {
    EPOLL.get().inspect(|epoll| _ = epoll::delete(epoll, descriptor));
}

fn run(epoll: &OwnedFd) {
    let mut events: Vec<Event> = Vec::with_capacity(256);
    loop {
        // Only a signal makes it fail.
        _ = epoll::wait(epoll, spare_capacity(&mut events), None);
        for Event { flags, data, .. } in events.drain(..) {
            let resource = lifecycle::find(data.u64());
            let Some(mut socket) = resource.as_deref().and_then(Handle::of).map(Handle::lock) else {
                continue;
            };
            let trouble = EventFlags::ERR | EventFlags::HUP;
            if flags.intersects(EventFlags::IN | trouble) {
                socket.readers.notify();
            }
            if flags.intersects(EventFlags::OUT | trouble) {
                socket.writers.notify();
            }
            socket.poll_or_notify();
        }
    }
}
