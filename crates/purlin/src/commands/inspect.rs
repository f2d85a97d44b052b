//! The arguments of `purlin top`, `purlin profile` and `purlin explain`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command, value_parser};
use purlin_inspect::explain::{self, Experience, Stage};
use purlin_inspect::profile::{self, Subject};
use purlin_inspect::top::{self, Output};

use crate::Result;

const STAGES: [(&str, Stage); 5] = [
    ("core", Stage::Core),
    ("beam", Stage::Beam),
    ("ssa", Stage::Ssa),
    ("lir", Stage::Lir),
    ("asm", Stage::Asm),
];

pub fn interfaces() -> [Command; 3] {
    let flag = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
    };
    let option = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let pid = |help| option("pid", "PID", help).value_parser(value_parser!(u32));
    let top =
        Command::new("top").about("Watch the processes, schedulers and memory of a running node").args([
            Arg::new("PID")
                .help("The node's OS pid (default: your only node)")
                .value_parser(value_parser!(u32)),
            flag("once", "Print one snapshot"),
            flag("json", "Print one snapshot as JSON").conflicts_with("once"),
        ]);
    let profile =
        Command::new("profile").about("Find the hottest functions of a command or a running node").args([
            option(
                "output",
                "FILE",
                "Also write a flame graph (.svg), folded stacks (.folded) or speedscope's .json",
            )
            .short('o')
            .value_parser(value_parser!(PathBuf)),
            flag("by-process", "Split the profile by process"),
            pid("Attach to this node"),
            option("seconds", "N", "Stop after this long (default: at Ctrl-C)")
                .value_parser(value_parser!(u64))
                .conflicts_with("COMMAND"),
            Arg::new("COMMAND").num_args(1..).trailing_var_arg(true).value_parser(value_parser!(OsString)),
        ]);
    let explain =
        Command::new("explain").about("Show what the compilers make of a module or a function").args([
            Arg::new("FILE").required(true).value_parser(value_parser!(PathBuf)),
            Arg::new("function").value_name("FUNCTION/ARITY").value_parser(function),
            option("stage", "STAGE", "What to show")
                .value_parser(STAGES.map(|stage| stage.0))
                .default_value("ssa"),
            flag("passes", "Show the SSA after each pass that changes it"),
            flag("cfg", "Print the control-flow graph, for Graphviz"),
            pid("Use the code and the profile of this running node"),
            option("run", "EXPRESSION", "Evaluate this first, to get a profile").conflicts_with("pid"),
            (Arg::new("include").short('I').value_name("DIR").help("Look for include files here too"))
                .action(ArgAction::Append)
                .value_parser(value_parser!(PathBuf)),
        ]);
    [top, profile.group(ArgGroup::new("subject").args(["pid", "COMMAND"]).required(true)), explain]
}

fn function(text: &str) -> std::result::Result<(String, u32), &'static str> {
    let parsed = text.rsplit_once('/').and_then(|(name, arity)| Some((name.into(), arity.parse().ok()?)));
    parsed.ok_or("expected a name and an arity, such as sum/2")
}

pub fn top(matches: &ArgMatches) -> Result<ExitCode> {
    let output = match (matches.get_flag("once"), matches.get_flag("json")) {
        (true, _) => Output::Once,
        (_, true) => Output::Json,
        _ => Output::Live,
    };
    top::run(matches.get_one("PID").copied(), output).map(|()| ExitCode::SUCCESS)
}

pub fn profile(matches: &ArgMatches) -> Result<ExitCode> {
    let subject = match matches.get_one("pid") {
        Some(&pid) => Subject::Node(pid, matches.get_one("seconds").copied().map(Duration::from_secs)),
        None => {
            let words: Vec<_> = matches.get_many("COMMAND").into_iter().flatten().cloned().collect();
            Subject::Command(super::links::command(&words)?)
        }
    };
    let output = matches.get_one("output").cloned();
    profile::run(subject, &profile::Options { output, by_process: matches.get_flag("by-process") })
}

pub fn explain(matches: &ArgMatches) -> Result<ExitCode> {
    let stage =
        STAGES.iter().find(|stage| matches.get_one::<String>("stage").is_some_and(|name| name == stage.0));
    let node = matches.get_one("pid").copied().map(Experience::Node);
    let options = explain::Options {
        file: matches.get_one("FILE").cloned().expect("FILE is required"),
        function: matches.get_one("function").cloned(),
        stage: stage.expect("the stage has been checked").1,
        after_each_pass: matches.get_flag("passes"),
        as_graph: matches.get_flag("cfg"),
        experience: node
            .or(matches.get_one("run").cloned().map(Experience::Expression))
            .unwrap_or(Experience::None),
        includes: matches.get_many("include").into_iter().flatten().cloned().collect(),
    };
    explain::run(&options).map(|()| ExitCode::SUCCESS)
}
