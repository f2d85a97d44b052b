//! `max_heap_size`.

use purlin_term::{OwnedTerm, atom};

use super::report;
use crate::Context;
use crate::observer::{Event, kinds};

impl Context {
    /// Whether the process would be killed for what its old generation holds, some of which may be garbage.
    #[inline]
    pub(crate) fn is_old_generation_fatal(&self) -> bool {
        self.excessive_words(0).is_some() && self.process().flags().max_heap_size.kill
    }

    /// The size of the process, if that is over its limit.
    #[inline]
    fn excessive_words(&self, overflow: usize) -> Option<usize> {
        let (process, flags) = (self.process(), self.process().flags());
        let limit = flags.max_heap_size;
        if limit.size == 0 || process.is_doomed() {
            return None;
        }
        let memory = self.memory_use();
        let shared = if limit.include_shared_binaries { memory.off_heap_bytes } else { 0 };
        let messages = if flags.off_heap_messages { 0 } else { process.mailbox_bytes() };
        let words = memory.old_used.max(overflow) + memory.stack_used + (shared + messages) / 8;
        (words > limit.size).then_some(words)
    }

    /// Called after each collection. `overflow` is how many words the nursery had no room for. They count
    /// even if they were garbage, but the nursery does not, since the process did not ask for its size.
    #[inline]
    pub(crate) fn enforce_heap_limit(&self, overflow: usize) {
        let process = self.process();
        let (limit, Some(words)) = (process.flags().max_heap_size, self.excessive_words(overflow)) else {
            return;
        };
        self.observe(kinds::COLLECTIONS, || Event::HeapLimit);
        if limit.error_logger {
            report::heap_limit_reached(process, limit, words);
        }
        if limit.kill {
            self.doom(OwnedTerm::new(atom!("killed").term()));
        }
    }
}
