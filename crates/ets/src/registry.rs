//! Which tables exist, and what becomes of them when a process exits.
//!
//! A table's locks are taken before the locks here, never after.

use std::collections::BTreeMap;
use std::sync::Once;

use parking_lot::Mutex;
use purlin_term::{OwnedTerm, Pid, Term, atom};
use purlin_vm::{Context, process};

use crate::names;
use crate::store::Store;
use crate::table::{Access, Handle, State, clear};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Owner,
    Fixer,
}

/// What each process has to give up when it exits, by the table's number.
static ROLES: Mutex<BTreeMap<(Pid, u64, Role), Handle<'static>>> = Mutex::new(BTreeMap::new());

/// False if the process is not alive.
pub fn add_role(pid: Pid, role: Role, table: &Handle<'_>) -> bool {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| process::set_wind_down(give_up_roles));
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

/// The tables' sections of a crash dump.
pub fn describe() -> String {
    let section = |table: &Handle<'_>| {
        let (state, tuning, id) = (table.state.read(), table.tuning, table.resource().id());
        let (access, name) = (state.access, state.access.name.term());
        let identifier = OwnedTerm::build(|heap| heap.resource(table.resource().share()));
        format!(
            "=ets:{}\nSlot: {id}\nTable: {}\nName: {name}\nFixed: {}\nObjects: {}\nWords: {}\nType: {}\n\
             Protection: {}\nCompressed: {}\nWrite Concurrency: {}\nRead Concurrency: {}\n",
            access.owner.term(),
            if table.is_named { name } else { identifier.get() },
            !state.fixers.is_empty(),
            table.total(Store::len),
            table.total(Store::words),
            table.kind.name(),
            access.protection.name(),
            tuning.compressed,
            tuning.write_concurrency,
            tuning.read_concurrency
        )
    };
    all().iter().map(section).collect()
}

pub struct Summary {
    pub name: purlin_term::Atom,
    pub owner: Pid,
    pub kind: String,
    pub objects: usize,
    pub bytes: usize,
}

pub fn summaries() -> Vec<Summary> {
    let summary = |table: &Handle<'_>| {
        let Access { name, owner, .. } = table.state.read().access;
        let (objects, bytes) = (table.total(Store::len), 8 * table.total(Store::words));
        Summary { name, owner, kind: table.kind.name().to_string(), objects, bytes }
    };
    all().iter().map(summary).collect()
}

pub fn memory_bytes() -> usize {
    all().iter().map(|table| 8 * table.total(Store::words)).sum()
}

pub fn delete(table: &Handle<'_>, state: &mut State) {
    let mut parts = table.set_access(state, Access { is_deleted: true, ..state.access });
    parts.iter_mut().for_each(|part| part.store.set_fixed(false));
    state.heir = None;
    if table.is_named {
        names::release(state.access.name);
    }
    remove_role(state.access.owner, Role::Owner, table);
    state.fixers.drain(..).for_each(|(fixer, _)| remove_role(fixer, Role::Fixer, table));
    clear(&mut parts);
}

/// Makes another process the owner, and tells it if there is a gift. False if it is not alive.
pub fn transfer(
    cx: &Context,
    table: &Handle<'_>,
    state: &mut State,
    to: Pid,
    gift: Option<Term<'_>>,
) -> bool {
    let from = state.access.owner;
    if to == from || !add_role(to, Role::Owner, table) {
        return false;
    }
    table.set_access(state, Access { owner: to, ..state.access });
    remove_role(from, Role::Owner, table);
    if let Some(gift) = gift {
        process::send(
            to,
            OwnedTerm::new(cx.make((atom!("ETS-TRANSFER"), table.term(cx, state), from, gift))),
        );
    }
    true
}

/// Gives up some of them, and says whether those were the last.
fn give_up_roles(cx: &Context) -> bool {
    const AT_A_TIME: usize = 200;
    let pid = cx.process().pid;
    let range = (pid, 0, Role::Owner)..=(pid, u64::MAX, Role::Fixer);
    let tables: Vec<_> = ROLES.lock().range(range).take(AT_A_TIME).map(|(_, table)| table.clone()).collect();
    for table in &tables {
        let state = &mut *table.state.write();
        remove_role(pid, Role::Fixer, table);
        state.fixers.retain(|&(fixer, _)| fixer != pid);
        table.update_fixation(state);
        if state.access.owner == pid && !state.access.is_deleted {
            let heir =
                state.heir.as_ref().map(|heir| (heir.pid, heir.gift.as_ref().map(|gift| gift.copy_to(cx))));
            if !heir.is_some_and(|(heir, gift)| transfer(cx, table, state, heir, gift)) {
                delete(table, state);
            }
        }
    }
    tables.len() < AT_A_TIME
}
