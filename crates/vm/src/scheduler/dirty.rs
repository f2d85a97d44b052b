//! Threads for work that would hold up a scheduler. They start when they are first needed.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use super::spawn_with_stack;
use crate::{BifResult, Context, Raise};

/// For long computations.
pub static DIRTY_CPU: Pool = Pool::new("dirty cpu", 1);
/// For calls that block.
pub static DIRTY_IO: Pool = Pool::new("dirty io", 10);

pub struct Pool {
    name: &'static str,
    state: Mutex<State>,
    has_jobs: Condvar,
}

struct State {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    size: usize,
    stack_bytes: usize,
    threads: usize,
    running: usize,
}

impl Pool {
    const fn new(name: &'static str, size: usize) -> Pool {
        let state = Mutex::new(State { jobs: VecDeque::new(), size, stack_bytes: 0, threads: 0, running: 0 });
        Pool { name, state, has_jobs: Condvar::new() }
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

    pub fn submit(&'static self, job: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        state.jobs.push_back(Box::new(job));
        let needs_thread = state.threads < state.size.min(state.running + state.jobs.len());
        state.threads += usize::from(needs_thread);
        let stack_bytes = state.stack_bytes;
        drop(state);
        if needs_thread {
            spawn_with_stack(self.name, stack_bytes, || self.serve());
        } else {
            self.has_jobs.notify_one();
        }
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            let job = if state.running < state.size { state.jobs.pop_front() } else { None };
            if let Some(job) = job {
                state.running += 1;
                parking_lot::MutexGuard::unlocked(&mut state, job);
                state.running -= 1;
            } else {
                self.has_jobs.wait(&mut state);
            }
        }
    }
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
        self.wait_for_answer(|responder| {
            pool.submit(move || {
                let result = work();
                responder.respond(move |cx| finish(cx, result));
            });
        })
    }
}
