//! When and how much to collect, and how large to make a process's spaces.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use purlin_term::memory::{Collector, OldSpace, SharedBinary};

use super::{Context, sampling};
use crate::observer::{Event, kinds};
use crate::scheduler::activity::{self, Activity};

/// What a scheduler asks of a collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Minor,
    /// Both generations. This also copies the condemned literals that the process uses.
    Full,
    /// A full collection that leaves no spare room, for a process that will be idle.
    Shrink,
}

/// A process's memory, in words.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryUse {
    pub young_capacity: usize,
    pub young_used: usize,
    pub old_capacity: usize,
    pub old_used: usize,
    pub stack_capacity: usize,
    pub stack_used: usize,
    pub off_heap_bytes: usize,
    pub minor_collections: usize,
}

const SMALLEST_NURSERY: usize = 32;
/// Any process that allocates grows to this. Beyond it, nurseries share [`NODE_BUDGET`].
const MODEST_NURSERY: usize = 128;
/// Half of a typical second-level cache.
const CACHED_NURSERY: usize = 32 << 10;
/// Only a process whose young terms tend to survive grows past the cache, to give them time to die.
const LARGEST_NURSERY: usize = 512 << 10;
const NODE_BUDGET: usize = 8 << 20;
/// A process that allocates less than this between two waits does not need a larger nursery.
const BUSY_WORDS_PER_WAIT: usize = 16;
const SMALLEST_OFF_HEAP_LIMIT: usize = 4 << 20;

static BUDGET_USED: AtomicUsize = AtomicUsize::new(0);
static STRESS: AtomicBool = AtomicBool::new(false);
static COLLECTIONS: AtomicU64 = AtomicU64::new(0);
static RECLAIMED_WORDS: AtomicU64 = AtomicU64::new(0);

/// Makes processes collect at every opportunity, and overwrite what was freed.
pub fn set_gc_stress(enabled: bool) {
    STRESS.store(enabled, Relaxed);
}

#[inline(always)]
pub(super) fn is_stressed() -> bool {
    STRESS.load(Relaxed)
}

/// How many collections the node has made, and how many words they freed.
pub fn collection_totals() -> (u64, u64) {
    (COLLECTIONS.load(Relaxed), RECLAIMED_WORDS.load(Relaxed))
}

/// A process's old generation, and the history that decides its sizes.
#[derive(Default)]
pub(super) struct Generations {
    old: OldSpace,
    /// A full collection is due when the old generation passes either of these.
    word_limit: usize,
    off_heap_limit: usize,
    budget_words: u32,
    pub min_nursery_words: Cell<u32>,
    waits: u32,
    minor_collections: u32,
    stack_was_roomy: bool,
}

impl Drop for Generations {
    fn drop(&mut self) {
        self.budget(0);
    }
}

impl Generations {
    fn budget(&mut self, nursery: usize) {
        let words = if nursery > MODEST_NURSERY { nursery as u32 } else { 0 };
        if words != self.budget_words {
            BUDGET_USED.fetch_add((words as usize).wrapping_sub(self.budget_words as usize), Relaxed);
            self.budget_words = words;
        }
    }

    fn next_nursery(&mut self, current: usize, allocated: usize, survived: usize) -> usize {
        let is_busy = allocated / BUSY_WORDS_PER_WAIT > std::mem::take(&mut self.waits) as usize;
        let may_grow = is_busy && BUDGET_USED.load(Relaxed) < NODE_BUDGET;
        let wanted = match current.next_power_of_two() {
            size if allocated < size / 2 => size,
            size if size < MODEST_NURSERY => (size * 4).min(MODEST_NURSERY),
            size if size < CACHED_NURSERY && may_grow => (size * 4).min(CACHED_NURSERY),
            size if size < LARGEST_NURSERY && may_grow && survived > size / 16 => size * 2,
            size if size > CACHED_NURSERY && survived < size / 256 => size / 2,
            size => size,
        };
        wanted.max(SMALLEST_NURSERY).max(self.min_nursery_words.get() as usize)
    }
}

impl Context {
    /// Collects the process, which is at rest.
    pub fn collect(&mut self, collection: Collection) {
        let live = self.execution().next.live_registers();
        self.collect_with(collection, live, 0);
        if collection == Collection::Shrink {
            // The first pass learned how much is alive; this one moves it to a space of that size.
            self.collect_with(collection, live, 0);
        }
    }

    /// Lets `look` build terms on the heap of a process at rest. If the process has given up its nursery, it
    /// stays without one.
    ///
    /// # Safety
    /// `look` stores no term in the process, apart from the messages that it decodes.
    pub unsafe fn look_at<T>(&mut self, look: impl FnOnce(&Context) -> T) -> T {
        let is_shrunk = self.heap.capacity_words() == 0 && self.process().message_count() == 0;
        let result = look(self);
        if is_shrunk {
            self.heap.reset(0);
        }
        result
    }

    pub fn shared_binaries(&self) -> Vec<SharedBinary> {
        self.process().execution.generations.old.binaries(&self.heap)
    }

    pub fn memory_use(&self) -> MemoryUse {
        let generations = &self.process().execution.generations;
        let old_used = generations.old.used_words();
        MemoryUse {
            young_capacity: self.heap.capacity_words(),
            young_used: self.heap.used_words(),
            old_capacity: generations.old.capacity_words().min(generations.word_limit.max(old_used)),
            old_used,
            stack_capacity: self.stack.capacity(),
            stack_used: self.stack.used(),
            off_heap_bytes: self.heap.off_heap_bytes() + generations.old.off_heap_bytes(),
            minor_collections: generations.minor_collections as usize,
        }
    }

    /// Notes that the process is about to wait, and takes back its nursery if others need the memory.
    #[inline]
    pub(super) fn before_waiting(&mut self) {
        let generations = &mut self.execution().generations;
        generations.waits = generations.waits.saturating_add(1);
        if generations.budget_words > 0 && BUDGET_USED.load(Relaxed) > NODE_BUDGET / 2 {
            self.collect(Collection::Minor);
            self.heap.reset(MODEST_NURSERY);
            self.execution().generations.budget(MODEST_NURSERY);
        }
    }

    /// Collects, and leaves room for `need` words. The top frame is suspended, and the first `live`
    /// X registers are in use.
    #[inline(never)]
    pub(super) fn collect_with(&mut self, collection: Collection, live: usize, need: usize) {
        let generations = &self.process().execution.generations;
        let is_full = collection != Collection::Minor
            || generations.minor_collections as usize >= self.process().flags().fullsweep_after
            || !generations.old.has_room_for(&self.heap)
            || generations.old.used_words() > generations.word_limit
            || generations.old.off_heap_bytes() > generations.off_heap_limit;
        self.observe(kinds::COLLECTIONS, || Event::CollectionStart { is_full, need });
        let _collecting = activity::measure(Activity::Collection);
        let Context { heap, stack, x, process, .. } = self;
        let process = process.as_deref_mut().expect("a process has been entered");
        let fullsweep_after = process.flags().fullsweep_after;
        let binary_allowance = process.flags().min_bin_vheap_size.saturating_mul(8);
        let generations = &mut process.execution.generations;
        let mut old = std::mem::take(&mut generations.old);
        let (allocated, old_before) = (heap.used_words(), old.used_words());
        let overflow = allocated.saturating_sub(heap.nursery_words());
        // A tracer module may have added to the heap.
        let is_full = is_full || !old.has_room_for(heap);

        let mut scanned = 0;
        let roots = |collector: &mut Collector| {
            collector.visit_all(&mut x.get_mut()[..live]);
            stack.visit_terms(is_full, |slot| {
                scanned += 1;
                collector.visit(slot);
            });
            process.execution.origin.iter_mut().for_each(|origin| collector.visit(&mut origin.1));
            process.visit_roots(collector, is_full);
        };
        // SAFETY: those are all the roots, and the heap is reset below.
        unsafe {
            if is_full {
                let spare = match collection {
                    Collection::Shrink => 0,
                    // The next collection can then be a minor one.
                    Collection::Full => (old_before + 2 * allocated).max(MODEST_NURSERY),
                    Collection::Minor => old_before + 2 * allocated,
                };
                let mut former = old.collect_full(heap, spare, roots);
                is_stressed().then(|| former.poison());
                (collection == Collection::Minor).then(|| former.give_up());
            } else {
                old.collect_minor(heap, roots);
            }
        }

        let generations = &mut process.execution.generations;
        let live_words = old.used_words();
        let copied = if is_full { live_words } else { live_words - old_before };
        let nursery = match collection {
            Collection::Shrink => 0,
            // A little room now and then lets native code allocate too.
            _ if is_stressed() => COLLECTIONS.load(Relaxed) as usize * 7 % 48,
            _ => {
                let survived = live_words.saturating_sub(old_before) + scanned;
                // Forced full collections must not copy more than the process allocates.
                let least = (live_words + stack.used()) / fullsweep_after.saturating_add(1);
                generations.next_nursery(heap.nursery_words(), allocated, survived).max(least)
            }
        };
        is_stressed().then(|| heap.poison());
        heap.reset(nursery.max(need));
        heap.allow_off_heap(binary_allowance);
        generations.budget(heap.nursery_words());
        generations.minor_collections =
            if is_full { 0 } else { generations.minor_collections.saturating_add(1) };
        if is_full {
            generations.word_limit = 2 * live_words + stack.used() + nursery;
            let least = SMALLEST_OFF_HEAP_LIMIT.max(binary_allowance);
            generations.off_heap_limit = (2 * old.off_heap_bytes()).max(live_words * 8).max(least);
            let is_roomy = stack.capacity() > 8 * stack.used() + 1024;
            if collection == Collection::Shrink {
                stack.shrink(0);
            } else if is_roomy && (generations.stack_was_roomy || collection == Collection::Full) {
                stack.shrink(stack.used() + stack.capacity() / 16);
            }
            generations.stack_was_roomy = is_roomy;
        }
        generations.old = old;

        COLLECTIONS.fetch_add(1, Relaxed);
        let reclaimed = (old_before + allocated).saturating_sub(live_words);
        RECLAIMED_WORDS.fetch_add(reclaimed as u64, Relaxed);
        self.charge(copied / 8);
        let needs_recount = !is_full && self.is_old_generation_fatal();
        if !needs_recount {
            self.enforce_heap_limit(overflow);
        }
        self.observe(kinds::COLLECTIONS, || Event::CollectionEnd { is_full, reclaimed });
        if sampling::has_tick() {
            self.report_tick(None);
        }
        if needs_recount {
            self.collect_with(Collection::Full, live, need);
        }
    }
}
