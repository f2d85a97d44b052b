//! What Erlang code calls to reach the world outside the node: files, the terminal, ports and the OS.

mod buffer;
mod descriptor;
mod display;
mod environment;
mod file;
pub mod names;
pub mod port;
mod reply;
pub mod signals;
mod tty;

pub use environment::VARIABLES;
