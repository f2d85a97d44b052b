//! The `os` module's view of this OS process. Variables live in a table of our own, because the C
//! library's cannot be changed while other threads run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;

use parking_lot::RwLock;
use purlin_term::{Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::names;

pub static VARIABLES: LazyLock<RwLock<BTreeMap<OsString, OsString>>> =
    LazyLock::new(|| RwLock::new(std::env::vars_os().collect()));

pub fn value(text: Term<'_>) -> Option<OsString> {
    text.is_list().then(|| names::encode(text))?
}

pub fn name(text: Term<'_>) -> Option<OsString> {
    value(text).filter(|name| !name.is_empty() && !name.as_bytes().contains(&b'='))
}

#[bif("os:getenv/1", reads)]
fn getenv<'a>(cx: &'a Context, variable: Term<'a>) -> BifResult<'a> {
    let variable = name(variable).ok_or(Raise::BADARG)?;
    Ok(VARIABLES
        .read()
        .get(&variable)
        .map_or(atom::FALSE.term(), |value| names::decode(cx, value.as_bytes())))
}

#[bif("os:putenv/2", writes)]
fn putenv(variable: Term<'_>, text: Term<'_>) -> BifResult<'static, bool> {
    let (variable, text) = name(variable).zip(value(text)).ok_or(Raise::BADARG)?;
    VARIABLES.write().insert(variable, text);
    Ok(true)
}

#[bif("os:unsetenv/1", writes)]
fn unsetenv(variable: Term<'_>) -> BifResult<'static, bool> {
    VARIABLES.write().remove(&name(variable).ok_or(Raise::BADARG)?);
    Ok(true)
}

#[bif("os:env/0", reads)]
fn env(cx: &Context) -> Term<'_> {
    let decode = |text: &OsString| names::decode(cx, text.as_bytes());
    cx.list(VARIABLES.read().iter().map(|(name, value)| (decode(name), decode(value))))
}

#[bif("os:getpid/0", reads)]
fn getpid() -> String {
    std::process::id().to_string()
}
