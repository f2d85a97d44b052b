//! What a client and a node say to each other: one line of JSON for each request, and a `Result` for each answer.

use std::io::{self, Write};

pub use purlin_native::explain::{Line, Location, Stage};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Gets a [`Snapshot`]. Its rates cover the time since the one before on this connection.
    Snapshot(Query),
    /// Gets [`Details`].
    Process(u64),
    /// Gets a list of [`Stack`]s several times a second, until the client shuts its side or the node ends.
    Profile,
    /// Gets a list of [`Line`]s.
    Explain { module: String, function: Option<(String, u32)>, stage: Stage },
}

pub fn write_line(mut out: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    out.write_all(&line)
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    Reductions,
    Memory,
    Messages,
    Pid,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Query {
    /// Each gets a list of processes.
    pub orders: Vec<Order>,
    /// Only processes that have this in their pid, name or functions, and tables and ports with it in their name.
    pub filter: String,
    /// The length of each list.
    pub limit: usize,
    pub wants_tree: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub node: String,
    pub uptime_seconds: u64,
    pub process_count: usize,
    pub processes: Vec<Vec<Process>>,
    pub schedulers: Vec<Scheduler>,
    pub dirty_schedulers: Vec<Pool>,
    /// Bytes, by the kinds of `erlang:memory/0`.
    pub memory: Vec<(String, usize)>,
    pub tables: Vec<Table>,
    pub ports: Vec<Port>,
    pub supervision: Vec<Branch>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Process {
    /// For [`Request::Process`].
    pub id: u64,
    pub pid: String,
    /// Its registered name, or else its label.
    pub name: Option<String>,
    pub initial_call: Option<String>,
    pub current_function: Option<String>,
    pub reductions: u64,
    pub reductions_per_second: u64,
    pub memory: usize,
    pub messages: usize,
    /// False if it has not had a turn since it was asked, so that its figures are unknown.
    pub has_answered: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Scheduler {
    pub busy_percent: f64,
    pub run_queue: usize,
    pub reductions_per_second: u64,
    pub switches_per_second: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Pool {
    pub kind: String,
    pub size: usize,
    pub running: usize,
    pub run_queue: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    pub owner: String,
    pub kind: String,
    pub objects: usize,
    pub memory: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Port {
    pub port: String,
    pub name: String,
    pub owner: String,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub bytes_queued: usize,
}

/// A line of the supervision tree, which is listed depth first.
#[derive(Serialize, Deserialize)]
pub struct Branch {
    pub depth: usize,
    pub process: Process,
    /// Not all of them may be listed.
    pub children: usize,
}

/// Sections of text, each with its title.
pub type Details = Vec<(String, Vec<String>)>;

/// The samples that found one process at one place.
#[derive(Serialize, Deserialize)]
pub struct Stack {
    pub node: u32,
    pub process: Option<String>,
    /// The outermost first.
    pub frames: Vec<Frame>,
    pub nanoseconds: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Frame {
    pub name: String,
    pub place: Option<(String, u32)>,
    pub tier: String,
}
