//! A close look at one process, or at the code of one module.

use std::fmt::{self, Write};
use std::sync::mpsc;
use std::time::Duration;

use purlin_term::{Atom, Pid, Term};
use purlin_vm::Context;
use purlin_vm::code::{self, Module};
use purlin_vm::process::relations::Watched;
use purlin_vm::process::{self, table};

use crate::protocol::{Details, Line, Stage};

const LONGEST_TEXT: usize = 200;
const LONGEST_SECTION: usize = 20;
const PATIENCE: Duration = Duration::from_secs(2);

/// The start of a term's text.
pub fn brief(term: Term<'_>) -> String {
    struct Limited(String);

    impl Write for Limited {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fitting = text.floor_char_boundary(LONGEST_TEXT - self.0.len());
            self.0 += &text[..fitting];
            if fitting == text.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut text = Limited(String::new());
    if write!(text, "{term}").is_ok() { text.0 } else { text.0 + "…" }
}

/// The pid, and the registered name if there is one.
pub fn process_name(pid: Pid) -> String {
    table::name_of(pid).map_or_else(|| pid.term().to_string(), |name| format!("{} {name}", pid.term()))
}

pub fn details(pid: Pid) -> Result<Details, String> {
    let (sender, answer) = mpsc::channel();
    process::request(pid, move |target| target.into_iter().for_each(|cx| _ = sender.send(describe(cx))));
    answer.recv_timeout(PATIENCE).map_err(|error| match error {
        mpsc::RecvTimeoutError::Timeout => "the process is busy, and has not answered".into(),
        mpsc::RecvTimeoutError::Disconnected => "the process has ended".into(),
    })
}

fn section(title: &str, count: usize, lines: impl Iterator<Item = String>) -> (String, Vec<String>) {
    (format!("{title} ({count})"), lines.take(LONGEST_SECTION).collect())
}

/// It builds nothing on the heap of the process, which may never collect it.
fn describe(cx: &Context) -> Details {
    let (process, none) = (cx.process(), Default::default());
    let is_open = !process.flags().sensitive;
    let relations = process.existing_relations();
    let relations = relations.as_deref().unwrap_or(&none);
    let other = |term: Term<'_>| term.as_pid().map_or_else(|| term.to_string(), process_name);
    let watched = |watched: &Watched| match watched {
        Watched::Local { target, .. } => other(target.term()),
        Watched::Remote { .. } => "a process of another node".into(),
        Watched::TimeOffset => "the time offset".into(),
    };
    let stack = if is_open { cx.describe_stack(LONGEST_SECTION) } else { Vec::new() };
    let messages = cx.first_messages(if is_open { LONGEST_SECTION } else { 0 }, brief);
    vec![
        ("Stack".into(), stack),
        section("Messages", process.message_count(), messages.into_iter()),
        section("Links", relations.linked().count(), relations.linked().map(|it| other(it.term()))),
        section(
            "Monitors",
            relations.monitors.len(),
            relations.monitors.values().map(|it| watched(&it.watched)),
        ),
        section(
            "Monitored by",
            relations.watchers.len(),
            relations.watchers.values().map(|it| other(it.term())),
        ),
    ]
}

pub fn explain_loaded(
    name: &str,
    function: Option<&(String, u32)>,
    stage: Stage,
) -> Result<Vec<Line>, String> {
    let module = Atom::existing(name).and_then(code::current);
    explain(&*module.ok_or_else(|| format!("the node has not loaded {name}"))?, function, stage)
}

/// The listings of one function, or of all.
pub fn explain(module: &Module, only: Option<&(String, u32)>, stage: Stage) -> Result<Vec<Line>, String> {
    let listings = chosen(module, only)?.into_iter();
    Ok(listings.flat_map(|index| purlin_native::explain::explain(module, index, stage)).collect())
}

/// The indexes of one function, or of all but `module_info`.
pub fn chosen(module: &Module, only: Option<&(String, u32)>) -> Result<Vec<usize>, String> {
    let functions = module.functions.iter().map(|function| (function.name.text(), function.arity));
    let is_wanted =
        |(name, arity)| only.map_or(name != "module_info", |only| (&only.0[..], only.1) == (name, arity));
    let indexes: Vec<_> = functions.enumerate().filter(|it| is_wanted(it.1)).map(|it| it.0).collect();
    match only {
        Some((name, arity)) if indexes.is_empty() => {
            Err(format!("{} has no function {name}/{arity}", module.name))
        }
        _ => Ok(indexes),
    }
}
