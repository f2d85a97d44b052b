//! Hashes of terms: a fast one for the runtime, and the portable ones that programs can call.

mod internal;

pub use internal::internal;
