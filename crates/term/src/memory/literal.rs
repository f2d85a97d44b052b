//! Literals: terms that every process may point at, and that collections leave where they are.
//!
//! All live in one reserved address range, so that telling one is an address test. A dropped area
//! is not freed, because processes may still point into it. It waits until the runtime has
//! [`condemn`]ed it, made every process copy what it uses, and dropped the [`Condemned`].

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustix::mm::{self, MapFlags, ProtFlags};

use super::RangeAllocator;
use super::copy::{Literals, copy_to, measure};
use super::off_heap::Handles;
use crate::Term;

const RESERVED_BYTES: usize = 1 << 34;
const PAGE: usize = 4096;

/// Until the range is reserved, this is an address that no term has.
static BASE: AtomicUsize = AtomicUsize::new(1 << 62);
static FREE: LazyLock<Mutex<RangeAllocator>> = LazyLock::new(|| {
    let (protection, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::NORESERVE);
    // SAFETY: a new mapping at an address of the kernel's choice.
    let base = unsafe { mm::mmap_anonymous(std::ptr::null_mut(), RESERVED_BYTES + PAGE, protection, flags) };
    BASE.store(base.expect("address space for literals") as usize, Ordering::SeqCst);
    Mutex::new(RangeAllocator::new(RESERVED_BYTES))
});
static USED_BYTES: AtomicUsize = AtomicUsize::new(0);
static DROPPED: Mutex<Vec<Storage>> = Mutex::new(Vec::new());
static ON_DROP: OnceLock<fn()> = OnceLock::new();
static ANY_CONDEMNED: AtomicBool = AtomicBool::new(false);
/// Sorted by address.
static CONDEMNED: RwLock<Vec<Range<usize>>> = RwLock::new(Vec::new());

/// The bytes that literal areas take up.
pub fn used_bytes() -> usize {
    USED_BYTES.load(Ordering::Relaxed)
}

/// Whether the term points into a literal area.
pub fn is_literal(term: Term<'_>) -> bool {
    !term.is_immediate() && Shareable::now().in_region(term.word())
}

/// Sets what is called when an area is dropped and no other was waiting to be condemned.
pub fn on_area_dropped(notify: fn()) {
    ON_DROP.get_or_init(|| notify);
}

struct Storage {
    addresses: Range<usize>,
    handles: Handles,
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.handles = Handles::default();
        let (base, mut free) = (BASE.load(Ordering::Relaxed), FREE.lock());
        USED_BYTES.fetch_sub(self.addresses.len(), Ordering::Relaxed);
        let merged = free.free(self.addresses.start - base..self.addresses.end - base);
        // The pages that this storage touched, and that nothing else does.
        let first = (base + merged.start).next_multiple_of(PAGE).max(self.addresses.start / PAGE * PAGE);
        let last = ((base + merged.end) / PAGE * PAGE).min(self.addresses.end.next_multiple_of(PAGE));
        if first < last {
            // SAFETY: the pages are free, and the lock keeps them from being reused.
            _ = unsafe { mm::madvise(first as *mut _, last - first, mm::Advice::LinuxDontNeed) };
        }
    }
}

/// A term among the literals.
pub struct LiteralArea {
    root: u64,
    storage: Option<Storage>,
}

// SAFETY: through a shared reference, neither the terms nor the chain of handles change.
unsafe impl Sync for LiteralArea {}

impl LiteralArea {
    /// A copy of `term`, unless the reserved range is full.
    pub fn new(term: Term<'_>) -> Option<LiteralArea> {
        let bytes = 8 * measure(term, Literals::Copy);
        if bytes == 0 {
            return Some(LiteralArea { root: term.word(), storage: None });
        }
        let offsets = FREE.lock().allocate(bytes)?;
        USED_BYTES.fetch_add(bytes, Ordering::Relaxed);
        let start = BASE.load(Ordering::Relaxed) + offsets.start;
        let storage = Storage { addresses: start..start + bytes, handles: Handles::default() };
        // SAFETY: the storage has the measured room, and releases its handles before its memory.
        let (root, ..) =
            unsafe { copy_to(term, start as _..(start + bytes) as _, Literals::Copy, &storage.handles) }?;
        Some(LiteralArea { root, storage: Some(storage) })
    }

    /// The term. A process that runs now may keep it after the area is dropped.
    #[inline]
    pub fn get<'a>(&self) -> Term<'a> {
        // SAFETY: a dropped area is freed only after every process has given up its pointers into it.
        unsafe { Term::from_word(self.root) }
    }

    /// Where in the area a term is, with its tag.
    pub fn offset_of(&self, term: Term<'_>) -> Option<usize> {
        let (addresses, word) = (&self.storage.as_ref()?.addresses, term.word() as usize);
        addresses.contains(&word).then(|| word - addresses.start)
    }

    /// # Safety
    /// `offset` is what [`LiteralArea::offset_of`] gave for an area that was made from the same term.
    pub unsafe fn at<'a>(&self, offset: usize) -> Option<Term<'a>> {
        // SAFETY: copying lays equal terms out alike.
        self.storage
            .as_ref()
            .map(|storage| unsafe { Term::from_word((storage.addresses.start + offset) as u64) })
    }

    pub fn bytes(&self) -> usize {
        self.storage.as_ref().map_or(0, |storage| storage.addresses.len())
    }
}

impl Drop for LiteralArea {
    fn drop(&mut self) {
        let Some(storage) = self.storage.take() else { return };
        let mut dropped = DROPPED.lock();
        dropped.push(storage);
        let first = dropped.len() == 1;
        drop(dropped);
        if first && let Some(notify) = ON_DROP.get() {
            notify();
        }
    }
}

/// Dropped areas that copies no longer share and full collections evacuate. Dropping this frees them.
pub struct Condemned(#[expect(dead_code, reason = "held to be dropped")] Vec<Storage>);

/// Condemns the areas dropped so far, if there are any.
///
/// # Safety
/// No other `Condemned` exists. The result is dropped only once copies that were under way have been
/// delivered, and after that every process has had a full collection that covered its messages.
pub unsafe fn condemn() -> Option<Condemned> {
    let mut areas = Some(std::mem::take(&mut *DROPPED.lock())).filter(|areas| !areas.is_empty())?;
    areas.sort_by_key(|area| area.addresses.start);
    *CONDEMNED.write() = areas.iter().map(|area| area.addresses.clone()).collect();
    ANY_CONDEMNED.store(true, Ordering::SeqCst);
    Some(Condemned(areas))
}

impl Drop for Condemned {
    fn drop(&mut self) {
        ANY_CONDEMNED.store(false, Ordering::SeqCst);
        CONDEMNED.write().clear();
    }
}

pub(super) fn condemned_words() -> usize {
    CONDEMNED.read().iter().map(|range| range.len() / 8).sum()
}

/// A snapshot that tells which pointers may be kept as they are.
#[derive(Clone, Copy)]
pub(super) struct Shareable {
    base: u64,
    pub any_condemned: bool,
}

impl Shareable {
    #[inline(always)]
    pub fn now() -> Shareable {
        Shareable {
            base: BASE.load(Ordering::Relaxed) as u64,
            any_condemned: ANY_CONDEMNED.load(Ordering::Acquire),
        }
    }

    #[inline(always)]
    pub fn in_region(self, word: u64) -> bool {
        word.wrapping_sub(self.base) < RESERVED_BYTES as u64
    }

    #[inline(always)]
    pub fn contains(self, word: u64) -> bool {
        self.in_region(word) && !(self.any_condemned && is_condemned(word as usize))
    }
}

#[cold]
fn is_condemned(address: usize) -> bool {
    let ranges = CONDEMNED.read();
    ranges
        .get(ranges.partition_point(|range| range.end <= address))
        .is_some_and(|range| range.contains(&address))
}
