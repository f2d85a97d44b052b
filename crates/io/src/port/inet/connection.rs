//! How connections begin and end.

use std::io;
use std::sync::Arc;

use purlin_term::{Atom, Pid, atom};
use purlin_vm::process::{self, Signal, table};

use super::options::Active;
use super::{Inet, Phase, Protocol, Reader, Shared, Socket, Waiter, address, poller, would_block};
use crate::port::{self, OpenPort};
use crate::reply::{errno, posix};

impl Socket {
    pub(super) fn attach(
        &mut self,
        shared: &Arc<Shared>,
        descriptor: socket2::Socket,
        family: u8,
    ) -> io::Result<()> {
        descriptor.set_nonblocking(true)?;
        poller::add(self.id, &descriptor, shared)?;
        (self.descriptor, self.family) = (Some(descriptor), family);
        Ok(())
    }

    pub(super) fn connect(&mut self, caller: Pid, mut data: Reader<'_>) -> io::Result<Vec<u8>> {
        let (timeout, peer) = (data.int()?, address::read(&mut data, self.family)?);
        match self.phase {
            Phase::Idle => {}
            _ if self.protocol == Protocol::Udp => {}
            Phase::Connected => return Err(errno(libc::EISCONN)),
            _ => return Err(errno(libc::EINVAL)),
        }
        match self.descriptor()?.connect(&peer) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
            _ if self.protocol == Protocol::Udp => {
                self.phase = Phase::Connected;
                Ok(Vec::new())
            }
            _ => {
                self.phase = Phase::Connecting;
                Ok(self.wait(caller, timeout, 0))
            }
        }
    }

    pub(super) fn finish_connecting(&mut self) {
        let (Phase::Connecting, Some(descriptor)) = (self.phase, &self.descriptor) else { return };
        if let Ok(Some(error)) | Err(error) = descriptor.take_error() {
            self.phase = Phase::Idle;
            self.fail_waiters(posix(&error));
        } else if descriptor.peer_addr().is_ok() {
            self.phase = Phase::Connected;
            self.waiters.pop_front().inspect(|&waiter| self.answer(waiter, |_| atom::OK.term()));
        }
    }

    pub(super) fn accept(&mut self) {
        while let Some(&waiter) = self.waiters.front() {
            if table::exists(waiter.pid) {
                match self.descriptor().and_then(socket2::Socket::accept) {
                    Ok(_) if port::count() >= port::limit() => self.refuse(waiter, atom::SYSTEM_LIMIT),
                    Ok((descriptor, _)) => self.hand_over(descriptor, waiter),
                    Err(error) if would_block(&error) => return,
                    Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
                    Err(error) => self.refuse(waiter, posix(&error)),
                }
            }
            self.waiters.pop_front();
        }
    }

    /// Makes a port for an accepted connection, which the waiter owns and is linked to.
    fn hand_over(&self, descriptor: socket2::Socket, waiter: Waiter) {
        let shared = Inet::new(Protocol::Tcp, Default::default()).0;
        let port = OpenPort::new(waiter.pid, b"tcp_inet".into(), true, |port| {
            shared.socket.lock().port = port;
            Box::new(Inet(shared.clone()))
        });
        let attached = shared.update(|socket| {
            (socket.settings, socket.phase) = (self.settings, Phase::Connected);
            socket.settings.active = Active::No;
            socket.attach(&shared, descriptor, self.family)
        });
        if attached.is_ok() && process::send_signal(waiter.pid, Signal::Link { from: port.id.into() }) {
            return self.answer(waiter, |heap| heap.make((atom::OK, port.id)));
        }
        port.close(atom!("normal").term());
        self.refuse(waiter, attached.map_or_else(|error| posix(&error), |()| atom!("closed")));
    }

    /// What a program is told of an error on the connection.
    pub(super) fn reason(&self, error: &io::Error) -> Atom {
        match error.raw_os_error() {
            Some(libc::ECONNRESET | libc::EPIPE) if self.settings.shows_reset() => atom!("econnreset"),
            Some(libc::ECONNRESET | libc::EPIPE) => atom!("closed"),
            _ => posix(error),
        }
    }

    /// Reports that nothing more will come. The socket may stay open for writing unless `is_broken`.
    pub(super) fn end(&mut self, reason: Atom, is_broken: bool) {
        self.input.finish();
        if is_broken || self.settings.exits_on_close() {
            self.release_senders(Err(atom!("closed")));
            self.close_descriptor();
        }
        if self.settings.active == Active::No {
            self.input.unreported_end = self.waiters.is_empty().then_some(reason);
            self.fail_waiters(reason);
        } else {
            self.announce_end(reason);
        }
    }

    pub(super) fn announce_end(&mut self, reason: Atom) {
        if std::mem::replace(&mut self.input.has_announced_end, true) {
            return;
        }
        if reason != atom!("closed") {
            self.tell_owner(|heap| heap.make((atom!("tcp_error"), self.id, reason)));
        }
        self.tell_owner(|heap| heap.make((atom!("tcp_closed"), self.id)));
        self.exits = self.settings.exits_on_close();
    }
}
