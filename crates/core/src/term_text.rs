//! Terms as text that Erlang's parser reads back.

use std::fmt::{Display, Formatter, Result, Write};

use purlin_term::callable::CallableName;
use purlin_term::number::text::format_short;
use purlin_term::{Term, View};

const RESERVED: &str = "after and andalso band begin bnot bor bsl bsr bxor case catch cond div else end fun if let \
                        maybe not of or orelse receive rem try when xor";

/// Displays a term exactly, and in ASCII.
pub struct Readable<'a>(pub Term<'a>);

pub(crate) fn write_quoted(out: &mut impl Write, text: impl Iterator<Item = char>, quote: char) -> Result {
    out.write_char(quote)?;
    for character in text {
        match character {
            _ if character == quote || character == '\\' => write!(out, "\\{character}")?,
            ' '..='~' => out.write_char(character)?,
            ..='\u{ff}' => write!(out, "\\{:03o}", character as u32)?,
            _ => write!(out, "\\x{{{:X}}}", character as u32)?,
        }
    }
    out.write_char(quote)
}

fn separated<T>(
    out: &mut Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut Formatter<'_>, T) -> Result,
) -> Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        out.write_str(if index == 0 { "" } else { "," })?;
        write(out, item)
    })
}

impl Display for Readable<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let term = self.0;
        let printable = |element: Term<'_>| element.as_small().is_some_and(|code| (32..127).contains(&code));
        match term.view() {
            View::Atom(atom) => {
                let text = atom.text();
                let is_bare = text.starts_with(|first: char| first.is_ascii_lowercase())
                    && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
                    && !RESERVED.split(' ').any(|word| word == text);
                if is_bare { out.write_str(text) } else { write_quoted(out, text.chars(), '\'') }
            }
            View::Float(float) => out.write_str(&String::from_utf8_lossy(&format_short(float))),
            View::Cons(..) if term.as_list().is_some_and(|mut list| list.all(printable)) => {
                write_quoted(out, term.cells().filter_map(Term::decode), '"')
            }
            View::Cons(..) => {
                let mut cells = term.cells();
                out.write_char('[')?;
                separated(out, cells.by_ref(), |out, element| Readable(element).fmt(out))?;
                if cells.rest().is_nil() {
                    out.write_char(']')
                } else {
                    write!(out, "|{}]", Readable(cells.rest()))
                }
            }
            View::Tuple(elements) => {
                out.write_char('{')?;
                separated(out, elements, |out, &element| Readable(element).fmt(out))?;
                out.write_char('}')
            }
            View::Map => {
                out.write_str("#{")?;
                let pairs = term.as_map().map(|map| map.sorted()).unwrap_or_default();
                separated(out, pairs, |out, (key, value)| {
                    write!(out, "{} => {}", Readable(key), Readable(value))
                })?;
                out.write_char('}')
            }
            View::Bits(bits) => {
                out.write_str("<<")?;
                separated(out, (0..bits.len()).step_by(8), |out, start| match (bits.len() - start).min(8) {
                    8 => write!(out, "{}", bits.data().read(start, 8)),
                    len => write!(out, "{}:{len}", bits.data().read(start, len)),
                })?;
                out.write_str(">>")
            }
            View::Fun(fun) if let CallableName::Export(name) = fun.callable.name => {
                write!(
                    out,
                    "fun {}:{}/{}",
                    Readable(fun.callable.module.term()),
                    Readable(name.term()),
                    fun.callable.arity
                )
            }
            _ => Display::fmt(&term, out),
        }
    }
}
