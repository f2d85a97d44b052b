//! What Erlang code calls to reach the world outside the node: files, the terminal, ports and the OS.

mod buffer;
pub mod descriptor;
mod display;
mod environment;
pub mod file;
pub mod names;
pub mod net;
pub mod port;
pub mod reply;
pub mod signals;
mod tty;

pub use environment::VARIABLES;
