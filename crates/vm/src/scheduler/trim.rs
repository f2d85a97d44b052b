//! When to give freed memory back to the OS. The allocator does so only in the course of other work, so
//! a node that fell quiet after a spike would keep it.

use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_secs(1);

static HOOK: OnceLock<fn(bool)> = OnceLock::new();

/// Sets what releases the allocator's free memory: with `true` all of it, and otherwise what has long been unused.
pub fn set_trim_hook(hook: fn(bool)) {
    HOOK.get_or_init(|| hook);
}

pub(super) struct Trimmer {
    last_trim: Instant,
    /// When the node was last busy, unless everything has been released since.
    last_busy: Option<Instant>,
}

impl Trimmer {
    pub fn new() -> Trimmer {
        Trimmer { last_trim: Instant::now(), last_busy: None }
    }

    pub fn while_busy(&mut self) {
        self.last_busy = Some(Instant::now());
        if self.last_trim.elapsed() > DELAY {
            self.trim(false);
        }
    }

    /// Parks the thread while the node is idle. It may return early.
    pub fn park(&mut self) {
        match self.last_busy.map(|busy| DELAY.checked_sub(busy.elapsed())) {
            None => thread::park(),
            Some(Some(left)) => thread::park_timeout(left),
            Some(None) => {
                self.last_busy = None;
                self.trim(true);
            }
        }
    }

    fn trim(&mut self, all: bool) {
        purlin_term::memory::release_spare_blocks();
        HOOK.get().into_iter().for_each(|hook| hook(all));
        self.last_trim = Instant::now();
    }
}
