//! How signals reach ports, which another crate implements.

use std::sync::{Arc, OnceLock};

use purlin_term::{Pid, Port, Term};

use super::Signal;

/// A port takes `Message`, `Exit`, `Link`, `Unlink`, `Monitor`, `Demonitor` and `Down`. A message may
/// point at literals, so one that is kept must be cloned.
///
/// A port that closes stops existing, calls [`unregister_address`](super::registry::unregister_address),
/// and sends `Exit` (of kind `Link`) to its links and `Down` to its watchers.
pub trait Ports: Sync {
    fn exists(&self, port: Port) -> bool;

    /// False if the port is closed. It must not touch the sending process other than by signals.
    fn deliver(&self, port: Port, from: Pid, signal: Signal) -> bool;

    /// Makes the port carry a channel. None if it is closed, has one, or is of a kind that cannot.
    fn carry(&self, port: Port, channel: Arc<dyn Channel>) -> Option<Transmitter>;
}

/// Has a port take what its channel has to send, as far as it can without blocking.
pub type Transmitter = Box<dyn Fn() + Send + Sync>;

/// A connection to another node, as the port that carries it sees it.
pub trait Channel: Send + Sync {
    /// Takes a packet, without its length. There may be something to send afterwards.
    fn receive(&self, packet: &[u8]);

    /// Gives `write` the next whole packets, each after its length, in two parts. False if there are none.
    fn transmit(&self, write: &mut dyn FnMut([&[u8]; 2])) -> bool;

    /// Called before the port's links hear of its end, with none of its locks held, and perhaps again.
    fn closed(&self, reason: Term<'_>);
}

static PORTS: OnceLock<&'static dyn Ports> = OnceLock::new();

/// Call this before the first port is opened.
pub fn install(ports: &'static dyn Ports) {
    PORTS.get_or_init(|| ports);
}

pub(super) fn exists(port: Port) -> bool {
    PORTS.get().is_some_and(|ports| ports.exists(port))
}

pub(super) fn deliver(port: Port, from: Pid, signal: Signal) -> bool {
    PORTS.get().is_some_and(|ports| ports.deliver(port, from, signal))
}

pub fn carry(port: Port, channel: Arc<dyn Channel>) -> Option<Transmitter> {
    PORTS.get()?.carry(port, channel)
}
