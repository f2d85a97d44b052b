//! Adds up samples by stack and by function.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use purlin_attach::protocol::Stack;

use crate::text::columns;

const ROWS: usize = 25;

/// Times are in nanoseconds.
#[derive(Default)]
pub struct Profile {
    by_process: bool,
    nodes: BTreeSet<u32>,
    /// By node and process, if the profile is split.
    parts: BTreeMap<Option<(u32, String)>, Part>,
}

#[derive(Default)]
pub struct Part {
    /// The outermost function first.
    pub stacks: BTreeMap<Vec<String>, u64>,
    pub functions: BTreeMap<String, Function>,
    pub time: u64,
}

#[derive(Default)]
pub struct Function {
    own: u64,
    total: u64,
    /// By place and by tier: its own time, and its total.
    places: BTreeMap<(String, u32), (u64, u64)>,
    tiers: BTreeMap<String, (u64, u64)>,
}

fn greatest<K>(times: &BTreeMap<K, (u64, u64)>) -> Option<&K> {
    Some(times.iter().max_by_key(|entry| entry.1)?.0)
}

impl Function {
    /// Its hottest line.
    pub fn place(&self) -> Option<&(String, u32)> {
        greatest(&self.places)
    }
}

impl Profile {
    pub fn new(by_process: bool) -> Profile {
        Profile { by_process, ..Profile::default() }
    }

    pub fn add(&mut self, stacks: Vec<Stack>) {
        for Stack { node, process, frames, nanoseconds } in stacks {
            self.nodes.insert(node);
            let key = self.by_process.then(|| (node, process.unwrap_or_else(|| "no process".into())));
            let part = self.parts.entry(key).or_default();
            part.time += nanoseconds;
            let mut seen = BTreeSet::new();
            for (depth, frame) in
                frames.iter().rev().enumerate().filter(|(_, frame)| seen.insert(&frame.name))
            {
                let function = part.functions.entry(frame.name.clone()).or_default();
                let own = if depth == 0 { nanoseconds } else { 0 };
                let place = frame.place.clone().map(|place| function.places.entry(place).or_default());
                for times in place.into_iter().chain([function.tiers.entry(frame.tier.clone()).or_default()])
                {
                    *times = (times.0 + own, times.1 + nanoseconds);
                }
                (function.own, function.total) = (function.own + own, function.total + nanoseconds);
            }
            *part.stacks.entry(frames.into_iter().map(|frame| frame.name).collect()).or_default() +=
                nanoseconds;
        }
    }

    /// The longest first, each with the name of its process if the profile is split.
    pub fn parts(&self) -> Vec<(Option<String>, &Part)> {
        let name = |(node, process): &(u32, String)| match self.nodes.len() {
            1 => process.clone(),
            _ => format!("{process} of node {node}"),
        };
        let mut parts: Vec<_> = self.parts.iter().map(|(key, part)| (key.as_ref().map(name), part)).collect();
        parts.sort_by_key(|(_, part)| Reverse(part.time));
        parts
    }

    pub fn report(&self) -> String {
        let all: u64 = self.parts.values().map(|part| part.time).sum();
        if all == 0 {
            return "No samples: no Purlin node ran Erlang code for long enough.\n".into();
        }
        let share = |time: u64| format!("{:.1}%", 100.0 * time as f64 / all as f64);
        let milliseconds = |time: u64| (time / 1_000_000).to_string();
        let nodes =
            if self.nodes.len() == 1 { "1 node".into() } else { format!("{} nodes", self.nodes.len()) };
        let mut text = format!("{} ms on the schedulers of {nodes}\n", milliseconds(all));
        for (process, part) in self.parts().into_iter().take(ROWS) {
            let title =
                process.map(|name| format!("{}: {}\n", crate::text::visible(&name), share(part.time)));
            let mut functions: Vec<_> = part.functions.iter().collect();
            functions.sort_by_key(|(_, function)| Reverse((function.own, function.total)));
            let rows = functions.into_iter().take(ROWS).map(|(name, it)| {
                let place = it.place().map(|(file, line)| format!("{file}:{line}")).unwrap_or_default();
                let tier = greatest(&it.tiers).cloned().unwrap_or_default();
                vec![
                    share(it.own),
                    milliseconds(it.own),
                    share(it.total),
                    milliseconds(it.total),
                    tier,
                    name.clone(),
                    place,
                ]
            });
            let table =
                columns(&[">SELF", ">MS", ">TOTAL", ">MS", "TIER", "FUNCTION", "HOTTEST LINE"], rows, 200);
            text += &format!("\n{}{}\n", title.unwrap_or_default(), table.join("\n"));
        }
        text
    }
}
