//! What the VM reports, and the events of a process's life: spawns, links, names, time slices and collections.

use purlin_term::memory::{copied_size, flat_size};
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Port, Term, atom};
use purlin_vm::Context;
use purlin_vm::observer::{self, Call, Departure, Event, Observer, PortEvent, SpawnRequest};
use purlin_vm::process::{Address, Signal};

use crate::flags::{self, Flags};
use crate::tracee::{self, Attachment, Tracee};
use crate::tracer::{self, Report};
use crate::{calls, exits, messages, monitor, ports, sequential, session, system_profile};

struct Tracing;

pub fn install() {
    observer::install(&Tracing);
}

impl Observer for Tracing {
    fn notify<'a>(&self, cx: &'a Context, event: Event<'a>) {
        match event {
            Event::Return { note, value } => calls::returned(cx, note, value),
            Event::Unwind { notes, class, reason, catcher } => {
                calls::unwound(cx, notes, class, reason, catcher)
            }
            Event::Spawn { child, call, is_linked, request } => {
                spawned(cx, child.pid, call, is_linked, request);
                system_profile::spawned(child);
            }
            Event::Spawned { parent, call, is_linked } => {
                attach_defaults(cx, cx.process().pid);
                report_start(cx, cx.process().pid, parent, call, is_linked);
            }
            Event::SpawnAnswered { token, request, reply, arguments } => {
                _ = sequential::spawn_answered(cx, token, request, reply, arguments)
            }
            Event::Busy { .. } => monitor::notify(cx, &event),
            Event::Register(holder, name) => report_of(cx, holder, atom!("register"), name.term(), None),
            Event::Unregister(holder, name) => report_of(cx, holder, atom!("unregister"), name.term(), None),
            _ => {
                if observer::is_anything_observed_in_all() {
                    monitor::notify(cx, &event);
                    system_profile::notify(cx, &event);
                }
                tracee::current(cx).into_iter().for_each(|tracee| report_own(cx, &tracee, &event));
            }
        }
    }

    fn send<'a>(&self, cx: &'a Context, to: Term<'a>, message: Term<'a>, priority: bool) -> bool {
        messages::send(cx, to, message, priority)
    }

    fn notify_of_port(&self, port: Port, event: PortEvent<'_>) {
        ports::notify(port, event);
        system_profile::notify_of_port(port, event);
    }

    fn notify_of_scheduler(&self, index: usize, is_awake: bool) {
        system_profile::notify_of_scheduler(index, is_awake);
    }

    fn exit(&self, cx: &Context, reason: Term<'_>) -> Option<Box<dyn Departure>> {
        if observer::is_anything_observed_in_all() {
            monitor::exited(cx.process().pid);
            system_profile::exited(cx.process().pid);
        }
        Some(exits::begin(cx, tracee::current(cx)?, reason))
    }

    fn stamp(&self, cx: &Context, to: Term<'_>, message: Term<'_>) -> Option<OwnedTerm> {
        sequential::stamp_signal(cx, &*tracee::current(cx)?, to, message)
    }

    fn stamp_reply<'a>(&self, heap: &'a Heap, token: Term<'a>, from: Term<'a>) -> Option<Term<'a>> {
        Some(sequential::Token::parse(token)?.reply_from(from).term(heap))
    }

    fn accept(&self, cx: &Context, token: Term<'_>, signal: Signal) {
        messages::accept(cx, None, sequential::token_of(cx, token, &signal), signal);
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
        let place = place(cx).map_or(Term::int(0), |function| heap.make(function));
        report(flags::RUNNING | flags::RUNNING_PROCS, "running_procs", tag, place)
    };
    let collection = |tag, words: usize| {
        let sizes = heap
            .cons(heap.make((atom!("wordsize"), words)), purlin_process_bifs::collection_sizes(&heap, cx));
        report(flags::COLLECTION, "garbage_collection", tag, sizes)
    };
    if matches!(event, Event::Out | Event::CollectionStart { .. }) {
        meter.lock().stop(cx);
    }
    match *event {
        Event::Arrival { message, other_node, priority } => {
            messages::arrived(cx, tracee, other_node, message, priority)
        }
        Event::Unpacked(words) => meter.lock().add_words(-(words as isize)),
        Event::Removal { message, serial } => {
            tracee.books_memory.then(|| meter.lock().add_words(flat_size(message) as isize));
            sequential::received(cx, tracee, serial, message)
        }
        Event::Timeout => messages::timed_out(cx, tracee),
        Event::Sent { to, message, is_lost } if !tracer::is_running() => {
            messages::report_send(cx, tracee, to.term(), message, is_lost)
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
        Event::In | Event::Dirty { is_start: true } => running(atom!("in")),
        Event::Out | Event::Dirty { is_start: false } => running(atom!("out")),
        Event::CollectionStart { is_full: true, need } => collection(atom!("gc_major_start"), need),
        Event::CollectionStart { need, .. } => collection(atom!("gc_minor_start"), need),
        Event::CollectionEnd { is_full: true, reclaimed } => collection(atom!("gc_major_end"), reclaimed),
        Event::CollectionEnd { reclaimed, .. } => collection(atom!("gc_minor_end"), reclaimed),
        Event::WindingDown { is_in } => {
            let tag = if is_in { atom!("in_exiting") } else { atom!("out_exiting") };
            crate::exits::report_scheduling(cx, cx.process().pid, tracee, tag)
        }
        Event::HeapLimit => collection(atom!("gc_max_heap_size"), 0),
        _ => (),
    }
    if matches!(event, Event::In | Event::Out) {
        meter.lock().is_idle = matches!(event, Event::Out);
    }
    if matches!(event, Event::In | Event::CollectionEnd { .. }) {
        meter.lock().start(cx);
    }
}

/// Where a process is when it is scheduled in or out.
pub fn place(cx: &Context) -> Option<(Atom, Atom, usize)> {
    let function = cx.current_function().filter(|&function| function != (atom!("erlang"), atom!("yield"), 0));
    function.or_else(|| cx.calling_function())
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

fn attach_defaults(cx: &Context, child: Pid) {
    for session in session::all().iter() {
        let default = session.settings.read().new_processes.clone();
        if let Some(default) = default.filter(|default| default.tracer.is_alive(cx, child.term())) {
            tracee::attach(child.into(), default);
        }
    }
}

fn report_start(cx: &Context, child: Pid, parent: Term<'_>, call: Term<'_>, is_linked: bool) {
    if let (Some(tracee), Some(&[_, _, arguments])) = (tracee::get(child.into()), call.as_tuple()) {
        tracee.private.meter.lock().argument_words = copied_size(arguments);
        report_of(cx, child.into(), atom!("spawned"), parent, Some(call));
        is_linked.then(|| report_of(cx, child.into(), atom!("getting_linked"), parent, None));
    }
}

fn spawned(cx: &Context, child: Pid, call: Term<'_>, is_linked: bool, request: Option<SpawnRequest<'_>>) {
    let parent = cx.process().pid;
    attach_defaults(cx, child);
    if let Some(tracee) = tracee::current(cx) {
        pass_on(parent, &tracee, child, flags::ON_SPAWN, flags::ON_FIRST_SPAWN);
        is_linked.then(|| pass_on(parent, &tracee, child, flags::ON_LINK, flags::ON_FIRST_LINK));
        sequential::spawned(cx, &tracee, child, call, request);
    }
    report_of(cx, parent.into(), atom!("spawn"), child.term(), Some(call));
    report_start(cx, child, parent.term(), call, is_linked);
    is_linked.then(|| report_of(cx, parent.into(), atom!("link"), child.term(), None));
}
