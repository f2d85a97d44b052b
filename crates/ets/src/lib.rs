//! Terms that processes share: ETS tables and persistent terms.

mod bifs;
mod persistent;
mod registry;
pub mod spec;
mod store;
mod table;

pub use registry::{memory_bytes, summaries, table_count};
