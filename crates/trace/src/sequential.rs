//! Sequential tracing: tokens that spread with messages, exit signals and spawns.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;
use purlin_term::order::equal_exact;
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Term, atom};
use purlin_vm::observer::SpawnRequest;
use purlin_vm::process::Signal;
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
    /// A process of any node, or the name of a node that has refused a spawn.
    sender: Arc<OwnedTerm>,
    previous: u64,
}

/// The token of a process, its logical clock, and the tokens of its messages.
#[derive(Default)]
pub(crate) struct Tokens {
    own: Option<Token>,
    clock: u64,
    previous: u64,
    /// The serial number of the last message before it met a token. Those count as sent by processes.
    followed_after: Option<u64>,
    /// What processes have sent it, by serial number. Any other message leaves its token alone.
    queued: BTreeMap<u64, Option<Token>>,
    /// The same for priority messages, which have no serial numbers.
    urgent: Vec<(OwnedTerm, Option<Token>)>,
}

fn shared(term: Term<'_>) -> Arc<OwnedTerm> {
    Arc::new(OwnedTerm::new(term))
}

impl Token {
    pub fn parse(term: Term<'_>) -> Option<Token> {
        let &[flags, label, serial, sender, previous] = term.as_tuple()? else { return None };
        let number = |term: Term<'_>| u64::try_from(term.as_small()?).ok();
        let flags = flags.decode::<u32>()? & ((1 << FLAGS.len()) - 1);
        Some(Token {
            flags,
            label: shared(label),
            serial: number(serial)?,
            sender: shared(sender),
            previous: number(previous)?,
        })
    }

    /// As programs and other nodes see it.
    pub fn term<'a>(&self, heap: &'a Heap) -> Term<'a> {
        heap.make((
            self.flags,
            self.label.copy_to(heap),
            self.serial,
            self.sender.copy_to(heap),
            self.previous,
        ))
    }

    /// This is the token of the arguments of another node's spawn, which follow the request that is answered.
    pub fn reply_from(&self, sender: Term<'_>) -> Token {
        Token { previous: self.serial.saturating_sub(1), sender: shared(sender), ..self.clone() }
    }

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
            self.sender.get(),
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
        self.clock = self.clock.saturating_add(1);
        (own.serial, own.sender, own.previous) = (self.clock, shared(pid.term()), self.previous);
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
    own_token(cx).map_or(Term::NIL, |token| token.term(cx))
}

/// The token for a message that the process is sending.
pub(crate) fn stamp(cx: &Context, tracee: &Tracee, to: Term<'_>, message: Term<'_>) -> Option<Token> {
    let token = tracee.private.tokens.lock().advance(cx.process().pid)?;
    token.report(cx, SEND, atom!("send"), to, message);
    Some(token)
}

/// The token for an exit signal, or for what goes to another node. An exit signal to a local process is reported there,
/// so that either of the two can be sensitive. Its token comes paired with whether the sender is.
pub(crate) fn stamp_signal(
    cx: &Context,
    tracee: &Tracee,
    to: Term<'_>,
    message: Term<'_>,
) -> Option<OwnedTerm> {
    if to.as_pid().is_none() {
        return stamp(cx, tracee, to, message).map(|token| OwnedTerm::build(|heap| token.term(heap)));
    }
    let token = tracee.private.tokens.lock().advance(cx.process().pid)?;
    Some(OwnedTerm::build(|heap| heap.make((token.term(heap), cx.process().flags().sensitive))))
}

/// Reads what [`stamp_signal`] or another node has made.
pub(crate) fn token_of(cx: &Context, stamp: Term<'_>, signal: &Signal) -> Option<Token> {
    let Signal::Exit { from, reason, .. } = signal else { return Token::parse(stamp) };
    let (token, is_sensitive) = stamp.decode::<(Term<'_>, bool)>()?;
    let (token, heap) = (Token::parse(token)?, Heap::new());
    let message = heap.make((atom!("EXIT"), *from, reason.get()));
    (!is_sensitive).then(|| token.report(cx, SEND, atom!("send"), cx.process().pid.term(), message));
    Some(token)
}

/// A token is on its way to the process, so it must learn which of the later messages have none.
pub(crate) fn expect_token(pid: Pid) {
    change(pid, |_| ());
}

/// From here on, the process notes what its messages carry.
pub(crate) fn follow_messages(cx: &Context) {
    change(cx.process().pid, |tokens| {
        _ = tokens.followed_after.get_or_insert(cx.process().last_message_serial())
    });
}

/// A message from a process is about to join the mailbox. `urgent` is that message, if it has priority.
pub(crate) fn arrived(cx: &Context, tracee: &Tracee, token: Option<Token>, urgent: Option<Term<'_>>) {
    let mut tokens = tracee.private.tokens.lock();
    match urgent {
        Some(message) => tokens.urgent.push((OwnedTerm::new(message), token)),
        None => _ = tokens.queued.insert(cx.process().last_message_serial() + 1, token),
    }
}

/// The process takes on the token of a message, or loses its own if a process sent the message with none.
pub(crate) fn received(cx: &Context, tracee: &Tracee, serial: u64, message: Term<'_>) {
    let mut tokens = tracee.private.tokens.lock();
    let carried = match serial {
        0 => tokens
            .urgent
            .iter()
            .position(|it| equal_exact(it.0.get(), message))
            .map(|at| tokens.urgent.remove(at).1),
        _ => tokens
            .queued
            .remove(&serial)
            .or(tokens.followed_after.is_none_or(|last| serial <= last).then_some(None)),
    };
    let Some(token) = carried.inspect(|_| tokens.own = None).flatten() else { return };
    tokens.adopt(token.clone());
    drop(tokens);
    token.report(cx, RECEIVE, atom!("receive"), cx.process().pid.term(), message);
}

/// A spawn counts as a request to the child and a reply from it.
pub(crate) fn spawned(
    cx: &Context,
    parent: &Tracee,
    child: Pid,
    call: Term<'_>,
    asked: Option<SpawnRequest<'_>>,
) {
    if parent.private.tokens.lock().own.is_none() {
        return;
    }
    let (heap, pid) = (Heap::new(), cx.process().pid);
    let Some((module, function, arguments)) = call.decode::<(Atom, Atom, Term<'_>)>() else { return };
    let SpawnRequest { reference, tag, has_reply } = asked.unwrap_or_else(|| SpawnRequest {
        reference: heap.reference(purlin_term::identifier::next_reference_id(), None),
        tag: atom!("spawn_reply").term(),
        has_reply: false,
    });
    let request = heap.tuple(&[
        atom!("spawn_request").term(),
        reference,
        pid.term(),
        cx.process().group_leader().copy_to(&heap),
        heap.make((module, function, arguments.cells().count())),
        Term::NIL,
        tag,
        arguments,
    ]);
    let Some(token) = stamp(cx, parent, child.term(), request) else { return };
    token.report(cx, RECEIVE, atom!("receive"), child.term(), request);
    let answer = change(child, |tokens| {
        tokens.followed_after = Some(0);
        tokens.adopt(token);
        tokens.advance(child)
    });
    let reply = heap.make((tag, reference, atom::OK, child));
    if let Some(token) = answer.flatten() {
        token.report(cx, SEND, atom!("send"), pid.term(), reply);
        if has_reply {
            arrived(cx, parent, Some(token), None);
        } else if asked.is_none() {
            token.report(cx, RECEIVE, atom!("receive"), pid.term(), reply);
        }
    }
}

/// This node has answered a spawn request. With `arguments`, the process is the child, and takes on their token.
pub(crate) fn spawn_answered(
    cx: &Context,
    token: Term<'_>,
    request: Term<'_>,
    reply: Term<'_>,
    arguments: Option<Term<'_>>,
) -> Option<()> {
    let token = Token::parse(token)?;
    let me = arguments.map_or(purlin_term::identifier::this_node().0.term(), |_| cx.process().pid.term());
    let first = Token { serial: token.serial.saturating_sub(1), ..token.clone() };
    first.report(cx, RECEIVE, atom!("receive"), me, request);
    token.reply_from(me).report(cx, SEND, atom!("send"), token.sender.get(), reply);
    token.report(cx, RECEIVE, atom!("receive"), me, arguments?);
    follow_messages(cx);
    change(cx.process().pid, |tokens| tokens.adopt(token))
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
    let new =
        || Token { flags: 0, label: shared(Term::int(0)), serial: 0, sender: shared(pid.term()), previous };
    let mut token = own_token(cx).unwrap_or_else(new);
    let mut clock = None;
    let former = match part.text() {
        "label" => std::mem::replace(&mut token.label, shared(value)).copy_to(cx),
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
    follow_messages(cx);
    change(pid, |tokens| {
        (tokens.previous, tokens.clock) = clock.unwrap_or((tokens.previous, tokens.clock));
        tokens.own = Some(token);
    });
    Ok(former)
}

#[bif("erlang:seq_trace/2")]
fn seq_trace<'a>(cx: &'a Context, part: Atom, value: Term<'a>) -> BifResult<'a> {
    cx.handle_signals();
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
