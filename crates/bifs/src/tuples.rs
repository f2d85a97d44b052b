//! Tuples.

use purlin_term::Term;
use purlin_term::layout::{Kind, MAX_TUPLE_ARITY};
use purlin_vm::{BifResult, Context, bif};

use crate::support::{OrBadarg, charge_cells, require};

/// The index of a position that counts from 1, if it is below `limit`.
#[inline(always)]
fn index<'a>(position: usize, limit: usize) -> BifResult<'a, usize> {
    Some(position.wrapping_sub(1)).filter(|&index| index < limit).or_badarg()
}

#[bif("erlang:tuple_size/1", pure)]
fn tuple_size<'a>(tuple: &'a [Term<'a>]) -> Term<'a> {
    Term::size(tuple.len())
}

#[bif("erlang:element/2", pure)]
fn element<'a>(position: usize, tuple: &'a [Term<'a>]) -> BifResult<'a> {
    Ok(tuple[index(position, tuple.len())?])
}

#[bif("erlang:setelement/3", pure)]
fn setelement<'a>(cx: &'a Context, position: usize, tuple: &'a [Term<'a>], value: Term<'a>) -> BifResult<'a> {
    let at = index(position, tuple.len())?;
    Ok(cx.object_changed(Kind::Tuple, tuple, |elements| elements[at] = value))
}

#[bif("erlang:append_element/2", pure)]
fn append_element<'a>(cx: &'a Context, tuple: &'a [Term<'a>], value: Term<'a>) -> BifResult<'a> {
    insert_element(cx, tuple.len() + 1, tuple, value)
}

#[bif("erlang:insert_element/3", pure)]
fn insert_element<'a>(
    cx: &'a Context,
    position: usize,
    tuple: &'a [Term<'a>],
    value: Term<'a>,
) -> BifResult<'a> {
    require(tuple.len() < MAX_TUPLE_ARITY)?;
    let (before, after) = tuple.split_at(index(position, tuple.len() + 1)?);
    Ok(cx.object_joined(Kind::Tuple, [before, &[value], after]))
}

#[bif("erlang:delete_element/2", pure)]
fn delete_element<'a>(cx: &'a Context, position: usize, tuple: &'a [Term<'a>]) -> BifResult<'a> {
    let at = index(position, tuple.len())?;
    Ok(cx.object_joined(Kind::Tuple, [&tuple[..at], &tuple[at + 1..]]))
}

#[bif("erlang:make_tuple/2,3", pure)]
fn make_tuple<'a>(
    cx: &'a Context,
    arity: usize,
    default: Term<'a>,
    exceptions: Option<Vec<(usize, Term<'a>)>>,
) -> BifResult<'a> {
    let exceptions = exceptions.unwrap_or_default();
    require(
        arity <= MAX_TUPLE_ARITY && exceptions.iter().all(|(position, _)| (1..=arity).contains(position)),
    )?;
    charge_cells(cx, arity);
    Ok(cx.object_with(Kind::Tuple, arity, |elements| {
        elements.fill(default);
        exceptions.iter().for_each(|&(position, value)| elements[position - 1] = value);
    }))
}

#[bif("erlang:tuple_to_list/1", pure)]
fn tuple_to_list<'a>(cx: &'a Context, tuple: &'a [Term<'a>]) -> Term<'a> {
    charge_cells(cx, tuple.len());
    cx.list(tuple.iter().copied())
}

#[bif("erlang:list_to_tuple/1", pure)]
fn list_to_tuple<'a>(cx: &'a Context, list: Term<'a>) -> BifResult<'a> {
    let arity = list.list_length().filter(|&arity| arity <= MAX_TUPLE_ARITY).or_badarg()?;
    charge_cells(cx, arity);
    Ok(cx.tuple_from(arity, list.cells()))
}
