//! `epmd`, the daemon that maps the names of a host's nodes to their ports, and its command-line client.

mod client;
mod options;
mod registry;
mod server;

use std::ffi::OsString;
use std::process::ExitCode;

use options::{Options, USAGE};

/// The first byte of each request and response.
mod code {
    pub const DUMP: u8 = b'd';
    pub const KILL: u8 = b'k';
    pub const NAMES: u8 = b'n';
    pub const STOP: u8 = b's';
    pub const REGISTERED: u8 = 118;
    pub const PORT_FOUND: u8 = 119;
    pub const REGISTER: u8 = 120;
    /// For nodes older than OTP 23, whose creation is 1 to 3.
    pub const REGISTERED_OLD: u8 = 121;
    pub const FIND_PORT: u8 = 122;
}

/// Runs the command. No other thread may be running.
pub fn run(arguments: &[OsString]) -> ExitCode {
    let options = match Options::parse(arguments) {
        Ok(options) => options,
        Err(problem) => {
            eprintln!("epmd: {problem}\n{USAGE}");
            return ExitCode::FAILURE;
        }
    };
    let outcome = match &options.request {
        Some(request) => client::ask(options.port, request),
        None => server::serve(options),
    };
    outcome.unwrap_or_else(|problem| {
        eprintln!("epmd: {problem}");
        ExitCode::FAILURE
    })
}
