//! Sequential tracing: tokens that spread with messages and spawns.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;
use purlin_term::order::equal_exact;
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::flags;
use crate::tracee::{self, Tracee};
use crate::tracer::{Report, Tracer};

/// By bit, as `seq_trace` decodes them.
const FLAGS: [&str; 6] =
    ["send", "receive", "print", "timestamp", "strict_monotonic_timestamp", "monotonic_timestamp"];
const SEND: u32 = 1;
const RECEIVE: u32 = 2;
const PRINT: u32 = 4;
/// From here up, they are in the order of the trace flags.
const TIMESTAMP_SHIFT: u32 = 3;

static TRACER: RwLock<Option<Tracer>> = RwLock::new(None);

#[derive(Clone)]
pub(crate) struct Token {
    flags: u32,
    label: Arc<OwnedTerm>,
    serial: u64,
    sender: Pid,
    previous: u64,
}

/// The token of a process, its logical clock, and the tokens of its messages by their serial numbers.
#[derive(Default)]
pub(crate) struct Tokens {
    own: Option<Token>,
    clock: u64,
    previous: u64,
    queued: BTreeMap<u64, Token>,
}

impl Token {
    fn report(&self, cx: &Context, flag: u32, kind: Atom, to: Term<'_>, subject: Term<'_>) {
        let tracer = TRACER.read().clone();
        let Some(tracer) = tracer.filter(|_| self.flags & flag != 0 && !cx.process().flags().sensitive)
        else {
            return;
        };
        let heap = Heap::new();
        let event = heap.tuple(&[
            kind.term(),
            heap.make((self.previous, self.serial)),
            self.sender.term(),
            to,
            subject,
        ]);
        let report =
            Report { tracee: self.label.get(), ..Report::new(cx, "seq_trace", atom!("seq_trace"), event) };
        tracer.report(cx, (self.flags >> TIMESTAMP_SHIFT) * flags::TIMESTAMP, report);
    }
}

impl Tokens {
    /// The token for something that the process does now.
    fn advance(&mut self, pid: Pid) -> Option<Token> {
        let own = self.own.as_mut()?;
        self.clock += 1;
        (own.serial, own.sender, own.previous) = (self.clock, pid, self.previous);
        Some(own.clone())
    }

    fn adopt(&mut self, token: Token) {
        (self.previous, self.clock) = (token.serial, self.clock.max(token.serial));
        self.own = Some(token);
    }
}

/// Works on the tokens of a process, which from then on reports what it receives.
fn change<T>(pid: Pid, work: impl FnOnce(&mut Tokens) -> T) -> Option<T> {
    let tracee = tracee::get(pid.into()).filter(|tracee| tracee.has_tokens).or_else(|| {
        tracee::change(pid.into(), |tracee| tracee.has_tokens = true);
        tracee::get(pid.into())
    })?;
    Some(work(&mut tracee.private.tokens.lock()))
}

fn own_token(cx: &Context) -> Option<Token> {
    tracee::current(cx)?.private.tokens.lock().own.clone()
}

/// The token of the process as programs see it.
pub(crate) fn token(cx: &Context) -> Term<'_> {
    own_token(cx).map_or(Term::NIL, |Token { flags, label, serial, sender, previous }| {
        cx.tuple(&[cx.make(flags), label.copy_to(cx), cx.make(serial), sender.term(), cx.make(previous)])
    })
}

/// The token for a message that the process is sending.
pub(crate) fn stamp(cx: &Context, tracee: &Tracee, to: Term<'_>, message: Term<'_>) -> Option<Token> {
    let token = tracee.private.tokens.lock().advance(cx.process().pid)?;
    token.report(cx, SEND, atom!("send"), to, message);
    Some(token)
}

pub(crate) fn keep(cx: &Context, serial: u64, token: Token) {
    change(cx.process().pid, |tokens| tokens.queued.insert(serial, token));
}

/// The process takes on the token of a message, or loses its own if the message has none.
pub(crate) fn received(cx: &Context, tracee: &Tracee, serial: u64, message: Term<'_>) {
    let mut tokens = tracee.private.tokens.lock();
    tokens.own = None;
    let Some(token) = tokens.queued.remove(&serial) else { return };
    tokens.adopt(token.clone());
    drop(tokens);
    token.report(cx, RECEIVE, atom!("receive"), cx.process().pid.term(), message);
}

/// A spawn counts as a request to the child and a reply from it.
pub(crate) fn spawned(cx: &Context, parent: &Tracee, child: Pid, call: Term<'_>) {
    if parent.private.tokens.lock().own.is_none() {
        return;
    }
    let (heap, pid) = (Heap::new(), cx.process().pid);
    let Some((module, function, arguments)) = call.decode::<(Atom, Atom, Term<'_>)>() else { return };
    let reference = heap.reference(purlin_term::identifier::next_reference_id(), None);
    let request = heap.tuple(&[
        atom!("spawn_request").term(),
        reference,
        pid.term(),
        cx.process().group_leader().copy_to(&heap),
        heap.make((module, function, arguments.cells().count())),
        Term::NIL,
        atom!("spawn_reply").term(),
        arguments,
    ]);
    let Some(token) = stamp(cx, parent, child.term(), request) else { return };
    token.report(cx, RECEIVE, atom!("receive"), child.term(), request);
    let answer = change(child, |tokens| {
        tokens.adopt(token);
        tokens.advance(child)
    });
    let reply = heap.make((atom!("spawn_reply"), reference, atom::OK, child));
    if let Some(token) = answer.flatten() {
        token.report(cx, SEND, atom!("send"), pid.term(), reply);
        token.report(cx, RECEIVE, atom!("receive"), pid.term(), reply);
    }
}

pub fn tracer(cx: &Context) -> Term<'_> {
    let tracer = TRACER.read().clone().filter(|tracer| tracer.is_alive(cx, atom::UNDEFINED.term()));
    tracer.map_or(Term::bool(false), |tracer| tracer.term(cx))
}

/// Returns the former one.
pub fn set_tracer<'a>(cx: &'a Context, new: Term<'a>) -> Option<Term<'a>> {
    let new = if new == atom::FALSE {
        None
    } else {
        Some(Tracer::parse(new).filter(|new| new.is_alive(cx, atom::UNDEFINED.term()))?)
    };
    let former = tracer(cx);
    *TRACER.write() = new;
    Some(former)
}

/// Takes the tokens from all processes and messages.
pub fn reset() -> Term<'static> {
    for address in tracee::addresses() {
        tracee::change(address, |tracee| {
            tracee.has_tokens = false;
            *tracee.private.tokens.lock() = Tokens::default();
        });
    }
    Term::bool(true)
}

fn flag_named(name: Atom) -> BifResult<'static, u32> {
    FLAGS.iter().position(|&flag| flag == name.text()).map(|bit| 1 << bit).ok_or(Raise::BADARG)
}

pub(crate) fn is_part(name: Atom) -> bool {
    matches!(name.text(), "label" | "serial") || flag_named(name).is_ok()
}

/// Returns the former value of the part.
pub(crate) fn set_token<'a>(cx: &'a Context, part: Atom, value: Term<'a>) -> BifResult<'a> {
    let pid = cx.process().pid;
    if part == atom!("sequential_trace_token") {
        let former = value.is_nil().then(|| token(cx)).ok_or(Raise::BADARG)?;
        tracee::current(cx).iter().for_each(|tracee| tracee.private.tokens.lock().own = None);
        return Ok(former);
    }
    let previous = tracee::current(cx).map_or(0, |tracee| tracee.private.tokens.lock().previous);
    let label = || Arc::new(OwnedTerm::new(Term::int(0)));
    let mut token =
        own_token(cx).unwrap_or_else(|| Token { flags: 0, label: label(), serial: 0, sender: pid, previous });
    let mut clock = None;
    let former = match part.text() {
        "label" => std::mem::replace(&mut token.label, Arc::new(OwnedTerm::new(value))).copy_to(cx),
        "serial" => {
            let former = cx.make((token.previous, token.serial));
            (token.previous, token.serial) = value.decode().ok_or(Raise::BADARG)?;
            clock = Some((token.previous, token.serial));
            former
        }
        _ => {
            let (flag, former) = (flag_named(part)?, token.flags);
            token.flags = if value.as_bool().ok_or(Raise::BADARG)? { former | flag } else { former & !flag };
            Term::bool(former & flag != 0)
        }
    };
    change(pid, |tokens| {
        (tokens.previous, tokens.clock) = clock.unwrap_or((tokens.previous, tokens.clock));
        tokens.own = Some(token);
    });
    Ok(former)
}

#[bif("erlang:seq_trace/2")]
fn seq_trace<'a>(cx: &'a Context, part: Atom, value: Term<'a>) -> BifResult<'a> {
    set_token(cx, part, value)
}

#[bif("erlang:seq_trace_info/1")]
fn seq_trace_info(cx: &Context, part: Atom) -> BifResult<'_> {
    let value = match (part.text(), own_token(cx)) {
        ("label" | "serial", None) => return Ok(Term::NIL),
        ("label", Some(token)) => token.label.copy_to(cx),
        ("serial", Some(token)) => cx.make((token.previous, token.serial)),
        (_, token) => Term::bool(token.map_or(0, |token| token.flags) & flag_named(part)? != 0),
    };
    Ok(cx.make((part, value)))
}

#[bif("erlang:seq_trace_print/1,2")]
fn seq_trace_print<'a>(cx: &'a Context, first: Term<'a>, second: Option<Term<'a>>) -> bool {
    let is_wanted = |token: &Token| second.is_none() || equal_exact(token.label.get(), first);
    let token = own_token(cx)
        .filter(is_wanted)
        .and_then(|_| change(cx.process().pid, |tokens| tokens.advance(cx.process().pid))?);
    token.map(|token| token.report(cx, PRINT, atom!("print"), Term::NIL, second.unwrap_or(first))).is_some()
}
