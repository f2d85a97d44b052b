//! Processes.

pub mod receive;

use purlin_term::memory::Collector;
use purlin_term::{Atom, Pid};

use crate::execution::{Execution, MemoryUse};

/// The state of a process that only the scheduler running it touches.
pub struct Process {
    pub pid: Pid,
    pub execution: Execution,
}

impl Process {
    /// Shows the collector every heap term that this struct holds outside `execution`.
    pub fn visit_roots(&mut self, _collector: &mut Collector, _full: bool) {}

    /// Called after each collection. False means that `max_heap_size` kills the process.
    pub fn after_collection(&self, _memory: &MemoryUse) -> bool {
        true
    }

    /// The module that is called for undefined functions.
    pub fn error_handler(&self) -> Atom {
        purlin_term::atom!("error_handler")
    }
}
