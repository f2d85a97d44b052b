//! The terminal's description, from the terminfo database.

use std::sync::LazyLock;

use purlin_term::iodata::IoData;
use purlin_term::{Atom, FromTerm, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use terminfo::{Database, Value, names};

static DESCRIPTION: LazyLock<Option<Database>> = LazyLock::new(|| Database::from_env().ok());

/// The full and the terminfo names that the `terminfo` crate lacks, function keys aside. All but the first
/// three come from termcap, and are its codes after `OT`.
const UNLISTED: &str = "box_chars_1:box1 memory_lock:meml memory_unlock:memu return_does_clr_eol:OTxr \
    has_hardware_tabs:OTpt linefeed_is_newline:OTNL gnu_has_meta_key:OTMT no_correctly_working_cr:OTnc \
    crt_no_scrolling:OTns backspaces_with_bs:OTbs number_of_function_keys:OTkn horizontal_tab_delay:OTdT \
    backspace_delay:OTdB new_line_delay:OTdN carriage_return_delay:OTdC magic_cookie_glitch_ul:OTug \
    acs_plus:OTGC acs_vline:OTGV acs_hline:OTGH acs_ttee:OTGD acs_btee:OTGU acs_rtee:OTGL acs_ltee:OTGR \
    acs_lrcorner:OTG4 acs_urcorner:OTG1 acs_llcorner:OTG3 acs_ulcorner:OTG2 arrow_key_map:OTma \
    other_non_function_keys:OTko backspace_if_not_bs:OTbc linefeed_if_not_lf:OTnl termcap_reset:OTrs \
    termcap_init2:OTi2";

fn unlisted() -> impl Iterator<Item = (&'static str, &'static str)> {
    UNLISTED.split(' ').filter_map(|pair| pair.split_once(':'))
}

fn full_name(name: &str) -> String {
    let function_key = || name.strip_prefix("kf")?.parse::<u8>().ok().map(|number| format!("key_f{number}"));
    let known = names::ALIASES.get(name).copied().or_else(|| Some(unlisted().find(|pair| pair.1 == name)?.0));
    known.map(String::from).or_else(function_key).unwrap_or_else(|| name.into())
}

/// The terminfo name and the termcap code. The name stands in for a code that is not known.
fn short_names(full: &str) -> (String, String) {
    let known =
        names::TERMINFO.get(full).copied().or_else(|| Some(unlisted().find(|pair| pair.0 == full)?.1));
    let name = known.map_or_else(|| full.replace("key_f", "kf"), String::from);
    let code = if name == "box1" {
        Some("bx")
    } else {
        names::TERMCAP.get(full).copied().or(name.strip_prefix("OT"))
    };
    (name.clone(), code.unwrap_or(&name).into())
}

/// The full name for a terminfo name or a termcap code, given with a NUL at its end.
struct Name(String);

impl FromTerm<'_> for Name {
    fn from_term(term: Term<'_>) -> Option<Name> {
        Some(Name(full_name(str::from_utf8(term.decode::<IoData<'_>>()?.strip_suffix(&[0])?).ok()?)))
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
    let is_standard = || names::STRING.values().any(|&full| full == name.0);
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
        text = super::template::expand(&text, &arguments).ok_or(Raise::BADARG)?;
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
            let (name, code) = short_names(full);
            let fields = [("code", &code[..]), ("name", &name), ("full_name", full)];
            cx.map_from(fields.map(|(key, text)| (Atom::named(key).term(), cx.string(text))))
        });
        (Atom::named(kind).term(), cx.list(entries))
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_string_is_found_by_its_terminfo_name() {
        for &full in terminfo::names::STRING.values() {
            assert_eq!(super::full_name(&super::short_names(full).0), full);
        }
    }

    #[test]
    fn delays_are_dropped() {
        assert_eq!(super::without_delays(b"a$<100/>b$<2>$<c"), b"ab$<c");
    }
}
