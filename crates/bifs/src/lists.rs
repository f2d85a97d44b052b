//! Lists. The walkers continue in a new call after [`STRIDE`] cells, so that other processes can run.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use purlin_term::order::{compare, equal_exact};
use purlin_term::{Atom, List, Term, atom, hash};
use purlin_vm::{Bif, BifResult, Context, Raise, bif};
use smallvec::SmallVec;

use crate::support::{OrBadarg, charge_cells, require};

const STRIDE: usize = 1 << 18;

#[bif("erlang:hd/1", pure)]
fn head(list: Term<'_>) -> BifResult<'_> {
    Ok(list.as_cons().or_badarg()?.0)
}

#[bif("erlang:tl/1", pure)]
fn tail(list: Term<'_>) -> BifResult<'_> {
    Ok(list.as_cons().or_badarg()?.1)
}

#[bif("erlang:length/1", pure)]
fn length<'a>(cx: &'a Context, list: Term<'a>) -> BifResult<'a> {
    let length = list.list_length().or_badarg()?;
    charge_cells(cx, length);
    Ok(Term::size(length))
}

/// Continues in a BIF of `lists`.
#[cold]
fn go_on<'a>(cx: &'a Context, name: &str, arguments: &[Term<'a>]) -> Raise<'a> {
    let next = Bif::find(atom!("lists"), Atom::named(name), arguments.len());
    cx.continue_with(next.expect("this file declares it"), arguments)
}

enum Walk<'a> {
    Found(Term<'a>),
    Ended,
    Paused(Term<'a>),
}

/// Walks one stride, or to the first element that passes `test`. An improper end is a `badarg`.
#[inline(always)]
fn walk<'a>(
    cx: &'a Context,
    mut list: Term<'a>,
    mut test: impl FnMut(Term<'a>) -> bool,
) -> BifResult<'a, Walk<'a>> {
    for walked in 0..STRIDE {
        let Some((head, tail)) = list.as_cons() else {
            charge_cells(cx, walked);
            return require(list.is_nil()).map(|()| Walk::Ended);
        };
        if test(head) {
            charge_cells(cx, walked);
            return Ok(Walk::Found(head));
        }
        list = tail;
    }
    charge_cells(cx, STRIDE);
    Ok(Walk::Paused(list))
}

/// Moves one stride of `list` onto `reversed`, and returns what is left if that is not all.
#[inline(always)]
fn reverse_stride<'a>(
    cx: &'a Context,
    list: Term<'a>,
    reversed: &mut Term<'a>,
) -> BifResult<'a, Option<Term<'a>>> {
    let (mut cells, mut count) = (list.cells(), 0);
    *reversed = cx.prepend_each(cells.by_ref().take(STRIDE).inspect(|_| count += 1), *reversed);
    charge_cells(cx, count);
    if cells.rest().is_cons() {
        Ok(Some(cells.rest()))
    } else {
        require(cells.rest().is_nil()).map(|()| None)
    }
}

#[bif("lists:reverse/2")]
fn reverse<'a>(cx: &'a Context, list: Term<'a>, mut reversed: Term<'a>) -> BifResult<'a> {
    match reverse_stride(cx, list, &mut reversed)? {
        Some(rest) => Err(go_on(cx, "reverse", &[rest, reversed])),
        None => Ok(reversed),
    }
}

#[bif("erlang:++/2", "erlang:append/2")]
fn append<'a>(cx: &'a Context, front: Term<'a>, back: Term<'a>) -> BifResult<'a> {
    let (mut cells, mut count) = (front.cells(), 0);
    let stride = cells.by_ref().take(4 * STRIDE).inspect(|_| count += 1);
    let result =
        if back.is_nil() { stride.fold(front, |front, _| front) } else { cx.list_with_tail(stride, back) };
    charge_cells(cx, count);
    if cells.rest().is_cons() {
        return Err(cx.continue_with(&APPEND_LONG, &[front, Term::NIL, back]));
    }
    require(cells.rest().is_nil()).map(|()| result)
}

/// Reverses twice, because a list that is built forward cannot be left unfinished for a collection.
#[bif]
fn append_long<'a>(
    cx: &'a Context,
    front: Term<'a>,
    mut reversed: Term<'a>,
    back: Term<'a>,
) -> BifResult<'a> {
    Err(match reverse_stride(cx, front, &mut reversed)? {
        Some(rest) => cx.continue_with(&APPEND_LONG, &[rest, reversed, back]),
        None => go_on(cx, "reverse", &[reversed, back]),
    })
}

struct Exact<'a>(Term<'a>);

impl Hash for Exact<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(hash::internal(self.0));
    }
}

impl PartialEq for Exact<'_> {
    fn eq(&self, other: &Self) -> bool {
        equal_exact(self.0, other.0)
    }
}

impl Eq for Exact<'_> {}

#[bif("erlang:--/2", "erlang:subtract/2", pure)]
fn subtract<'a>(cx: &'a Context, list: Term<'a>, unwanted: Term<'a>) -> BifResult<'a> {
    const FEW: usize = 16;
    let (length, count) = list.list_length().zip(unwanted.list_length()).or_badarg()?;
    charge_cells(cx, 4 * (length + count));
    if count <= FEW || length <= FEW / 4 {
        let mut unwanted: SmallVec<[Term<'a>; FEW]> = unwanted.cells().collect();
        return Ok(without(cx, list.cells(), count, |element| {
            unwanted
                .iter()
                .position(|&other| equal_exact(element, other))
                .map(|at| unwanted.swap_remove(at))
                .is_some()
        }));
    }
    let mut counts = HashMap::<Exact<'a>, usize>::with_capacity_and_hasher(count, Default::default());
    unwanted.cells().for_each(|element| *counts.entry(Exact(element)).or_default() += 1);
    Ok(without(cx, list.cells(), count, |element| {
        counts.get_mut(&Exact(element)).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }))
}

/// The list without up to `count` elements. It shares the tail after the last of them.
fn without<'a>(
    cx: &'a Context,
    mut cells: List<'a>,
    mut count: usize,
    mut drops: impl FnMut(Term<'a>) -> bool,
) -> Term<'a> {
    let mut kept = SmallVec::<[Term<'a>; 32]>::new();
    let (mut shared, mut copied) = (cells.rest(), 0);
    while count > 0
        && let Some(element) = cells.next()
    {
        if drops(element) {
            (shared, copied, count) = (cells.rest(), kept.len(), count - 1);
        } else {
            kept.push(element);
        }
    }
    cx.list_with_tail(kept[..copied].iter().copied(), shared)
}

#[bif("lists:member/2")]
fn member<'a>(cx: &'a Context, wanted: Term<'a>, list: Term<'a>) -> BifResult<'a, bool> {
    let outcome = match wanted.is_immediate() {
        true => walk(cx, list, |element| element.is(wanted)),
        false => walk(cx, list, |element| equal_exact(element, wanted)),
    };
    match outcome? {
        Walk::Paused(rest) => Err(go_on(cx, "member", &[wanted, rest])),
        outcome => Ok(matches!(outcome, Walk::Found(_))),
    }
}

/// The first tuple with this key. If it has to pause, it goes on in the BIF `name`.
#[inline(always)]
fn find_key<'a>(
    cx: &'a Context,
    name: &str,
    key: Term<'a>,
    position: Term<'a>,
    list: Term<'a>,
) -> BifResult<'a, Option<Term<'a>>> {
    let index = position.as_small().filter(|&position| position > 0).or_badarg()? as usize - 1;
    let key_of = |element: Term<'a>| element.as_tuple()?.get(index).copied();
    let outcome = if key.is_small() {
        let equal = |other: Term<'a>| other.is(key) || (other.is_boxed() && compare(other, key).is_eq());
        walk(cx, list, |element| key_of(element).is_some_and(equal))
    } else if key.is_immediate() {
        walk(cx, list, |element| key_of(element).is_some_and(|other| other.is(key)))
    } else if key.is_bitstring() {
        walk(cx, list, |element| key_of(element).is_some_and(|other| equal_exact(other, key)))
    } else {
        walk(cx, list, |element| key_of(element).is_some_and(|other| compare(other, key).is_eq()))
    };
    match outcome? {
        Walk::Found(tuple) => Ok(Some(tuple)),
        Walk::Ended => Ok(None),
        Walk::Paused(rest) => Err(go_on(cx, name, &[key, position, rest])),
    }
}

#[bif("lists:keyfind/3")]
fn keyfind<'a>(cx: &'a Context, key: Term<'a>, position: Term<'a>, list: Term<'a>) -> BifResult<'a> {
    Ok(find_key(cx, "keyfind", key, position, list)?.unwrap_or(Term::bool(false)))
}

#[bif("lists:keymember/3")]
fn keymember<'a>(cx: &'a Context, key: Term<'a>, position: Term<'a>, list: Term<'a>) -> BifResult<'a, bool> {
    Ok(find_key(cx, "keymember", key, position, list)?.is_some())
}

#[bif("lists:keysearch/3")]
fn keysearch<'a>(cx: &'a Context, key: Term<'a>, position: Term<'a>, list: Term<'a>) -> BifResult<'a> {
    let found = find_key(cx, "keysearch", key, position, list)?;
    Ok(found.map_or(Term::bool(false), |tuple| cx.make((atom!("value"), tuple))))
}
