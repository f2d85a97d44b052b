//! Timers that send a message.

use purlin_term::identifier::next_reference_id;
use purlin_term::{Atom, OwnedTerm, Term, atom};
use purlin_vm::time::{self, MILLISECOND};
use purlin_vm::timer::{self, Action, TimerId};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::identity::local_pid;
use crate::options::bad_option;

/// The values of the named `{Name, Boolean}` options. None if the list holds anything else.
fn settings<const N: usize>(options: Option<Term<'_>>, mut defaults: [(Atom, bool); N]) -> Option<[bool; N]> {
    for option in options.unwrap_or(Term::NIL).as_list()? {
        let (name, value) = option.decode::<(Atom, bool)>()?;
        defaults.iter_mut().find(|setting| setting.0 == name)?.1 = value;
    }
    Some(defaults.map(|(_, value)| value))
}

fn due_time(milliseconds: Term<'_>, is_absolute: bool) -> Option<u64> {
    let origin = if is_absolute { 0 } else { time::monotonic() };
    let due = milliseconds.decode::<u64>()?.checked_mul(MILLISECOND)?.checked_add(origin)?;
    (time::START..=time::END).contains(&due).then_some(due)
}

fn start<'a>(
    cx: &'a Context,
    milliseconds: Term<'a>,
    to: Term<'a>,
    options: Option<Term<'a>>,
    message: impl FnOnce(Term<'a>) -> Term<'a>,
) -> BifResult<'a> {
    let [is_absolute] = settings(options, [(atom!("abs"), false)]).ok_or_else(bad_option)?;
    let owner = if to.is_atom() { None } else { local_pid(to)? };
    let due =
        due_time(milliseconds, is_absolute).ok_or_else(|| Raise::BADARG.because(atom!("time").term()))?;
    let id = next_reference_id();
    let reference = cx.reference(id, owner);
    let message = OwnedTerm::new(message(reference));
    match (owner, to.as_atom()) {
        (Some(pid), _) => timer::set(TimerId { owner, id }, due, Action::Send(pid, message)),
        (_, Some(name)) => timer::set(TimerId { owner, id }, due, Action::SendToName(name, message)),
        _ => (),
    }
    Ok(reference)
}

#[bif("erlang:send_after/3,4", writes)]
fn send_after<'a>(
    cx: &'a Context,
    time: Term<'a>,
    to: Term<'a>,
    message: Term<'a>,
    options: Option<Term<'a>>,
) -> BifResult<'a> {
    start(cx, time, to, options, |_| message)
}

#[bif("erlang:start_timer/3,4", writes)]
fn start_timer<'a>(
    cx: &'a Context,
    time: Term<'a>,
    to: Term<'a>,
    message: Term<'a>,
    options: Option<Term<'a>>,
) -> BifResult<'a> {
    start(cx, time, to, options, |reference| cx.make((atom!("timeout"), reference, message)))
}

/// Applies `access` to the timer, and gives the milliseconds that it had left, or `false`.
fn time_left<'a>(cx: &'a Context, timer: Term<'a>, access: fn(TimerId) -> Option<u64>) -> BifResult<'a> {
    if !timer.is_reference() {
        return Err(Raise::BADARG);
    }
    let due = timer.as_reference().and_then(|timer| access(TimerId { owner: timer.owner, id: timer.id }));
    Ok(due.map_or(Term::bool(false), |due| {
        cx.make(due.saturating_sub(time::monotonic()).div_ceil(MILLISECOND))
    }))
}

fn reply<'a>(cx: &'a Context, message: (Atom, Term<'a>, Term<'a>)) -> Term<'a> {
    cx.send(cx.process().pid, cx.make(message));
    atom::OK.term()
}

#[bif("erlang:cancel_timer/1,2", writes)]
fn cancel_timer<'a>(cx: &'a Context, timer: Term<'a>, options: Option<Term<'a>>) -> BifResult<'a> {
    let [is_async, wants_result] =
        settings(options, [(atom!("async"), false), (atom!("info"), true)]).ok_or(Raise::BADARG)?;
    let left = time_left(cx, timer, timer::cancel)?;
    Ok(match (wants_result, is_async) {
        (false, _) => atom::OK.term(),
        (true, true) => reply(cx, (atom!("cancel_timer"), timer, left)),
        (true, false) => left,
    })
}

#[bif("erlang:read_timer/1,2", writes)]
fn read_timer<'a>(cx: &'a Context, timer: Term<'a>, options: Option<Term<'a>>) -> BifResult<'a> {
    let [is_async] = settings(options, [(atom!("async"), false)]).ok_or(Raise::BADARG)?;
    let left = time_left(cx, timer, timer::read)?;
    Ok(if is_async { reply(cx, (atom!("read_timer"), timer, left)) } else { left })
}
