//! Terms as Erlang source, on one line.

use purlin_term::callable::CallableName;
use purlin_term::number::text::format_short;
use purlin_term::{Atom, Term, View};

use crate::ast::MAX_DEPTH;
use crate::scan::{Symbol, continues_name, is_lower};

pub fn atom(atom: Atom) -> String {
    let text = atom.text();
    let is_bare =
        text.starts_with(is_lower) && text.chars().all(continues_name) && Symbol::word(text).is_none();
    if is_bare { text.to_owned() } else { quoted(text, '\'') }
}

pub fn float(value: f64) -> String {
    format_short(value).into_iter().map(char::from).collect()
}

pub fn character(value: char) -> String {
    let mut text = "$".to_owned();
    if value == ' ' {
        text.push_str("\\s")
    } else {
        push_escaped(&mut text, value)
    }
    text
}

pub fn quoted(text: &str, quote: char) -> String {
    let mut out = String::from(quote);
    for character in text.chars() {
        if character == quote {
            out.push('\\');
        }
        push_escaped(&mut out, character);
    }
    out.push(quote);
    out
}

fn push_escaped(out: &mut String, character: char) {
    let letter = match character {
        '\u{8}' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\u{b}' => 'v',
        '\u{c}' => 'f',
        '\r' => 'r',
        '\u{1b}' => 'e',
        '\u{7f}' => 'd',
        '\\' => '\\',
        '\0'..' ' | '\u{80}'..'\u{a0}' => return out.push_str(&format!("\\{:03o}", u32::from(character))),
        _ => return out.push(character),
    };
    out.extend(['\\', letter]);
}

/// As `~tw`, or with `strings` as `~tp`.
pub fn term(term: Term<'_>, strings: bool) -> String {
    let mut out = String::new();
    write(&mut out, term, strings, MAX_DEPTH);
    out
}

fn is_printable(text: &str) -> bool {
    !text.is_empty()
        && text.chars().all(|c| matches!(c, '\u{8}'..='\r' | '\u{1b}' | ' '..='~' | '\u{a0}'..='ÿ'))
}

fn write(out: &mut String, term: Term<'_>, strings: bool, depth: usize) {
    let Some(depth) = depth.checked_sub(1) else { return out.push_str("...") };
    let each = |out: &mut String, elements: &mut dyn Iterator<Item = Term<'_>>| {
        for (index, element) in elements.enumerate() {
            out.extend((index > 0).then_some(','));
            write(out, element, strings, depth);
        }
    };
    match term.view() {
        View::Atom(name) => out.push_str(&atom(name)),
        View::Float(value) => out.push_str(&float(value)),
        View::Tuple(elements) => {
            out.push('{');
            each(out, &mut elements.iter().copied());
            out.push('}');
        }
        View::Cons(..) => match term.decode::<String>().filter(|text| strings && is_printable(text)) {
            Some(text) => out.push_str(&quoted(&text, '"')),
            None => {
                let mut cells = term.cells();
                out.push('[');
                each(out, &mut cells);
                if !cells.rest().is_nil() {
                    out.push('|');
                    write(out, cells.rest(), strings, depth);
                }
                out.push(']');
            }
        },
        View::Map => {
            out.push_str("#{");
            for (index, (key, value)) in term.as_map().into_iter().flat_map(|map| map.sorted()).enumerate() {
                out.extend((index > 0).then_some(','));
                write(out, key, strings, depth);
                out.push_str(" => ");
                write(out, value, strings, depth);
            }
            out.push('}');
        }
        View::Bits(bits) if bits.len() % 8 == 0 => {
            let bytes = bits.data().to_bytes();
            out.push_str("<<");
            match str::from_utf8(&bytes).ok().filter(|text| strings && is_printable(text)) {
                Some(text) => {
                    out.extend([quoted(text, '"').as_str(), if text.is_ascii() { "" } else { "/utf8" }])
                }
                None => each(out, &mut bytes.iter().map(|&byte| Term::int(byte.into()))),
            }
            out.push_str(">>");
        }
        View::Fun(fun) if let CallableName::Export(name) = fun.callable.name => {
            out.push_str(&format!("fun {}:{}/{}", atom(fun.callable.module), atom(name), fun.callable.arity));
        }
        _ => out.push_str(&term.to_string()),
    }
}
