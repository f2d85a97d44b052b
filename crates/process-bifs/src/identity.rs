//! Who a process is, which others exist, and values that are unique on the node.

use std::sync::atomic::{AtomicU64, Ordering};

use purlin_term::identifier::next_reference_id;
use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::process::table;
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::options::switches;

/// How many pids one step of `processes_next/1` fetches.
const PIDS_PER_STEP: usize = 256;

#[bif("erlang:self/0", reads)]
fn own_pid(cx: &Context) -> Pid {
    cx.process().pid
}

#[bif("erlang:make_ref/0", writes)]
fn make_ref(cx: &Context) -> Term<'_> {
    cx.reference(next_reference_id(), None)
}

#[bif("erlang:unique_integer/0,1", writes)]
fn unique_integer(modifiers: Option<Term<'_>>) -> BifResult<'static, u64> {
    let [monotonic, _] = switches(modifiers, ["monotonic", "positive"]).ok_or(Raise::BADARG)?;
    Ok(next_unique_integer(monotonic))
}

pub fn next_unique_integer(monotonic: bool) -> u64 {
    static NEXT_MONOTONIC: AtomicU64 = AtomicU64::new(1);
    if monotonic { NEXT_MONOTONIC.fetch_add(1, Ordering::SeqCst) } else { next_reference_id() }
}

#[bif("erlang:processes/0")]
fn processes(cx: &Context) -> Term<'_> {
    cx.charge(table::count());
    cx.list(table::pids())
}

#[bif("erts_internal:processes_next/1")]
fn processes_next(cx: &Context, first_slot: usize) -> BifResult<'_> {
    if first_slot > table::limit().max(table::slot_count()) {
        return Err(Raise::BADARG);
    }
    let found: Vec<_> = table::pids_from(first_slot).take(PIDS_PER_STEP).collect();
    cx.charge(found.len());
    Ok(found.last().map_or(atom!("none").term(), |(last, _)| {
        cx.make((last + 1, cx.list(found.iter().map(|&(_, pid)| pid))))
    }))
}

#[bif("erlang:is_process_alive/1")]
fn is_process_alive<'a>(cx: &'a Context, process: Term<'a>) -> BifResult<'a, bool> {
    let Some(pid) = local_pid(process)? else { return Ok(false) };
    table::is_alive_now(pid)
        .ok_or_else(|| cx.ask(pid, |target| target.is_some(), |_, alive| Ok(Term::bool(alive))))
}

/// A pid of this node, or None for one of an earlier life of it.
pub fn local_pid(term: Term<'_>) -> BifResult<'static, Option<Pid>> {
    let is_local = term.as_external().is_none_or(|pid| pid.node == purlin_term::identifier::this_node().0);
    if term.is_pid() && is_local { Ok(term.as_pid()) } else { Err(Raise::BADARG) }
}

#[bif("erts_internal:is_system_process/1")]
fn is_system_process(cx: &Context, pid: Pid) -> BifResult<'_> {
    let is_system = |target: Option<&mut Context>| target.is_some_and(|target| target.process().is_system);
    Err(cx.ask(pid, is_system, |_, answer| Ok(Term::bool(answer))))
}

#[bif("erlang:group_leader/0", reads)]
fn group_leader(cx: &Context) -> Term<'_> {
    cx.process().group_leader().copy_to(cx)
}

/// Its caller turns the atom `badarg` into an error.
#[bif("erts_internal:group_leader/2")]
fn set_group_leader<'a>(cx: &'a Context, leader: Term<'a>, process: Term<'a>) -> BifResult<'a, Atom> {
    if let Some(node) = purlin_dist::other_node(process).filter(|_| process.is_pid() && leader.is_pid()) {
        purlin_dist::set_group_leader(cx, node, process, leader);
        return Ok(atom::TRUE);
    }
    let Some(pid) = process.as_pid().filter(|_| leader.is_pid()) else { return Ok(atom::BADARG) };
    let leader = OwnedTerm::new(leader);
    if pid == cx.process().pid {
        cx.process().set_group_leader(leader);
        return Ok(atom::TRUE);
    }
    let set = |target: Option<&mut Context>| target.map(|target| target.process().set_group_leader(leader));
    Err(cx.ask(pid, set, |_, done| Ok(done.map_or(atom::BADARG, |()| atom::TRUE).term())))
}
