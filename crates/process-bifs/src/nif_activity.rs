//! What `process_info` needs to know of NIF libraries and sockets, whose crates come after this one.

use std::sync::{Arc, OnceLock};

use purlin_term::{Atom, Pid, Resource};

pub type Monitors = fn(Pid) -> Vec<Arc<Resource>>;

pub struct NifActivity {
    /// The resources that monitor a process, once for each monitor.
    pub monitors: Monitors,
    /// The NIF that a dirty thread runs for a process.
    pub dirty_call: fn(Pid) -> Option<(Atom, Atom, usize)>,
}

/// Set when the first library is loaded.
pub static NIF_ACTIVITY: OnceLock<NifActivity> = OnceLock::new();

/// Set when the first socket is opened.
pub static SOCKET_MONITORS: OnceLock<Monitors> = OnceLock::new();

pub(crate) fn monitors(pid: Pid) -> Vec<Arc<Resource>> {
    let sources =
        NIF_ACTIVITY.get().map(|activity| &activity.monitors).into_iter().chain(SOCKET_MONITORS.get());
    sources.flat_map(|monitors| monitors(pid)).collect()
}

pub(crate) fn dirty_call(pid: Pid) -> Option<(Atom, Atom, usize)> {
    (NIF_ACTIVITY.get()?.dirty_call)(pid)
}
