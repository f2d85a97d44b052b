//! The virtual machine: processes and their schedulers, loaded code, and the interpreter.

extern crate self as purlin_vm;

pub mod bif;
mod boot;
mod brief_lock;
pub mod code;
pub mod execution;
pub mod instructions;
pub mod native;
pub mod observer;
pub mod process;
pub mod scheduler;
pub mod time;
pub mod timer;

pub use bif::{Bif, BifResult, Class, Raise, bif};
pub use boot::{BootError, BootSettings, PRELOADED, boot};
pub use execution::Context;
