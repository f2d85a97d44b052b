//! Terms that processes share: ETS tables and persistent terms.

mod bifs;
mod lock;
mod names;
mod persistent;
mod registry;
pub mod spec;
mod store;
mod table;

pub use persistent::each_persistent_term;
pub use registry::{Summary, describe, memory_bytes, summaries, table_count};
