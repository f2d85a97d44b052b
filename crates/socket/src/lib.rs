//! The natives of `prim_socket` and `prim_net`, which are behind the `socket` and `net` modules.
//!
//! An operation is tried at once, on the caller's scheduler. If it would block, the caller joins one of the
//! socket's two queues, and is sent a `select` message when it should try again.

mod address;
mod connection;
mod control;
mod info;
mod ioctl;
mod lifecycle;
mod names;
mod net;
mod options;
mod poller;
mod queue;
mod receive;
mod send;
mod socket;
mod terms;
mod type_of_service;
