//! `erlang:memory/0,1`. Its Erlang code reads stock's allocators, so it is replaced.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use purlin_term::memory::{literal, shared_binary_bytes};
use purlin_term::{Atom, OwnedTerm, Term, atom};
use purlin_vm::process::{self, Process};
use purlin_vm::{BifResult, Context, Raise, bif, code};

/// An estimate of an atom's text and its entries in the tables.
const BYTES_PER_ATOM: usize = 80;

/// The node's memory in bytes.
pub struct Sizes {
    pub total: usize,
    pub processes: usize,
    pub atoms: usize,
    pub binaries: usize,
    pub code: usize,
    pub tables: usize,
}

impl Sizes {
    pub fn measure(processes: usize) -> Sizes {
        let (binaries, tables) = (shared_binary_bytes(), purlin_ets::memory_bytes());
        let sizes = Sizes { total: 0, processes, atoms: atom_bytes(), binaries, code: code_bytes(), tables };
        // What is resident covers the memory that no kind counts.
        Sizes { total: resident_bytes().unwrap_or(0).max(sizes.counted()), ..sizes }
    }

    pub fn counted(&self) -> usize {
        self.processes + self.atoms + self.binaries + self.code + self.tables
    }

    pub fn by_kind(&self) -> [(Atom, usize); 9] {
        [
            (atom!("total"), self.total),
            (atom!("processes"), self.processes),
            (atom!("processes_used"), self.processes),
            (atom!("system"), self.total - self.processes),
            (atom!("atom"), self.atoms),
            (atom!("atom_used"), self.atoms),
            (atom!("binary"), self.binaries),
            (atom!("code"), self.code),
            (atom!("ets"), self.tables),
        ]
    }
}

pub fn process_bytes(cx: &Context) -> usize {
    let used = cx.memory_use();
    let words = used.young_capacity + used.old_capacity + used.stack_capacity;
    size_of::<Process>() + 8 * words + cx.process().mailbox_bytes()
}

pub fn atom_bytes() -> usize {
    atom::count() * BYTES_PER_ATOM
}

pub fn code_bytes() -> usize {
    let modules =
        code::all_versions().into_iter().flat_map(|(_, versions)| [versions.current, versions.old]).flatten();
    literal::used_bytes() + modules.map(|module| module.file.code.len()).sum::<usize>()
}

fn resident_bytes() -> Option<usize> {
    let pages: usize = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size())
}

type Answer = Box<dyn FnOnce(usize) + Send>;

/// Each process adds its size, and the last to do so answers.
struct Census {
    bytes: AtomicUsize,
    answer: Mutex<Option<Answer>>,
}

impl Drop for Census {
    fn drop(&mut self) {
        self.answer.get_mut().take().into_iter().for_each(|answer| answer(*self.bytes.get_mut()));
    }
}

/// Ends a BIF with what `finish` makes of the node's sizes.
pub fn with_sizes(
    cx: &Context,
    finish: impl for<'a> FnOnce(&'a Context, &Sizes) -> BifResult<'a> + Send + 'static,
) -> Raise<'_> {
    cx.wait_for_answer(|responder| {
        let answer = |processes| responder.respond(move |cx| finish(cx, &Sizes::measure(processes)));
        let census = Arc::new(Census { bytes: 0.into(), answer: Mutex::new(Some(Box::new(answer))) });
        for (pid, census) in process::table::pids().zip(std::iter::repeat(census)) {
            process::request(pid, move |target| {
                census.bytes.fetch_add(target.map_or(0, |target| process_bytes(target)), Relaxed);
            });
        }
    })
}

#[bif("erlang:memory/0,1")]
fn memory<'a>(cx: &'a Context, kinds: Option<Term<'a>>) -> BifResult<'a> {
    let kinds = kinds.map(OwnedTerm::new);
    Err(with_sizes(cx, move |cx, sizes| {
        report(cx, sizes, kinds.as_ref().map(OwnedTerm::get)).ok_or(Raise::BADARG)
    }))
}

fn report<'a>(cx: &'a Context, sizes: &Sizes, kinds: Option<Term<'_>>) -> Option<Term<'a>> {
    let find = |kind: Atom| sizes.by_kind().into_iter().find(|size| size.0 == kind);
    match kinds {
        None => Some(cx.list(sizes.by_kind())),
        Some(kind) if kind.is_atom() => Some(Term::size(find(kind.as_atom()?)?.1)),
        Some(kinds) => {
            Some(cx.list(kinds.decode::<Vec<_>>()?.into_iter().map(find).collect::<Option<Vec<_>>>()?))
        }
    }
}
