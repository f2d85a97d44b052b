//! Hashes of terms: a fast one for the runtime, and the portable ones that programs can call.

mod internal;
mod portable;

pub use internal::internal;
pub use portable::{phash, phash2};
