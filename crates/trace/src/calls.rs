//! What happens when a function with a pattern is called, and when that call ends.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use purlin_term::{Atom, Callable, Heap, Resource, Term, atom};
use purlin_vm::code::Function;
use purlin_vm::observer::Call;
use purlin_vm::{Class, Context};

use crate::flags::{self, Flags};
use crate::match_spec::Verdict;
use crate::patterns::{self, Pattern};
use crate::profile::{self, Account, MEASURES, Measure};
use crate::session::Session;
use crate::tracee::{self, Tracee};
use crate::tracer::{Report, Tracer};

type Name = (Atom, Atom, u32);

/// What is to be done when a call ends.
struct Note {
    function: Name,
    returns: Vec<Return>,
    /// The sessions that get `return_to`.
    returns_to: Vec<Arc<Session>>,
    /// Those that get it from this note or from one that it continues. A chain of tail calls reports it once.
    chain_returns_to: Vec<Arc<Session>>,
    /// What the caller was booked to.
    accounts: Option<Vec<Account>>,
    chain_has_accounts: bool,
}

struct Return {
    session: Arc<Session>,
    meta: Option<Tracer>,
    traces_exception: bool,
}

fn name_of(function: &Function) -> Name {
    (function.module().name, function.name, function.arity)
}

fn note_in(term: Term<'_>) -> Option<&Note> {
    term.as_resource()?.get()
}

pub fn enter<'a>(cx: &'a Context, call: Call<'a>) -> Option<Term<'a>> {
    let (patterns, tracee) = (patterns::of(call.function)?, tracee::current(cx));
    let continued = call.continues.and_then(note_in);
    let mut note = Note {
        function: name_of(call.function),
        returns: Vec::new(),
        returns_to: Vec::new(),
        chain_returns_to: continued.map(|note| note.chain_returns_to.clone()).unwrap_or_default(),
        accounts: None,
        chain_has_accounts: continued.is_some_and(|note| note.chain_has_accounts),
    };
    tracee.iter().for_each(|tracee| tracee.private.meter.lock().stop(cx));
    for (session, pattern) in patterns.iter() {
        if !cx.process().flags().sensitive {
            note.report_call(cx, &call, tracee.as_deref(), session, pattern);
        }
        note.measure(cx, tracee.as_deref(), session, pattern);
    }
    let is_needed = !note.returns.is_empty() || !note.returns_to.is_empty() || note.accounts.is_some();
    let note = is_needed.then(|| cx.resource(Resource::new(note, size_of::<Note>())));
    if let Some(tracee) = tracee {
        book_from_here(cx, &tracee, call.function);
    }
    note
}

fn book_from_here(cx: &Context, tracee: &Tracee, function: &Function) {
    let mut meter = tracee.private.meter.lock();
    if !tracee.books_memory && meter.accounts.iter().any(|account| account.measure == Measure::Memory) {
        tracee::change(cx.process().pid.into(), |tracee| tracee.books_memory = true);
        cx.unpack_messages();
    }
    meter.is_idle = false;
    meter.go_on(cx);
    let (words, (module, name, arity)) = (std::mem::take(&mut meter.argument_words), name_of(function));
    if words != 0 && std::ptr::eq(cx.process().initial_call, Callable::export(module, name, arity)) {
        meter.add_words(words as isize);
    }
}

impl Note {
    fn report_call(
        &mut self,
        cx: &Context,
        call: &Call<'_>,
        tracee: Option<&Tracee>,
        session: &Arc<Session>,
        pattern: &Pattern,
    ) {
        let filter = pattern.local.as_ref().or(pattern.global.as_ref().filter(|_| call.is_external));
        let traced = filter
            .zip(tracee.and_then(|tracee| tracee.of(session)).filter(|own| own.flags & flags::CALL != 0));
        if traced.is_none() && pattern.meta.is_none() {
            return;
        }
        let heap = Heap::new();
        // A local call may pass a match that is under way.
        let plain =
            |&argument: &Term<'_>| argument.as_cursor().map(|cursor| heap.bitstring(cursor.rest().data()));
        let arguments: Vec<_> =
            call.arguments.iter().map(|argument| plain(argument).unwrap_or(*argument)).collect();
        let (module, name, arity) = self.function;
        let report = |tracer: &Tracer, flags: Flags, verdict: &Verdict| {
            let shown = if flags & flags::ARITY != 0 {
                heap.make(arity)
            } else {
                heap.list(arguments.iter().copied())
            };
            let report = Report::new(cx, "call", atom!("call"), heap.make((module, name, shown)));
            (!verdict.is_muted())
                .then(|| tracer.report(cx, flags, Report { spec_result: verdict.message(), ..report }));
        };
        if let Some((filter, before)) = traced
            && (before.tracer.is_alive(cx, cx.process().pid.term())
                || tracee::attachment(cx, cx.process().pid.into(), session).is_some())
            && let Some(verdict) = filter.run(cx, session, &arguments)
        {
            // The specification may have changed the flags.
            let now = (!filter.is_any()).then(|| tracee::current(cx)).flatten();
            let flags = now.as_ref().and_then(|now| now.of(session)).unwrap_or(before).flags;
            if flags & flags::SILENT == 0 {
                report(&before.tracer, flags, &verdict);
                self.expect_return(session, None, &verdict);
                let is_covered = self.chain_returns_to.iter().any(|other| other.is(session));
                if flags & flags::RETURN_TO != 0
                    && pattern.local.is_some()
                    && !verdict.is_muted()
                    && !is_covered
                {
                    self.returns_to.push(session.clone());
                    self.chain_returns_to.push(session.clone());
                }
            }
        }
        if let Some((tracer, filter)) = &pattern.meta
            && pattern.check_meta_tracer(cx, tracer)
            && let Some(verdict) = filter.run(cx, session, &arguments)
        {
            report(tracer, flags::TIMESTAMP, &verdict);
            self.expect_return(session, Some(tracer.clone()), &verdict);
        }
    }

    fn expect_return(&mut self, session: &Arc<Session>, meta: Option<Tracer>, verdict: &Verdict) {
        if verdict.traces_return {
            self.returns.push(Return {
                session: session.clone(),
                meta,
                traces_exception: verdict.traces_exception,
            });
        }
    }

    fn measure(&mut self, cx: &Context, tracee: Option<&Tracee>, session: &Arc<Session>, pattern: &Pattern) {
        let pid = cx.process().pid;
        let is_traced = |tracee: &&Tracee| {
            tracee
                .of(session)
                .is_some_and(|own| own.flags & flags::CALL != 0 && own.tracer.is_alive(cx, pid.term()))
        };
        let _counting = pattern.profiles[1..].iter().any(Option::is_some).then(|| profile::COUNTING.read());
        for (measure, profile) in MEASURES.into_iter().zip(&pattern.profiles) {
            let Some(profile) = profile.as_ref().filter(|profile| !profile.is_paused.load(Relaxed)) else {
                continue;
            };
            if measure == Measure::Count {
                profile.calls.fetch_add(1, Relaxed);
            } else if let Some(tracee) = tracee.filter(is_traced) {
                let mut meter = tracee.private.meter.lock();
                if !std::mem::replace(&mut self.chain_has_accounts, true) {
                    self.accounts = Some(meter.accounts.clone());
                }
                meter.enter(pid, session, measure, profile);
            }
        }
    }

    fn report_end(&self, cx: &Context, tracee: Option<&Tracee>, outcome: Term<'_>, is_exception: bool) {
        for Return { session, meta, .. } in
            self.returns.iter().rev().filter(|each| !is_exception || each.traces_exception)
        {
            let (heap, tag) =
                (Heap::new(), if is_exception { atom!("exception_from") } else { atom!("return_from") });
            let report = Report::new(cx, "call", tag, heap.make(self.function)).with(outcome);
            match (meta, tracee.and_then(|tracee| tracee.of(session))) {
                (Some(tracer), _) if session.is_alive() => tracer.report(cx, flags::TIMESTAMP, report),
                (None, Some(own)) if own.flags & flags::CALL != 0 => own.report(cx, report),
                _ => (),
            }
        }
    }
}

/// Ends calls, the innermost first. `destination` gives the function that goes on.
fn leave(
    cx: &Context,
    notes: &[Term<'_>],
    outcome: Term<'_>,
    is_exception: bool,
    destination: impl Fn() -> Option<Name>,
) {
    let tracee = tracee::current(cx);
    tracee.iter().for_each(|tracee| tracee.private.meter.lock().stop(cx));
    let notes = || notes.iter().filter_map(|&note| note_in(note));
    notes().for_each(|note| note.report_end(cx, tracee.as_deref(), outcome, is_exception));
    let Some(tracee) = tracee else { return };
    for own in tracee.with(flags::RETURN_TO) {
        if notes().any(|note| note.returns_to.iter().any(|session| session.is(&own.session))) {
            let heap = Heap::new();
            match destination() {
                None if is_exception => (),
                name => {
                    let name = name.map_or(atom::UNDEFINED.term(), |name| heap.make(name));
                    own.report(cx, Report::new(cx, "call", atom!("return_to"), name));
                }
            }
        }
    }
    let mut meter = tracee.private.meter.lock();
    if let Some(accounts) = notes().rev().find_map(|note| note.accounts.as_ref()) {
        meter.accounts.clone_from(accounts);
    }
    meter.go_on(cx);
}

pub fn returned(cx: &Context, note: Term<'_>, value: Term<'_>) {
    leave(cx, &[note], value, false, || {
        cx.calling_function().map(|(module, name, arity)| (module, name, arity as u32))
    });
}

pub fn unwound(cx: &Context, notes: &[Term<'_>], class: Class, reason: Term<'_>, catcher: Option<&Function>) {
    let heap = Heap::new();
    let outcome = match (class, catcher) {
        (Class::Throw, None) => heap.make((atom::ERROR, (atom!("nocatch"), reason))),
        _ => heap.make((class.atom(), reason)),
    };
    leave(cx, notes, outcome, true, || catcher.map(name_of));
}
