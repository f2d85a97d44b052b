//! The answers about stock's allocators that monitoring libraries expect.
//!
//! Purlin has one allocator. Each of stock's is reported as one block in one carrier, of the size of what
//! stock would keep there.

use parking_lot::Mutex;
use purlin_term::memory::literal;
use purlin_term::{Atom, Term, atom};
use purlin_vm::{Context, bif, scheduler};

use crate::memory::{self, Sizes};

const NAMES: [&str; 10] = [
    "temp_alloc",
    "sl_alloc",
    "std_alloc",
    "ll_alloc",
    "eheap_alloc",
    "ets_alloc",
    "fix_alloc",
    "literal_alloc",
    "binary_alloc",
    "driver_alloc",
];

/// The largest size that has been reported for each.
static PEAKS: Mutex<[usize; NAMES.len()]> = Mutex::new([0; NAMES.len()]);

pub fn names(cx: &Context) -> Term<'_> {
    cx.list(NAMES.map(Atom::named))
}

pub fn settings(cx: &Context) -> Term<'_> {
    let settings = cx.list(NAMES.map(|name| (Atom::named(name), enabled(cx))));
    cx.make((atom!("mimalloc"), Term::NIL, names(cx), settings))
}

fn enabled(cx: &Context) -> Term<'_> {
    cx.list([(atom!("e"), true)])
}

pub fn areas() -> [(Atom, usize); 2] {
    [(atom!("atom_space"), memory::atom_bytes()), (atom!("loaded_code"), memory::code_bytes())]
}

fn bytes_of(name: &str, sizes: &Sizes) -> usize {
    let literals = literal::used_bytes().min(sizes.code);
    match name {
        "eheap_alloc" => sizes.processes,
        "ets_alloc" => sizes.tables,
        "binary_alloc" => sizes.binaries,
        "literal_alloc" => literals,
        "ll_alloc" => sizes.atoms + sizes.code - literals,
        "std_alloc" => sizes.total - sizes.counted(),
        _ => 0,
    }
}

/// The one instance of an allocator, or `false` if there is none of that name.
pub fn describe<'a>(cx: &'a Context, name: Atom, sizes: &Sizes, only_sizes: bool) -> Term<'a> {
    let pair = |key: &str, value: Term<'a>| cx.make((Atom::named(key), value));
    let figure = |key: &str, now: usize, peak: usize| cx.make((Atom::named(key), now, peak, peak));
    let carriers = |bytes: usize, peak: usize| {
        let count = |key| (!only_sizes).then(|| figure(key, bytes.min(1), peak.min(1)));
        let block = cx.list(count("count").into_iter().chain([figure("size", bytes, peak)]));
        let blocks = pair("blocks", cx.list([(name, block)]));
        cx.list([blocks].into_iter().chain(count("carriers")).chain([figure("carriers_size", bytes, peak)]))
    };
    let mut items = match (NAMES.iter().position(|&known| known == name.text()), name.text()) {
        (Some(index), name) => {
            let (bytes, peak) = (bytes_of(name, sizes), &mut PEAKS.lock()[index]);
            *peak = bytes.max(*peak);
            vec![pair("mbcs", carriers(bytes, *peak)), pair("sbcs", carriers(0, 0))]
        }
        _ => return Term::bool(false),
    };
    if !only_sizes {
        items.insert(0, pair("options", enabled(cx)));
        items.push(pair("calls", Term::NIL));
    }
    cx.list([(atom!("instance"), 0, cx.list(items))])
}

/// Stock's schedulers each send the figures of their own allocator instances. Ours have none, and say so.
pub fn answer_for_instances<'a>(cx: &'a Context, reference: Term<'a>, names: &[Atom]) -> Option<Term<'a>> {
    let instances = reference.is_reference().then(|| cx.list(names.iter().map(|&name| (name, false))))?;
    (1..auxiliary_work_threads())
        .for_each(|id| cx.send(cx.process().pid, cx.make((reference, id, instances))));
    Some(atom::TRUE.term())
}

/// `instrument` asks each scheduler, and one thread more.
#[bif("erts_internal:no_aux_work_threads/0", reads)]
fn auxiliary_work_threads() -> usize {
    scheduler::count() + 1
}

/// Says how many answers will come. With none, `instrument` reports that it is not enabled.
#[bif("erts_internal:gather_alloc_histograms/1", "erts_internal:gather_carrier_info/1", pure)]
fn gather_details(_request: Term<'_>) -> usize {
    0
}
