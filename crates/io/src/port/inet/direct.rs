//! Sockets whose input goes straight to an idle scheduler, if there is one, and otherwise to the poller.
//!
//! Such a socket is in two epoll sets as an *exclusive* waiter, so the kernel wakes only the first set
//! that has a thread waiting. The schedulers' set comes first.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::LazyLock;

use purlin_term::Port;
use purlin_vm::scheduler::{self, EventSource};
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::event::{EventfdFlags, eventfd};

use super::poller;

const INTERRUPTION: u64 = u64::MAX;

struct Direct {
    set: OwnedFd,
    interruption: OwnedFd,
}

static DIRECT: LazyLock<rustix::io::Result<Direct>> = LazyLock::new(|| {
    let set = epoll::create(CreateFlags::CLOEXEC)?;
    let interruption = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
    // Each write is an edge, so the counter needs no reading.
    epoll::add(&set, &interruption, EventData::new_u64(INTERRUPTION), EventFlags::IN | EventFlags::ET)?;
    Ok(Direct { set, interruption })
});

/// Takes a socket that is in the poller's set.
pub fn add(id: Port, socket: BorrowedFd<'_>, poller_set: BorrowedFd<'_>) -> io::Result<()> {
    let direct = DIRECT.as_ref().map_err(|&error| error)?;
    let (data, input) = (EventData::new_u64(id.0), EventFlags::IN | EventFlags::ET | EventFlags::EXCLUSIVE);
    epoll::add(&direct.set, socket, data, input)?;
    epoll::delete(poller_set, socket)?;
    epoll::add(poller_set, socket, data, input | EventFlags::OUT)?;
    scheduler::set_event_source(direct);
    Ok(())
}

pub fn remove(socket: BorrowedFd<'_>) {
    if let Some(Ok(direct)) = LazyLock::get(&DIRECT) {
        _ = epoll::delete(direct.set.as_fd(), socket);
    }
}

impl EventSource for Direct {
    fn wait(&self, woken: &mut dyn FnMut()) {
        let mut room = [MaybeUninit::uninit(); 64];
        // Only a signal makes it fail.
        let Ok((events, _)) = epoll::wait(&self.set, &mut room, None) else { return };
        let mut ids = events
            .iter()
            .map(|event: &epoll::Event| event.data.u64())
            .filter(|&id| id != INTERRUPTION)
            .peekable();
        if ids.peek().is_some() {
            woken();
        }
        ids.for_each(|id| poller::handle_event(Port(id), true));
    }

    fn interrupt(&self) {
        _ = rustix::io::write(&self.interruption, &1u64.to_ne_bytes());
    }
}
