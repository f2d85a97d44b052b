//! The sections that describe a process, which it writes itself when it comes to rest.

use std::fmt::Write;
use std::sync::mpsc;
use std::time::Duration;

use purlin_process_bifs::inspect;
use purlin_term::{Atom, Pid, Term, atom};
use purlin_vm::Context;
use purlin_vm::process::{self, table};

use super::heap::HeapDump;
use crate::memory::process_bytes;

/// Processes are given up on once none has answered for this long. One may be stuck in a NIF.
const PATIENCE: Duration = Duration::from_secs(2);

/// What `describe` makes of each process that answers, and `None` for one that does not. It blocks.
pub fn survey<T: Send + 'static>(pids: &[Pid], describe: fn(&Context) -> T) -> Vec<(Pid, Option<T>)> {
    let (sender, answers) = mpsc::channel();
    for (index, &pid) in pids.iter().enumerate() {
        let sender = sender.clone();
        process::request(pid, move |target| _ = sender.send((index, target.map(|cx| describe(cx)))));
    }
    drop(sender);
    let mut found: Vec<_> = pids.iter().map(|&pid| Some((pid, None))).collect();
    while let Ok((index, answer)) = answers.recv_timeout(PATIENCE) {
        found[index] = answer.map(|answer| (pids[index], Some(answer)));
    }
    found.into_iter().flatten().collect()
}

pub struct Summary {
    pub text: String,
    pub bytes: usize,
}

impl Summary {
    pub fn of_silent(pid: Pid) -> Summary {
        Summary { text: format!("=proc:{}\nState: Running\n{}", pid.term(), name_line(pid)), bytes: 0 }
    }
}

/// The sections of all processes, and the bytes that they take. It blocks.
pub fn describe_all() -> (String, usize) {
    joined(summaries().iter().map(|(_, summary)| summary))
}

pub fn summaries() -> Vec<(Pid, Summary)> {
    let answers = survey(&table::pids().collect::<Vec<_>>(), summary).into_iter();
    answers.map(|(pid, summary)| (pid, summary.unwrap_or_else(|| Summary::of_silent(pid)))).collect()
}

pub fn joined<'s>(summaries: impl IntoIterator<Item = &'s Summary>) -> (String, usize) {
    let add = |(text, bytes): (String, usize), one: &Summary| (text + &one.text, bytes + one.bytes);
    summaries.into_iter().fold(Default::default(), add)
}

fn name_line(pid: Pid) -> String {
    table::name_of(pid).map(|name| format!("Name: {}\n", name.term())).unwrap_or_default()
}

fn function(call: Option<Term<'_>>) -> Option<String> {
    let &[module, name, arity, ..] = call?.as_tuple()? else { return None };
    Some(format!("{module}:{name}/{arity}"))
}

pub fn summary(cx: &Context) -> Summary {
    let (process, memory, bytes) = (cx.process(), cx.memory_use(), process_bytes(cx));
    let state = match inspect(cx, "status").and_then(Term::as_atom).map_or("", Atom::text) {
        "running" => "Running",
        "suspended" => "Suspended",
        "waiting" => "Waiting",
        _ => "Scheduled",
    };
    let mut text = format!("=proc:{}\nState: {state}\n{}", process.pid.term(), name_line(process.pid));
    let mut line = |title: &str, value: &dyn std::fmt::Display| _ = writeln!(text, "{title}: {value}");
    function(inspect(cx, "initial_call")).inspect(|call| line("Spawned as", call));
    line("Spawned by", &process.parent.map_or(Term::NIL, Pid::term));
    line("Message queue length", &process.message_count());
    let links: Vec<_> =
        inspect(cx, "links").into_iter().flat_map(Term::cells).map(|it| it.to_string()).collect();
    if !links.is_empty() {
        line("Link list", &format!("[{}]", links.join(", ")));
    }
    line("Reductions", &cx.reductions_used());
    line("Stack+heap", &(memory.young_capacity + memory.stack_capacity));
    line("OldHeap", &memory.old_capacity);
    line("Heap unused", &memory.young_capacity.saturating_sub(memory.young_used));
    line("OldHeap unused", &memory.old_capacity.saturating_sub(memory.old_used));
    line("BinVHeap", &(memory.off_heap_bytes / 8));
    line("Memory", &bytes);
    function(inspect(cx, "current_function"))
        .inspect(|call| line("Program counter", &format!("0x0000000000000000 ({call} + 0)")));
    Summary { text, bytes }
}

/// Its messages, dictionary and stack, unless it is sensitive. The stack has functions, and no values.
pub fn contents(cx: &Context) -> String {
    let (pid, mut heap, mut text) = (cx.process().pid.term(), HeapDump::default(), String::new());
    if cx.process().flags().sensitive {
        return text;
    }
    for (section, item, suffix) in
        [("proc_messages", "messages", ":N"), ("proc_dictionary", "dictionary", "")]
    {
        if let Some(terms) = inspect(cx, item).filter(|terms| !terms.is_nil()) {
            _ = writeln!(text, "={section}:{pid}");
            terms.cells().for_each(|term| _ = writeln!(text, "{}{suffix}", heap.add(term)));
        }
    }
    _ = writeln!(text, "=proc_stack:{pid}");
    for (depth, entry) in cx.current_stacktrace().cells().enumerate() {
        let place = entry.as_tuple().and_then(|entry| entry.get(3)?.decode::<Vec<(Atom, Term<'_>)>>());
        let line = place.into_iter().flatten().find(|item| item.0 == atom!("line"));
        let line = line.map(|(_, number)| format!(", line {number}")).unwrap_or_default();
        function(Some(entry))
            .inspect(|call| _ = writeln!(text, "0x{depth:016x}:SReturn addr ({call}{line})"));
    }
    format!("{text}=proc_heap:{pid}\n{}", heap.lines)
}
