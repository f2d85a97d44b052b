//! The supervision tree, found without a message to any supervisor: a child is linked to the one that spawned it.

use foldhash::{HashMap, HashSet};
use purlin_term::Pid;

use crate::census::Entry;
use crate::protocol::Branch;

/// Of each supervisor, so that a pool does not hide the rest of the tree.
const MOST_WORKERS_LISTED: usize = 50;

#[derive(Default)]
pub struct Forest {
    supervisors: Vec<Entry>,
    /// By keeper: the first few, and how many there are.
    workers: HashMap<Pid, (Vec<Entry>, usize)>,
}

impl Forest {
    pub fn add(&mut self, entry: &Entry) {
        if entry.is_supervisor() {
            self.supervisors.push(entry.clone());
        } else if let Some(keeper) = entry.keeper {
            let (listed, count) = self.workers.entry(keeper).or_default();
            listed.extend((*count < MOST_WORKERS_LISTED).then(|| entry.clone()));
            *count += 1;
        }
    }

    pub fn branches(mut self, limit: usize) -> Vec<Branch> {
        let supervisors: HashSet<_> = self.supervisors.iter().map(|entry| entry.pid).collect();
        let mut next = Vec::new();
        for entry in self.supervisors {
            match entry.keeper.filter(|keeper| supervisors.contains(keeper)) {
                Some(keeper) => {
                    let (listed, count) = self.workers.entry(keeper).or_default();
                    listed.push(entry);
                    *count += 1;
                }
                None => next.push((0, entry)),
            }
        }
        next.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.pid));
        let mut branches = Vec::new();
        while let Some((depth, entry)) = next.pop().filter(|_| branches.len() < limit) {
            let kept = self.workers.remove(&entry.pid).filter(|_| entry.is_supervisor());
            let (mut listed, children) = kept.unwrap_or_default();
            listed.sort_by_key(|child| child.pid);
            next.extend(listed.into_iter().rev().map(|child| (depth + 1, child)));
            branches.push(Branch { depth, process: entry.row(), children });
        }
        branches
    }
}
