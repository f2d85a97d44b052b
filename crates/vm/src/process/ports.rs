//! How signals reach ports, which another crate implements.

use std::sync::OnceLock;

use purlin_term::{Pid, Port};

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
