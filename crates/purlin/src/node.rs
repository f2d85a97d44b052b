//! Starts the runtime.

use std::process::ExitCode;

use crate::launch::Launch;

pub fn start(launch: Launch) -> ExitCode {
    eprintln!("purlin: cannot boot {}: no runtime is linked into this build", launch.root.display());
    ExitCode::FAILURE
}
