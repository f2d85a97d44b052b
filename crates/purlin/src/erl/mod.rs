//! What stock's `erl` script and `erlexec` do: from a command line and the environment to a running node.

mod command_line;
mod emulator_flags;
mod process;
mod sources;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::launch::Launch;
use crate::settings::{self, Settings, variable};
use crate::{Result, node};
use command_line::CommandLine;

/// A command line for `erl`, and how it was reached.
#[derive(Default)]
pub struct Erl {
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    /// `erlexec` takes its directories and name from the script that started it.
    is_erlexec: bool,
}

impl Erl {
    /// Starts with `flags`, which are separated by spaces.
    pub fn new(flags: &str) -> Erl {
        Erl::default().args(flags.split_whitespace())
    }

    pub fn erlexec() -> Erl {
        Erl { is_erlexec: true, ..Erl::default() }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Erl {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Erl {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Starts the node in place of this process, with none of the atoms and funs that this one has made.
    pub fn exec(self) -> Result<ExitCode> {
        Err(Command::new(env::current_exe()?)
            .arg0("erl")
            .args(self.arguments)
            .envs(self.environment)
            .exec()
            .into())
    }

    pub fn start(self) -> Result<ExitCode> {
        let line = CommandLine::parse(sources::gather(self.arguments)?)?;
        let settings = Settings::from_environment()?;
        let own = settings::root()?;
        if line.emulator.iter().any(|(name, _)| name == "V") {
            // Build tools match this text.
            eprintln!("Erlang (SMP,ASYNC_THREADS) (BEAM) emulator version {}", own.erts_version);
            return Ok(ExitCode::SUCCESS);
        }

        let inherited = |name| variable(name).filter(|_| self.is_erlexec);
        let root =
            inherited("ROOTDIR").or(variable("ERL_ROOTDIR")).map_or(own.directory.clone(), PathBuf::from);
        let bindir = inherited("BINDIR").map_or(own.bindir.clone(), PathBuf::from);
        let program = inherited("PROGNAME").unwrap_or("erl".into());
        let init = init_arguments(&root, &bindir, &program, line.init);
        if line.show || line.show_only {
            show(&line.emulator, &init)?;
        }

        let mut environment = settings::for_children();
        environment.extend([
            ("PATH".into(), search_path(&root, &bindir)?),
            ("ROOTDIR".into(), root.clone().into()),
            ("BINDIR".into(), bindir.clone().into()),
            ("EMU".into(), "beam".into()),
            ("PROGNAME".into(), program),
        ]);
        process::export(environment.into_iter().chain(self.environment).chain(line.environment));
        let emulator = emulator_flags::interpret(line.emulator)?;
        if line.show_only {
            return Ok(ExitCode::SUCCESS);
        }
        if line.needs_epmd {
            let epmd = line.epmd.map_or_else(|| bindir.join("epmd"), PathBuf::from);
            // One may be running already; if none is, `net_kernel` reports it.
            _ = Command::new(epmd).arg("-daemon").status();
        }
        if line.detached {
            process::detach()?;
        }

        Ok(node::start(Launch {
            root,
            preloaded: own.preloaded(),
            libcrypto: own.libcrypto(),
            erts_version: own.erts_version,
            init_arguments: init.into_iter().map(OsString::into_vec).collect(),
            emulator,
            jit: settings.jit,
            own_compiler: settings.own_compiler,

            gc_stress: settings.gc_stress,
            can_attach: settings.can_attach,
        }))
    }
}

fn init_arguments(root: &Path, bindir: &Path, program: &OsString, given: Vec<OsString>) -> Vec<OsString> {
    let mut init: Vec<OsString> = vec!["-root".into(), root.into(), "-bindir".into(), bindir.into()];
    init.extend(["-progname".into(), program.clone(), "--".into()]);
    for (flag, name) in [("-home", "HOME"), ("-epmd_port", "ERL_EPMD_PORT")] {
        init.extend(variable(name).into_iter().flat_map(|value| [flag.into(), value]));
    }
    init.push("--".into());
    init.extend(given);
    init
}

/// `PATH` with this node's commands first, so that its children find the same `erl`.
fn search_path(root: &Path, bindir: &Path) -> Result<OsString> {
    let inherited = variable("PATH");
    let others: Vec<_> = inherited.iter().flat_map(env::split_paths).filter(|path| path != bindir).collect();
    let bin = (!others.iter().any(|path| path.starts_with(root))).then(|| root.join("bin"));
    Ok(env::join_paths([bindir.to_owned()].into_iter().chain(bin).chain(others))?)
}

/// Prints the runtime's arguments, one a line.
fn show(emulator: &[(String, String)], init: &[OsString]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    for (name, value) in emulator {
        writeln!(output, "-{name}{value}")?;
    }
    writeln!(output, "--")?;
    init.iter().try_for_each(|argument| output.write_all(&[argument.as_bytes(), b"\n"].concat()))
}
