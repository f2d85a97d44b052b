//! Runs the source compiler. It has the options, the files and the reports; the stages themselves do no I/O.
//!
//! ```text
//! preprocess ─ (parse transforms) ─ lint ─ docs ─ Core ─ BEAM code ─ chunks ─ file
//! ```
//!
//! [`compile`] never runs Erlang code. When that is needed it stops with a [`Need`], and its caller starts a
//! VM or tries again with the answer.

mod chunks;
mod docs;
mod environment;
pub mod erlc;
mod generate;
mod makedep;
mod options;
mod pipeline;
mod report;
mod table;

pub use environment::{Behaviour, Environment};
pub use pipeline::{Input, Need, Outcome, Product, compile};
use purlin_syntax::ast::STACK_BYTES;
pub use report::{Style, report};

/// Runs `work` on a thread whose stack is deep enough for any syntax tree.
pub fn on_compiler_stack<T: Send>(work: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
