//! The built-in functions that only compute on terms, one family a file.
//!
//! They register themselves, so a program only has to link this crate: `use purlin_bifs as _;`.

mod atomics;
mod atoms;
mod binary;
mod checksums;
mod debug;
mod external;
mod guards;
mod identifiers;
mod iodata;
mod lists;
mod maps;
mod math;
mod numbers;
mod operators;
pub mod packet;
mod re;
mod records;
mod support;
mod tuples;
mod unicode;
mod zlib;
mod zstd;
