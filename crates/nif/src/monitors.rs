//! Resources that monitor processes.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Once, Weak};

use parking_lot::Mutex;
use purlin_term::identifier::next_reference_id;
use purlin_term::{Pid, Resource};
use purlin_vm::process::{self, table};

use crate::call::mark_scheduler_thread;
use crate::env::Env;
use crate::ffi::{Out, Word};
use crate::resources::Object;

static ACTIVE: Mutex<BTreeMap<Monitor, Weak<Resource>>> = Mutex::new(BTreeMap::new());

/// `ErlNifMonitor`, which C declares as bytes.
#[repr(C, packed)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Monitor {
    pid: u64,
    id: u64,
    unused: [u64; 2],
}

fn forget(object: Object, monitor: &Monitor) -> bool {
    object.header().monitors.lock().remove(monitor);
    ACTIVE.lock().remove(monitor).is_some()
}

pub fn forget_all(object: Object) {
    for monitor in std::mem::take(&mut *object.header().monitors.lock()) {
        ACTIVE.lock().remove(&monitor);
    }
}

fn monitors_of(pid: Pid) -> Vec<(Monitor, Arc<Resource>)> {
    let bound = |id| Monitor { pid: pid.0, id, unused: [0; 2] };
    let active = ACTIVE.lock();
    active
        .range(bound(0)..bound(u64::MAX))
        .filter_map(|(&it, resource)| Some((it, resource.upgrade()?)))
        .collect()
}

pub fn resources(pid: Pid) -> Vec<Arc<Resource>> {
    monitors_of(pid).into_iter().map(|(_, resource)| resource).collect()
}

/// Libraries hear of an exit before any process does.
fn process_exited(pid: Pid) {
    mark_scheduler_thread();
    for (monitor, resource) in monitors_of(pid) {
        if let Some(object) = Object::of(&resource).filter(|&object| forget(object, &monitor)) {
            let (callbacks, library) = object.header().kind.owner();
            let env = Env::apart(library.as_ref());
            callbacks.first.down.inspect(|down| down(&env, object, &pid.term().into(), &monitor));
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_monitor_process(
    _: Option<&Env>,
    object: Object,
    target: &Word,
    out: Out<Monitor>,
) -> c_int {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| process::add_exit_hook(|cx, _| process_exited(cx.process().pid)));
    let header = object.header();
    if header.kind.owner().0.first.down.is_none() {
        return -1;
    }
    let Some(pid) = target.get().as_pid() else { return 1 };
    let monitor = Monitor { pid: pid.0, id: next_reference_id(), unused: [0; 2] };
    // The hook waits for this lock, so it cannot miss the monitor.
    let mut active = ACTIVE.lock();
    if !table::watch_exit(pid) {
        return 1;
    }
    out.give(monitor);
    active.insert(monitor, header.resource.clone());
    header.monitors.lock().insert(monitor);
    0
}

#[unsafe(no_mangle)]
extern "C" fn enif_demonitor_process(_: Option<&Env>, object: Object, monitor: &Monitor) -> c_int {
    (!forget(object, monitor)).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_compare_monitors(first: &Monitor, second: &Monitor) -> c_int {
    first.cmp(second) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_monitor_term(env: &Env, monitor: &Monitor) -> Word {
    env.heap().reference(monitor.id, None).into()
}
