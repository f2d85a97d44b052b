//! Where tracing attaches to the VM. While nothing is observed, each hook is one test of one word.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use purlin_term::{Atom, Term};

use crate::code::Function;
use crate::process::{Address, Process};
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
}

pub enum Event<'a> {
    /// A message is about to join the mailbox.
    Arrival {
        message: Term<'a>,
        other_node: Option<Atom>,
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
    },
    Link(Term<'a>),
    Unlink(Term<'a>),
    GettingLinked(Term<'a>),
    GettingUnlinked(Term<'a>),
    Register(Address, Atom),
    Unregister(Address, Atom),
    In,
    Out,
    CollectionStart {
        is_full: bool,
        need: usize,
    },
    CollectionEnd {
        is_full: bool,
        reclaimed: usize,
    },
    Exit(Term<'a>),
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

pub trait Observer: Sync {
    fn notify<'a>(&self, cx: &'a Context, event: Event<'a>);

    /// Comes before a message is sent. True if the observer has delivered it.
    fn send<'a>(&self, cx: &'a Context, to: Term<'a>, message: Term<'a>, priority: bool) -> bool;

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

pub fn turn_on(observer: &'static dyn Observer, kinds_for_all: u16) {
    OBSERVER.get_or_init(|| observer);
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
fn installed() -> Option<&'static dyn Observer> {
    OBSERVER.get().copied()
}

impl Context {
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
