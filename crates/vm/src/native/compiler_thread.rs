//! The thread that compiles, and that reads and writes the archive.
//!
//! Quick code takes a fifth of the time to make, and has most of the gain. So when this thread is behind, or
//! must share a core with a scheduler, a function first gets quick code as a *draft*. It is optimized when it
//! has proved hot, or when there is time to spare.

use std::sync::{Arc, LazyLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::archive;
use crate::code::{Function, Module};
use crate::scheduler;

/// New code is written out this long after the first of it was made, so that a module is written rarely.
const FLUSH_DELAY: Duration = Duration::from_secs(2);
/// With more functions waiting than this, the thread is behind.
const SHORT_QUEUE: usize = 8;
/// Optimizing a draft is worth a scheduler's time once it has had this many calls.
const CALLS_OF_A_HOT_DRAFT: u64 = 50_000;
const BETWEEN_LOOKS_AT_DRAFTS: Duration = Duration::from_millis(5);

/// A function with what keeps it in memory.
type Held = (&'static Function, Arc<Module>);

static FUNCTIONS: Mutex<Vec<Held>> = Mutex::new(Vec::new());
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

fn has_a_core() -> bool {
    static CORES: LazyLock<usize> = LazyLock::new(scheduler::available_cores);
    scheduler::statistics().filter(|scheduler| scheduler.is_active).count() < *CORES
}

/// Takes out the function with the greatest `figure`, if that is at least `least`.
fn take_greatest(functions: &mut Vec<Held>, figure: fn(&Function) -> u64, least: u64) -> Option<Held> {
    let (greatest, index) = functions.iter().map(|held| figure(held.0)).zip(0..).max()?;
    (greatest >= least).then(|| functions.swap_remove(index))
}

/// Compiles one function, unless none is worth it now.
fn compile_next(drafts: &mut Vec<Held>) -> bool {
    let mut waiting = FUNCTIONS.lock();
    let (next, left) = (take_greatest(&mut waiting, |function| function.tiering.urgency(), 0), waiting.len());
    drop(waiting);
    if let Some((function, module)) = next {
        archive::open(&module);
        if function.tiering.compile(function, left > SHORT_QUEUE || !has_a_core()) {
            drafts.push((function, module));
        }
        return true;
    }
    let least = if has_a_core() { 0 } else { CALLS_OF_A_HOT_DRAFT };
    let hottest = take_greatest(drafts, |function| function.tiering.calls_of_draft(), least);
    hottest.inspect(|(function, _)| function.tiering.optimize_draft(function)).is_some()
}

fn serve() {
    let (mut flush_at, mut drafts) = (None::<Instant>, Vec::<Held>::new());
    loop {
        let modules = std::mem::take(&mut *SHELVES.lock());
        modules.iter().for_each(|module| archive::open(module));
        if flush_at.take_if(|due| *due <= Instant::now()).is_some() {
            archive::flush();
            drafts.retain(|(_, module)| module.native.lock().is_some());
        }
        match (compile_next(&mut drafts), flush_at) {
            (true, _) => _ = flush_at.get_or_insert_with(|| Instant::now() + FLUSH_DELAY),
            _ if !drafts.is_empty() => std::thread::park_timeout(BETWEEN_LOOKS_AT_DRAFTS),
            (_, Some(due)) => std::thread::park_timeout(due.saturating_duration_since(Instant::now())),
            (_, None) => std::thread::park(),
        }
    }
}
