//! Terms as `erlang:display/1` prints them.

use std::fmt::{Debug, Display, Formatter, Result, Write};

use crate::callable::CallableName;
use crate::identifier::printed_number;
use crate::layout::Kind;
use crate::number::text::{format_integer, format_scientific};
use crate::{Atom, Bits, Term, View};

enum Step<'a> {
    Term(Term<'a>),
    Text(&'static str),
    /// What follows an element of a list.
    Tail(Term<'a>),
}

impl Display for Term<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let mut steps = vec![Step::Term(*self)];
        while let Some(step) = steps.pop() {
            match step {
                Step::Term(term) => write_term(out, term, &mut steps)?,
                Step::Text(text) => out.write_str(text)?,
                Step::Tail(tail) => match tail.as_cons() {
                    Some((head, tail)) => steps.extend([Step::Tail(tail), Step::Term(head), Step::Text(",")]),
                    None if tail.is_nil() => out.write_char(']')?,
                    None => steps.extend([Step::Text("]"), Step::Term(tail), Step::Text("|")]),
                },
            }
        }
        Ok(())
    }
}

impl Debug for Term<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        Display::fmt(self, out)
    }
}

/// Leaves steps for the items between braces.
fn push_braced<'a, const N: usize>(steps: &mut Vec<Step<'a>>, items: impl Iterator<Item = [Step<'a>; N]>) {
    let start = steps.len();
    items.for_each(|item| steps.extend(item.into_iter().chain([Step::Text(",")])));
    steps.truncate(start.max(steps.len().saturating_sub(1)));
    steps.push(Step::Text("}"));
    steps[start..].reverse();
    steps.push(Step::Text("{"));
}

fn write_term<'a>(out: &mut Formatter<'_>, term: Term<'a>, steps: &mut Vec<Step<'a>>) -> Result {
    let mut ascii = |text: &[u8]| out.write_str(&String::from_utf8_lossy(text));
    match term.view() {
        View::Small(_) | View::Big(_) => {
            term.as_integer().map_or(Ok(()), |value| ascii(&format_integer(value, 10)))
        }
        View::Float(float) => ascii(&format_scientific(float, 6)),
        View::Atom(atom) => write_atom(out, atom),
        View::Nil => out.write_str("[]"),
        View::Cons(..) if term.as_list().is_some_and(|mut list| list.all(is_printable)) => {
            out.write_char('"')?;
            term.cells().filter_map(Term::decode).try_for_each(|character| match character {
                '\n' => out.write_str("\\n"),
                '"' => out.write_str("\\\""),
                _ => out.write_char(character),
            })?;
            out.write_char('"')
        }
        View::Cons(head, tail) => {
            steps.extend([Step::Tail(tail), Step::Term(head)]);
            out.write_char('[')
        }
        View::Tuple(elements) => {
            push_braced(steps, elements.iter().map(|&element| [Step::Term(element)]));
            Ok(())
        }
        View::Map => {
            let pairs = term.as_map().into_iter().flat_map(|map| map.iter());
            push_braced(
                steps,
                pairs.map(|(key, value)| [Step::Term(key), Step::Text("=>"), Step::Term(value)]),
            );
            out.write_char('#')
        }
        View::Record(record) => {
            let fields = record.field_names().iter().zip(record.values);
            push_braced(
                steps,
                fields.map(|(&name, &value)| [Step::Term(name), Step::Text("="), Step::Term(value)]),
            );
            write!(out, "#{}:{}", record.module().term(), record.name().term())
        }
        View::Bits(bits) => write_bits(out, bits),
        View::Fun(fun) => match (fun.callable.module, fun.callable.name) {
            (module, CallableName::Export(name)) => {
                write!(out, "fun {}:{}/{}", module.term(), name.term(), fun.callable.arity)
            }
            (module, CallableName::Lambda(lambda)) => {
                write!(out, "#Fun<{module}.{}.{}>", lambda.index, lambda.old_uniq)
            }
        },
        _ => {
            let Some(mut identity) = term.identity() else {
                return write!(out, "#Internal<{:#x}>", term.word());
            };
            term.as_resource().inspect(|resource| resource.publish());
            if identity.kind == Kind::ExternalRef {
                identity.numbers.reverse();
            }
            let prefix = if term.is_pid() {
                ""
            } else if term.is_port() {
                "#Port"
            } else {
                "#Ref"
            };
            write!(out, "{prefix}<{}", printed_number(identity.node))?;
            identity.numbers.iter().try_for_each(|number| write!(out, ".{number}"))?;
            out.write_char('>')
        }
    }
}

fn is_printable(term: Term<'_>) -> bool {
    matches!(term.decode(), Some(b'\t' | b'\n' | b'\r' | b' '..=b'~' | 0xa0..=0xff))
}

fn write_atom(out: &mut Formatter<'_>, atom: Atom) -> Result {
    let lower = |character| matches!(character, 'a'..='z' | 'ß'..='ÿ') && character != '÷';
    let other = |character| matches!(character, 'A'..='Z' | '0'..='9' | '_' | 'À'..='Þ') && character != '×';
    let text = atom.text();
    if text.starts_with(lower) && text.chars().all(|character| lower(character) || other(character)) {
        return out.write_str(text);
    }
    out.write_char('\'')?;
    text.chars().try_for_each(|character| match "'\\\n\r\t\x08\x0b\x0c".find(character) {
        Some(index) => write!(out, "\\{}", char::from(b"'\\nrtbvf"[index])),
        None if character.is_control() && character != '\x7f' => {
            write!(out, "\\{:03o}", u32::from(character))
        }
        None => out.write_char(character),
    })?;
    out.write_char('\'')
}

fn write_bits(out: &mut Formatter<'_>, bits: Bits<'_>) -> Result {
    let (bytes, odd) = (bits.data().to_bytes(), bits.len() % 8);
    if odd == 0 && !bytes.is_empty() && bytes.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        return write!(out, "<<\"{}\">>", String::from_utf8_lossy(&bytes).replace('"', "\\\""));
    }
    out.write_str("<<")?;
    for (index, byte) in bytes.iter().enumerate() {
        out.write_str(if index == 0 { "" } else { "," })?;
        if index < bits.len() / 8 {
            write!(out, "{byte}")
        } else {
            write!(out, "{}:{odd}", byte >> (8 - odd))
        }?;
    }
    out.write_str(">>")
}
