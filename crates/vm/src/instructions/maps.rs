//! The map instructions.

use purlin_term::layout::Kind;
use purlin_term::{Map, Term, atom, order};

use super::errors::tagged;
use crate::{BifResult, Context, Raise, bif};

#[bif(pure)]
pub fn get_key<'a>(map: Map<'a>, key: Term<'a>) -> BifResult<'a> {
    map.get(key).ok_or(Raise::BADARG)
}

/// Takes the sorted tuple of keys, then the values.
#[bif(pure, variadic)]
pub fn new_map<'a>(cx: &'a Context, fields: &'a [Term<'a>]) -> Term<'a> {
    cx.object_changed(Kind::FlatMap, fields, |_| ())
}

fn split<'a>(cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a, (Map<'a>, &'a [Term<'a>])> {
    let (&map, pairs) = arguments.split_first().ok_or(Raise::BADARG)?;
    Ok((map.as_map().ok_or_else(|| tagged(cx, atom!("badmap"), map))?, pairs))
}

/// Takes a map, then keys and values in turn.
#[bif(pure, variadic)]
pub fn put_keys<'a>(cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a> {
    let (map, pairs) = split(cx, arguments)?;
    Ok(map.put_many(cx, pairs))
}

/// Takes a map, then keys and values in turn.
#[bif(pure, variadic)]
pub fn update_keys<'a>(cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a> {
    let (map, pairs) = split(cx, arguments)?;
    map.update_many(cx, pairs).map_err(|first| {
        // Of several missing keys, stock names the least.
        let missing = pairs.iter().step_by(2).copied().filter(|&key| map.get(key).is_none());
        tagged(cx, atom!("badkey"), missing.min_by(|&a, &b| order::compare_exact(a, b)).unwrap_or(first))
    })
}
