//! Turning the flags of processes and ports on and off.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::process::{self, Address, report, table};
use purlin_vm::{Bif, BifResult, Context, Raise, bif, observer, scheduler};

use crate::flags::{PROCS, RECEIVE, Request};
use crate::session::{self, Session};
use crate::tracee::{self, Attachment};
use crate::tracer::{Tracer, USES_CPU_TIME};

pub fn bad_option() -> Raise<'static> {
    Raise::BADARG.because(atom!("badopt").term())
}

#[bif("erts_internal:trace/3")]
fn trace<'a>(cx: &'a Context, who: Term<'a>, how: Term<'a>, flags: Term<'a>) -> BifResult<'a, usize> {
    set_flags(cx, session::find(None)?, who, how, flags)
}

#[bif("erts_internal:trace/4")]
fn trace_in<'a>(
    cx: &'a Context,
    session: Term<'a>,
    who: Term<'a>,
    how: Term<'a>,
    flags: Term<'a>,
) -> BifResult<'a, usize> {
    set_flags(cx, session::find(Some(session))?, who, how, flags)
}

fn set_flags<'a>(
    cx: &'a Context,
    session: Arc<Session>,
    who: Term<'a>,
    how: Term<'a>,
    flags: Term<'a>,
) -> BifResult<'a, usize> {
    let request =
        Request::parse(flags).filter(|request| request.tracer.is_none() || session.tracer.is_none());
    let Request { flags, tracer: named, cpu_timestamp } = request.ok_or_else(bad_option)?;
    let is_on = how.as_bool().ok_or(Raise::BADARG)?;
    let tracer =
        named.clone().or(session.tracer.clone()).unwrap_or(Tracer::Receiver(cx.process().pid.into()));
    if is_on && matches!(tracer, Tracer::Receiver(address) if !address.exists())
        || cpu_timestamp && who != atom!("all")
    {
        return Err(Raise::BADARG);
    }
    let wanted = Attachment { session: session.clone(), tracer, flags };
    let has_other_tracer = |address| {
        (is_on || named.is_some())
            && tracee::attachment(cx, address, &session).is_some_and(|former| former.tracer != wanted.tracer)
    };
    let apply = |address| match is_on {
        true => tracee::attach(address, wanted.clone()),
        false => tracee::clear_flags(address, &session, flags),
    };
    if let Some(address) = who.decode::<Address>() {
        if has_other_tracer(address) {
            report::error(cx.process(), cx, "~s~n", &[cx.string("can only have one tracer per process\n")]);
            return Err(Raise::BADARG);
        }
        if let Some(pid) =
            address.as_pid().filter(|&pid| !is_on && pid != cx.process().pid && reports_signals(address))
        {
            // It first reports the signals that the caller has sent it.
            let clear = move |_: Option<&mut Context>| tracee::clear_flags(address, &session, flags);
            return Err(
                cx.ask(pid, clear, |_, is_alive| is_alive.then_some(Term::int(1)).ok_or(Raise::BADARG))
            );
        }
        return apply(address).then_some(1).ok_or(Raise::BADARG);
    }

    let (when, kind) = match who.as_atom().map(Atom::text).ok_or(Raise::BADARG)? {
        when @ ("all" | "new" | "existing") => (when, ""),
        kind @ ("processes" | "ports") => ("all", kind),
        name @ ("new_processes" | "new_ports" | "existing_processes" | "existing_ports") => {
            name.split_once('_').ok_or(Raise::BADARG)?
        }
        _ => return Err(Raise::BADARG),
    };
    if cpu_timestamp {
        USES_CPU_TIME.store(is_on, Relaxed);
    }
    if when != "existing" {
        let change = |default: &mut Option<Attachment>| {
            let former = default.as_ref().map_or(0, |default| default.flags);
            let new = match default.take().filter(|_| !is_on) {
                _ if is_on => Some(Attachment { flags: former | flags, ..wanted.clone() }),
                default => default.map(|default| Attachment { flags: former & !flags, ..default }),
            };
            *default = new.filter(|new| new.flags != 0 && session.is_alive());
        };
        let mut settings = session.settings.write();
        (kind != "ports").then(|| change(&mut settings.new_processes));
        (kind != "processes").then(|| change(&mut settings.new_ports));
        drop(settings);
        session::refresh();
    }
    let mut existing = Vec::new();
    if when != "new" && kind != "ports" {
        existing.extend(table::pids().map(Address::from));
    }
    if when != "new" && kind != "processes" {
        let ports = Bif::find(atom!("erlang"), atom!("ports"), 0).ok_or(Raise::BADARG)?.call(cx, &[])?;
        existing.extend(ports.cells().filter_map(Term::decode::<Address>));
    }
    Ok(existing
        .into_iter()
        .filter(|&address| flags != 0 && !has_other_tracer(address) && apply(address))
        .count())
}

#[bif("erlang:trace_delivered/1")]
fn trace_delivered<'a>(cx: &'a Context, who: Term<'a>) -> BifResult<'a> {
    let is_former_pid = who.is_pid()
        && who.as_external().is_some_and(|pid| pid.node == purlin_term::identifier::this_node().0);
    if who.as_pid().is_none() && who != atom!("all") && !is_former_pid {
        return Err(Raise::BADARG);
    }
    let (caller, reference) =
        (cx.process().pid, cx.reference(purlin_term::identifier::next_reference_id(), None));
    let message = OwnedTerm::new(cx.make((atom!("trace_delivered"), who, reference)));
    let delivery = Arc::new(Delivery(caller, Some(message)));
    let tracees = if who == atom!("all") { tracee::addresses() } else { Vec::from_iter(who.decode()) };
    cx.handle_signals();
    for pid in tracees.into_iter().filter(|&each| reports_signals(each)).filter_map(Address::as_pid) {
        let delivery = delivery.clone();
        (pid != caller).then(|| process::request(pid, move |_| drop(delivery)));
    }
    if who == atom!("all") {
        observer::with_stand_in(move |_| drop(delivery));
    }
    Ok(reference)
}

/// Whether it reports signals, which it does when it handles them.
fn reports_signals(address: Address) -> bool {
    tracee::get(address).is_some_and(|tracee| tracee.flags() & (RECEIVE | PROCS) != 0)
}

/// Once it is dropped, and the events that are being made are done, the process gets the message.
struct Delivery(Pid, Option<OwnedTerm>);

impl Drop for Delivery {
    fn drop(&mut self) {
        let (caller, message) = (self.0, self.1.take());
        scheduler::after_epoch(move || _ = message.map(|message| process::send(caller, message)));
    }
}
