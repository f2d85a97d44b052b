//! `prim_file`. Every call that may block runs on the dirty I/O pool.

mod cached;
mod handle;
mod info;
mod path;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub use handle::Handle;
use purlin_term::{FromTerm, Term};

/// A name as `internal_name2native` leaves it, with a NUL at the end.
struct NativePath(PathBuf);

impl FromTerm<'_> for NativePath {
    fn from_term(term: Term<'_>) -> Option<NativePath> {
        Some(NativePath(OsStr::from_bytes(term.as_binary()?.strip_suffix(&[0])?).into()))
    }
}
