//! Maps.

use purlin_term::map::{Iter, Pair};
use purlin_term::{Heap, List, Map, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use smallvec::SmallVec;

use crate::support::{OrBadarg, charge_cells, require, tagged_error};

/// How many pairs an iterator takes at a time.
const ITERATOR_STRIDE: usize = 64;

/// The fewest pairs that are put in a new map at a time.
const BUILDING_STRIDE: usize = 20_000;

#[inline(always)]
pub fn as_map<'a>(heap: &'a Heap, term: Term<'a>) -> BifResult<'a, Map<'a>> {
    term.as_map().ok_or_else(|| tagged_error(heap, atom!("badmap"), term))
}

#[cold]
fn bad_key<'a>(heap: &'a Heap, key: Term<'a>) -> Raise<'a> {
    tagged_error(heap, atom!("badkey"), key)
}

#[bif("erlang:map_size/1", pure)]
fn size<'a>(cx: &'a Context, map: Term<'a>) -> BifResult<'a> {
    Ok(Term::size(as_map(cx, map)?.len()))
}

#[bif("erlang:map_get/2", "maps:get/2", pure)]
fn get<'a>(cx: &'a Context, key: Term<'a>, map: Term<'a>) -> BifResult<'a> {
    as_map(cx, map)?.get(key).ok_or_else(|| bad_key(cx, key))
}

#[bif("erlang:is_map_key/2", "maps:is_key/2", pure)]
fn is_key<'a>(cx: &'a Context, key: Term<'a>, map: Term<'a>) -> BifResult<'a, bool> {
    Ok(as_map(cx, map)?.get(key).is_some())
}

#[bif("maps:find/2", pure)]
fn find<'a>(cx: &'a Context, key: Term<'a>, map: Term<'a>) -> BifResult<'a> {
    Ok(as_map(cx, map)?.get(key).map_or(atom::ERROR.term(), |value| cx.make((atom::OK, value))))
}

#[bif("maps:put/3", pure)]
fn put<'a>(cx: &'a Context, key: Term<'a>, value: Term<'a>, map: Term<'a>) -> BifResult<'a> {
    Ok(as_map(cx, map)?.put(cx, key, value))
}

#[bif("maps:update/3", pure)]
fn update<'a>(cx: &'a Context, key: Term<'a>, value: Term<'a>, map: Term<'a>) -> BifResult<'a> {
    as_map(cx, map)?.update(cx, key, value).ok_or_else(|| bad_key(cx, key))
}

#[bif("maps:remove/2", pure)]
fn remove<'a>(cx: &'a Context, key: Term<'a>, map: Term<'a>) -> BifResult<'a> {
    Ok(as_map(cx, map)?.remove(cx, key))
}

#[bif("maps:take/2", pure)]
fn take<'a>(cx: &'a Context, key: Term<'a>, map: Term<'a>) -> BifResult<'a> {
    Ok(as_map(cx, map)?.take(cx, key).map_or(atom::ERROR.term(), |taken| cx.make(taken)))
}

#[bif("maps:merge/2", pure)]
fn merge<'a>(cx: &'a Context, older: Term<'a>, newer: Term<'a>) -> BifResult<'a> {
    let (older, newer) = (as_map(cx, older)?, as_map(cx, newer)?);
    cx.charge(older.len().min(newer.len()) / 4);
    Ok(older.merge(cx, newer))
}

#[bif("maps:from_list/1")]
fn from_list<'a>(cx: &'a Context, list: Term<'a>) -> BifResult<'a> {
    add_pairs(cx, list, None)
}

/// Lets others run between strides. A stride grows with the map, or merging would take most of the time.
#[inline]
fn add_pairs<'a>(cx: &'a Context, list: Term<'a>, earlier: Option<Map<'a>>) -> BifResult<'a> {
    let stride = BUILDING_STRIDE + earlier.map_or(0, |map| map.len() / 4);
    let (mut cells, mut valid) = (list.cells(), true);
    let pairs = cells.by_ref().take(stride).map_while(|pair| {
        let pair = pair.decode::<Pair<'a>>();
        valid &= pair.is_some();
        pair
    });
    let later = cx.map_from(pairs);
    cx.charge(as_map(cx, later)?.len());
    require(valid && cells.rest().is_list())?;
    let map = if let Some(earlier) = earlier { earlier.merge(cx, as_map(cx, later)?) } else { later };
    if cells.rest().is_nil() { Ok(map) } else { Err(cx.continue_with(&ADD_REST, &[cells.rest(), map])) }
}

#[bif]
fn add_rest<'a>(cx: &'a Context, list: Term<'a>, earlier: Map<'a>) -> BifResult<'a> {
    add_pairs(cx, list, Some(earlier))
}

#[bif("maps:from_keys/2", pure)]
fn from_keys<'a>(cx: &'a Context, keys: List<'a>, value: Term<'a>) -> BifResult<'a> {
    let map = cx.map_from(keys.map(|key| (key, value)));
    cx.charge(as_map(cx, map)?.len() / 2);
    Ok(map)
}

#[bif("maps:keys/1", pure)]
fn keys<'a>(cx: &'a Context, map: Term<'a>) -> BifResult<'a> {
    list_of(cx, map, |(key, _)| key)
}

#[bif("maps:values/1", pure)]
fn values<'a>(cx: &'a Context, map: Term<'a>) -> BifResult<'a> {
    list_of(cx, map, |(_, value)| value)
}

#[inline]
fn list_of<'a>(cx: &'a Context, map: Term<'a>, part: impl Fn(Pair<'a>) -> Term<'a>) -> BifResult<'a> {
    let map = as_map(cx, map)?;
    charge_cells(cx, 2 * map.len());
    Ok(cx.list(map.iter().map(part)))
}

/// For an iterator, the next stride of a map as `{Key, Value, Next}`, and otherwise all its pairs in front
/// of `into`. `position` is a bookmark, or the keys that an ordered iterator has left.
#[bif("erts_internal:map_next/3", pure)]
fn map_next<'a>(cx: &'a Context, position: Term<'a>, map: Map<'a>, into: Term<'a>) -> BifResult<'a> {
    let resume =
        || position.decode::<i128>().and_then(|bookmark| Iter::resume(map, bookmark as u128)).or_badarg();
    if into != atom!("iterator") {
        require(into.is_list())?;
        charge_cells(cx, 4 * map.len());
        return Ok(cx.list_with_tail(resume()?, into));
    }
    let mut pairs = SmallVec::<[Pair<'a>; 2 * ITERATOR_STRIDE]>::new();
    let rest = if position.is_list() {
        let mut keys = position.cells();
        for key in keys.by_ref().take(ITERATOR_STRIDE) {
            pairs.push((key, map.get(key).or_badarg()?));
        }
        require(keys.rest().is_list())?;
        Some(keys.rest()).filter(|rest| rest.is_cons())
    } else {
        resume()?
            .visit_some(ITERATOR_STRIDE, |pair| pairs.push(pair))
            .map(|bookmark| cx.integer(bookmark as i128))
    };
    charge_cells(cx, 4 * pairs.len());
    let end = rest.map_or(atom!("none").term(), |rest| cx.cons(rest, map.term()));
    Ok(pairs.iter().rfold(end, |next, &(key, value)| cx.tuple(&[key, value, next])))
}
