//! Sorts `erl`'s arguments into those for the launcher, the emulator and `init`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use super::emulator_flags;
use super::sources::Arguments;
use crate::Result;

#[derive(Default)]
pub struct CommandLine {
    /// Each `+X` flag without its `+`, and its value.
    pub emulator: Vec<(String, String)>,
    pub init: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    pub detached: bool,
    pub needs_epmd: bool,
    pub epmd: Option<OsString>,
    /// `-emu_args` and `-emu_args_exit`.
    pub show: bool,
    pub show_only: bool,
}

impl CommandLine {
    pub fn parse(arguments: Arguments) -> Result<CommandLine> {
        let mut line = CommandLine::default();
        let (mut named, mut start_epmd) = (false, true);
        let mut rest = arguments.flags.into_iter().peekable();
        while let Some(argument) = rest.next() {
            let flag = argument.to_string_lossy().into_owned();
            let mut value =
                || rest.next_if(|next| next != "--").ok_or_else(|| format!("{flag} needs a value"));
            match flag.as_str() {
                "-env" => {
                    let (name, text) = (value()?, value()?);
                    if name.is_empty() || name.as_bytes().contains(&b'=') {
                        return Err(format!("-env: `{}` cannot name a variable", name.display()).into());
                    }
                    line.environment.push((name, text));
                }
                "-name" | "-sname" => {
                    named = true;
                    line.init.extend([argument, value()?]);
                }
                "-boot" | "-config" | "-configfd" | "-proto_dist" => line.init.extend([argument, value()?]),
                "-start_epmd" => {
                    let text = value()?;
                    let parsed = text.to_string_lossy().parse::<bool>();
                    start_epmd &= parsed.map_err(|_| "-start_epmd must be true or false")?;
                    line.init.extend([argument, text]);
                }
                "-no_epmd" => {
                    start_epmd = false;
                    line.init.push(argument);
                }
                "-epmd" => line.epmd = Some(value()?),
                "-emu_args" => line.show = true,
                "-emu_args_exit" => line.show_only = true,
                // These choose among stock's emulators.
                "-emu_type" | "-emu_flavor" => _ = value()?,
                "-smp" => _ = rest.next_if(|next| next == "enable" || next == "auto"),
                "-smpenable" | "-smpauto" | "-keep_window" => {}
                "-version" => line.emulator.push(("V".into(), String::new())),
                "-noinput" => line.add("-noshell -noinput"),
                "-detached" => {
                    line.detached = true;
                    line.add("-detached -noshell -noinput");
                }
                "-make" | "-compile" => {
                    let task = if flag == "-make" { "make all_or_nothing" } else { "c lc_batch" };
                    line.add(&format!("-noshell -noinput -s {task}"));
                    line.emulator.push(("B".into(), String::new()));
                    if flag == "-make" {
                        line.add("-s erlang halt");
                        break;
                    }
                }
                _ if flag.starts_with('+') => {
                    line.emulator.push(emulator_flags::take(&flag[1..], &mut rest)?)
                }
                _ => line.init.push(argument),
            }
        }
        line.needs_epmd = named && start_epmd;
        if !arguments.script.is_empty() {
            line.add("-noshell");
            line.init.extend(arguments.script);
        }
        if !arguments.extra.is_empty() {
            line.add("-extra");
            line.init.extend(arguments.extra);
        }
        Ok(line)
    }

    fn add(&mut self, words: &str) {
        self.init.extend(words.split(' ').map(OsString::from));
    }
}
