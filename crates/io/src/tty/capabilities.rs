//! The terminal's description, from the terminfo database.

use std::sync::LazyLock;

use purlin_term::iodata::IoData;
use purlin_term::{Atom, FromTerm, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use terminfo::expand::Parameter;
use terminfo::{Database, Expand, Value, names};

static DESCRIPTION: LazyLock<Option<Database>> = LazyLock::new(|| Database::from_env().ok());

/// A terminfo name or a termcap code, given with a NUL at its end.
struct Name(String);

impl FromTerm<'_> for Name {
    fn from_term(term: Term<'_>) -> Option<Name> {
        Some(Name(str::from_utf8(term.decode::<IoData<'_>>()?.strip_suffix(&[0])?).ok()?.into()))
    }
}

impl Name {
    fn value(&self) -> Option<&'static Value> {
        DESCRIPTION.as_ref()?.raw(&self.0)
    }
}

#[bif("prim_tty:setupterm_nif/0", reads)]
fn setupterm(cx: &Context) -> Term<'_> {
    if DESCRIPTION.is_some() { atom::OK.term() } else { cx.make(super::unsupported()) }
}

#[bif("prim_tty:tigetflag_nif/1", reads)]
fn flag(name: Name) -> bool {
    name.value() == Some(&Value::True)
}

#[bif("prim_tty:tigetnum_nif/1", reads)]
fn number(name: Name) -> i32 {
    if let Some(&Value::Number(number)) = name.value() { number } else { -1 }
}

/// `false` is for a standard capability that this terminal lacks.
#[bif("prim_tty:tigetstr_nif/1", reads)]
fn string(cx: &Context, name: Name) -> BifResult<'_> {
    let is_standard =
        || names::ALIASES.get(&name.0).is_some_and(|full| names::STRING_INDEX.contains_key(full));
    match name.value() {
        Some(Value::String(bytes)) => Ok(cx.make((atom::OK, cx.binary(bytes)))),
        None if is_standard() && DESCRIPTION.is_some() => Ok(atom::FALSE.term()),
        _ => Err(Raise::BADARG),
    }
}

#[bif("prim_tty:tputs_nif/2", pure)]
fn expand<'a>(cx: &'a Context, text: IoData<'a>, arguments: Vec<i32>) -> BifResult<'a, (Atom, Term<'a>)> {
    let mut text = without_delays(text.strip_suffix(&[0]).ok_or(Raise::BADARG)?);
    if !arguments.is_empty() {
        let arguments: Vec<_> = arguments.into_iter().map(Parameter::Number).collect();
        let template = std::mem::take(&mut text);
        template.expand(&mut text, &arguments, &mut Default::default()).map_err(|_| Raise::BADARG)?;
    }
    Ok((atom::OK, cx.binary(&text)))
}

/// Delays, such as `$<5>`, are for hardware terminals.
fn without_delays(mut text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    while let Some(start) = memchr::memmem::find(text, b"$<")
        && let Some(length) = memchr::memchr(b'>', &text[start..])
    {
        kept.extend(&text[..start]);
        text = &text[start + length + 1..];
    }
    [&kept, text].concat()
}

#[bif("prim_tty:tinfo_nif/0", pure)]
fn standard_names(cx: &Context) -> Term<'_> {
    let kinds = [("bool", &names::BOOLEAN), ("num", &names::NUMBER), ("str", &names::STRING)];
    cx.map_from(kinds.map(|(kind, table)| {
        let entries = (0..table.len() as u16).rev().filter_map(|index| table.get(&index)).map(|full| {
            let [name, code] =
                [&names::TERMINFO, &names::TERMCAP].map(|short| short.get(full).unwrap_or(full));
            let fields = [("code", code), ("name", name), ("full_name", full)];
            cx.map_from(fields.map(|(key, text)| (Atom::named(key).term(), cx.string(text))))
        });
        (Atom::named(kind).term(), cx.list(entries))
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn delays_are_dropped() {
        assert_eq!(super::without_delays(b"a$<100/>b$<2>$<c"), b"ab$<c");
    }
}
