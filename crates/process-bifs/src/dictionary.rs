//! The process dictionary.

use purlin_term::{Term, atom, order};
use purlin_vm::{Context, bif};

const UNDEFINED: Term<'static> = atom::UNDEFINED.term();

#[bif("erlang:get/1", reads)]
pub fn get<'a>(cx: &'a Context, key: Term<'a>) -> Term<'a> {
    cx.dictionary_get(key).unwrap_or(UNDEFINED)
}

#[bif("erlang:put/2", writes)]
fn put<'a>(cx: &'a Context, key: Term<'a>, value: Term<'a>) -> Term<'a> {
    cx.dictionary_put(key, value).unwrap_or(UNDEFINED)
}

#[bif("erlang:erase/1", writes)]
fn erase<'a>(cx: &'a Context, key: Term<'a>) -> Term<'a> {
    cx.dictionary_erase(key).unwrap_or(UNDEFINED)
}

#[bif("erlang:get/0", reads)]
fn get_all(cx: &Context) -> Term<'_> {
    cx.list(cx.dictionary())
}

#[bif("erlang:erase/0", writes)]
fn erase_all(cx: &Context) -> Term<'_> {
    let entries = get_all(cx);
    cx.dictionary_clear();
    entries
}

#[bif("erlang:get_keys/0,1", reads)]
fn get_keys<'a>(cx: &'a Context, wanted: Option<Term<'a>>) -> Term<'a> {
    let is_wanted = |value| wanted.is_none_or(|wanted| order::equal_exact(wanted, value));
    cx.list(cx.dictionary().into_iter().filter(|&(_, value)| is_wanted(value)).map(|(key, _)| key))
}
