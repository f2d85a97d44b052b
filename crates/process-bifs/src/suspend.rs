//! Suspending and resuming processes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::process::{add_exit_hook, request, send, table};
use purlin_vm::{BifResult, Context, Raise, bif, scheduler, timer};

use crate::options::name_of;

#[derive(Clone, Copy, Default)]
struct Suspension {
    /// However many, they hold the process back once.
    count: usize,
    /// False until the process has stopped.
    is_active: bool,
}

/// By suspender, and then by the process that it suspends.
static COUNTS: LazyLock<Mutex<BTreeMap<Pid, BTreeMap<Pid, Suspension>>>> = LazyLock::new(|| {
    add_exit_hook(|cx, _| {
        let suspended = COUNTS.lock().remove(&cx.process().pid);
        suspended.unwrap_or_default().into_keys().for_each(release);
    });
    Mutex::default()
});

/// The live processes that `suspender` suspends, each with its active and its outstanding count.
pub fn suspended_by(suspender: Pid) -> Vec<(Pid, usize, usize)> {
    let counts = COUNTS.lock().get(&suspender).cloned().unwrap_or_default();
    let describe =
        |(pid, Suspension { count, is_active })| if is_active { (pid, count, 0) } else { (pid, 0, count) };
    counts.into_iter().filter(|&(pid, _)| table::exists(pid)).map(describe).collect()
}

/// False if the suspension has been withdrawn meanwhile.
fn activate(suspender: Pid, pid: Pid) -> bool {
    let mut counts = COUNTS.lock();
    counts.get_mut(&suspender).and_then(|own| own.get_mut(&pid)).map(|it| it.is_active = true).is_some()
}

fn release(pid: Pid) {
    request(pid, |target| target.into_iter().for_each(|target| set_held(target, false)));
}

fn set_held(target: &Context, is_held: bool) {
    timer::set_paused(target.process().pid, is_held);
    if is_held { target.process().suspend() } else { target.process().resume() }
}

/// Its caller turns any atom but a boolean into an error.
#[bif("erts_internal:suspend_process/2")]
fn suspend_process<'a>(cx: &'a Context, process: Term<'a>, options: Term<'a>) -> BifResult<'a, Atom> {
    let me = cx.process().pid;
    let Some(options) = options.as_list() else { return Ok(atom!("badopt")) };
    let (mut only_once, mut is_async, mut reply_tag) = (false, false, None);
    for option in options {
        match (name_of(option), option.decode::<(Atom, Term<'a>)>()) {
            (Some("unless_suspending"), _) => only_once = true,
            (Some("asynchronous"), _) => is_async = true,
            (_, Some((name, tag))) if name == atom!("asynchronous") => {
                (is_async, reply_tag) = (true, Some(OwnedTerm::new(tag)))
            }
            _ => return Ok(atom!("badopt")),
        }
    }
    let Some(pid) = process.as_pid().filter(|&pid| pid != me && (is_async || table::exists(pid))) else {
        return Ok(atom::BADARG);
    };
    table::watch_exit(me);
    let mut counts = COUNTS.lock();
    let count = &mut counts.entry(me).or_default().entry(pid).or_default().count;
    let (is_first, is_counted) = (*count == 0, *count == 0 || !only_once);
    *count += usize::from(is_counted);
    drop(counts);

    // A dirty call cannot be stopped, so its process counts as suspended only once it ends.
    let hold = |confirm: Box<dyn FnOnce(Atom) + Send>| {
        request(pid, move |target| {
            let held = target.map(|target| is_first.then(|| set_held(target, true))).is_some();
            scheduler::after_dirty_call(pid, move || {
                confirm(match held {
                    true if activate(me, pid) => atom!("suspended"),
                    true => atom!("not_suspended"),
                    false => atom!("exited"),
                })
            });
        });
    };
    if !is_async {
        let result =
            move |state: Atom| if state == atom!("exited") { state.term() } else { Term::bool(is_counted) };
        return Err(cx.wait_for_answer(|responder| {
            hold(Box::new(move |state| responder.respond(move |_| Ok(result(state)))));
        }));
    }
    hold(Box::new(move |state| {
        if let Some(tag) = reply_tag {
            send(me, OwnedTerm::build(|heap| heap.make((tag.copy_to(heap), state))));
        }
    }));
    Ok(if is_counted { atom::TRUE } else { atom::FALSE })
}

#[bif("erlang:resume_process/1")]
fn resume_process(cx: &Context, pid: Pid) -> BifResult<'_, bool> {
    let mut counts = COUNTS.lock();
    let own = counts.get_mut(&cx.process().pid).ok_or(Raise::BADARG)?;
    let former = own.remove(&pid).filter(|_| table::exists(pid)).ok_or(Raise::BADARG)?;
    if former.count > 1 {
        own.insert(pid, Suspension { count: former.count - 1, ..former });
    } else {
        release(pid);
    }
    Ok(true)
}
