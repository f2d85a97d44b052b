//! Terms as a crash dump writes them: an immediate in place, and anything else as a line that has an address.

use std::collections::HashSet;
use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use purlin_term::external::{EncodeOptions, encode};
use purlin_term::{Term, View};

/// The lines of one heap section. A term's word is its address, so what is shared is written once.
#[derive(Default)]
pub struct HeapDump {
    written: HashSet<u64>,
    pub lines: String,
}

impl HeapDump {
    /// Writes all that the term holds, and returns how to refer to it.
    pub fn add(&mut self, term: Term<'_>) -> String {
        let mut pending = Vec::new();
        let reference = refer(term, &mut pending);
        while let Some(term) = pending.pop() {
            if self.written.insert(term.word()) {
                self.write(term, &mut pending);
            }
        }
        reference
    }

    fn write<'a>(&mut self, term: Term<'a>, pending: &mut Vec<Term<'a>>) {
        let mut join = |terms: &[Term<'a>], separator| {
            terms.iter().map(|&term| refer(term, pending)).collect::<Vec<_>>().join(separator)
        };
        let line = match (term.view(), term.as_map()) {
            (View::Cons(head, tail), _) => format!("l{}", join(&[head, tail], "|")),
            (View::Tuple(elements), _) => format!("t{:X}:{}", elements.len(), join(elements, ",")),
            (_, Some(map)) => {
                let (keys, values): (Vec<_>, Vec<_>) = map.iter().unzip();
                // The keys are a tuple of their own, at an address that no term has.
                let (size, address) = (keys.len(), u128::from(term.word()) | 1 << 64);
                _ = writeln!(self.lines, "{address:X}:t{size:X}:{}", join(&keys, ","));
                format!("Mf{size:X}:H{address:X}:{}", join(&values, ","))
            }
            // The viewer marks a term that has no line as incomplete.
            _ => match encode(term, EncodeOptions::default()) {
                Ok(bytes) => format!("E{:X}:{}", bytes.len(), BASE64_STANDARD.encode(&bytes)),
                Err(_) => return,
            },
        };
        _ = writeln!(self.lines, "{:X}:{line}", term.word());
    }
}

fn refer<'a>(term: Term<'a>, pending: &mut Vec<Term<'a>>) -> String {
    match term.view() {
        View::Nil => "N".into(),
        View::Small(value) => format!("I{value}"),
        View::Atom(atom) if !atom.text().contains(['\n', '\r', '|']) => {
            format!("A{:X}:{}", atom.text().len(), atom.text())
        }
        View::Pid(_) => format!("P{term}"),
        View::Port(port) => format!("p<0.{}>", port.0),
        _ => {
            pending.push(term);
            format!("H{:X}", term.word())
        }
    }
}
