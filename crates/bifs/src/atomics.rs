//! The `atomics` and `counters` modules.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use purlin_term::{Atom, FromTerm, Resource, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::support::{Handle, OrBadarg, require};

/// The words in a cache line.
const LINE: usize = 8;
/// The most words in an array: 32 GiB.
const MAX_CELLS: usize = 1 << 32;

struct Atomics {
    signed: bool,
    cells: Vec<AtomicU64>,
}

/// Counters that each thread adds to in a stripe of its own.
struct Counters {
    size: usize,
    cells: Vec<AtomicU64>,
}

/// What is added: any 64-bit number, signed or not.
struct Increment(u64);

impl FromTerm<'_> for Increment {
    #[inline]
    fn from_term(term: Term<'_>) -> Option<Self> {
        term.decode().or_else(|| term.decode::<i64>().map(i64::cast_unsigned)).map(Increment)
    }
}

fn zeroed<'a>(count: usize) -> BifResult<'a, Vec<AtomicU64>> {
    require(count > 0)?;
    let mut cells = Vec::new();
    if count > MAX_CELLS || cells.try_reserve_exact(count).is_err() {
        return Err(Raise::SYSTEM_LIMIT);
    }
    cells.resize_with(count, AtomicU64::default);
    Ok(cells)
}

fn as_size(size: Term<'_>) -> BifResult<'_, usize> {
    require(size.as_integer().is_some_and(|size| !size.negative))?;
    size.decode().filter(|&size| size <= MAX_CELLS).ok_or(Raise::SYSTEM_LIMIT)
}

impl Atomics {
    #[inline]
    fn cell<'a>(&self, position: usize) -> BifResult<'a, &AtomicU64> {
        self.cells.get(position.wrapping_sub(1)).or_badarg()
    }

    #[inline]
    fn word<'a>(&self, value: i128) -> BifResult<'a, u64> {
        Some(value as u64).filter(|&word| self.value(word) == value).or_badarg()
    }

    #[inline]
    fn value(&self, word: u64) -> i128 {
        if self.signed { word.cast_signed().into() } else { word.into() }
    }
}

#[bif("erts_internal:atomics_new/2", writes)]
fn atomics_new<'a>(cx: &'a Context, size: Term<'a>, flags: u32) -> BifResult<'a> {
    let cells = zeroed(as_size(size)?)?;
    let bytes = size_of_val(&cells[..]);
    Ok(cx.resource(Resource::new(Atomics { signed: flags & 1 != 0, cells }, bytes)))
}

#[bif("atomics:get/2", writes)]
fn get(Handle(array): Handle<'_, Atomics>, position: usize) -> BifResult<'_, i128> {
    Ok(array.value(array.cell(position)?.load(SeqCst)))
}

#[bif("atomics:put/3", writes)]
fn put(array: Handle<'_, Atomics>, position: usize, value: i128) -> BifResult<'_, Atom> {
    exchange(array, position, value).map(|_| atom::OK)
}

#[bif("atomics:exchange/3", writes)]
fn exchange(Handle(array): Handle<'_, Atomics>, position: usize, value: i128) -> BifResult<'_, i128> {
    Ok(array.value(array.cell(position)?.swap(array.word(value)?, SeqCst)))
}

#[bif("atomics:add/3", writes)]
fn add(array: Handle<'_, Atomics>, position: usize, increment: Increment) -> BifResult<'_, Atom> {
    add_get(array, position, increment).map(|_| atom::OK)
}

#[bif("atomics:add_get/3", writes)]
fn add_get(
    Handle(array): Handle<'_, Atomics>,
    position: usize,
    Increment(by): Increment,
) -> BifResult<'_, i128> {
    Ok(array.value(array.cell(position)?.fetch_add(by, SeqCst).wrapping_add(by)))
}

#[bif("atomics:compare_exchange/4", writes)]
fn compare_exchange<'a>(
    cx: &'a Context,
    Handle(array): Handle<'a, Atomics>,
    position: usize,
    expected: i128,
    desired: i128,
) -> BifResult<'a> {
    let outcome =
        array.cell(position)?.compare_exchange(array.word(expected)?, array.word(desired)?, SeqCst, SeqCst);
    Ok(outcome.map_or_else(|actual| cx.integer(array.value(actual)), |_| atom::OK.term()))
}

#[bif("atomics:info/1", reads)]
fn info<'a>(cx: &'a Context, Handle(array): Handle<'a, Atomics>) -> Term<'a> {
    let (min, max) = if array.signed { (i64::MIN.into(), i64::MAX.into()) } else { (0, u64::MAX.into()) };
    let (size, memory) =
        (array.cells.len() as i128, (size_of::<Atomics>() + size_of_val(&array.cells[..])) as i128);
    let items = [(atom!("size"), size), (atom!("min"), min), (atom!("max"), max), (atom!("memory"), memory)];
    cx.map_from(items.map(|(key, value)| (key.term(), cx.integer(value))))
}

static STRIPES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

impl Counters {
    /// A counter's cell in each stripe.
    #[inline]
    fn cells<'a>(&self, position: usize) -> BifResult<'a, impl Iterator<Item = &AtomicU64>> {
        require((1..=self.size).contains(&position))?;
        Ok(self.cells[position - 1..].iter().step_by(self.size.next_multiple_of(LINE)))
    }
}

#[bif("erts_internal:counters_new/1", writes)]
fn counters_new<'a>(cx: &'a Context, size: Term<'a>) -> BifResult<'a> {
    let size = as_size(size)?;
    let cells = zeroed(size.next_multiple_of(LINE) * *STRIPES)?;
    let bytes = size_of_val(&cells[..]);
    Ok(cx.resource(Resource::new(Counters { size, cells }, bytes)))
}

#[bif("erts_internal:counters_get/2", writes)]
fn counters_get(Handle(counters): Handle<'_, Counters>, position: usize) -> BifResult<'_, i64> {
    Ok(counters.cells(position)?.fold(0, |sum: i64, cell| sum.wrapping_add_unsigned(cell.load(Relaxed))))
}

#[bif("erts_internal:counters_add/3", writes)]
fn counters_add(
    Handle(counters): Handle<'_, Counters>,
    position: usize,
    Increment(by): Increment,
) -> BifResult<'_, Atom> {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static STRIPE: usize = THREADS.fetch_add(1, Relaxed) % *STRIPES);
    counters.cells(position)?.nth(STRIPE.with(|stripe| *stripe)).or_badarg()?.fetch_add(by, Relaxed);
    Ok(atom::OK)
}

#[bif("erts_internal:counters_put/3", writes)]
fn counters_put(
    Handle(counters): Handle<'_, Counters>,
    position: usize,
    mut value: i64,
) -> BifResult<'_, Atom> {
    counters
        .cells(position)?
        .for_each(|cell| cell.store(std::mem::take(&mut value).cast_unsigned(), Relaxed));
    Ok(atom::OK)
}

#[bif("erts_internal:counters_info/1", reads)]
fn counters_info<'a>(cx: &'a Context, Handle(counters): Handle<'a, Counters>) -> Term<'a> {
    let memory = size_of::<Counters>() + size_of_val(&counters.cells[..]);
    cx.map_from([
        (atom!("size").term(), Term::size(counters.size)),
        (atom!("memory").term(), Term::size(memory)),
    ])
}
