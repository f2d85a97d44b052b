//! Erlang source, from bytes to a typed syntax tree. This crate does no I/O.

pub mod ast;
