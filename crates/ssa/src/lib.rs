//! The SSA form of a function, and the passes that optimize it.
//!
//! Terms are abstract and the stack is implicit. Code may *speculate*: a guard that fails leaves for
//! the interpreter, which starts again from the last [`Op::Checkpoint`] before it in the block. So
//! nothing between a checkpoint and its guards has a side effect.

#[macro_use]
mod text;

pub mod cfg;
mod function;
mod op;
pub mod passes;
mod types;
mod verify;

pub use function::{Block, BlockData, Function, Inst, Operation, Value, Values};
pub use op::*;
pub use text::parse;
pub use types::{Kinds, Type};
pub use verify::verify;
