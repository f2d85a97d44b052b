//! Distribution. OTP's `net_kernel` sets up connections and shakes hands; this crate runs them from there.
//!
//! - [`wire`] is the format of packets.
//! - [`connection`] queues what goes out, and turns what comes in into signals.
//! - [`process`] is what a process knows of other nodes, and what its BIFs ask for.
//! - [`node`] names this node and holds the table of connections.

mod bifs;
mod connection;
mod node;
mod process;
mod subscriptions;
mod wire;

pub use connection::{Connection, busy_limit, set_busy_limit};
pub use node::{
    KnownNode, connect, controllers, describe, is_alive, is_connected, is_node_name, known_nodes, other_node,
    start,
};
pub use process::links::{link, linked, unlink};
pub use process::monitors::{demonitor_node, monitor, monitor_node, watched, watchers};
pub use process::send::{SendOptions, exit, send, set_group_leader};
pub use process::spawn::{Child, Replies, SpawnRequest, abandon, parent, spawn};
pub use subscriptions::subscribe;
