//! The BIFs for processes, the signals between them, timers and time. Linking this crate declares them.

mod dictionary;
mod exit;
pub mod flags;
pub mod halt;
mod identity;
mod info;
mod links;
mod monitors;
mod names;
pub mod nif_activity;
mod nodes;
mod options;
mod scheduling;
mod send;
mod spawn;
mod suspend;
mod system_tasks;
pub mod time;
pub mod time_warp;
mod timers;
mod trace_tokens;

pub use identity::next_unique_integer;
pub use info::{collection_sizes, inspect};
