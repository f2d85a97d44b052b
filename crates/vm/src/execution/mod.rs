//! Running one process: its registers, stack and memory, the interpreter, and the way into native code.
//!
//! A scheduler owns a [`Context`]. It [`enter`](Context::enter)s a process, [`run`](Context::run)s it
//! until it pauses, and [`leave`](Context::leave)s it. Between those calls the process is *at rest*:
//! every term that it uses is known, so it can be collected and inspected.

mod context;

pub use context::{Context, Execution, MemoryUse, Pause, TIME_SLICE};

/// What a scheduler asks of a collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Minor,
    /// Both generations. This also copies the condemned literals that the process uses.
    Full,
    /// A full collection that leaves no spare room, for a process that will be idle.
    Shrink,
}
