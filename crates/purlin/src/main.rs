//! The `purlin` command. Whatever runs Erlang becomes an `erl` command line, then a [`launch::Launch`].

mod allocator;
mod commands;
mod erl;
mod launch;
mod node;
mod settings;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

/// An error is a message for the user.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    commands::dispatch(&arguments).unwrap_or_else(|error| {
        eprintln!("purlin: {error}");
        ExitCode::FAILURE
    })
}

/// Puts the name of a file before an error about it.
fn about<E: std::fmt::Display>(file: &Path) -> impl Fn(E) -> String {
    move |cause| format!("{}: {cause}", file.display())
}
