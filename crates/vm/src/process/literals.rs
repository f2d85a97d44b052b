//! Frees dropped literal areas, once every process has copied what it uses of them.

use std::sync::{LazyLock, mpsc};
use std::thread::{self, Thread};
use std::time::Duration;

use purlin_term::memory::literal;

use super::{request, table};
use crate::execution::Collection;
use crate::scheduler;

/// Each round collects every process, so areas that are dropped close together share one.
const GATHERING_TIME: Duration = Duration::from_millis(50);
/// How many processes are asked at once, which keeps the run queues short.
const BATCH: usize = 64;

static RELEASER: LazyLock<Thread> = LazyLock::new(|| {
    scheduler::spawn_thread("literals", || {
        loop {
            thread::sleep(GATHERING_TIME);
            if !release_dropped_areas() {
                thread::park();
            }
        }
    })
});

pub(crate) fn release_literals_when_dropped() {
    literal::on_area_dropped(|| RELEASER.unpark());
}

fn release_dropped_areas() -> bool {
    // SAFETY: only this thread condemns. Copies under way end with their time slice, which the epoch
    // waits for. A request is then served after the messages sent before it, and collects them too.
    let Some(condemned) = (unsafe { literal::condemn() }) else { return false };
    scheduler::wait_for_epoch();
    let mut pids = table::pids().peekable();
    while pids.peek().is_some() {
        let (outstanding, all_served) = mpsc::channel::<()>();
        for pid in pids.by_ref().take(BATCH) {
            let outstanding = outstanding.clone();
            request(pid, move |cx| {
                if let Some(cx) = cx {
                    cx.process().mailbox.borrow_mut().unshare_literals();
                    cx.collect(if cx.process().is_waiting() { Collection::Shrink } else { Collection::Full });
                }
                drop(outstanding);
            });
        }
        drop(outstanding);
        _ = all_served.recv();
    }
    // A process that was exiting may still be reading its terms.
    scheduler::wait_for_epoch();
    drop(condemned);
    // A copy that began in this round must not see the next one's areas change under it.
    scheduler::wait_for_epoch();
    true
}
