//! Chooses the command, from the name of the link that was called or from the first argument.

mod erlc;
mod escript;
mod inspect;
mod links;
mod precompile;
mod run;
mod tools;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};

use crate::Result;
use crate::erl::Erl;

const SETTINGS_HELP: &str = "\
Environment:
  PURLIN_OTP_ROOT   The Erlang/OTP 29 whose libraries to use (default: found or downloaded)
  PURLIN_CACHE_DIR  Where downloads and native code are kept (default: the user's cache directory)
  PURLIN_COMPILER   Which compiler reads Erlang source: otp (default) or purlin
  PURLIN_JIT        auto (default), off, eager or stress
  PURLIN_JIT_QUICK  Modules, with commas between, that are compiled but not optimized; or all
  PURLIN_ATTACH     on (default), or off to keep top, profile and explain out of a node
  PURLIN_GC_STRESS  1 collects garbage at every safepoint";

pub fn dispatch(arguments: &[OsString]) -> Result<ExitCode> {
    // OTP's commands have a syntax of their own, so their arguments pass through untouched.
    for (position, name) in arguments.iter().take(2).enumerate() {
        let name = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
        if name == "epmd" {
            return Ok(purlin_epmd::run(&arguments[position + 1..]));
        }
        if name == "erlc" {
            return erlc::erlc(&arguments[position + 1..]);
        }
        if let Some(erl) = otp_command(&name, &arguments[position + 1..]) {
            return erl?.start();
        }
    }
    let words = |matches: &ArgMatches| {
        matches.get_raw("words").into_iter().flatten().map(OsString::from).collect::<Vec<_>>()
    };
    match interface().get_matches_from(arguments).subcommand() {
        Some(("run", matches)) => run::run(&words(matches))?.start(),
        Some(("exec", matches)) => links::exec(&words(matches)),
        Some(("precompile", matches)) => {
            precompile::precompile(matches.get_one::<PathBuf>("DIR").expect("DIR is required"))
        }
        Some(("shims", matches)) => links::shims(matches.get_one::<PathBuf>("DIR").expect("DIR is required")),
        Some(("top", matches)) => inspect::top(matches),
        Some(("profile", matches)) => inspect::profile(matches),
        Some(("explain", matches)) => inspect::explain(matches),
        _ => Err("the command must be the first argument".into()),
    }
}

fn otp_command(name: &str, arguments: &[OsString]) -> Option<Result<Erl>> {
    Some(match name {
        "erl" => Ok(Erl::default().args(arguments)),
        "erlexec" => Ok(Erl::erlexec().args(arguments)),
        "escript" => Ok(escript::escript(arguments)),
        "ct_run" => Ok(tools::ct_run(arguments)),
        "dialyzer" => Ok(tools::dialyzer(arguments)),
        "typer" => Ok(tools::typer(arguments)),
        _ => return None,
    })
}

fn interface() -> Command {
    let words = |first: &'static str| {
        let words = Arg::new("words").value_names([first, "ARG"]).num_args(1..).required(true);
        words.trailing_var_arg(true).value_parser(value_parser!(OsString))
    };
    Command::new("purlin")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(env!("CARGO_PKG_VERSION"))
        .after_help(SETTINGS_HELP)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            Command::new("run")
                .about("Run main/1 or main/0 of an .erl, .core or .beam file, or an escript")
                .arg(words("FILE")),
            Command::new("erl").about("Start a node"),
            Command::new("erlc").about("Compile files"),
            Command::new("escript").about("Run a script"),
            Command::new("epmd").about("Run or ask the daemon that maps node names to ports"),
            Command::new("ct_run").about("Run Common Test"),
            Command::new("dialyzer").about("Run Dialyzer"),
            Command::new("typer").about("Run TypEr"),
            Command::new("precompile")
                .about("Put native code inside the .beam files of a build or release")
                .arg(Arg::new("DIR").required(true).value_parser(value_parser!(PathBuf)))
                .arg(
                    Arg::new("cpu")
                        .long("cpu")
                        .value_name("LEVEL")
                        .help("The least processor that the code runs on")
                        .value_parser(["x86-64-v3"])
                        .default_value("x86-64-v3"),
                ),
            Command::new("shims")
                .about("Make links named erl, erlc, escript and so on in a directory")
                .arg(Arg::new("DIR").required(true).value_parser(value_parser!(PathBuf))),
            Command::new("exec").about("Run a command with those links first on PATH").arg(words("COMMAND")),
        ])
        .subcommands(inspect::interfaces())
}
