//! `erlang:memory/0,1`. Its Erlang code reads stock's allocators, so it is replaced.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use purlin_term::memory::{literal, shared_binary_bytes};
use purlin_term::{Atom, OwnedTerm, Term, atom};
use purlin_vm::process::{self, Process, Responder};
use purlin_vm::{BifResult, Context, Raise, bif, code};

/// An estimate of an atom's text and its entries in the tables.
const BYTES_PER_ATOM: usize = 80;

/// Each process adds its size, and the last to do so answers.
struct Census {
    bytes: AtomicUsize,
    question: Option<(Responder, Option<OwnedTerm>)>,
}

impl Drop for Census {
    fn drop(&mut self) {
        let (Some((responder, kinds)), processes) = (self.question.take(), *self.bytes.get_mut()) else {
            return;
        };
        responder.respond(move |cx| {
            report(cx, processes, kinds.as_ref().map(OwnedTerm::get)).ok_or(Raise::BADARG)
        });
    }
}

#[bif("erlang:memory/0,1")]
fn memory<'a>(cx: &'a Context, kinds: Option<Term<'a>>) -> BifResult<'a> {
    Err(cx.wait_for_answer(|responder| {
        let census =
            Arc::new(Census { bytes: 0.into(), question: Some((responder, kinds.map(OwnedTerm::new))) });
        for (pid, census) in process::table::pids().zip(std::iter::repeat(census)) {
            process::request(pid, move |target| {
                if let Some(used) = target.map(|target| target.memory_use()) {
                    let words = used.young_capacity + used.old_capacity + used.stack_capacity;
                    census.bytes.fetch_add(size_of::<Process>() + 8 * words, Relaxed);
                }
            });
        }
    }))
}

fn resident_bytes() -> Option<usize> {
    let pages: usize = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size())
}

fn report<'a>(cx: &'a Context, processes: usize, kinds: Option<Term<'_>>) -> Option<Term<'a>> {
    let modules =
        code::all_versions().into_iter().flat_map(|(_, versions)| [versions.current, versions.old]).flatten();
    let code = literal::used_bytes() + modules.map(|module| module.file.code.len()).sum::<usize>();
    let (atoms, binaries, tables) =
        (atom::count() * BYTES_PER_ATOM, shared_binary_bytes(), purlin_ets::memory_bytes());
    // What is resident covers the memory that no kind counts.
    let total = resident_bytes().unwrap_or(0).max(processes + atoms + binaries + code + tables);
    let sizes = [
        (atom!("total"), total),
        (atom!("processes"), processes),
        (atom!("processes_used"), processes),
        (atom!("system"), total - processes),
        (atom!("atom"), atoms),
        (atom!("atom_used"), atoms),
        (atom!("binary"), binaries),
        (atom!("code"), code),
        (atom!("ets"), tables),
    ];
    let find = |kind: Atom| sizes.into_iter().find(|size| size.0 == kind);
    match kinds {
        None => Some(cx.list(sizes)),
        Some(kind) if kind.is_atom() => Some(Term::size(find(kind.as_atom()?)?.1)),
        Some(kinds) => {
            Some(cx.list(kinds.decode::<Vec<_>>()?.into_iter().map(find).collect::<Option<Vec<_>>>()?))
        }
    }
}
