//! Changing elements of an object atomically.

use purlin_term::order::compare;
use purlin_term::{OwnedTerm, Term, atom, number};
use purlin_vm::{BifResult, Context, Raise, bif};
use smallvec::SmallVec;

use crate::table::{Handle, Table, badarg};

/// New values by index. Of two for one index, the later counts.
type Changes<'a> = SmallVec<[(usize, Term<'a>); 4]>;

/// Makes the changes that `plan` finds for the object with this key, or for the default if there is none.
/// With no default either, it returns nothing.
#[inline]
fn update<'a>(
    cx: &'a Context,
    table: Term<'a>,
    key: Term<'a>,
    default: Option<Term<'a>>,
    on_bag: Raise<'static>,
    mut plan: impl FnMut(&Table, &[Term<'_>], &mut Changes<'a>) -> BifResult<'a>,
) -> BifResult<'a, Option<Term<'a>>> {
    let table = Handle::find(cx, table)?;
    let store = &mut table.write(cx, key)?.store;
    if !table.kind.is_set() {
        return Err(on_bag);
    }
    if default.is_some_and(|default| table.key_of(default).is_none()) {
        return Err(badarg(atom!("default")));
    }
    let mut change = |object: &mut OwnedTerm| {
        let mut changes = Changes::new();
        let result = plan(&table, object.get().as_tuple().unwrap_or_default(), &mut changes)?;
        if !changes.iter().all(|&(index, value)| object.replace_immediate(index, value)) {
            *object = changed(cx, object.get(), &changes);
        }
        Ok(Some(result))
    };
    match (store.update(key, 0, &mut change), default) {
        (Some(result), _) => result,
        (None, None) => Ok(None),
        (None, Some(default)) => {
            let mut object = changed(cx, default, &[(table.key_index, key)]);
            change(&mut object).inspect(|_| store.insert(object))
        }
    }
}

fn changed<'t>(cx: &'t Context, object: Term<'t>, changes: &[(usize, Term<'t>)]) -> OwnedTerm {
    let mut elements = SmallVec::<[_; 16]>::from_slice(object.as_tuple().unwrap_or_default());
    changes.iter().for_each(|&(index, value)| elements[index] = value);
    OwnedTerm::new(cx.tuple(&elements))
}

#[inline]
fn index_of(position: Term<'_>, table: &Table, object: &[Term<'_>]) -> BifResult<'static, usize> {
    match usize::try_from(position.as_small().ok_or(Raise::BADARG)? - 1) {
        Ok(index) if index == table.key_index => Err(badarg(atom!("keypos"))),
        Ok(index) if index < object.len() => Ok(index),
        _ => Err(badarg(atom!("position"))),
    }
}

#[bif("ets:update_element/3,4", writes)]
fn update_element<'a>(
    cx: &'a Context,
    table: Term<'a>,
    key: Term<'a>,
    updates: Term<'a>,
    default: Option<Term<'a>>,
) -> BifResult<'a> {
    let updates = if updates.is_list() { updates } else { cx.cons(updates, Term::NIL) };
    let updated = update(cx, table, key, default, Raise::BADARG, |table, object, changes| {
        for update in updates.as_list().ok_or(Raise::BADARG)? {
            let (position, value) = update.decode::<(Term<'a>, Term<'a>)>().ok_or(Raise::BADARG)?;
            changes.push((index_of(position, table, object)?, value));
        }
        Ok(Term::NIL)
    });
    Ok(Term::bool(updated?.is_some()))
}

#[bif("ets:update_counter/3,4", writes)]
fn update_counter<'a>(
    cx: &'a Context,
    table: Term<'a>,
    key: Term<'a>,
    operations: Term<'a>,
    default: Option<Term<'a>>,
) -> BifResult<'a> {
    let updated = update(cx, table, key, default, badarg(atom!("table_type")), |table, object, changes| {
        let mut apply = |operation: &[Term<'a>]| count(cx, table, object, operation, changes);
        if operations.is_integer() {
            apply(&[Term::size(table.key_index + 2), operations])
        } else if let Some(operation) = operations.as_tuple() {
            apply(operation)
        } else {
            let operations = operations.decode::<Vec<&[Term<'a>]>>().ok_or(Raise::BADARG)?;
            Ok(cx.list(operations.into_iter().map(apply).collect::<Result<Vec<_>, _>>()?))
        }
    });
    updated?.ok_or_else(|| badarg(atom!("badkey")))
}

/// Plans `{Position, Increment}` or `{Position, Increment, Threshold, Reset}`, and gives the new value.
#[inline]
fn count<'a>(
    cx: &'a Context,
    table: &Table,
    object: &[Term<'_>],
    operation: &[Term<'a>],
    changes: &mut Changes<'a>,
) -> BifResult<'a> {
    let &[position, increment, ref limit @ ..] = operation else { return Err(Raise::BADARG) };
    if !operation.iter().all(|part| part.is_integer()) {
        return Err(Raise::BADARG);
    }
    let index = index_of(position, table, object)?;
    let earlier = changes.iter().rfind(|change| change.0 == index);
    let old = earlier.map_or_else(|| cx.copy(object[index]), |change| change.1);
    if !old.is_integer() {
        return Err(Raise::BADARG);
    }
    let sum = number::add(cx, old, increment).map_err(|_| Raise::SYSTEM_LIMIT)?;
    let new = match *limit {
        [] => sum,
        [threshold, reset] => {
            let (order, falls) = (compare(sum, threshold), compare(increment, Term::int(0)).is_lt());
            if if falls { order.is_lt() } else { order.is_gt() } { reset } else { sum }
        }
        _ => return Err(Raise::BADARG),
    };
    changes.push((index, new));
    Ok(new)
}
