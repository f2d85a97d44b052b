//! Loaded code.
