//! `purlin top`.

mod screen;
mod views;

use std::io::IsTerminal;
use std::time::Duration;

use purlin_attach::protocol::{Order, Query, Request, Snapshot};
use serde_json::json;

use crate::connection::{Connection, own_nodes};
use crate::{Result, text};
use views::View;

/// How long a single snapshot measures its rates for.
const MEASURING_TIME: Duration = Duration::from_millis(500);
const ROWS_OF_A_SNAPSHOT: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Live,
    Once,
    Json,
}

pub fn run(pid: Option<u32>, output: Output) -> Result<()> {
    let pid = match (pid, &pid.map_or_else(own_nodes, |_| Vec::new())[..]) {
        (Some(pid), _) | (_, &[pid]) => pid,
        (_, []) => return Err("you have no Purlin node running".into()),
        (_, pids) => return Ok(text::print(&list(pids, output))?),
    };
    let mut node = Connection::open(pid)?;
    if output == Output::Live && std::io::stdout().is_terminal() {
        return screen::run(node);
    }
    node.ask::<Snapshot>(&Request::Snapshot(Query::default()))?;
    std::thread::sleep(MEASURING_TIME);
    let orders = vec![Order::Reductions, Order::Memory, Order::Messages];
    let query =
        Query { orders, limit: ROWS_OF_A_SNAPSHOT, wants_tree: output == Output::Json, ..Query::default() };
    let snapshot = node.ask(&Request::Snapshot(query))?;
    Ok(text::print(&if output == Output::Json { as_json(pid, &snapshot) } else { as_text(pid, &snapshot) })?)
}

fn list(pids: &[u32], output: Output) -> String {
    let command = |pid| {
        let words = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&words).replace('\0', " ").trim_end().to_owned()
    };
    if output == Output::Json {
        let nodes: Vec<_> = pids.iter().map(|&pid| json!({"os_pid": pid, "command": command(pid)})).collect();
        return format!("{:#}\n", json!({"nodes": nodes}));
    }
    let rows = pids.iter().map(|&pid| vec![pid.to_string(), command(pid)]);
    text::columns(&[">PID", "COMMAND"], rows, 100).join("\n") + "\n\nChoose one with `purlin top PID`.\n"
}

fn as_text(pid: u32, snapshot: &Snapshot) -> String {
    let titles = ["Busiest processes", "Largest processes", "Longest mailboxes"];
    let lists = titles.into_iter().zip(snapshot.processes.iter().map(|list| views::processes(list)));
    let others = [View::Schedulers, View::Memory, View::Tables, View::Ports];
    let sections = lists.chain(others.map(|view| (view.title(), view.lines(snapshot))));
    let sections: String =
        sections.map(|(title, lines)| format!("\n{title}\n{}\n", lines.join("\n"))).collect();
    format!("{}\n{sections}", views::summary(pid, snapshot))
}

fn as_json(pid: u32, snapshot: &Snapshot) -> String {
    let memory: serde_json::Map<_, _> =
        snapshot.memory.iter().map(|(kind, bytes)| (kind.clone(), json!(bytes))).collect();
    let all = json!({
        "os_pid": pid,
        "node": snapshot.node,
        "uptime_seconds": snapshot.uptime_seconds,
        "process_count": snapshot.process_count,
        "busiest": snapshot.processes.first(),
        "largest": snapshot.processes.get(1),
        "longest_mailboxes": snapshot.processes.get(2),
        "schedulers": snapshot.schedulers,
        "dirty_schedulers": snapshot.dirty_schedulers,
        "memory": memory,
        "tables": snapshot.tables,
        "ports": snapshot.ports,
        "supervision": snapshot.supervision,
    });
    format!("{all:#}\n")
}
