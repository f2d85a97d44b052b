//! Environments: where terms are built, and what a call leaves behind besides its result.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::sync::Arc;

use purlin_term::{Heap, IntoTerm, OwnedTerm, Pid, atom};
use purlin_vm::Context;

use crate::call::Job;
use crate::ffi::{Out, Term};
use crate::library::Library;
use crate::resources::Takeover;

/// What a NIF returns in place of a result. No program can make this immediate.
pub const NO_VALUE: Term = Term::catch(0);

pub enum Place<'a> {
    Process(&'a Context),
    Apart(Heap),
}

pub struct Env<'a> {
    pub place: Place<'a>,
    pub caller: Option<Pid>,
    pub library: Option<&'a Arc<Library>>,
    pub exception: Cell<Option<Term>>,
    /// What `enif_schedule_nif` asked for, with the tuple of its arguments.
    pub scheduled: Cell<Option<(Job, Term)>>,
    /// Present while the library loads.
    pub takeovers: Option<RefCell<Vec<Takeover>>>,
}

impl<'a> Env<'a> {
    pub fn apart(library: Option<&'a Arc<Library>>) -> Self {
        Env::new(Place::Apart(Heap::new()), None, library)
    }

    pub fn of_process(cx: &'a Context, library: &'a Arc<Library>) -> Self {
        Env::new(Place::Process(cx), Some(cx.process().pid), Some(library))
    }

    fn new(place: Place<'a>, caller: Option<Pid>, library: Option<&'a Arc<Library>>) -> Self {
        Env {
            place,
            caller,
            library,
            exception: Cell::new(None),
            scheduled: Cell::new(None),
            takeovers: None,
        }
    }

    pub fn heap(&self) -> &'static Heap {
        let heap: &Heap = match &self.place {
            Place::Process(cx) => cx,
            Place::Apart(heap) => heap,
        };
        // SAFETY: the reference is used within one `enif_` call, and the terms that it makes only while
        // the environment lives, during which no collection happens.
        unsafe { &*std::ptr::from_ref(heap) }
    }

    pub fn make(&self, value: impl IntoTerm<'static>) -> Term {
        self.heap().make(value)
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_alloc_env() -> Box<Env<'static>> {
    Box::new(Env::apart(None))
}

#[unsafe(no_mangle)]
extern "C" fn enif_free_env(_env: Option<Box<Env>>) {}

#[unsafe(no_mangle)]
extern "C" fn enif_clear_env(env: &mut Env) {
    *env = Env::apart(None);
}

/// The copy shares no literals, since a purge would not find it.
#[unsafe(no_mangle)]
extern "C" fn enif_make_copy(env: &Env, term: Term) -> Term {
    OwnedTerm::new(term).move_to(env.heap())
}

#[unsafe(no_mangle)]
pub extern "C" fn enif_raise_exception(env: &Env, reason: Term) -> Term {
    env.exception.set(Some(reason));
    NO_VALUE
}

#[unsafe(no_mangle)]
pub extern "C" fn enif_make_badarg(env: &Env) -> Term {
    enif_raise_exception(env, atom::BADARG.term())
}

#[unsafe(no_mangle)]
extern "C" fn enif_has_pending_exception(env: &Env, reason: Out<Term>) -> c_int {
    reason.give(env.exception.get())
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_exception(_: Option<&Env>, term: Term) -> c_int {
    term.is(NO_VALUE).into()
}
