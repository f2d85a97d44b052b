//! Reading and writing objects by key, and stepping from key to key.

use purlin_term::{OwnedTerm, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use smallvec::SmallVec;

use super::{copies, end_of_table};
use crate::table::{Handle, badarg, clear};

/// Inserts one object, or a list of them at once. With `only_new`, it inserts none if a key is taken.
#[inline]
fn put(cx: &Context, table: Term<'_>, objects: Term<'_>, only_new: bool) -> BifResult<'static, bool> {
    let table = Handle::find(cx, table)?;
    let Some(key) = table.key_of(objects) else { return put_list(cx, &table, objects, only_new) };
    let object = OwnedTerm::new(objects);
    let store = &mut table.write(cx, key)?.store;
    let may_insert = !only_new || store.get(key).is_empty();
    if may_insert {
        store.insert(object);
    }
    Ok(may_insert)
}

fn put_list(cx: &Context, table: &Handle<'_>, list: Term<'_>, only_new: bool) -> BifResult<'static, bool> {
    let copy = |object| table.key_of(object).map(|key| (table.part_of(key), OwnedTerm::new(object)));
    let copies: Option<Vec<_>> =
        list.as_list().and_then(|list| list.inspect(|_| cx.charge(1)).map(copy).collect());
    let mut needed: SmallVec<[usize; 8]> = copies.iter().flatten().map(|copy| copy.0).collect();
    needed.sort_unstable();
    needed.dedup();
    // With no objects, the first part still says whether the table may be used.
    needed.extend(needed.is_empty().then_some(0));
    let mut parts = table.write_parts(cx, needed.iter().copied())?;
    let place = |part: usize| needed.partition_point(|&other| other < part);
    let copies = copies.ok_or(Raise::BADARG)?;
    let is_new = |(part, object): &(usize, OwnedTerm)| {
        let store = &parts[place(*part)].store;
        store.get(store.key(object)).is_empty()
    };
    let may_insert = !only_new || copies.iter().all(is_new);
    if may_insert {
        copies.into_iter().for_each(|(part, object)| parts[place(part)].store.insert(object));
    }
    Ok(may_insert)
}

#[bif("ets:insert/2", writes)]
fn insert(cx: &Context, table: Term<'_>, objects: Term<'_>) -> BifResult<'static, bool> {
    put(cx, table, objects, false)
}

#[bif("ets:insert_new/2", writes)]
fn insert_new(cx: &Context, table: Term<'_>, objects: Term<'_>) -> BifResult<'static, bool> {
    put(cx, table, objects, true)
}

#[bif("ets:lookup/2", reads)]
fn lookup<'a>(cx: &'a Context, table: Term<'a>, key: Term<'a>) -> BifResult<'a> {
    Ok(copies(cx, Handle::find(cx, table)?.read(cx, key)?.store.get(key)))
}

#[bif("ets:member/2", reads)]
fn member(cx: &Context, table: Term<'_>, key: Term<'_>) -> BifResult<'static, bool> {
    Ok(!Handle::find(cx, table)?.read(cx, key)?.store.get(key).is_empty())
}

#[bif("ets:lookup_element/3,4", reads)]
fn lookup_element<'a>(
    cx: &'a Context,
    table: Term<'a>,
    key: Term<'a>,
    position: Term<'a>,
    default: Option<Term<'a>>,
) -> BifResult<'a> {
    let table = Handle::find(cx, table)?;
    let part = table.read(cx, key)?;
    let index =
        position.decode::<usize>().and_then(|position| position.checked_sub(1)).ok_or(Raise::BADARG)?;
    let element = |object: &OwnedTerm| Some(cx.copy(*object.get().as_tuple()?.get(index)?));
    match part.store.get(key) {
        [] => default.ok_or_else(|| badarg(atom!("badkey"))),
        [object] if table.kind.is_set() => element(object).ok_or(Raise::BADARG),
        objects => {
            let list =
                objects.iter().try_rfold(Term::NIL, |list, object| Some(cx.cons(element(object)?, list)));
            list.ok_or(Raise::BADARG)
        }
    }
}

#[bif("ets:delete/2", writes)]
fn delete(cx: &Context, table: Term<'_>, key: Term<'_>) -> BifResult<'static, bool> {
    Handle::find(cx, table)?.write(cx, key)?.store.remove(key, |_, _| true);
    Ok(true)
}

#[bif("ets:delete_object/2", writes)]
fn delete_object(cx: &Context, table: Term<'_>, object: Term<'_>) -> BifResult<'static, bool> {
    let table = Handle::find(cx, table)?;
    let key = table.key_of(object);
    let mut part = table.write(cx, key.unwrap_or(Term::NIL))?;
    key.ok_or(Raise::BADARG)?;
    part.store.remove_object(object);
    Ok(true)
}

#[bif("ets:take/2", writes)]
fn take<'a>(cx: &'a Context, table: Term<'a>, key: Term<'a>) -> BifResult<'a> {
    let mut taken = SmallVec::<[_; 2]>::new();
    Handle::find(cx, table)?.write(cx, key)?.store.remove(key, |_, object| {
        taken.push(object.copy_to(cx));
        true
    });
    Ok(cx.list(taken))
}

#[bif("ets:internal_delete_all/2", writes)]
fn delete_all(cx: &Context, table: Term<'_>, _unused: Term<'_>) -> BifResult<'static, usize> {
    let table = Handle::find(cx, table)?;
    Ok(clear(&mut table.write_parts(cx, 0..table.parts.len())?))
}

#[bif("ets:slot/2", reads)]
fn slot<'a>(cx: &'a Context, table: Term<'a>, slot: Term<'a>) -> BifResult<'a> {
    let table = Handle::find(cx, table)?;
    table.read_part(cx, 0)?;
    let mut slot = slot.decode::<usize>().ok_or(Raise::BADARG)?;
    for index in 0..table.parts.len() {
        let store = &table.read_part(cx, index)?.store;
        match slot.checked_sub(store.slot_count()) {
            Some(beyond) => slot = beyond,
            None => return Ok(copies(cx, store.slot(slot))),
        }
    }
    (slot == 0).then(end_of_table).ok_or(Raise::BADARG)
}

#[inline]
fn step<'a>(
    cx: &'a Context,
    table: Term<'a>,
    key: Option<Term<'a>>,
    backward: bool,
    looks_up: bool,
) -> BifResult<'a> {
    let table = Handle::find(cx, table)?;
    let mut from = key;
    for index in key.map_or(0, |key| table.part_of(key))..table.parts.len() {
        let store = &table.read_part(cx, index)?.store;
        let objects = store
            .next(from.take(), backward)
            .filter(|_| !key.is_some_and(|key| key.is(end_of_table())))
            .ok_or(Raise::BADARG)?;
        if let Some(key) = objects.first().map(|object| cx.copy(store.key(object))) {
            return Ok(if looks_up { cx.make((key, copies(cx, objects))) } else { key });
        }
    }
    Ok(end_of_table())
}

#[bif("ets:first/1", "ets:next/2", reads)]
fn next<'a>(cx: &'a Context, table: Term<'a>, key: Option<Term<'a>>) -> BifResult<'a> {
    step(cx, table, key, false, false)
}

#[bif("ets:last/1", "ets:prev/2", reads)]
fn previous<'a>(cx: &'a Context, table: Term<'a>, key: Option<Term<'a>>) -> BifResult<'a> {
    step(cx, table, key, true, false)
}

#[bif("ets:first_lookup/1", "ets:next_lookup/2", reads)]
fn next_lookup<'a>(cx: &'a Context, table: Term<'a>, key: Option<Term<'a>>) -> BifResult<'a> {
    step(cx, table, key, false, true)
}

#[bif("ets:last_lookup/1", "ets:prev_lookup/2", reads)]
fn previous_lookup<'a>(cx: &'a Context, table: Term<'a>, key: Option<Term<'a>>) -> BifResult<'a> {
    step(cx, table, key, true, true)
}
