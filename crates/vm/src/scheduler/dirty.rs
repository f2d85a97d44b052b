//! Threads for work that would hold up a scheduler. They start when they are first needed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex};
use purlin_term::Pid;

use super::activity::{self, Activity, ThreadKind};
use super::{Levels, spawn_with_stack};
use crate::observer::{self, Event, kinds};
use crate::process::Priority;
use crate::{BifResult, Context, Raise, time};

/// For long computations.
pub static DIRTY_CPU: Pool = Pool::new("dirty cpu", ThreadKind::DirtyCpu, 1);
/// For calls that block.
pub static DIRTY_IO: Pool = Pool::new("dirty io", ThreadKind::DirtyIo, 10);

type Job = Box<dyn FnOnce() + Send>;

/// The processes that wait for a dirty thread, each with what is to be done when that ends.
static CALLS: Mutex<BTreeMap<Pid, Vec<Job>>> = Mutex::new(BTreeMap::new());

pub fn is_in_dirty_call(pid: Pid) -> bool {
    CALLS.lock().contains_key(&pid)
}

/// Calls `action` when the process's dirty call ends, or at once if it is in none.
pub fn after_dirty_call(pid: Pid, action: impl FnOnce() + Send + 'static) {
    if let Some(actions) = CALLS.lock().get_mut(&pid) {
        return actions.push(Box::new(action));
    }
    action();
}

pub struct Pool {
    name: &'static str,
    kind: ThreadKind,
    state: Mutex<State>,
    has_jobs: Condvar,
    /// A thread is looking out for the next job, and whoever clears this need wake none.
    is_expecting: AtomicBool,
}

struct State {
    jobs: Levels<Job>,
    size: usize,
    stack_bytes: usize,
    threads: usize,
    running: usize,
}

impl Pool {
    const fn new(name: &'static str, kind: ThreadKind, size: usize) -> Pool {
        let state = Mutex::new(State { jobs: Levels::new(), size, stack_bytes: 0, threads: 0, running: 0 });
        Pool { name, kind, state, has_jobs: Condvar::new(), is_expecting: AtomicBool::new(false) }
    }

    /// How many jobs may run at once.
    pub fn size(&self) -> usize {
        self.state.lock().size
    }

    pub fn set_size(&self, size: usize) {
        self.state.lock().size = size.max(1);
        self.has_jobs.notify_all();
    }

    /// For the threads that start from now on.
    pub fn set_stack_bytes(&self, bytes: usize) {
        self.state.lock().stack_bytes = bytes;
    }

    pub fn queue_length(&self) -> usize {
        self.state.lock().jobs.len()
    }

    /// How many jobs are under way.
    pub fn running(&self) -> usize {
        self.state.lock().running
    }

    pub fn submit(&'static self, job: impl FnOnce() + Send + 'static) {
        self.submit_at(Priority::Normal, Box::new(job));
    }

    fn submit_at(&'static self, priority: Priority, job: Job) {
        let mut state = self.state.lock();
        state.jobs.of(priority).push_back(job);
        let needs_thread = state.threads < state.size.min(state.running + state.jobs.len());
        let index = state.threads;
        state.threads += usize::from(needs_thread);
        let (stack_bytes, is_expected) = (state.stack_bytes, self.is_expecting.swap(false, Relaxed));
        drop(state);
        if needs_thread {
            spawn_with_stack(self.name, stack_bytes, move || self.serve(index));
        } else if !is_expected {
            self.has_jobs.notify_one();
        }
    }

    fn expect_job(&self) {
        const NANOSECONDS: u64 = 20_000;
        let end = time::monotonic() + NANOSECONDS;
        while self.is_expecting.load(Relaxed) && time::monotonic() < end {
            std::hint::spin_loop();
        }
    }

    fn serve(&self, index: usize) {
        activity::open_account(self.kind, index, Activity::Emulator);
        let mut state = self.state.lock();
        loop {
            let job = if state.running < state.size { state.jobs.pop() } else { None };
            if let Some(job) = job {
                state.running += 1;
                parking_lot::MutexGuard::unlocked(&mut state, job);
                state.running -= 1;
                // A process that has had one answer often asks again at once.
                if state.jobs.len() == 0 && super::online() > 1 && !self.is_expecting.swap(true, Relaxed) {
                    parking_lot::MutexGuard::unlocked(&mut state, || self.expect_job());
                    self.is_expecting.store(false, Relaxed);
                }
            } else {
                let _asleep = activity::sleep();
                self.has_jobs.wait(&mut state);
            }
        }
    }
}

fn announce(pid: Pid, is_start: bool) {
    observer::announce_for(pid, || {
        Box::new(move |cx| cx.observe(kinds::SCHEDULING, || Event::Dirty { is_start }))
    });
}

impl Context {
    /// Runs `work` in the pool, and ends the BIF with what `finish` makes of its result. The process
    /// handles signals meanwhile. If one kills it, the result is dropped.
    pub fn run_dirty<T: Send + 'static>(
        &self,
        pool: &'static Pool,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl for<'a> FnOnce(&'a Context, T) -> BifResult<'a> + Send + 'static,
    ) -> Raise<'_> {
        let pid = self.process().pid;
        CALLS.lock().insert(pid, Vec::new());
        self.wait_for_answer(|responder| {
            pool.submit_at(
                self.process().priority.get(),
                Box::new(move || {
                    announce(pid, true);
                    let result = work();
                    announce(pid, false);
                    let actions = CALLS.lock().remove(&pid);
                    actions.into_iter().flatten().for_each(|action| action());
                    responder.respond(move |cx| finish(cx, result));
                }),
            );
        })
    }
}
