//! `erl_nif.h`, binary-compatible with stock's, and `erlang:load_nif/2`.
//!
//! The `enif_` functions are called only from C. Their parameter types state what the manual of
//! `erl_nif` requires of the caller, which is the ground of every `unsafe` block here.

mod binaries;
mod call;
mod env;
mod ffi;
mod halt;
mod library;
mod maps;
mod monitors;
mod processes;
mod resources;
mod select;
mod shared_object;
mod system;
mod terms;
mod text;
mod threads;
mod vectors;

pub use shared_object::set_libcrypto;
