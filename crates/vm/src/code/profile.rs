//! What the interpreter has seen at each instruction, for the native compiler to speculate on.
//!
//! Updates race and may be lost. A wrong guess costs only an exit from native code, after which
//! the interpreter records what it sees again.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use purlin_term::layout::Kind;
use purlin_term::{Callable, Term};

use super::bytecode::{Callee, Op};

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

/// A set of finer classes than [`Seen`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forms(u16);

impl Forms {
    /// A small integer from 0.
    pub const NATURAL: Forms = Forms(1);
    pub const NEGATIVE: Forms = Forms(1 << 1);
    pub const FLOAT: Forms = Forms(1 << 2);
    pub const ATOM: Forms = Forms(1 << 3);
    /// Nil, a pid or a port.
    pub const OTHER_IMMEDIATE: Forms = Forms(1 << 4);
    pub const CONS: Forms = Forms(1 << 5);
    /// More than [`SHORT_LIST`] cells. Only what may walk a list looks for that.
    pub const LONG_LIST: Forms = Forms(1 << 6);
    /// A large integer below 2^64.
    pub const WORD: Forms = Forms(1 << 7);
    pub const BITS: Forms = Forms(1 << 8);
    pub const FLAT_MAP: Forms = Forms(1 << 9);
    pub const OTHER: Forms = Forms(1 << 10);
    /// The bits that are left are tuples, from an arity of 1.
    const FIRST_TUPLE: usize = 11;
    pub const SMALL: Forms = Forms::NATURAL.or(Forms::NEGATIVE);
    pub const IMMEDIATE: Forms = Forms::SMALL.or(Forms::ATOM).or(Forms::OTHER_IMMEDIATE);
    pub const ANYTHING: Forms = Forms(u16::MAX);

    #[inline(always)]
    fn of(term: Term<'_>) -> Forms {
        match term.kind() {
            None if term.is_small() => Forms(1 << (term.word() >> 63)),
            None if term.is_cons() => Forms::CONS,
            None if term.is_atom() => Forms::ATOM,
            None => Forms::OTHER_IMMEDIATE,
            Some(Kind::Tuple) => match term.as_tuple().map_or(0, <[_]>::len) {
                arity @ 1..=5 => Forms(1 << (Forms::FIRST_TUPLE + arity - 1)),
                _ => Forms::OTHER,
            },
            Some(Kind::Float) => Forms::FLOAT,
            Some(Kind::FlatMap) => Forms::FLAT_MAP,
            Some(Kind::PositiveBig) if term.decode::<u64>().is_some() => Forms::WORD,
            Some(_) if term.is_bitstring() => Forms::BITS,
            Some(_) => Forms::OTHER,
        }
    }

    pub const fn or(self, other: Forms) -> Forms {
        Forms(self.0 | other.0)
    }

    pub fn overlaps(self, other: Forms) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether something was seen, and nothing outside `others`.
    pub fn only(self, others: Forms) -> bool {
        self.0 != 0 && self.0 & !others.0 == 0
    }

    /// The arity of the tuples, if they had one and the same.
    pub fn tuple_arity(self) -> Option<u32> {
        Some(self.0 >> Forms::FIRST_TUPLE)
            .filter(|tuples| tuples.is_power_of_two())
            .map(|one| one.ilog2() + 1)
    }

    pub fn seen(self) -> Seen {
        let classes = [Forms::SMALL, Forms::FLOAT, Forms::ATOM.or(Forms::OTHER_IMMEDIATE)];
        let other = Forms(!Forms::IMMEDIATE.or(Forms::FLOAT).0);
        let bits = classes.into_iter().chain([other]).zip(0..);
        Seen(bits.map(|(class, bit)| u8::from(self.overlaps(class)) << bit).sum())
    }
}

/// Native code walks a list of up to this many cells itself, instead of calling a BIF.
pub const SHORT_LIST: usize = 32;

#[derive(Default)]
pub struct Profile {
    /// [`Forms`] in four slots.
    forms: AtomicU64,
    counters: AtomicU64,
    /// The callee of a call to a fun, or else a [`MapLayout`].
    only: AtomicU64,
}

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
        MapLayout::among(present, keys)
    }

    /// The layout of `keys` in an object with the keys `present`, if it has them all.
    pub fn among<'a>(
        present: &[Term<'a>],
        keys: impl ExactSizeIterator<Item = Term<'a>>,
    ) -> Option<MapLayout> {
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
const COUNTER_BITS: u32 = 21;
const PASSED: u32 = 0;
const FAILED: u32 = COUNTER_BITS;
const ARRIVED: u32 = 2 * COUNTER_BITS;
const MANY_CALLEES: u64 = 1;

impl Profile {
    #[inline(always)]
    pub(crate) fn record(&self, slot: usize, term: Term<'_>) {
        self.add_forms(slot, Forms::of(term));
    }

    /// Like `record`, for an argument that may be a list which is walked.
    pub(crate) fn record_walked(&self, slot: usize, term: Term<'_>) {
        self.record(slot, term);
        if term.cells().nth(SHORT_LIST).is_some() {
            self.add_forms(slot, Forms::LONG_LIST);
        }
    }

    #[inline(always)]
    fn add_forms(&self, slot: usize, forms: Forms) {
        let (old, bits) = (self.forms.load(Relaxed), u64::from(forms.0) << (16 * slot));
        if old & bits == 0 {
            self.forms.store(old | bits, Relaxed);
        }
    }

    #[inline(always)]
    fn bump(&self, counter: u32) {
        self.counters.store(self.counters.load(Relaxed).wrapping_add(1 << counter), Relaxed);
    }

    fn counter(&self, counter: u32) -> u32 {
        (self.counters.load(Relaxed) >> counter) as u32 & ((1 << COUNTER_BITS) - 1)
    }

    #[inline(always)]
    pub(crate) fn count(&self, passed: bool) {
        self.bump(if passed { PASSED } else { FAILED });
    }

    /// Notes that a selection or an exception has led here.
    #[inline(always)]
    pub(crate) fn count_arrival(&self) {
        self.bump(ARRIVED);
    }

    #[inline(always)]
    pub(crate) fn record_callee(&self, callee: &'static Callable) {
        let (old, new) = (self.only.load(Relaxed), std::ptr::from_ref(callee) as u64);
        if old != new && old != MANY_CALLEES {
            self.only.store(if old == 0 { new } else { MANY_CALLEES }, Relaxed);
        }
    }

    /// `arguments` are a map or a record, and then keys with a value after all but perhaps the last.
    pub(crate) fn record_layout(&self, arguments: &[Term<'_>]) {
        if let [map, rest @ ..] = arguments {
            self.agree_on(|| MapLayout::of(*map, rest.iter().copied().step_by(2)));
        }
    }

    /// A tuple's layout is its size alone.
    pub(crate) fn record_arity(&self, tuple: &[Term<'_>]) {
        self.agree_on(|| (tuple.len() < 1 << MapLayout::FIELD_BITS).then_some(MapLayout(tuple.len() as u64)));
    }

    fn agree_on(&self, layout: impl FnOnce() -> Option<MapLayout>) {
        let old = self.only.load(Relaxed);
        if old != MapLayout::VARIOUS {
            let new = layout().filter(|new| old == 0 || new.0 == old);
            self.only.store(new.map_or(MapLayout::VARIOUS, |new| new.0), Relaxed);
        }
    }

    /// The layout of every map that the instruction has met, if they had the same and had all its keys.
    pub fn only_layout(&self) -> Option<MapLayout> {
        Some(self.only.load(Relaxed)).filter(|&bits| bits != 0 && bits != MapLayout::VARIOUS).map(MapLayout)
    }

    pub fn forms(&self, slot: usize) -> Forms {
        Forms((self.forms.load(Relaxed) >> (16 * slot)) as u16)
    }

    /// How often the instruction went on to the next, and how often it failed.
    pub fn counts(&self) -> (u32, u32) {
        (self.counter(PASSED), self.counter(FAILED))
    }

    pub fn arrivals(&self) -> u32 {
        self.counter(ARRIVED)
    }

    /// The one fun that a call has called.
    ///
    /// # Safety
    /// This is the profile of a call to `Callee::Fun`.
    pub(crate) unsafe fn only_callee(&self) -> Option<&'static Callable> {
        // SAFETY: such a profile holds only what `record_callee` stored.
        Some(self.only.load(Relaxed))
            .filter(|&bits| bits > MANY_CALLEES)
            .map(|bits| unsafe { &*(bits as *const Callable) })
    }
}

/// A profile in a form that means the same in another run. It leaves out which fun was called.
pub type SavedProfile = [u64; 3];

impl super::bytecode::Instruction {
    fn calls_fun(&self) -> bool {
        matches!(self.op, Op::Call { callee: Callee::Fun, .. } | Op::TailCall { callee: Callee::Fun, .. })
    }

    pub fn saved_profile(&self) -> SavedProfile {
        let Profile { forms, counters, only } = &self.profile;
        let only = if self.only_callee().is_some() { 0 } else { only.load(Relaxed) };
        [forms.load(Relaxed), counters.load(Relaxed), only]
    }

    /// Adds what an earlier run saw.
    pub fn absorb_profile(&self, [forms, counters, only]: SavedProfile, callee: Option<&'static Callable>) {
        self.profile.forms.fetch_or(forms, Relaxed);
        self.profile.counters.fetch_add(counters, Relaxed);
        match callee {
            _ if !self.calls_fun() && only != 0 => self.profile.agree_on(|| Some(MapLayout(only))),
            _ if only != 0 => self.profile.only.store(MANY_CALLEES, Relaxed),
            Some(callee) if self.calls_fun() && self.profile.only.load(Relaxed) == 0 => {
                self.profile.record_callee(callee)
            }
            _ => (),
        }
    }

    pub(crate) fn forget_profile(&self) {
        let Profile { forms, counters, only } = &self.profile;
        [forms, counters, only].into_iter().for_each(|word| word.store(0, Relaxed));
    }

    /// Whether the interpreter has run it. Only calls, tests, helpers and failures keep count.
    pub fn has_run(&self) -> bool {
        self.profile.counts() != (0, 0)
    }

    /// The one fun that this instruction has called, if it calls funs.
    pub fn only_callee(&self) -> Option<&'static Callable> {
        // SAFETY: it is a call to a fun.
        self.calls_fun().then(|| unsafe { self.profile.only_callee() })?
    }
}
