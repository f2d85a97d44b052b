//! `purlin top`, `purlin profile` and `purlin explain`: the clients of a node's attach socket.

mod connection;
pub mod explain;
pub mod profile;
mod text;
pub mod top;

/// An error is a message for the user.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
