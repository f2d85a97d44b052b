//! Maps and their iterators.

use std::ffi::c_int;

use crate::env::Env;
use crate::ffi::{Array, Out, OutTerm, Term, Word};

#[unsafe(no_mangle)]
extern "C" fn enif_make_new_map(env: &Env) -> Word {
    env.heap().map_from([]).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_map_from_arrays(
    env: &Env,
    keys: Array<Word>,
    values: Array<Word>,
    count: usize,
    out: OutTerm,
) -> c_int {
    let map = env.heap().map_from(keys.terms(count).zip(values.terms(count)));
    out.give(map.as_map().filter(|map| map.len() == count).map(|map| map.term()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_map_size(_: Option<&Env>, map: Word, out: Out<usize>) -> c_int {
    out.give(map.get().as_map().map(|map| map.len()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_map_value(_: Option<&Env>, map: Word, key: Word, out: OutTerm) -> c_int {
    out.give(map.get().as_map().and_then(|map| map.get(key.get())))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_map_put(env: &Env, map: Word, key: Word, value: Word, out: OutTerm) -> c_int {
    out.give(map.get().as_map().map(|map| map.put(env.heap(), key.get(), value.get())))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_map_update(env: &Env, map: Word, key: Word, value: Word, out: OutTerm) -> c_int {
    out.give(map.get().as_map().and_then(|map| map.update(env.heap(), key.get(), value.get())))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_map_remove(env: &Env, map: Word, key: Word, out: OutTerm) -> c_int {
    out.give(map.get().as_map().map(|map| map.remove(env.heap(), key.get())))
}

/// It fits in an `ErlNifMapIterator`.
struct MapIterator {
    pairs: Vec<(Term, Term)>,
    /// 0 is before the first pair.
    position: usize,
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_create(
    _: Option<&Env>,
    map: Word,
    out: Out<MapIterator>,
    end: c_int,
) -> c_int {
    let Some(map) = map.get().as_map().filter(|_| matches!(end, 1 | 2)) else { return 0 };
    out.give(MapIterator { pairs: map.iter().collect(), position: if end == 1 { 1 } else { map.len() } })
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_destroy(_: Option<&Env>, iterator: &mut MapIterator) {
    iterator.pairs = Vec::new();
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_is_head(_: Option<&Env>, iterator: &MapIterator) -> c_int {
    (iterator.pairs.is_empty() || iterator.position == 0).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_is_tail(_: Option<&Env>, iterator: &MapIterator) -> c_int {
    (iterator.pairs.is_empty() || iterator.position > iterator.pairs.len()).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_next(_: Option<&Env>, iterator: &mut MapIterator) -> c_int {
    iterator.position = iterator.position.min(iterator.pairs.len()) + 1;
    (iterator.position <= iterator.pairs.len()).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_prev(_: Option<&Env>, iterator: &mut MapIterator) -> c_int {
    iterator.position = iterator.position.saturating_sub(1);
    (iterator.position > 0).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_get_pair(
    _: Option<&Env>,
    iterator: &MapIterator,
    key: OutTerm,
    value: OutTerm,
) -> c_int {
    let Some(pair) = iterator.pairs.get(iterator.position.wrapping_sub(1)) else { return 0 };
    key.give(pair.0);
    value.give(pair.1)
}
