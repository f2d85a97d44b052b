//! A table: its settings, its locks, and who may use it. Its identifier is a resource that holds it.
//!
//! The objects are in one part, or with `write_concurrency` in several, by the hash of their keys. Work on
//! one key takes only its part's lock. Locks are taken in order: the table's state, then parts from the first.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::{RwLock, RwLockWriteGuard};
use purlin_term::{Atom, OwnedTerm, Pid, Resource, Term, atom, hash};
use purlin_vm::scheduler::{self, DIRTY_CPU};
use purlin_vm::{BifResult, Context, Raise};
use smallvec::SmallVec;

use crate::lock::{Lock, ReadGuard, WriteGuard};
use crate::names;
use crate::store::{Kind, Store};

const PARTS_PER_SCHEDULER: usize = 8;
const MOST_PARTS: usize = 64;
/// A writer takes every lane of its part, so a table that is also tuned for writers has fewer.
const MOST_LANES: usize = 16;
const MOST_LANES_OF_A_PART: usize = 4;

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

/// `compressed` and `decentralized_counters` are only reported: each part counts its own objects.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub compressed: bool,
    pub read_concurrency: bool,
    pub write_concurrency: Atom,
    pub decentralized_counters: bool,
    /// A power of two. Otherwise the number of parts follows that of the schedulers.
    pub fixed_parts: Option<usize>,
}

pub struct Table {
    pub kind: Kind,
    pub key_index: usize,
    pub is_named: bool,
    pub tuning: Tuning,
    pub state: RwLock<State>,
    /// A power of two of them.
    pub parts: Box<[Part]>,
}

/// Its alignment keeps the locks of neighbours off each other's cache lines.
#[repr(align(64))]
pub struct Part(Lock<Contents>);

impl Deref for Part {
    type Target = Lock<Contents>;

    #[inline]
    fn deref(&self) -> &Lock<Contents> {
        &self.0
    }
}

pub struct Contents {
    /// A copy of the table's.
    access: Access,
    pub store: Store,
}

/// What decides whether a process may use a table.
#[derive(Clone, Copy)]
pub struct Access {
    pub name: Atom,
    pub owner: Pid,
    pub protection: Protection,
    pub is_deleted: bool,
}

pub struct State {
    /// Change it with [`Table::set_access`].
    pub access: Access,
    pub heir: Option<Heir>,
    /// The processes that have fixed the table, each with how many times.
    pub fixers: Vec<(Pid, usize)>,
    /// The monotonic time at which the first of them did.
    pub fixed_at: u64,
    /// The traversals that have paused in the middle of a BIF.
    pub paused_traversals: usize,
    is_fixed: bool,
}

pub type AllParts<Guard> = SmallVec<[Guard; 1]>;

/// Empties the parts, and says how many objects they had. Many are freed off the schedulers.
pub fn clear(parts: &mut [WriteGuard<'_, Contents>]) -> usize {
    let count = parts.iter().map(|part| part.store.len()).sum();
    let objects: AllParts<_> = parts.iter_mut().filter_map(|part| part.store.clear()).collect();
    if count > 10_000 {
        DIRTY_CPU.submit(|| drop(objects));
    }
    count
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
    Named(&'a Resource, &'a Table, Atom),
}

impl Deref for Handle<'_> {
    type Target = Table;

    #[inline]
    fn deref(&self) -> &Table {
        match self {
            Handle::Borrowed(_, table) | Handle::Named(_, table, _) => table,
            Handle::Shared(resource) => resource.get().expect("a handle is made of a table"),
        }
    }
}

impl<'a> Handle<'a> {
    /// The table with this name or identifier.
    #[inline]
    pub fn find(cx: &'a Context, table: Term<'a>) -> BifResult<'static, Handle<'a>> {
        if let Some(name) = table.as_atom() {
            let named =
                names::find(cx, name).and_then(|found| Some(Handle::Named(found, found.get()?, name)));
            return named.ok_or_else(|| badarg(atom!("id")));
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
            Handle::Borrowed(resource, _) | Handle::Named(resource, ..) => resource,
            Handle::Shared(resource) => resource,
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
        if self.is_named { state.access.name.term() } else { self.identifier(cx) }
    }

    #[inline]
    fn check(&self, cx: &Context, access: &Access, needed: Protection) -> BifResult<'static, ()> {
        if access.is_deleted || matches!(self, Handle::Named(.., name) if *name != access.name) {
            Err(badarg(atom!("id")))
        } else if access.protection >= needed || access.owner == cx.process().pid {
            Ok(())
        } else {
            Err(badarg(atom!("access")))
        }
    }

    /// Locks the part that has this key.
    #[inline]
    pub fn read(&self, cx: &Context, key: Term<'_>) -> BifResult<'static, ReadGuard<'_, Contents>> {
        self.read_part(cx, self.part_of(key))
    }

    #[inline]
    pub fn write(&self, cx: &Context, key: Term<'_>) -> BifResult<'static, WriteGuard<'_, Contents>> {
        self.write_part(cx, self.part_of(key))
    }

    #[inline]
    pub fn read_part(&self, cx: &Context, index: usize) -> BifResult<'static, ReadGuard<'_, Contents>> {
        let part = self.parts[index].read(cx.scheduler.index);
        self.check(cx, &part.access, Protection::Protected).map(|()| part)
    }

    #[inline]
    pub fn write_part(&self, cx: &Context, index: usize) -> BifResult<'static, WriteGuard<'_, Contents>> {
        let part = self.parts[index].write();
        self.check(cx, &part.access, Protection::Public).map(|()| part)
    }

    pub fn write_parts(
        &self,
        cx: &Context,
        ascending: impl Iterator<Item = usize>,
    ) -> BifResult<'static, AllParts<WriteGuard<'_, Contents>>> {
        ascending.map(|index| self.write_part(cx, index)).collect()
    }

    /// Locks the state for a change that others than the owner may make if the table is as open as `needed`.
    pub fn lock(&self, cx: &Context, needed: Protection) -> BifResult<'static, RwLockWriteGuard<'_, State>> {
        let state = self.state.write();
        self.check(cx, &state.access, needed).map(|()| state)
    }
}

impl Table {
    pub fn new(
        kind: Kind,
        key_index: usize,
        is_named: bool,
        tuning: Tuning,
        access: Access,
        heir: Option<Heir>,
    ) -> Table {
        let schedulers = scheduler::count();
        let is_split = tuning.write_concurrency != atom::FALSE && kind != Kind::OrderedSet && schedulers > 1;
        let parts =
            if is_split { (PARTS_PER_SCHEDULER * schedulers).next_power_of_two().min(MOST_PARTS) } else { 1 };
        let lanes = match (tuning.read_concurrency, is_split) {
            (false, _) => 1,
            (true, false) => schedulers.min(MOST_LANES),
            (true, true) => schedulers.min(MOST_LANES_OF_A_PART),
        };
        let part = |_| Part(Lock::new(Contents { access, store: Store::new(kind, key_index) }, lanes));
        let state =
            State { access, heir, fixers: Vec::new(), fixed_at: 0, paused_traversals: 0, is_fixed: false };
        Table {
            kind,
            key_index,
            is_named,
            tuning,
            state: RwLock::new(state),
            parts: (0..tuning.fixed_parts.unwrap_or(parts)).map(part).collect(),
        }
    }

    #[inline]
    pub fn part_of(&self, key: Term<'_>) -> usize {
        // A part's own hash table uses the lowest bits and the highest.
        match self.parts.len() {
            1 => 0,
            count => (hash::internal(key) >> 40) as usize & (count - 1),
        }
    }

    /// Locks every part, whoever asks.
    pub fn read_all(&self) -> AllParts<ReadGuard<'_, Contents>> {
        self.parts.iter().map(|part| part.read(0)).collect()
    }

    /// Adds up a figure of the parts, as they are at one moment.
    pub fn total(&self, figure: fn(&Store) -> usize) -> usize {
        self.read_all().iter().map(|part| figure(&part.store)).sum()
    }

    /// Changes it for all parts at once, and leaves them locked.
    pub fn set_access(&self, state: &mut State, access: Access) -> AllParts<WriteGuard<'_, Contents>> {
        state.access = access;
        let mut parts: AllParts<_> = self.parts.iter().map(|part| part.write()).collect();
        parts.iter_mut().for_each(|part| part.access = access);
        parts
    }

    /// Call this when `fixers` or `paused_traversals` has changed.
    pub fn update_fixation(&self, state: &mut State) {
        let is_fixed = !state.fixers.is_empty() || state.paused_traversals > 0;
        if std::mem::replace(&mut state.is_fixed, is_fixed) != is_fixed {
            self.parts.iter().for_each(|part| part.write().store.set_fixed(is_fixed));
        }
    }

    /// The key of a term that is fit to be an object of this table.
    #[inline]
    pub fn key_of<'t>(&self, object: Term<'t>) -> Option<Term<'t>> {
        object.as_tuple()?.get(self.key_index).copied()
    }
}

impl Kind {
    pub fn name(self) -> Atom {
        match self {
            Kind::Set => atom!("set"),
            Kind::OrderedSet => atom!("ordered_set"),
            Kind::Bag => atom!("bag"),
            Kind::DuplicateBag => atom!("duplicate_bag"),
        }
    }
}

impl Protection {
    pub fn name(self) -> Atom {
        match self {
            Protection::Private => atom!("private"),
            Protection::Protected => atom!("protected"),
            Protection::Public => atom!("public"),
        }
    }
}
