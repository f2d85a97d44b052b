//! Which tables exist, their names, and what becomes of them when a process exits.
//!
//! A table's lock is taken before the locks here, never after.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Once};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::{Context, process};

use crate::table::{Handle, State};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Owner,
    Fixer,
}

static NAMES: LazyLock<RwLock<HashMap<Atom, Handle<'static>>>> = LazyLock::new(Default::default);
/// What each process has to give up when it exits, by the table's number.
static ROLES: Mutex<BTreeMap<(Pid, u64, Role), Handle<'static>>> = Mutex::new(BTreeMap::new());

#[inline]
pub fn named(name: Atom) -> Option<Handle<'static>> {
    NAMES.read().get(&name).map(|table| Handle::Named(table.resource().share(), name))
}

/// Gives the table a name in place of its former one, unless the name is taken.
pub fn claim_name(name: Atom, former: Option<Atom>, table: &Handle<'_>) -> bool {
    let mut names = NAMES.write();
    if names.contains_key(&name) {
        return false;
    }
    former.and_then(|former| names.remove(&former));
    names.insert(name, table.share());
    true
}

/// False if the process is not alive.
pub fn add_role(pid: Pid, role: Role, table: &Handle<'_>) -> bool {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| process::add_exit_hook(give_up_roles));
    let mut roles = ROLES.lock();
    process::table::watch_exit(pid)
        .then(|| roles.insert((pid, table.resource().id(), role), table.share()))
        .is_some()
}

pub fn remove_role(pid: Pid, role: Role, table: &Handle<'_>) {
    ROLES.lock().remove(&(pid, table.resource().id(), role));
}

pub fn all() -> Vec<Handle<'static>> {
    let roles = ROLES.lock();
    let owned = roles.iter().filter(|((_, _, role), _)| *role == Role::Owner);
    owned.map(|(&(_, id, _), table)| (id, table.clone())).collect::<BTreeMap<_, _>>().into_values().collect()
}

pub fn table_count() -> usize {
    all().len()
}

/// The owner, name and size of each table.
pub fn summaries() -> Vec<(Pid, Atom, usize)> {
    all().iter().map(|table| table.state.read()).map(|it| (it.owner, it.name, it.store.len())).collect()
}

pub fn memory_bytes() -> usize {
    all().iter().map(|table| 8 * table.state.read().store.words()).sum()
}

pub fn delete(table: &Handle<'_>, state: &mut State) {
    state.is_deleted = true;
    state.heir = None;
    if table.is_named {
        NAMES.write().remove(&state.name);
    }
    remove_role(state.owner, Role::Owner, table);
    state.fixers.drain(..).for_each(|(fixer, _)| remove_role(fixer, Role::Fixer, table));
    state.store.set_fixed(false);
    state.clear();
}

/// Makes another process the owner, and tells it if there is a gift. False if it is not alive.
pub fn transfer(
    cx: &Context,
    table: &Handle<'_>,
    state: &mut State,
    to: Pid,
    gift: Option<Term<'_>>,
) -> bool {
    if to == state.owner || !add_role(to, Role::Owner, table) {
        return false;
    }
    let from = std::mem::replace(&mut state.owner, to);
    remove_role(from, Role::Owner, table);
    if let Some(gift) = gift {
        process::send(
            to,
            OwnedTerm::new(cx.make((atom!("ETS-TRANSFER"), table.term(cx, state), from, gift))),
        );
    }
    true
}

fn give_up_roles(cx: &Context, _reason: Term<'_>) {
    let pid = cx.process().pid;
    let range = (pid, 0, Role::Owner)..=(pid, u64::MAX, Role::Fixer);
    let tables: Vec<_> = ROLES.lock().range(range).map(|(_, table)| table.clone()).collect();
    for table in tables {
        let state = &mut *table.state.write();
        remove_role(pid, Role::Fixer, &table);
        state.fixers.retain(|&(fixer, _)| fixer != pid);
        state.update_fixation();
        if state.owner == pid && !state.is_deleted {
            let heir =
                state.heir.as_ref().map(|heir| (heir.pid, heir.gift.as_ref().map(|gift| gift.copy_to(cx))));
            if !heir.is_some_and(|(heir, gift)| transfer(cx, &table, state, heir, gift)) {
                delete(&table, state);
            }
        }
    }
}
