//! Making, naming, handing over and deleting tables.

use purlin_term::{Atom, List, OwnedTerm, Pid, Resource, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif, process, scheduler, time};

use crate::names;
use crate::registry::{self, Role};
use crate::store::Kind;
use crate::table::{Access, Handle, Heir, Protection, Table, Tuning, badarg};

fn protection(name: Term<'_>) -> Option<Protection> {
    match name.as_atom()?.text() {
        "private" => Some(Protection::Private),
        "protected" => Some(Protection::Protected),
        "public" => Some(Protection::Public),
        _ => None,
    }
}

/// What follows `heir` in an option. A process that is dead is no heir.
fn heir(values: &[Term<'_>]) -> Option<Option<Heir>> {
    let (pid, gift) = match *values {
        [none] if none == atom!("none") => return Some(None),
        [pid] => (pid.as_pid()?, None),
        [pid, gift] => (pid.as_pid()?, Some(OwnedTerm::new(gift))),
        _ => return None,
    };
    Some(process::table::exists(pid).then_some(Heir { pid, gift }))
}

/// The name and the values of an option, which is an atom or a tuple.
fn split_option(option: Term<'_>) -> Option<(&'static str, &[Term<'_>])> {
    match option.as_tuple() {
        Some([name, values @ ..]) if !values.is_empty() => Some((name.as_atom()?.text(), values)),
        _ => Some((option.as_atom()?.text(), &[])),
    }
}

fn make_table(name: Atom, owner: Pid, options: List<'_>) -> Option<Table> {
    let (mut kind, mut key_index, mut is_named) = (Kind::Set, 0, false);
    let (mut access, mut successor, mut decentralized) = (Protection::Protected, None, None);
    let (mut compressed, mut read_concurrency, mut write_concurrency) = (false, false, atom::FALSE);
    let mut fixed_parts = None;
    for option in options {
        match split_option(option)? {
            ("set", []) => kind = Kind::Set,
            ("ordered_set", []) => kind = Kind::OrderedSet,
            ("bag", []) => kind = Kind::Bag,
            ("duplicate_bag", []) => kind = Kind::DuplicateBag,
            ("named_table", []) => is_named = true,
            ("compressed", []) => compressed = true,
            (_, []) => access = protection(option)?,
            ("keypos", [position]) => key_index = position.decode::<usize>()?.checked_sub(1)?,
            ("heir", values) => successor = heir(values)?,
            ("read_concurrency", [value]) => read_concurrency = value.as_bool()?,
            ("decentralized_counters", [value]) => decentralized = Some(value.as_bool()?),
            ("write_concurrency", [value]) => {
                (write_concurrency, fixed_parts) = match split_option(*value)? {
                    ("true" | "false" | "auto", []) => (value.as_atom()?, None),
                    ("debug_hash_fixed_number_of_locks", [count]) => {
                        let count = count.decode::<usize>().filter(|count| (1..=1 << 15).contains(count))?;
                        (atom!("auto"), Some(1 << count.ilog2()))
                    }
                    _ => return None,
                }
            }
            _ => return None,
        }
    }
    if access == Protection::Private {
        write_concurrency = atom::FALSE;
    }
    let by_default = kind == Kind::OrderedSet || write_concurrency == atom!("auto");
    let decentralized_counters = write_concurrency != atom::FALSE && decentralized.unwrap_or(by_default);
    let access = Access { name, owner, protection: access, is_deleted: false };
    let fixed_parts = fixed_parts.filter(|_| write_concurrency != atom::FALSE && kind != Kind::OrderedSet);
    let tuning =
        Tuning { fixed_parts, compressed, read_concurrency, write_concurrency, decentralized_counters };
    Some(Table::new(kind, key_index, is_named, tuning, access, successor))
}

#[bif("ets:new/2", writes)]
fn new<'a>(cx: &'a Context, name: Atom, options: List<'a>) -> BifResult<'a> {
    let owner = cx.process().pid;
    let table = make_table(name, owner, options).ok_or(Raise::BADARG)?;
    let table = Handle::Shared(Resource::new(table, size_of::<Table>()));
    let state = table.state.write();
    if table.is_named && !names::claim(name, None, table.resource()) {
        return Err(badarg(atom!("already_exists")));
    }
    registry::add_role(owner, Role::Owner, &table);
    Ok(table.term(cx, &state))
}

#[bif("ets:delete/1", writes)]
fn delete(cx: &Context, table: Term<'_>) -> BifResult<'static, bool> {
    let table = Handle::find(cx, table)?;
    registry::delete(&table, &mut *table.lock(cx, Protection::Public)?);
    Ok(true)
}

#[bif("ets:rename/2", writes)]
fn rename<'a>(cx: &'a Context, table: Term<'a>, name: Term<'a>) -> BifResult<'a> {
    let table = Handle::find(cx, table)?;
    let mut state = table.lock(cx, Protection::Public)?;
    let name = name.as_atom().ok_or(Raise::BADARG)?;
    if table.is_named && !names::claim(name, Some(state.access.name), table.resource()) {
        return Err(Raise::BADARG);
    }
    let access = Access { name, ..state.access };
    table.set_access(&mut state, access);
    Ok(table.term(cx, &state))
}

#[bif("ets:whereis/1", reads)]
fn whereis(cx: &Context, name: Atom) -> Term<'_> {
    names::find(cx, name).map_or(atom::UNDEFINED.term(), |table| cx.resource(table.share()))
}

/// `ets:all/0` waits for one answer from each scheduler.
#[bif("ets:internal_request_all/0")]
fn request_all(cx: &Context) -> Term<'_> {
    let tag = cx.reference(purlin_term::identifier::next_reference_id(), None);
    let mut tables = cx.list(registry::all().iter().map(|table| table.term(cx, &table.state.read())));
    for _ in 0..scheduler::count() {
        process::send(cx.process().pid, OwnedTerm::new(cx.make((tag, tables))));
        tables = Term::NIL;
    }
    tag
}

#[bif("ets:give_away/3", writes)]
fn give_away(cx: &Context, table: Term<'_>, to: Term<'_>, gift: Term<'_>) -> BifResult<'static, bool> {
    let table = Handle::find(cx, table)?;
    let mut state = table.lock(cx, Protection::Public)?;
    match to.as_pid() {
        _ if state.access.owner != cx.process().pid => Err(badarg(atom!("not_owner"))),
        Some(to) if to == state.access.owner => Err(badarg(atom!("owner"))),
        Some(to) if registry::transfer(cx, &table, &mut state, to, Some(gift)) => Ok(true),
        _ => Err(Raise::BADARG),
    }
}

#[bif("ets:setopts/2", writes)]
fn setopts<'a>(cx: &'a Context, table: Term<'a>, options: Term<'a>) -> BifResult<'static, bool> {
    let table = Handle::find(cx, table)?;
    let mut state = table.lock(cx, Protection::Public)?;
    let options = if options.is_list() { options } else { cx.list([options]) };
    let (mut successor, mut access) = (None, state.access.protection);
    for option in options.as_list().filter(|_| state.access.owner == cx.process().pid).ok_or(Raise::BADARG)? {
        match split_option(option) {
            Some(("heir", values)) => successor = Some(heir(values).ok_or(Raise::BADARG)?),
            Some(("protection", &[name])) => access = protection(name).ok_or(Raise::BADARG)?,
            _ => return Err(Raise::BADARG),
        }
    }
    let access = Access { protection: access, ..state.access };
    table.set_access(&mut state, access);
    if let Some(successor) = successor {
        state.heir = successor;
    }
    Ok(true)
}

#[bif("ets:safe_fixtable/2", writes)]
fn safe_fixtable(cx: &Context, table: Term<'_>, fix: Term<'_>) -> BifResult<'static, bool> {
    let (table, pid) = (Handle::find(cx, table)?, cx.process().pid);
    let mut state = table.lock(cx, Protection::Protected)?;
    match (fix.as_bool().ok_or(Raise::BADARG)?, state.fixers.iter().position(|&(fixer, _)| fixer == pid)) {
        (true, Some(index)) => state.fixers[index].1 += 1,
        (true, None) => {
            if state.fixers.is_empty() {
                state.fixed_at = time::monotonic();
            }
            state.fixers.push((pid, 1));
            registry::add_role(pid, Role::Fixer, &table);
        }
        (false, Some(index)) if state.fixers[index].1 > 1 => state.fixers[index].1 -= 1,
        (false, Some(index)) => {
            state.fixers.swap_remove(index);
            registry::remove_role(pid, Role::Fixer, &table);
        }
        (false, None) => {}
    }
    table.update_fixation(&mut state);
    Ok(true)
}
