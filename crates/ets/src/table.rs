//! A table: its settings, its lock, and who may use it. Its identifier is a resource that holds it.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use purlin_term::{Atom, OwnedTerm, Pid, Resource, Term, atom};
use purlin_vm::scheduler::DIRTY_CPU;
use purlin_vm::{BifResult, Context, Raise};

use crate::registry;
use crate::store::{Kind, Store};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Protection {
    Private,
    Protected,
    Public,
}

pub struct Heir {
    pub pid: Pid,
    /// With none, the heir gets no message.
    pub gift: Option<OwnedTerm>,
}

/// Options that tune stock's tables. They are kept only to be reported.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub compressed: bool,
    pub read_concurrency: bool,
    pub write_concurrency: Atom,
    pub decentralized_counters: bool,
}

pub struct Table {
    pub kind: Kind,
    pub key_index: usize,
    pub is_named: bool,
    pub tuning: Tuning,
    pub state: RwLock<State>,
}

pub struct State {
    pub store: Store,
    pub name: Atom,
    pub owner: Pid,
    pub heir: Option<Heir>,
    pub protection: Protection,
    pub is_deleted: bool,
    /// The processes that have fixed the table, each with how many times.
    pub fixers: Vec<(Pid, usize)>,
    /// The monotonic time at which the first of them did.
    pub fixed_at: u64,
    /// The traversals that have paused in the middle of a BIF.
    pub paused_traversals: usize,
}

impl State {
    /// Call this when `fixers` or `paused_traversals` has changed.
    pub fn update_fixation(&mut self) {
        self.store.set_fixed(!self.fixers.is_empty() || self.paused_traversals > 0);
    }

    /// Frees the objects, off the schedulers if they are many.
    pub fn clear(&mut self) {
        if let Some(objects) = self.store.clear().filter(|objects| objects.len() > 10_000) {
            DIRTY_CPU.submit(|| drop(objects));
        }
    }
}

/// A `badarg` with the cause that `erl_stdlib_errors` explains.
#[cold]
pub fn badarg(cause: Atom) -> Raise<'static> {
    Raise::BADARG.because(cause.term())
}

/// A resource that is known to be a table.
#[derive(Clone)]
pub enum Handle<'a> {
    Borrowed(&'a Resource, &'a Table),
    Shared(Arc<Resource>),
    /// Found by a name, which it may lose before it is locked.
    Named(Arc<Resource>, Atom),
}

impl Deref for Handle<'_> {
    type Target = Table;

    #[inline]
    fn deref(&self) -> &Table {
        match self {
            Handle::Borrowed(_, table) => table,
            Handle::Shared(resource) | Handle::Named(resource, _) => {
                resource.get().expect("a handle is made of a table")
            }
        }
    }
}

impl<'a> Handle<'a> {
    /// The table with this name or identifier.
    #[inline]
    pub fn find(table: Term<'a>) -> BifResult<'static, Handle<'a>> {
        if let Some(name) = table.as_atom() {
            return registry::named(name).ok_or_else(|| badarg(atom!("id")));
        }
        match table.as_resource() {
            Some(resource) => resource
                .get()
                .map(|table| Handle::Borrowed(resource, table))
                .ok_or_else(|| badarg(atom!("type"))),
            None => Err(badarg(atom!("type"))),
        }
    }

    pub fn resource(&self) -> &Resource {
        match self {
            Handle::Borrowed(resource, _) => resource,
            Handle::Shared(resource) | Handle::Named(resource, _) => resource,
        }
    }

    pub fn share(&self) -> Handle<'static> {
        Handle::Shared(self.resource().share())
    }

    pub fn identifier<'h>(&self, cx: &'h Context) -> Term<'h> {
        cx.resource(self.resource().share())
    }

    /// How programs are told of the table: by its name if it has one.
    pub fn term<'h>(&self, cx: &'h Context, state: &State) -> Term<'h> {
        if self.is_named { state.name.term() } else { self.identifier(cx) }
    }

    #[inline]
    fn check(&self, cx: &Context, state: &State, needed: Protection) -> BifResult<'static, ()> {
        if state.is_deleted || matches!(self, Handle::Named(_, name) if *name != state.name) {
            Err(badarg(atom!("id")))
        } else if state.protection >= needed || state.owner == cx.process().pid {
            Ok(())
        } else {
            Err(badarg(atom!("access")))
        }
    }

    #[inline]
    pub fn read(&self, cx: &Context) -> BifResult<'static, RwLockReadGuard<'_, State>> {
        let state = self.state.read();
        self.check(cx, &state, Protection::Protected).map(|()| state)
    }

    #[inline]
    pub fn write(&self, cx: &Context) -> BifResult<'static, RwLockWriteGuard<'_, State>> {
        self.lock(cx, Protection::Public)
    }

    /// Locks the table for a change that others than its owner may make if it is as open as `needed`.
    #[inline]
    pub fn lock(&self, cx: &Context, needed: Protection) -> BifResult<'static, RwLockWriteGuard<'_, State>> {
        let state = self.state.write();
        self.check(cx, &state, needed).map(|()| state)
    }
}

impl Table {
    /// The key of a term that is fit to be an object of this table.
    #[inline]
    pub fn key_of<'t>(&self, object: Term<'t>) -> Option<Term<'t>> {
        object.as_tuple()?.get(self.key_index).copied()
    }
}
