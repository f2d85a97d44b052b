//! The tables of `purlin top`, as lines of which the first has the headings.

use purlin_attach::protocol::{Process, Snapshot};

use crate::text::{bytes, columns, visible};

const WIDEST_CELL: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Processes,
    Schedulers,
    Memory,
    Tables,
    Ports,
    Supervision,
}

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}

impl View {
    pub const ALL: [View; 6] =
        [View::Processes, View::Schedulers, View::Memory, View::Tables, View::Ports, View::Supervision];

    pub fn title(self) -> &'static str {
        ["Processes", "Schedulers", "Memory", "ETS", "Ports", "Supervision"][self as usize]
    }

    /// The process on a row.
    pub fn process(self, snapshot: &Snapshot, row: usize) -> Option<&Process> {
        match self {
            View::Processes => snapshot.processes.first()?.get(row),
            View::Supervision => Some(&snapshot.supervision.get(row)?.process),
            _ => None,
        }
    }

    pub fn lines(self, snapshot: &Snapshot) -> Vec<String> {
        match self {
            View::Processes => processes(snapshot.processes.first().map_or(&[], |list| list)),
            View::Schedulers => schedulers(snapshot),
            View::Memory => {
                let rows = snapshot.memory.iter().map(|(kind, count)| row![kind, bytes(*count as u64)]);
                columns(&["KIND", ">MEMORY"], rows, WIDEST_CELL)
            }
            View::Tables => {
                let rows = snapshot.tables.iter();
                let rows =
                    rows.map(|it| row![it.name, it.kind, it.objects, bytes(it.memory as u64), it.owner]);
                columns(&["NAME", "TYPE", ">OBJECTS", ">MEMORY", "OWNER"], rows, WIDEST_CELL)
            }
            View::Ports => {
                let rows = snapshot.ports.iter().map(|it| {
                    row![
                        it.port,
                        it.name,
                        bytes(it.bytes_in),
                        bytes(it.bytes_out),
                        bytes(it.bytes_queued as u64),
                        it.owner
                    ]
                });
                columns(&["PORT", "NAME", ">IN", ">OUT", ">QUEUED", "OWNER"], rows, WIDEST_CELL)
            }
            View::Supervision => supervision(snapshot),
        }
    }
}

pub fn summary(pid: u32, snapshot: &Snapshot) -> String {
    let Snapshot { node, uptime_seconds, process_count, .. } = snapshot;
    let memory = bytes(snapshot.memory.first().map_or(0, |total| total.1 as u64));
    format!("{}, OS pid {pid}, up {uptime_seconds} s, {process_count} processes, {memory}", visible(node))
}

fn or_blank(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or_default()
}

pub fn processes(list: &[Process]) -> Vec<String> {
    let rows = list.iter().map(|it| match it.has_answered {
        true => row![
            it.pid,
            or_blank(&it.name),
            it.reductions_per_second,
            bytes(it.memory as u64),
            it.messages,
            or_blank(&it.current_function),
            or_blank(&it.initial_call),
        ],
        false => row![it.pid, or_blank(&it.name), "?", "?", "?", "(has not answered)", ""],
    });
    columns(
        &["PID", "NAME", ">REDS/S", ">MEMORY", ">MAILBOX", "CURRENT FUNCTION", "INITIAL CALL"],
        rows,
        WIDEST_CELL,
    )
}

fn schedulers(snapshot: &Snapshot) -> Vec<String> {
    let normal = snapshot.schedulers.iter().zip(1..).map(|(it, number)| {
        row![
            number,
            format!("{:.1}%", it.busy_percent),
            it.run_queue,
            it.reductions_per_second,
            it.switches_per_second
        ]
    });
    let dirty = snapshot.dirty_schedulers.iter().map(|it| {
        row![format!("dirty {}", it.kind), format!("{} of {}", it.running, it.size), it.run_queue, "", ""]
    });
    columns(&["SCHEDULER", ">BUSY", ">RUN QUEUE", ">REDS/S", ">SWITCHES/S"], normal.chain(dirty), WIDEST_CELL)
}

fn supervision(snapshot: &Snapshot) -> Vec<String> {
    let rows = snapshot.supervision.iter().map(|branch| {
        let (it, indent) = (&branch.process, "  ".repeat(branch.depth));
        let children = if branch.children > 0 { branch.children.to_string() } else { String::new() };
        let title = format!("{indent}{} {}", it.pid, or_blank(&it.name));
        row![title, children, bytes(it.memory as u64), it.messages, or_blank(&it.initial_call)]
    });
    columns(&["PROCESS", ">CHILDREN", ">MEMORY", ">MAILBOX", "INITIAL CALL"], rows, 2 * WIDEST_CELL)
}
