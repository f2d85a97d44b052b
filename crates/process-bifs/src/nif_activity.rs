//! What `process_info` needs to know of NIF libraries, whose crate comes after this one.

use std::sync::{Arc, OnceLock};

use purlin_term::{Atom, Pid, Resource};

pub struct NifActivity {
    /// The resources that monitor a process, once for each monitor.
    pub monitors: fn(Pid) -> Vec<Arc<Resource>>,
    /// The NIF that a dirty thread runs for a process.
    pub dirty_call: fn(Pid) -> Option<(Atom, Atom, usize)>,
}

/// Set when the first library is loaded.
pub static NIF_ACTIVITY: OnceLock<NifActivity> = OnceLock::new();

pub(crate) fn monitors(pid: Pid) -> Vec<Arc<Resource>> {
    NIF_ACTIVITY.get().map_or_else(Vec::new, |activity| (activity.monitors)(pid))
}

pub(crate) fn dirty_call(pid: Pid) -> Option<(Atom, Atom, usize)> {
    (NIF_ACTIVITY.get()?.dirty_call)(pid)
}
