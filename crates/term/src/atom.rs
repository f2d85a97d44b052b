//! The atom table. Atoms are never freed, and they order and hash by their text.

use std::cell::{Cell, UnsafeCell};
use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::mem::MaybeUninit;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use foldhash::HashMap;
use parking_lot::RwLock;

use crate::{Term, layout};

/// The most characters in an atom.
pub const MAX_LENGTH: usize = 255;
/// The highest that [`set_limit`] goes. Every atom's word then fits a 32-bit immediate operand.
pub const CAPACITY: usize = 1 << 23;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Atom(pub(crate) u32);

/// Why an atom could not be made. Erlang calls both `system_limit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomError {
    TooLong,
    TableFull,
}

/// The atom with this text, interned on first use: `atom!("undef")`.
#[macro_export]
macro_rules! atom {
    ($text:literal) => {{
        static ATOM: ::std::sync::OnceLock<$crate::Atom> = ::std::sync::OnceLock::new();
        *ATOM.get_or_init(|| $crate::Atom::named($text))
    }};
}

pub const FALSE: Atom = Atom(0);
pub const TRUE: Atom = Atom(1);
pub const OK: Atom = Atom(2);
pub const ERROR: Atom = Atom(3);
pub const UNDEFINED: Atom = Atom(4);
pub const BADARG: Atom = Atom(5);
pub const BADARITH: Atom = Atom(6);
pub const SYSTEM_LIMIT: Atom = Atom(7);
const CONSTANT: [Entry; 8] = [
    Entry::new("false"),
    Entry::new("true"),
    Entry::new("ok"),
    Entry::new("error"),
    Entry::new("undefined"),
    Entry::new("badarg"),
    Entry::new("badarith"),
    Entry::new("system_limit"),
];

#[derive(Clone, Copy)]
struct Entry {
    /// The first eight bytes, big-endian, which decide most comparisons.
    prefix: u64,
    hash: u64,
    /// The text, in less room than a `str` takes.
    start: *const u8,
    length: u32,
    portable_hash: u32,
}

/// The PJW hash, in which a Latin-1 character counts as one byte.
const fn portable_hash(mut bytes: &[u8]) -> u32 {
    let mut hash = 0_u32;
    loop {
        let byte;
        (byte, bytes) = match bytes {
            [] => return hash,
            [first @ (0xc2 | 0xc3), second, rest @ ..] => (*first << 6 | *second & 0x3f, rest),
            [first, rest @ ..] => (*first, rest),
        };
        hash = (hash << 4).wrapping_add(byte as u32);
        hash = (hash ^ (hash & 0xf000_0000) >> 24) & 0x0fff_ffff;
    }
}

impl Entry {
    const fn new(text: &'static str) -> Entry {
        let bytes = text.as_bytes();
        let (mut prefix, mut hash, mut index) = (0, 0xcbf2_9ce4_8422_2325_u64, 0);
        while index < bytes.len() {
            if index < 8 {
                prefix |= (bytes[index] as u64) << (56 - 8 * index);
            }
            hash = (hash ^ bytes[index] as u64).wrapping_mul(0x0100_0000_01b3);
            index += 1;
        }
        hash = (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (start, length) = (bytes.as_ptr(), bytes.len() as u32);
        Entry { prefix, hash: hash ^ hash >> 29, start, length, portable_hash: portable_hash(bytes) }
    }

    #[inline(always)]
    fn text(&self) -> &'static str {
        // SAFETY: these are the parts of the `str` that `new` was given.
        unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(self.start, self.length as usize)) }
    }
}

/// Untouched pages of this array cost nothing, and entries never move, so readers take no lock.
struct Entries(UnsafeCell<MaybeUninit<[Entry; CAPACITY]>>);

// SAFETY: an entry is written once, under the index's lock, before its atom is handed out.
unsafe impl Sync for Entries {}

static ENTRIES: Entries = Entries(UnsafeCell::new(MaybeUninit::uninit()));
static LIMIT: AtomicUsize = AtomicUsize::new(1 << 20);
static INDEX: LazyLock<RwLock<HashMap<&'static str, Atom>>> = LazyLock::new(|| {
    let mut index = HashMap::with_capacity_and_hasher(14_000, Default::default());
    index.extend(CONSTANT.iter().zip(0..).map(|(entry, number)| (entry.text(), Atom(number))));
    // SAFETY: nobody reads these entries yet.
    unsafe { ENTRIES.0.get().cast::<[Entry; CONSTANT.len()]>().write(CONSTANT) };
    RwLock::new(index)
});

/// Where native code finds [`Atom::text_hash`]: at this address plus an eighth of the atom's word.
pub fn hash_table_address() -> usize {
    const { assert!(size_of::<Entry>() == 1 << (layout::PAYLOAD_SHIFT - 3)) };
    LazyLock::force(&INDEX);
    ENTRIES.0.get() as usize + std::mem::offset_of!(Entry, hash) - layout::ATOM as usize / 8
}

/// Every atom, the oldest first.
pub fn all() -> impl DoubleEndedIterator<Item = Atom> {
    (0..count() as u32).map(Atom)
}

/// The number of atoms.
pub fn count() -> usize {
    INDEX.read().len()
}

pub fn limit() -> usize {
    LIMIT.load(Relaxed)
}

/// Leaves room above the limit for the runtime's own atoms.
pub fn set_limit(limit: usize) {
    LIMIT.store(limit.min(CAPACITY - (1 << 16)), Relaxed);
}

impl Atom {
    /// Interns text that comes from a program or a file.
    pub fn new(text: &str) -> Result<Atom, AtomError> {
        if text.len() > MAX_LENGTH && text.chars().count() > MAX_LENGTH {
            return Err(AtomError::TooLong);
        }
        Atom::intern(text, limit()).ok_or(AtomError::TableFull)
    }

    /// Interns one of the runtime's own names, even when programs have filled the table.
    pub fn named(text: &str) -> Atom {
        Atom::intern(text, CAPACITY).expect("the limit leaves room for the runtime's atoms")
    }

    /// What `find` gives for this UTF-8. Atoms that were asked for lately are found with no lock or check.
    #[inline]
    pub fn recalled(bytes: &[u8], find: impl FnOnce(&str) -> Option<Atom>) -> Option<Atom> {
        const BITS: u32 = 11;
        /// Each is an atom's number plus one, or 0.
        static RECENT: [AtomicU32; 1 << BITS] = [const { AtomicU32::new(0) }; 1 << BITS];
        let digest = match (bytes.first_chunk(), bytes.last_chunk()) {
            (Some(&first), Some(&last)) => {
                u64::from_le_bytes(first) ^ u64::from_le_bytes(last).rotate_left(29)
            }
            _ => bytes.iter().fold(0, |digest, &byte| digest << 8 | u64::from(byte)),
        };
        let hash = digest.wrapping_add(bytes.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let place = &RECENT[(hash >> (64 - BITS)) as usize];
        let recent = place.load(Acquire).checked_sub(1).map(Atom);
        recent
            .filter(|atom| atom.text().as_bytes() == bytes)
            .or_else(|| find(str::from_utf8(bytes).ok()?).inspect(|atom| place.store(atom.0 + 1, Release)))
    }

    pub fn existing(text: &str) -> Option<Atom> {
        const RECENT: usize = 256;
        // Threads that all took the lock, if only to read, would fight over its cache line.
        thread_local!(static FOUND: [Cell<Atom>; RECENT] = const { [const { Cell::new(FALSE) }; RECENT] });
        FOUND.with(|found| {
            let slot = &found[foldhash::fast::FixedState::default().hash_one(text) as usize % RECENT];
            if !crate::bits::same_bytes(slot.get().text().as_bytes(), text.as_bytes()) {
                slot.set(*INDEX.read().get(text)?);
            }
            Some(slot.get())
        })
    }

    fn intern(text: &str, limit: usize) -> Option<Atom> {
        if let Some(atom) = Atom::existing(text) {
            return Some(atom);
        }
        let mut index = INDEX.write();
        if let Some(&atom) = index.get(text) {
            return Some(atom);
        }
        let number = Some(index.len()).filter(|&number| number < limit)?;
        let text: &'static str = Box::leak(text.into());
        // SAFETY: `number` is below the capacity, and nobody reads this entry yet.
        unsafe { ENTRIES.0.get().cast::<Entry>().add(number).write(Entry::new(text)) };
        index.insert(text, Atom(number as u32));
        Some(Atom(number as u32))
    }

    #[inline(always)]
    fn entry(self) -> &'static Entry {
        let constant: &'static [Entry] = &CONSTANT;
        // SAFETY: the entry of any other atom was written before the atom existed.
        constant
            .get(self.0 as usize)
            .unwrap_or_else(|| unsafe { &*ENTRIES.0.get().cast::<Entry>().add(self.0 as usize) })
    }

    #[inline]
    pub fn text(self) -> &'static str {
        self.entry().text()
    }

    /// The first eight bytes, big-endian.
    #[inline]
    pub(crate) fn prefix(self) -> u64 {
        self.entry().prefix
    }

    /// What `phash` and `phash2` take for it.
    #[inline]
    pub(crate) fn portable_hash(self) -> u32 {
        self.entry().portable_hash
    }

    /// A well-mixed hash of the text, the same on every node.
    #[inline]
    pub fn text_hash(self) -> u64 {
        self.entry().hash
    }

    #[inline(always)]
    pub const fn term<'a>(self) -> Term<'a> {
        Term::immediate(layout::ATOM, self.0 as u64)
    }
}

impl Ord for Atom {
    #[inline]
    fn cmp(&self, other: &Atom) -> Ordering {
        if self == other {
            return Ordering::Equal;
        }
        let (left, right) = (self.entry(), other.entry());
        left.prefix.cmp(&right.prefix).then_with(|| left.text().cmp(right.text()))
    }
}

impl PartialOrd for Atom {
    #[inline]
    fn partial_cmp(&self, other: &Atom) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::fmt::Display for Atom {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.text())
    }
}

impl std::fmt::Debug for Atom {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "'{self}'")
    }
}
