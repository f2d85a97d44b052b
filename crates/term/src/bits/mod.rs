//! Bitstrings: how they are stored, sliced and appended to.

mod bytes;
pub mod segment;
mod slice;
mod storage;

pub use bytes::{compare_bytes, copy_bytes, same_bytes};
pub use slice::BitSlice;
pub(crate) use storage::rebase;
pub use storage::{Binary, Bits, Cursor, MAX_BITS};
