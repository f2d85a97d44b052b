//! The state of the time offset, and the monitors that are told when it changes.

use std::collections::BTreeSet;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use purlin_term::{Atom, OwnedTerm, Pid, atom};
use purlin_vm::process::relations::Watched;
use purlin_vm::process::{self, table};
use purlin_vm::time::{self, WarpMode};
use purlin_vm::{Context, scheduler};

static IS_FINALIZED: AtomicBool = AtomicBool::new(false);
/// The processes that have had a monitor on the offset, each with the offset that it last knew.
static WATCHERS: Mutex<BTreeSet<(Pid, i64)>> = Mutex::new(BTreeSet::new());

/// As `system_info(time_offset)` gives it.
pub fn state() -> Atom {
    match time::warp_mode() {
        WarpMode::Always => atom!("volatile"),
        WarpMode::Once if !IS_FINALIZED.load(SeqCst) => atom!("preliminary"),
        _ => atom!("final"),
    }
}

/// Returns the former state.
pub fn finalize() -> Atom {
    if time::warp_mode() != WarpMode::Once || IS_FINALIZED.swap(true, SeqCst) {
        return state();
    }
    time::follow_wall_clock();
    // Monitors hear of this even if the offset stays as it was.
    std::mem::take(&mut *WATCHERS.lock()).into_iter().for_each(|(pid, _)| tell(pid, time::offset()));
    atom!("preliminary")
}

pub(crate) fn watch(pid: Pid) {
    static THREAD: Once = Once::new();
    if state() == atom!("final") {
        return;
    }
    let mut watchers = WATCHERS.lock();
    if watchers.range((pid, i64::MIN)..=(pid, i64::MAX)).next().is_none() {
        watchers.insert((pid, time::offset()));
    }
    THREAD.call_once(|| _ = scheduler::spawn_thread("time offset", report_changes));
}

fn report_changes() {
    loop {
        std::thread::sleep(Duration::from_nanos(time::CHECK_INTERVAL));
        let mut watchers = WATCHERS.lock();
        let offset = time::offset();
        for (pid, known) in std::mem::take(&mut *watchers).into_iter().filter(|&(pid, _)| table::exists(pid))
        {
            if known != offset {
                tell(pid, offset);
            }
            watchers.insert((pid, offset));
        }
    }
}

fn tell(pid: Pid, offset: i64) {
    process::request(pid, move |cx| cx.into_iter().for_each(|cx| fire_monitors(cx, offset)));
}

fn fire_monitors(cx: &Context, offset: i64) {
    let Some(relations) = cx.process().existing_relations() else { return };
    for (&id, monitor) in relations.monitors.iter().filter(|(_, it)| it.watched == Watched::TimeOffset) {
        let tag = monitor.tag.as_ref().map_or(atom!("CHANGE").term(), |tag| tag.copy_to(cx));
        let reference = cx.reference(id, monitor.alias.map(|_| cx.process().pid));
        let message = cx.make((tag, reference, atom!("time_offset"), atom!("clock_service"), offset));
        process::send(cx.process().pid, OwnedTerm::new(message));
    }
}
