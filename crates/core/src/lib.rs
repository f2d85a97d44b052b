//! Core Erlang, the small language between Erlang source and SSA.
//!
//! A tree lives in an [`Arena`], and its nodes are `Copy`. Walks recurse, so they need a compiler's stack.

mod arena;
mod bits;
mod builtin;
mod evaluate;
mod key;
mod receive;
mod term_text;
mod terms;
pub mod text;
mod tree;
mod walk;

pub use arena::{Arena, Names, generated_name};
pub use bits::{BitBuffer, SegmentFault};
pub use builtin::{Builtin, BuiltinKind};
pub use key::Key;
pub use term_text::Readable;
pub use terms::{Malformed, module_from_term, module_to_term};
pub use tree::*;
pub use walk::Occurrence;
