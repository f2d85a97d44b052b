//! What the VM reports, and the events of a process's life: spawns, links, names, time slices and collections.

use purlin_term::{Atom, Heap, Pid, Term, atom};
use purlin_vm::Context;
use purlin_vm::observer::{self, Call, Event, Observer};
use purlin_vm::process::Address;

use crate::flags::{self, Flags};
use crate::tracee::{self, Attachment, Tracee};
use crate::tracer::Report;
use crate::{calls, messages, monitor, sequential, session};

pub struct Tracing;

impl Observer for Tracing {
    fn notify<'a>(&self, cx: &'a Context, event: Event<'a>) {
        match event {
            Event::Return { note, value } => calls::returned(cx, note, value),
            Event::Unwind { notes, class, reason, catcher } => {
                calls::unwound(cx, notes, class, reason, catcher)
            }
            Event::Spawn { child, call, is_linked } => spawned(cx, child.pid, call, is_linked),
            Event::Register(holder, name) => report_of(cx, holder, atom!("register"), name.term(), None),
            Event::Unregister(holder, name) => report_of(cx, holder, atom!("unregister"), name.term(), None),
            _ => {
                observer::is_anything_observed_in_all().then(|| monitor::notify(cx, &event));
                tracee::current(cx).into_iter().for_each(|tracee| report_own(cx, &tracee, &event));
            }
        }
    }

    fn send<'a>(&self, cx: &'a Context, to: Term<'a>, message: Term<'a>, priority: bool) -> bool {
        messages::send(cx, to, message, priority)
    }

    fn call<'a>(&self, cx: &'a Context, call: Call<'a>) -> Option<Term<'a>> {
        calls::enter(cx, call)
    }

    fn describe<'a>(&self, cx: &'a Context, item: &str) -> Option<Term<'a>> {
        let tracee = tracee::current(cx)?;
        Some(if item == "trace" { cx.make(tracee.flags()) } else { sequential::token(cx) })
    }
}

fn report_own(cx: &Context, tracee: &Tracee, event: &Event<'_>) {
    let (heap, pid, meter) = (Heap::new(), cx.process().pid, &tracee.private.meter);
    let report =
        |flags, family, tag, subject| tracee.report(cx, flags, Report::new(cx, family, tag, subject));
    let relation = |tag, other| report(flags::PROCS, "procs", tag, other);
    let running = |tag| {
        let function =
            cx.current_function().filter(|&function| function != (atom!("erlang"), atom!("yield"), 0));
        let place =
            function.or_else(|| cx.calling_function()).map_or(Term::int(0), |function| heap.make(function));
        report(flags::RUNNING | flags::RUNNING_PROCS, "running_procs", tag, place)
    };
    let collection = |tag, words: usize| {
        let sizes = heap
            .cons(heap.make((atom!("wordsize"), words)), purlin_process_bifs::collection_sizes(&heap, cx));
        report(flags::COLLECTION, "garbage_collection", tag, sizes)
    };
    if matches!(event, Event::Out | Event::CollectionStart { .. } | Event::Exit(_)) {
        meter.lock().stop(cx);
    }
    match *event {
        Event::Arrival { message, other_node } => messages::arrived(cx, tracee, other_node, message),
        Event::Removal { message, serial } => sequential::received(cx, tracee, serial, message),
        Event::Timeout => {
            messages::arrived(cx, tracee, Some(atom!("clock_service")), atom!("timeout").term())
        }
        Event::Link(other) => {
            relation(atom!("link"), other);
            other
                .as_pid()
                .into_iter()
                .for_each(|other| pass_on(pid, tracee, other, flags::ON_LINK, flags::ON_FIRST_LINK));
        }
        Event::Unlink(other) => relation(atom!("unlink"), other),
        Event::GettingLinked(other) => relation(atom!("getting_linked"), other),
        Event::GettingUnlinked(other) => relation(atom!("getting_unlinked"), other),
        Event::In => running(atom!("in")),
        Event::Out => running(atom!("out")),
        Event::CollectionStart { is_full: true, need } => collection(atom!("gc_major_start"), need),
        Event::CollectionStart { need, .. } => collection(atom!("gc_minor_start"), need),
        Event::CollectionEnd { is_full: true, reclaimed } => collection(atom!("gc_major_end"), reclaimed),
        Event::CollectionEnd { reclaimed, .. } => collection(atom!("gc_minor_end"), reclaimed),
        Event::Exit(reason) => {
            relation(atom!("exit"), reason);
            purlin_vm::process::registry::name_of(pid.into())
                .into_iter()
                .for_each(|name| relation(atom!("unregister"), name.term()));
            report(flags::EXITING, "running_procs", atom!("out_exited"), Term::int(0));
            tracee::forget(pid);
        }
        _ => (),
    }
    if matches!(event, Event::In | Event::Out | Event::CollectionEnd { .. }) {
        meter.lock().start(cx);
    }
}

/// A `procs` event of any process, or the same of a port.
fn report_of(cx: &Context, address: Address, tag: Atom, subject: Term<'_>, extra: Option<Term<'_>>) {
    let (flag, family) =
        if address.as_pid().is_some() { (flags::PROCS, "procs") } else { (flags::PORTS, "ports") };
    if let Some(tracee) = tracee::get(address) {
        tracee.report(
            cx,
            flag,
            Report { tracee: address.term(), extra, ..Report::new(cx, family, tag, subject) },
        );
    }
}

/// Gives `heir` the flags of each session that has `always` or `once` among them.
fn pass_on(giver: Pid, tracee: &Tracee, heir: Pid, always: Flags, once: Flags) {
    for own in tracee.with(always | once) {
        let spent = if own.flags & once != 0 { always | once } else { 0 };
        tracee::attach(heir.into(), Attachment { flags: own.flags & !spent, ..own.clone() });
        (spent != 0).then(|| tracee::clear_flags(giver.into(), &own.session, spent));
    }
}

fn spawned(cx: &Context, child: Pid, call: Term<'_>, is_linked: bool) {
    let parent = cx.process().pid;
    for session in session::all().iter() {
        let default = session.settings.read().new_processes.clone();
        if let Some(default) = default.filter(|default| default.tracer.is_alive(cx, child.term())) {
            tracee::attach(child.into(), default);
        }
    }
    if let Some(tracee) = tracee::current(cx) {
        pass_on(parent, &tracee, child, flags::ON_SPAWN, flags::ON_FIRST_SPAWN);
        is_linked.then(|| pass_on(parent, &tracee, child, flags::ON_LINK, flags::ON_FIRST_LINK));
        sequential::spawned(cx, &tracee, child, call);
    }
    report_of(cx, parent.into(), atom!("spawn"), child.term(), Some(call));
    report_of(cx, child.into(), atom!("spawned"), parent.term(), Some(call));
    if is_linked {
        report_of(cx, child.into(), atom!("getting_linked"), parent.term(), None);
        report_of(cx, parent.into(), atom!("link"), child.term(), None);
    }
}
