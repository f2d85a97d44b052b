//! Where tracing attaches to the VM. While nothing is observed, each hook is one test of one word.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use purlin_term::{Atom, Heap, OwnedTerm, Pid, Port, Term};

use crate::code::Function;
use crate::process::{Address, Process, Signal, send_signal, table};
use crate::{Class, Context};

/// The kinds of [`Event`], as bits. They are chosen for one process, or for all.
pub mod kinds {
    pub const ARRIVALS: u16 = 1;
    pub const REMOVALS: u16 = 2;
    /// Links, and the exit.
    pub const RELATIONS: u16 = 4;
    pub const SCHEDULING: u16 = 8;
    pub const COLLECTIONS: u16 = 16;
    pub const CALLS: u16 = 32;
    /// What the process sends may carry a sequential trace token.
    pub const TOKENS: u16 = 64;
    /// Its messages join the heap as they arrive, so that a `receive` allocates nothing.
    pub const ALLOCATION: u16 = 128;
}

pub enum Event<'a> {
    /// A message is about to join the mailbox.
    Arrival {
        message: Term<'a>,
        other_node: Option<Atom>,
        priority: bool,
    },
    /// An arriving message has taken this many words of the heap.
    Unpacked(usize),
    /// An exiting process begins or ends one of several turns.
    WindingDown {
        is_in: bool,
    },
    /// A NIF has sent a message.
    Sent {
        to: Pid,
        message: Term<'a>,
        is_lost: bool,
    },
    /// The process must wait for a port, or for the controller of a connection.
    Busy {
        port: Address,
        is_connection: bool,
    },
    /// A `receive` has taken the message with this serial number.
    Removal {
        message: Term<'a>,
        serial: u64,
    },
    Timeout,
    /// The child has not run yet. `call` is `{Module, Function, Arguments}`.
    Spawn {
        child: &'a Process,
        call: Term<'a>,
        is_linked: bool,
        request: Option<SpawnRequest<'a>>,
    },
    /// Another node has spawned the process, which has not run yet.
    Spawned {
        parent: Term<'a>,
        call: Term<'a>,
        is_linked: bool,
    },
    /// Another node asked for a process, with a token. That process gets the arguments. If it was refused, this is
    /// reported by a stand-in.
    SpawnAnswered {
        token: Term<'a>,
        request: Term<'a>,
        reply: Term<'a>,
        arguments: Option<Term<'a>>,
    },
    Link(Term<'a>),
    Unlink(Term<'a>),
    GettingLinked(Term<'a>),
    GettingUnlinked(Term<'a>),
    Register(Address, Atom),
    Unregister(Address, Atom),
    In,
    Out,
    /// A dirty thread starts, or has ended, its work for the process.
    Dirty {
        is_start: bool,
    },
    CollectionStart {
        is_full: bool,
        need: usize,
    },
    CollectionEnd {
        is_full: bool,
        reclaimed: usize,
    },
    HeapLimit,
    /// The call for which [`Observer::call`] gave this note has returned.
    Return {
        note: Term<'a>,
        value: Term<'a>,
    },
    /// An exception passes the calls with these notes, the innermost first.
    Unwind {
        notes: &'a [Term<'a>],
        class: Class,
        reason: Term<'a>,
        catcher: Option<&'a Function>,
    },
}

/// What `spawn_request` adds to a spawn.
#[derive(Clone, Copy)]
pub struct SpawnRequest<'a> {
    pub reference: Term<'a>,
    pub tag: Term<'a>,
    /// Whether the parent's next message is the reply.
    pub has_reply: bool,
}

/// It may come from any thread.
#[derive(Clone, Copy)]
pub enum PortEvent<'a> {
    Open {
        owner: Pid,
        driver: &'a [u8],
    },
    Closed(Term<'a>),
    Receive(Term<'a>),
    Send {
        to: Pid,
        message: Term<'a>,
    },
    GettingLinked(Address),
    GettingUnlinked(Address),
    /// It starts, or has ended, a command.
    Run {
        caller: Pid,
        command: Atom,
        is_start: bool,
    },
}

/// An observed process, while it tells others of its exit.
pub trait Departure {
    /// The token for the exit signal to a link.
    fn stamp(&mut self, cx: &Context, to: Term<'_>, reason: Term<'_>) -> Option<OwnedTerm>;

    /// The process counts as exiting until the result is dropped.
    fn prolong(&mut self) -> Box<dyn Send>;

    fn end(self: Box<Self>, cx: &Context);
}

pub trait Observer: Sync {
    fn notify<'a>(&self, cx: &'a Context, event: Event<'a>);

    /// Comes before a message is sent. True if the observer has delivered it.
    fn send<'a>(&self, cx: &'a Context, to: Term<'a>, message: Term<'a>, priority: bool) -> bool;

    fn notify_of_port(&self, port: Port, event: PortEvent<'_>);

    /// A scheduler wakes up, or goes to sleep.
    fn notify_of_scheduler(&self, index: usize, is_awake: bool);

    /// The process starts to exit.
    fn exit(&self, cx: &Context, reason: Term<'_>) -> Option<Box<dyn Departure>>;

    /// The token for a signal that the process is sending, and that the observer does not deliver.
    fn stamp(&self, cx: &Context, to: Term<'_>, message: Term<'_>) -> Option<OwnedTerm>;

    /// The token for the reply to a spawn request that had `token`.
    fn stamp_reply<'a>(&self, heap: &'a Heap, token: Term<'a>, from: Term<'a>) -> Option<Term<'a>>;

    /// Handles a signal that came with a token.
    fn accept(&self, cx: &Context, token: Term<'_>, signal: Signal);

    /// Comes before a watched function runs. With a note, it asks to hear how the call ends.
    fn call<'a>(&self, cx: &'a Context, call: Call<'a>) -> Option<Term<'a>>;

    /// The value of an item of `process_info`, if it is not that of an untraced process.
    fn describe<'a>(&self, cx: &'a Context, item: &str) -> Option<Term<'a>>;
}

pub struct Call<'a> {
    pub function: &'a Function,
    pub arguments: &'a [Term<'a>],
    /// Whether it named the module.
    pub is_external: bool,
    /// In a tail call, the note of the call that this one continues.
    pub continues: Option<Term<'a>>,
}

const IS_ON: u32 = 1 << 16;

static OBSERVER: OnceLock<&'static dyn Observer> = OnceLock::new();
/// 0, or `IS_ON` with the kinds that are observed in every process.
static STATE: AtomicU32 = AtomicU32::new(0);

/// Another node may send tokens before anything is observed here, so call this at the start.
pub fn install(observer: &'static dyn Observer) {
    OBSERVER.get_or_init(|| observer);
}

pub fn turn_on(kinds_for_all: u16) {
    STATE.store(IS_ON | u32::from(kinds_for_all), Relaxed);
}

pub fn turn_off() {
    STATE.store(0, Relaxed);
}

#[inline(always)]
pub fn active() -> Option<&'static dyn Observer> {
    if STATE.load(Relaxed) == 0 { None } else { installed() }
}

pub fn is_anything_observed_in_all() -> bool {
    STATE.load(Relaxed) as u16 != 0
}

#[cold]
pub fn installed() -> Option<&'static dyn Observer> {
    OBSERVER.get().copied()
}

/// Has the first process, which is always there, lend its context to work that has none. Such work is done in order.
pub fn with_stand_in(work: impl FnOnce(&Context) + Send + 'static) {
    send_signal(Pid(0), Signal::Remote { is_exit: false, act: Box::new(work) });
}

/// Has a process report what another thread does for it, if anything is observed in it.
#[inline]
pub fn announce_for(pid: Pid, report: impl FnOnce() -> Box<dyn FnOnce(&Context) + Send>) {
    if active().is_some() && table::observed_kinds(pid) != 0 {
        send_signal(pid, Signal::Remote { is_exit: false, act: report() });
    }
}

impl Signal {
    /// Gives a signal for a process the token that it travels with.
    #[inline]
    pub fn carrying(self, token: Option<OwnedTerm>) -> Signal {
        let Some((token, observer)) = token.and_then(|token| Some((token, installed()?))) else {
            return self;
        };
        Signal::Remote {
            is_exit: self.is_exit(),
            act: Box::new(move |cx| observer.accept(cx, token.get(), self)),
        }
    }
}

impl Context {
    /// The token for a signal that the process is sending. `describe` gives its receiver and its message.
    #[inline(always)]
    pub fn stamp<'a>(&'a self, describe: impl FnOnce() -> (Term<'a>, Term<'a>)) -> Option<OwnedTerm> {
        let (to, message) = self.is_observed(kinds::TOKENS).then(describe)?;
        active()?.stamp(self, to, message)
    }

    #[inline(always)]
    pub fn is_observed(&self, kind: u16) -> bool {
        let state = STATE.load(Relaxed);
        state != 0 && (state as u16 | self.process().observed_kinds()) & kind != 0
    }

    /// Reports an event if its kind is observed in this process.
    #[inline(always)]
    pub fn observe<'a>(&'a self, kind: u16, event: impl FnOnce() -> Event<'a>) {
        if self.is_observed(kind) {
            self.announce(event);
        }
    }

    /// Reports an event that may concern other processes too.
    #[inline(always)]
    pub fn announce<'a>(&'a self, event: impl FnOnce() -> Event<'a>) {
        if let Some(observer) = active() {
            observer.notify(self, event());
        }
    }
}
