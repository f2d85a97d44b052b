//! What the interpreter has seen at each instruction, for the native compiler to speculate on.
//!
//! Updates race and may be lost. A wrong guess costs only an exit from native code, after which
//! the interpreter records what it sees again.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use purlin_term::layout::Kind;
use purlin_term::{Callable, Term};

/// A set of the classes of term that arithmetic treats differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen(pub u8);

impl Seen {
    pub const NOTHING: Seen = Seen(0);
    pub const SMALL: Seen = Seen(1);
    pub const FLOAT: Seen = Seen(2);
    /// An immediate that is not an integer.
    pub const IMMEDIATE: Seen = Seen(4);
    pub const OTHER: Seen = Seen(8);
    pub const ANYTHING: Seen = Seen(15);

    #[inline(always)]
    fn of(term: Term<'_>) -> u64 {
        let seen = match term.kind() {
            _ if term.is_small() => Seen::SMALL,
            _ if term.is_immediate() => Seen::IMMEDIATE,
            Some(Kind::Float) => Seen::FLOAT,
            _ => Seen::OTHER,
        };
        seen.0.into()
    }

    /// Whether nothing outside `classes` was seen.
    pub fn within(self, classes: Seen) -> bool {
        self.0 & !classes.0 == 0
    }
}

impl std::ops::BitOr for Seen {
    type Output = Seen;

    fn bitor(self, other: Seen) -> Seen {
        Seen(self.0 | other.0)
    }
}

/// Four [`Seen`]s and two counters, or the callee of a call to a fun. Then a [`MapLayout`].
#[derive(Default)]
pub struct Profile(AtomicU64, AtomicU64);

/// Where an instruction has found its keys, in small maps or native records of one size.
#[derive(Clone, Copy)]
pub struct MapLayout(u64);

impl MapLayout {
    const FIELD_BITS: usize = 6;
    const MOST_KEYS: usize = 9;
    const VARIOUS: u64 = u64::MAX;

    fn of<'a>(map: Term<'a>, keys: impl ExactSizeIterator<Item = Term<'a>>) -> Option<MapLayout> {
        let present =
            map.as_record().map(|record| record.field_names()).or_else(|| Some(map.as_map()?.flat()?.0))?;
        (keys.len() <= MapLayout::MOST_KEYS && present.len() < 1 << MapLayout::FIELD_BITS).then_some(())?;
        let mut indexes = keys.map(|key| present.iter().position(|other| other.is(key))).zip(1..);
        indexes
            .try_fold(present.len() as u64, |bits, (index, place)| {
                Some(bits | (index? as u64) << (MapLayout::FIELD_BITS * place))
            })
            .map(MapLayout)
    }

    fn field(self, place: usize) -> u32 {
        (self.0 >> (MapLayout::FIELD_BITS * place)) as u32 & ((1 << MapLayout::FIELD_BITS) - 1)
    }

    pub fn size(self) -> u32 {
        self.field(0)
    }

    /// The index of the instruction's `nth` key.
    pub fn index(self, nth: usize) -> u32 {
        self.field(1 + nth)
    }
}

/// The slot that records a helper's result. Those before it record its first arguments.
pub const RESULT: usize = 3;
const PASSED: u32 = 16;
const FAILED: u32 = 40;
const COUNTER_MASK: u64 = (1 << 24) - 1;
const MANY_CALLEES: u64 = 1;

impl Profile {
    #[inline(always)]
    pub(crate) fn record(&self, slot: usize, term: Term<'_>) {
        let (old, bit) = (self.0.load(Relaxed), Seen::of(term) << (4 * slot));
        if old & bit == 0 {
            self.0.store(old | bit, Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn count(&self, passed: bool) {
        self.0.store(self.0.load(Relaxed).wrapping_add(1 << if passed { PASSED } else { FAILED }), Relaxed);
    }

    #[inline(always)]
    pub(crate) fn record_callee(&self, callee: &'static Callable) {
        let (old, new) = (self.0.load(Relaxed), std::ptr::from_ref(callee) as u64);
        if old != new && old != MANY_CALLEES {
            self.0.store(if old == 0 { new } else { MANY_CALLEES }, Relaxed);
        }
    }

    /// `arguments` are a map or a record, and then keys with a value after all but perhaps the last.
    pub(crate) fn record_layout(&self, arguments: &[Term<'_>]) {
        let old = self.1.load(Relaxed);
        if let ([map, rest @ ..], true) = (arguments, old != MapLayout::VARIOUS) {
            let new =
                MapLayout::of(*map, rest.iter().copied().step_by(2)).filter(|new| old == 0 || new.0 == old);
            self.1.store(new.map_or(MapLayout::VARIOUS, |new| new.0), Relaxed);
        }
    }

    /// The layout of every map that the instruction has met, if they had the same and had all its keys.
    pub fn only_layout(&self) -> Option<MapLayout> {
        Some(self.1.load(Relaxed)).filter(|&bits| bits != 0 && bits != MapLayout::VARIOUS).map(MapLayout)
    }

    pub fn seen(&self, slot: usize) -> Seen {
        Seen((self.0.load(Relaxed) >> (4 * slot)) as u8 & Seen::ANYTHING.0)
    }

    /// How often the instruction went on to the next, and how often it failed.
    pub fn counts(&self) -> (u32, u32) {
        let bits = self.0.load(Relaxed);
        ((bits >> PASSED & COUNTER_MASK) as u32, (bits >> FAILED) as u32)
    }

    /// The one fun that a call has called.
    ///
    /// # Safety
    /// This is the profile of a call to `Callee::Fun`.
    pub(crate) unsafe fn only_callee(&self) -> Option<&'static Callable> {
        // SAFETY: such a profile holds only what `record_callee` stored.
        Some(self.0.load(Relaxed))
            .filter(|&bits| bits > MANY_CALLEES)
            .map(|bits| unsafe { &*(bits as *const Callable) })
    }
}

impl super::bytecode::Instruction {
    /// Whether the interpreter has got past this call.
    pub fn has_run(&self) -> bool {
        self.profile.0.load(Relaxed) != 0
    }

    /// The one fun that this instruction has called, if it calls funs.
    pub fn only_callee(&self) -> Option<&'static Callable> {
        use super::bytecode::{Callee, Op};
        match self.op {
            // SAFETY: it is a call to a fun.
            Op::Call { callee: Callee::Fun, .. } | Op::TailCall { callee: Callee::Fun, .. } => unsafe {
                self.profile.only_callee()
            },
            _ => None,
        }
    }
}
