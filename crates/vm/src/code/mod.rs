//! Loaded code: modules, their functions, and the bytecode that those are translated to when first called.

pub mod bytecode;
mod function;
mod module;
pub mod nif;
pub mod profile;
mod reroute;
mod table;
mod translate;
pub mod watch;

pub use function::Function;
pub use module::{LoadError, Module, RecordType};
pub use reroute::reroute_exports;
pub use table::*;
