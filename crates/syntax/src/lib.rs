//! Erlang source, from bytes to a typed syntax tree. This crate does no I/O.
//!
//! ```text
//! bytes ─ scan ─ tokens ─ preprocess ─ parse ─ ast ─ abstract_format ─ terms
//! ```

pub mod abstract_format;
pub mod ast;
pub mod builtins;
pub mod evaluate;
mod parse;
pub mod preprocess;
pub mod print;
mod problem;
pub mod scan;

pub use parse::{parse_expression, parse_term};
pub use problem::{Describe, Problem};
