//! Gathers what `purlin top` shows. The node sorts and filters, so that an answer is small however many processes there are.

use std::cmp::Reverse;

use purlin_term::identifier::this_node;
use purlin_term::{Pid, atom};
use purlin_vm::scheduler::{self, DIRTY_CPU, DIRTY_IO, Statistics};
use purlin_vm::time;

use crate::census::{Census, Entry, rate};
use crate::inspection::process_name;
use crate::protocol::{Order, Pool, Port, Query, Scheduler, Snapshot, Table};
use crate::supervision::Forest;

const LONGEST_LIST: usize = 10_000;
const ORDERS: usize = 4;

/// The first processes in one order.
struct Ranking {
    order: Order,
    limit: usize,
    entries: Vec<Entry>,
    /// Whatever comes after this is not among them.
    bar: Option<(Reverse<u64>, Pid)>,
}

fn key(order: Order, entry: &Entry) -> (Reverse<u64>, Pid) {
    let figure = match order {
        Order::Reductions => entry.rate,
        Order::Memory => entry.memory as u64,
        Order::Messages => entry.messages as u64,
        Order::Pid => 0,
    };
    (Reverse(figure), entry.pid)
}

impl Ranking {
    fn admits(&self, entry: &Entry) -> bool {
        self.bar.is_none_or(|bar| key(self.order, entry) < bar)
    }

    fn add(&mut self, entry: Entry) {
        self.entries.push(entry);
        if self.entries.len() > 2 * self.limit {
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.entries.sort_by_key(|entry| key(self.order, entry));
        self.bar = self.entries.get(self.limit).map(|entry| key(self.order, entry)).or(self.bar);
        self.entries.truncate(self.limit);
    }
}

/// What one client's rates are measured from.
pub struct Watch {
    census: Census,
    schedulers: Vec<Statistics>,
    time: u64,
}

impl Watch {
    pub fn new() -> Watch {
        Watch {
            census: Census::new(),
            schedulers: scheduler::statistics().collect(),
            time: time::monotonic(),
        }
    }

    pub fn snapshot(&mut self, query: &Query) -> Snapshot {
        let (limit, filter) = (query.limit.min(LONGEST_LIST), &query.filter[..]);
        let ranking = |&order| Ranking { order, limit, entries: Vec::new(), bar: None };
        let mut rankings: Vec<_> = query.orders.iter().take(ORDERS).map(ranking).collect();
        let (mut forest, mut process_count, mut bytes) = (Forest::default(), 0, 0);
        self.census.take(|entry| {
            (process_count, bytes) = (process_count + 1, bytes + entry.memory);
            query.wants_tree.then(|| forest.add(&entry));
            for ranking in &mut rankings {
                if ranking.admits(&entry) && matches(&entry, filter) {
                    ranking.add(entry.clone());
                }
            }
        });
        rankings.iter_mut().for_each(Ranking::settle);
        let kinds = purlin_system_bifs::Sizes::measure(bytes).by_kind().into_iter();
        let kinds = kinds.filter(|&(kind, _)| kind != atom!("processes_used") && kind != atom!("atom_used"));
        let pool = |(kind, pool): (&str, &scheduler::Pool)| Pool {
            kind: kind.into(),
            size: pool.size(),
            running: pool.running(),
            run_queue: pool.queue_length(),
        };
        Snapshot {
            node: this_node().0.text().into(),
            uptime_seconds: (time::monotonic() - time::START) / 1_000_000_000,
            process_count,
            processes: rankings
                .iter()
                .map(|ranking| ranking.entries.iter().map(Entry::row).collect())
                .collect(),
            schedulers: self.schedulers(),
            dirty_schedulers: [("cpu", &DIRTY_CPU), ("io", &DIRTY_IO)].map(pool).into(),
            memory: kinds.map(|(kind, bytes)| (kind.text().into(), bytes)).collect(),
            tables: tables(filter, limit),
            ports: ports(filter, limit),
            supervision: forest.branches(LONGEST_LIST),
        }
    }

    fn schedulers(&mut self) -> Vec<Scheduler> {
        let former = std::mem::replace(&mut self.schedulers, scheduler::statistics().collect());
        let now = time::monotonic();
        let elapsed = (now - std::mem::replace(&mut self.time, now)).max(1);
        let change = |(now, former): (&Statistics, Statistics)| {
            let idle = now.idle_time.saturating_sub(former.idle_time).min(elapsed);
            Scheduler {
                busy_percent: ((elapsed - idle) as f64 * 1000.0 / elapsed as f64).round() / 10.0,
                run_queue: now.queue_length,
                reductions_per_second: rate(now.reductions.saturating_sub(former.reductions), elapsed),
                switches_per_second: rate(
                    now.context_switches.saturating_sub(former.context_switches),
                    elapsed,
                ),
            }
        };
        self.schedulers.iter().zip(former).map(change).collect()
    }
}

fn matches(entry: &Entry, filter: &str) -> bool {
    filter.is_empty() || {
        let row = entry.row();
        [Some(row.pid), row.name, row.initial_call, row.current_function]
            .iter()
            .flatten()
            .any(|text| text.contains(filter))
    }
}

fn tables(filter: &str, limit: usize) -> Vec<Table> {
    let mut all = purlin_ets::summaries();
    all.retain(|table| table.name.text().contains(filter));
    all.sort_by_key(|table| Reverse(table.bytes));
    let row = |table: purlin_ets::Summary| Table {
        name: table.name.text().into(),
        owner: process_name(table.owner),
        kind: table.kind,
        objects: table.objects,
        memory: table.bytes,
    };
    all.into_iter().take(limit).map(row).collect()
}

fn ports(filter: &str, limit: usize) -> Vec<Port> {
    let mut all = purlin_io::port::summaries();
    all.retain(|port| port.name.contains(filter));
    all.sort_by_key(|port| Reverse(port.bytes_in + port.bytes_out));
    let row = |purlin_io::port::Summary { id, name, owner, bytes_in, bytes_out, bytes_queued }| Port {
        port: id.term().to_string(),
        name,
        owner: process_name(owner),
        bytes_in,
        bytes_out,
        bytes_queued,
    };
    all.into_iter().take(limit).map(row).collect()
}
