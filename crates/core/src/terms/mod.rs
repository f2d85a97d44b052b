//! Core as the records that OTP's `cerl` module works on.

mod read;
mod strict;
mod write;

use std::fmt::{Display, Formatter};

use purlin_term::{Atom, Term};

pub use read::module_from_term;
pub use write::module_to_term;

/// How deeply expressions may nest. Each expression of a body is a level.
pub(crate) const MAX_DEPTH: usize = 250_000;

/// Why a term or a text is not Core Erlang.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    /// 0 if it is not known.
    pub line: u32,
    pub problem: String,
}

impl Display for Malformed {
    fn fmt(&self, out: &mut Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.problem)
    }
}

impl std::error::Error for Malformed {}

/// A record's name, its annotations and its other fields.
pub(crate) fn node(term: Term<'_>) -> (&'static str, Term<'_>, &[Term<'_>]) {
    match term.as_tuple() {
        Some([tag, annotations, fields @ ..]) => (tag.as_atom().map_or("", Atom::text), *annotations, fields),
        _ => ("", Term::NIL, &[]),
    }
}

/// The value of a `c_literal`.
pub(crate) fn concrete(term: Term<'_>) -> Option<Term<'_>> {
    if let ("c_literal", _, &[value]) = node(term) { Some(value) } else { None }
}
