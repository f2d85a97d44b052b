//! What a scheduler holds while it runs a process.

use std::ops::Deref;

use purlin_term::{Atom, Callable, Heap, Term};

use super::Collection;
use crate::bif::{Schedule, Target};
use crate::process::Process;
use crate::{Class, Raise, scheduler};

/// The reductions that a process gets each time it is scheduled.
pub const TIME_SLICE: i64 = 16_000;

/// Why [`Context::run`] returned.
pub enum Pause<'a> {
    /// The process can run on.
    Yield,
    /// A BIF asked to wait. Running the process again calls that BIF's continuation.
    Wait,
    /// The first function returned (`normal`), or `Raise::terminate` was used.
    Exit { reason: Term<'a> },
    /// An exception had no handler. `reason` is as raised, and `trace` is its stack trace.
    Uncaught { class: Class, reason: Term<'a>, trace: Term<'a> },
}

/// A process's memory, in words.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryUse {
    pub young_capacity: usize,
    pub young_used: usize,
    pub old_capacity: usize,
    pub old_used: usize,
    pub stack_capacity: usize,
    pub stack_used: usize,
    pub off_heap_bytes: usize,
    pub minor_collections: usize,
}

/// The stack, heaps and saved registers of a process. Dropping it frees them.
pub struct Execution {}

/// The registers of one scheduler, with the process that it has entered. It dereferences to that
/// process's heap.
pub struct Context {
    heap: Heap,
    process: Option<Box<Process>>,
    pub scheduler: scheduler::Local,
}

impl Deref for Context {
    type Target = Heap;

    #[inline(always)]
    fn deref(&self) -> &Heap {
        &self.heap
    }
}

#[allow(unused_variables)]
impl Execution {
    /// A process that will call `callable` with copies of `arguments`.
    pub fn new(callable: &'static Callable, arguments: &[Term<'_>]) -> Execution {
        todo!()
    }

    /// Sets `min_heap_size`.
    pub fn set_min_heap_words(&self, words: usize) {
        todo!()
    }
}

#[allow(unused_variables)]
impl Context {
    pub fn new(scheduler: scheduler::Local) -> Box<Context> {
        todo!()
    }

    /// Takes over a process, and gives it a full time slice.
    pub fn enter(&mut self, process: Box<Process>) {
        todo!()
    }

    pub fn leave(&mut self) -> Box<Process> {
        todo!()
    }

    /// Runs the process until it pauses.
    pub fn run(&mut self) -> Pause<'_> {
        todo!()
    }

    /// Collects the process, which is at rest.
    pub fn collect(&mut self, collection: Collection) {
        todo!()
    }

    #[inline(always)]
    pub fn process(&self) -> &Process {
        todo!()
    }

    /// Counts work against the time slice. One reduction is about one function call.
    #[inline(always)]
    pub fn charge(&self, reductions: usize) {
        todo!()
    }

    /// What is left of the time slice. At 0 or below, the process yields at its next call.
    #[inline(always)]
    pub fn reductions_left(&self) -> i64 {
        todo!()
    }

    /// Ends the time slice, without counting what was left as used.
    pub fn end_time_slice(&self) {
        todo!()
    }

    /// All the reductions that the process has used.
    pub fn reductions_used(&self) -> u64 {
        todo!()
    }

    pub fn memory_use(&self) -> MemoryUse {
        todo!()
    }

    /// The function that the process is in. This and the next two work at rest and in an `Any` BIF.
    pub fn current_function(&self) -> Option<(Atom, Atom, usize)> {
        todo!()
    }

    /// As `process_info(_, current_stacktrace)` gives it.
    pub fn current_stacktrace(&self) -> Term<'_> {
        todo!()
    }

    /// Whether the process is running the old code of `module`, as `check_process_code` asks.
    pub fn runs_old_code(&self, module: Atom) -> bool {
        todo!()
    }

    pub(crate) fn transfer<'a>(
        &'a self,
        target: Target,
        arguments: &[Term<'a>],
        schedule: Schedule,
    ) -> Raise<'a> {
        todo!()
    }

    pub(crate) fn put_raise<'a>(&'a self, raise: Raise<'a>) {
        todo!()
    }

    pub(crate) fn take_raise(&self) -> Raise<'_> {
        todo!()
    }
}
