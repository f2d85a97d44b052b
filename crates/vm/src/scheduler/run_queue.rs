//! The processes that wait for one scheduler.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::brief_lock::BriefLock;
use crate::process::{Priority, Process};

/// A low-priority process runs once for this many normal ones.
const LOW_PRIORITY_INTERVAL: u32 = 8;
/// While high and max keep the others from running, this many of their turns pass between searches of the
/// others for one with signals, and a search covers this many.
const SIGNAL_INTERVAL: usize = 16;
const SIGNAL_SEARCH: usize = 64;

/// A queue for each priority.
pub(crate) struct Levels<T> {
    queues: [VecDeque<T>; 4],
    low_passed_over: u32,
    urgent_turns: usize,
}

impl<T> Default for Levels<T> {
    fn default() -> Self {
        Levels::new()
    }
}

impl<T> Levels<T> {
    pub const fn new() -> Self {
        Levels { queues: [const { VecDeque::new() }; 4], low_passed_over: 0, urgent_turns: 0 }
    }

    /// The highest priority that has anything waiting.
    pub fn highest(&self) -> Option<Priority> {
        Priority::ALL.into_iter().rfind(|&priority| !self.queues[priority as usize].is_empty())
    }

    pub fn len(&self) -> usize {
        self.queues.iter().map(VecDeque::len).sum()
    }

    pub fn of(&mut self, priority: Priority) -> &mut VecDeque<T> {
        &mut self.queues[priority as usize]
    }

    /// Now and then, one that `matches` among those that a higher priority is holding back.
    fn pop_held_back(&mut self, matches: impl Fn(&T) -> bool) -> Option<T> {
        let [lower @ .., high, max] = &mut self.queues;
        if high.is_empty() && max.is_empty() {
            return None;
        }
        self.urgent_turns += 1;
        let search = self
            .urgent_turns
            .is_multiple_of(SIGNAL_INTERVAL)
            .then_some(self.urgent_turns / SIGNAL_INTERVAL)?;
        let high = (!max.is_empty()).then_some(high);
        lower.iter_mut().chain(high).filter(|queue| !queue.is_empty()).find_map(|queue| {
            let first = search % queue.len().div_ceil(SIGNAL_SEARCH) * SIGNAL_SEARCH;
            let found = queue.range(first..).take(SIGNAL_SEARCH).position(&matches)?;
            queue.remove(first + found)
        })
    }

    pub fn pop(&mut self) -> Option<T> {
        let [low, normal, high, max] = &mut self.queues;
        max.pop_front().or_else(|| high.pop_front()).or_else(|| {
            if !low.is_empty() {
                self.low_passed_over += 1;
                if normal.is_empty() || self.low_passed_over > LOW_PRIORITY_INTERVAL {
                    self.low_passed_over = 0;
                    return low.pop_front();
                }
            }
            normal.pop_front()
        })
    }
}

#[derive(Default)]
pub(super) struct RunQueue {
    levels: BriefLock<Levels<Box<Process>>>,
    length: AtomicUsize,
}

impl RunQueue {
    #[inline]
    pub fn len(&self) -> usize {
        self.length.load(Relaxed)
    }

    #[inline]
    fn change<R>(&self, change: impl FnOnce(&mut Levels<Box<Process>>) -> R) -> R {
        let mut levels = self.levels.lock();
        let result = change(&mut levels);
        self.length.store(levels.len(), Relaxed);
        result
    }

    pub fn push(&self, process: Box<Process>) {
        self.change(|levels| levels.of(process.priority.get()).push_back(process));
    }

    /// Queues both. `oldest` has waited longer than any in the queue.
    pub fn push_after(&self, oldest: Option<Box<Process>>, process: Box<Process>) {
        self.change(|levels| {
            oldest.into_iter().for_each(|oldest| levels.of(oldest.priority.get()).push_front(oldest));
            levels.of(process.priority.get()).push_back(process);
        });
    }

    /// The process to run. `oldest` is one that has waited longer than any in the queue.
    pub fn pop(&self, oldest: Option<Box<Process>>) -> Option<Box<Process>> {
        self.change(|levels| {
            if let Some(process) = oldest {
                levels.of(process.priority.get()).push_front(process);
            }
            // An urgent process may be waiting for one of these to answer or to die.
            let held_back =
                levels.pop_held_back(|process| process.has_signals() || process.has_work_at_rest());
            held_back.inspect(|process| process.held_back_by.set(levels.highest())).or_else(|| levels.pop())
        })
    }

    /// Moves up to `count` processes to `other`, the most urgent first.
    pub fn give(&self, count: usize, other: &RunQueue) {
        let taken: Vec<_> = self.change(|levels| std::iter::from_fn(|| levels.pop()).take(count).collect());
        other.change(|levels| {
            taken.into_iter().for_each(|process| levels.of(process.priority.get()).push_back(process));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn higher_priorities_go_first_and_low_is_not_starved() {
        let mut levels = Levels::default();
        levels.of(Priority::Low).push_back('l');
        levels.of(Priority::Normal).extend(['n'; 10]);
        levels.of(Priority::High).push_back('h');
        levels.of(Priority::Max).push_back('m');
        assert_eq!(std::iter::from_fn(|| levels.pop()).collect::<String>(), "mhnnnnnnnnlnn");
    }
}
