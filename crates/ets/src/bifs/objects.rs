//! Reading and writing objects by key, and stepping from key to key.

use purlin_term::{OwnedTerm, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use smallvec::SmallVec;

use super::{copies, end_of_table};
use crate::table::{Handle, Table, badarg};

/// Copies one object or a list of them, before the table is locked.
#[inline]
fn prepare(cx: &Context, table: &Table, objects: Term<'_>) -> Option<SmallVec<[OwnedTerm; 1]>> {
    let copy = |object| table.key_of(object).map(|_| OwnedTerm::new(object));
    if objects.is_list() {
        objects.as_list()?.inspect(|_| cx.charge(1)).map(copy).collect()
    } else {
        Some(SmallVec::from_buf([copy(objects)?]))
    }
}

#[bif("ets:insert/2", writes)]
fn insert(cx: &Context, table: Term<'_>, objects: Term<'_>) -> BifResult<'static, bool> {
    let table = Handle::find(table)?;
    let objects = prepare(cx, &table, objects);
    let store = &mut table.write(cx)?.store;
    objects.ok_or(Raise::BADARG)?.into_iter().for_each(|object| store.insert(object));
    Ok(true)
}

#[bif("ets:insert_new/2", writes)]
fn insert_new(cx: &Context, table: Term<'_>, objects: Term<'_>) -> BifResult<'static, bool> {
    let table = Handle::find(table)?;
    let objects = prepare(cx, &table, objects);
    let store = &mut table.write(cx)?.store;
    let objects = objects.ok_or(Raise::BADARG)?;
    let are_new = objects.iter().all(|object| store.get(store.key(object)).is_empty());
    if are_new {
        objects.into_iter().for_each(|object| store.insert(object));
    }
    Ok(are_new)
}

#[bif("ets:lookup/2", reads)]
fn lookup<'a>(cx: &'a Context, table: Term<'a>, key: Term<'a>) -> BifResult<'a> {
    Ok(copies(cx, Handle::find(table)?.read(cx)?.store.get(key)))
}

#[bif("ets:member/2", reads)]
fn member(cx: &Context, table: Term<'_>, key: Term<'_>) -> BifResult<'static, bool> {
    Ok(!Handle::find(table)?.read(cx)?.store.get(key).is_empty())
}

#[bif("ets:lookup_element/3,4", reads)]
fn lookup_element<'a>(
    cx: &'a Context,
    table: Term<'a>,
    key: Term<'a>,
    position: Term<'a>,
    default: Option<Term<'a>>,
) -> BifResult<'a> {
    let table = Handle::find(table)?;
    let state = table.read(cx)?;
    let index =
        position.decode::<usize>().and_then(|position| position.checked_sub(1)).ok_or(Raise::BADARG)?;
    let element = |object: &OwnedTerm| Some(cx.copy(*object.get().as_tuple()?.get(index)?));
    match state.store.get(key) {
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
    Handle::find(table)?.write(cx)?.store.remove(key, |_, _| true);
    Ok(true)
}

#[bif("ets:delete_object/2", writes)]
fn delete_object(cx: &Context, table: Term<'_>, object: Term<'_>) -> BifResult<'static, bool> {
    let table = Handle::find(table)?;
    let mut state = table.write(cx)?;
    table.key_of(object).ok_or(Raise::BADARG)?;
    state.store.remove_object(object);
    Ok(true)
}

#[bif("ets:take/2", writes)]
fn take<'a>(cx: &'a Context, table: Term<'a>, key: Term<'a>) -> BifResult<'a> {
    let mut taken = SmallVec::<[_; 2]>::new();
    Handle::find(table)?.write(cx)?.store.remove(key, |_, object| {
        taken.push(object.copy_to(cx));
        true
    });
    Ok(cx.list(taken))
}

#[bif("ets:internal_delete_all/2", writes)]
fn delete_all(cx: &Context, table: Term<'_>, _unused: Term<'_>) -> BifResult<'static, usize> {
    let table = Handle::find(table)?;
    let mut state = table.write(cx)?;
    let count = state.store.len();
    state.clear();
    Ok(count)
}

#[bif("ets:slot/2", reads)]
fn slot<'a>(cx: &'a Context, table: Term<'a>, slot: Term<'a>) -> BifResult<'a> {
    let table = Handle::find(table)?;
    let store = &table.read(cx)?.store;
    match slot.decode::<usize>() {
        Some(slot) if slot < store.slot_count() => Ok(copies(cx, store.slot(slot))),
        Some(slot) if slot == store.slot_count() => Ok(end_of_table()),
        _ => Err(Raise::BADARG),
    }
}

#[inline]
fn step<'a>(
    cx: &'a Context,
    table: Term<'a>,
    key: Option<Term<'a>>,
    backward: bool,
    looks_up: bool,
) -> BifResult<'a> {
    let table = Handle::find(table)?;
    let store = &table.read(cx)?.store;
    let objects = store
        .next(key, backward)
        .filter(|_| !key.is_some_and(|key| key.is(end_of_table())))
        .ok_or(Raise::BADARG)?;
    let Some(key) = objects.first().map(|object| cx.copy(store.key(object))) else {
        return Ok(end_of_table());
    };
    Ok(if looks_up { cx.make((key, copies(cx, objects))) } else { key })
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
