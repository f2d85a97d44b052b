//! `purlin shims` and `purlin exec`, which let other tools find Purlin as `erl`.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use purlin_otp::COMMANDS;

use crate::settings::{self, Settings, variable};
use crate::{Result, about};

pub fn shims(directory: &Path) -> Result<ExitCode> {
    let executable = env::current_exe()?;
    let links = COMMANDS.map(|command| directory.join(command));
    let is_shim = |link: &Path| link.read_link().is_ok_and(|to| to.file_name() == executable.file_name());
    if let Some(taken) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_shim(link)) {
        return Err(about(taken)("it exists and is not a link to Purlin; nothing was changed").into());
    }
    fs::create_dir_all(directory).map_err(about(directory))?;
    for link in &links {
        if is_shim(link) {
            fs::remove_file(link).map_err(about(link))?;
        }
        symlink(&executable, link).map_err(about(link))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// `words` is a program and its arguments, which will find the links first on `PATH`.
pub fn command(words: &[OsString]) -> Result<Command> {
    Settings::from_environment()?;
    let root = settings::root()?;
    let inherited = variable("PATH");
    let path = [root.directory.join("bin")].into_iter().chain(inherited.iter().flat_map(env::split_paths));
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("PATH", env::join_paths(path)?).envs(settings::for_children());
    Ok(command)
}

/// Returns only if the program cannot be started.
pub fn exec(words: &[OsString]) -> Result<ExitCode> {
    let error = command(words)?.exec();
    eprintln!("purlin: {}: {error}", words[0].display());
    // The codes that a shell gives.
    Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
}
