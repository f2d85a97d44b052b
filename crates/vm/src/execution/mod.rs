//! Running one process: its registers, stack and memory, the interpreter, and the way into native code.
//!
//! A scheduler owns a [`Context`]. It [`enter`](Context::enter)s a process, [`run`](Context::run)s it
//! until it pauses, and [`leave`](Context::leave)s it. Between those calls the process is *at rest*:
//! every term that it uses is known, so it can be collected and inspected.

mod collect;
mod context;
mod dispatch;
mod exception;
mod exits;
mod interpreter;
pub mod sampling;
mod saved_calls;
mod stack;
pub mod trace;
mod watched;

pub use collect::{Collection, MemoryUse, collection_totals, set_gc_stress};
pub(crate) use context::MAX_HELPER_ARGUMENTS;
pub use context::{Context, Execution, TIME_SLICE, offsets};
pub use dispatch::Pause;
pub use interpreter::passes;
