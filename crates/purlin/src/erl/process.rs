//! Changes to this OS process that are sound only before the runtime starts its threads.

use std::ffi::OsString;
use std::{env, io};

pub fn export(variables: impl Iterator<Item = (OsString, OsString)>) {
    for (name, value) in variables {
        // SAFETY: no other thread is running, so none is reading the environment.
        unsafe { env::set_var(name, value) };
    }
}

/// Goes on in the background, in a new session, with the standard streams on `/dev/null`.
pub fn detach() -> io::Result<()> {
    // SAFETY: no other thread is running, so the forked child inherits no held lock.
    match unsafe { libc::daemon(1, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
