//! Environments: where terms are built, and what a call leaves behind besides its result.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use purlin_term::{Heap, IntoTerm, OwnedTerm, Pid, atom};
use purlin_vm::Context;

use crate::call::Job;
use crate::ffi::{OutTerm, Term, Word};
use crate::library::Library;
use crate::resources::Takeover;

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
    /// Copies of the tuples with atoms that the library has looked into, by address.
    pub shown: Mutex<HashMap<usize, Box<[Word]>>>,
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
            shown: Mutex::default(),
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

    pub fn make(&self, value: impl IntoTerm<'static>) -> Word {
        self.heap().make(value).into()
    }

    /// The elements as C sees them, for as long as the environment lives.
    pub fn show(&self, elements: &[Term]) -> *const Word {
        if !elements.iter().any(|element| element.is_atom()) {
            return elements.as_ptr().cast();
        }
        let words = elements.iter().map(|&element| Word::from(element));
        let mut shown = self.shown.lock();
        let copy = shown.entry(elements.as_ptr() as usize).or_default();
        // The address may have been another environment's, and used again.
        if !words.clone().eq(copy.iter().copied()) {
            *copy = words.collect();
        }
        copy.as_ptr()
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
extern "C" fn enif_make_copy(env: &Env, term: Word) -> Word {
    OwnedTerm::new(term.get()).move_to(env.heap()).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn enif_raise_exception(env: &Env, reason: Word) -> Word {
    env.exception.set(Some(reason.get()));
    Word::NONE
}

#[unsafe(no_mangle)]
pub extern "C" fn enif_make_badarg(env: &Env) -> Word {
    enif_raise_exception(env, atom::BADARG.term().into())
}

#[unsafe(no_mangle)]
extern "C" fn enif_has_pending_exception(env: &Env, reason: OutTerm) -> c_int {
    reason.give(env.exception.get())
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_exception(env: &Env, term: Word) -> c_int {
    (term == Word::NONE && env.exception.get().is_some()).into()
}
