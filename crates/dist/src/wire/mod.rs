//! What two connected nodes say to each other. A packet is a header, a control tuple, and perhaps a payload.

pub mod control;
mod flags;
pub mod header;

pub use flags::Flags;

/// The peer has broken the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;
