//! The thread that compiles, and that reads and writes the archive.

use std::sync::{Arc, LazyLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::archive;
use crate::code::{Function, Module};
use crate::scheduler;

/// New code is written out this long after the first of it was made, so that a module is written rarely.
const FLUSH_DELAY: Duration = Duration::from_secs(2);

/// Each function with what keeps it in memory.
static FUNCTIONS: Mutex<Vec<(&'static Function, Arc<Module>)>> = Mutex::new(Vec::new());
static SHELVES: Mutex<Vec<Arc<Module>>> = Mutex::new(Vec::new());
static THREAD: LazyLock<Thread> = LazyLock::new(|| scheduler::spawn_thread("compiler", serve));

pub(super) fn compile(function: &'static Function) {
    FUNCTIONS.lock().push((function, function.hold()));
    THREAD.unpark();
}

pub(super) fn open_shelf(module: Arc<Module>) {
    SHELVES.lock().push(module);
    THREAD.unpark();
}

fn most_urgent() -> Option<(&'static Function, Arc<Module>)> {
    let mut waiting = FUNCTIONS.lock();
    let index = (0..waiting.len()).max_by_key(|&index| waiting[index].0.tiering.urgency())?;
    Some(waiting.swap_remove(index))
}

fn serve() {
    let mut flush_at: Option<Instant> = None;
    loop {
        let modules = std::mem::take(&mut *SHELVES.lock());
        modules.iter().for_each(|module| archive::open(module));
        if flush_at.take_if(|due| *due <= Instant::now()).is_some() {
            archive::flush();
        }
        match (most_urgent(), flush_at) {
            (Some((function, module)), _) => {
                archive::open(&module);
                function.tiering.compile(function);
                flush_at.get_or_insert_with(|| Instant::now() + FLUSH_DELAY);
            }
            (None, Some(due)) => std::thread::park_timeout(due.saturating_duration_since(Instant::now())),
            (None, None) => std::thread::park(),
        }
    }
}
