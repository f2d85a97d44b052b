//! Schedulers: the threads that run processes, and the pools that do work too long for them.

pub mod activity;
mod balance;
mod batch;
mod chores;
mod dirty;
mod epoch;
mod events;
mod halt;
mod handoff;
mod run_queue;
mod spare;
mod trim;
mod worker;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread::{self, Thread};

pub use balance::{is_scheduler_thread, make_runnable};
pub use batch::{Batch, flush_soon};
pub use chores::{after_chores, defer, on_each_scheduler};
pub(crate) use chores::{on_each_thread, request_chores};
pub use dirty::{DIRTY_CPU, DIRTY_IO, Pool, after_dirty_call, is_in_dirty_call};
pub use epoch::{after_epoch, retire, wait_for_epoch};
pub use events::{EventSource, repeat_interruption, set_event_source};
pub use halt::{add_flush_hook, crash, halt, set_dump_writer, set_last_hook};
pub use trim::set_trim_hook;

pub(crate) use self::run_queue::Levels;
use self::run_queue::RunQueue;

/// Rust code that BIFs call runs on this. Flags can only make it larger.
const STACK_BYTES: usize = 8 << 20;
static SCHEDULER_STACK_BYTES: AtomicUsize = AtomicUsize::new(0);

/// What BIFs may use of the scheduler that runs them.
pub struct Local {
    /// From 0.
    pub index: usize,
}

/// What other threads see of a scheduler.
#[derive(Default)]
#[repr(align(128))]
struct Shared {
    queue: RunQueue,
    /// The process that it runs next, which other schedulers leave alone.
    next: handoff::Handoff<crate::process::Process>,
    thread: OnceLock<Thread>,
    is_asleep: AtomicBool,
    /// A spare thread uses only `epoch`, `chores` and `counters`, and takes its work from the schedulers' queues.
    is_spare: bool,
    epoch: epoch::Seen,
    chores: chores::Chores,
    counters: Counters,
}

/// Only their scheduler writes these, so they have a cache line of their own.
#[derive(Default)]
#[repr(align(64))]
struct Counters {
    reductions: AtomicU64,
    context_switches: AtomicU64,
    idle_time: AtomicU64,
    /// The monotonic time at which it ran out of work, or 0.
    idle_since: AtomicU64,
}

/// What one scheduler has done and has to do.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    pub queue_length: usize,
    pub is_active: bool,
    pub reductions: u64,
    pub context_switches: u64,
    /// In nanoseconds.
    pub idle_time: u64,
}

static SCHEDULERS: OnceLock<Box<[Shared]>> = OnceLock::new();
static ONLINE: AtomicUsize = AtomicUsize::new(1);

#[inline]
fn all() -> &'static [Shared] {
    SCHEDULERS.get().map_or(&[], |schedulers| schedulers)
}

/// The cores that the affinity mask and the cgroup's quota allow.
pub fn available_cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Makes the run queues. Processes can then be made runnable, and run after [`start`].
pub fn configure(count: usize, online: usize) {
    SCHEDULERS.get_or_init(|| (0..count.max(1)).map(|_| Shared::default()).collect());
    set_online(online);
    crate::process::release_literals_when_dropped();
}

/// The schedulers, and the spare threads that stand in for them.
fn all_and_spares() -> impl Iterator<Item = &'static Shared> {
    all().iter().chain(spare::all())
}

pub fn start() {
    spare::start_watching();
    for index in 0..count() {
        spawn_scheduler(&format!("scheduler {}", index + 1), move || worker::run(index));
    }
}

pub fn count() -> usize {
    all().len()
}

#[inline]
pub fn online() -> usize {
    ONLINE.load(Relaxed)
}

/// Sets how many schedulers run processes, and returns the former number.
pub fn set_online(online: usize) -> usize {
    let former = ONLINE.swap(online.min(count()).max(1), SeqCst);
    all().iter().for_each(Shared::unpark);
    former
}

pub fn statistics() -> impl Iterator<Item = Statistics> {
    all().iter().enumerate().map(|(index, Shared { queue, next, counters, .. })| {
        // The work of spare threads counts as the first scheduler's.
        let with_spares = |read: fn(&Counters) -> &AtomicU64| {
            let spares = spare::all().filter(|_| index == 0).map(|spare| &spare.counters);
            spares.chain([counters]).map(|counters| read(counters).load(Relaxed)).sum()
        };
        let idle_since = counters.idle_since.load(Relaxed);
        let idle_now = if idle_since == 0 { 0 } else { crate::time::monotonic().saturating_sub(idle_since) };
        Statistics {
            queue_length: queue.len() + usize::from(!next.is_empty()),
            is_active: idle_since == 0,
            reductions: with_spares(|counters| &counters.reductions),
            context_switches: with_spares(|counters| &counters.context_switches),
            idle_time: counters.idle_time.load(Relaxed) + idle_now,
        }
    })
}

/// Starts a thread that takes no asynchronous OS signal: a signal's frame would not fit on the stack of
/// a process. The node halts if the system has no thread to give.
pub fn spawn_thread(name: &str, body: impl FnOnce() + Send + 'static) -> Thread {
    spawn_with_stack(name, 0, body)
}

/// Call this before [`start`].
pub fn set_stack_bytes(bytes: usize) {
    SCHEDULER_STACK_BYTES.store(bytes, Relaxed);
}

fn spawn_scheduler(name: &str, body: impl FnOnce() + Send + 'static) -> Thread {
    spawn_with_stack(name, SCHEDULER_STACK_BYTES.load(Relaxed), body)
}

fn spawn_with_stack(name: &str, bytes: usize, body: impl FnOnce() + Send + 'static) -> Thread {
    let spawned = thread::Builder::new().name(name.into()).stack_size(bytes.max(STACK_BYTES)).spawn(|| {
        block_os_signals();
        body();
    });
    match spawned {
        Ok(handle) => handle.thread().clone(),
        Err(error) => {
            eprintln!("purlin: cannot start the thread \"{name}\": {error}");
            halt(1, false)
        }
    }
}

fn block_os_signals() {
    let mut signals = std::mem::MaybeUninit::uninit();
    // SAFETY: the set is filled before it is used.
    unsafe {
        libc::sigfillset(signals.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP] {
            libc::sigdelset(signals.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
}
