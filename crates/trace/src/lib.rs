//! Tracing. Linking this crate declares its BIFs, and the VM reports to it through `purlin_vm::observer`.

mod calls;
mod control;
mod events;
mod exits;
mod flags;
mod info;
mod match_spec;
mod messages;
mod monitor;
mod patterns;
mod ports;
mod profile;
pub mod sequential;
mod session;
mod system_profile;
mod tracee;
mod tracer;

pub use events::install;
pub use match_spec::CONTROL_WORD;
pub use patterns::code_replaced;
