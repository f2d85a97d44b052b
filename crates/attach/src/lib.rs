//! The socket through which `purlin top`, `profile` and `explain` look inside a running node.
//!
//! One thread waits in `accept`, and nothing else runs until a client comes. No Erlang process or port has a part in it.

mod census;
pub mod directory;
mod inspection;
mod profile;
pub mod protocol;
mod server;
mod snapshot;
mod supervision;

pub use inspection::{chosen, explain};
pub use profile::profile_into;
pub use server::listen;
