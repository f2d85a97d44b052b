//! The syntax tree as the terms of OTP's abstract format, and back.

mod read;
mod write;

use purlin_term::{FromTerm, Heap, IntoTerm, Term, atom};
pub use read::{Malformed, expr_from_term, forms_from_term};
pub use write::{expr_to_term, form_to_term, forms_to_term};

use crate::ast::Anno;

impl<'a> IntoTerm<'a> for Anno {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let location =
            if self.column == 0 { heap.make(self.line) } else { heap.make((self.line, self.column)) };
        match self.generated {
            true => {
                heap.list([heap.make((atom!("generated"), true)), heap.make((atom!("location"), location))])
            }
            false => location,
        }
    }
}

impl<'a> FromTerm<'a> for Anno {
    fn from_term(term: Term<'a>) -> Option<Anno> {
        let location = |term: Term<'a>| match term.as_small() {
            Some(line) => Some(Anno::at(line.try_into().unwrap_or(0), 0)),
            None => term.decode().map(|(line, column)| Anno::at(line, column)),
        };
        let Some(properties) = term.as_list() else { return location(term) };
        let property = |key| {
            properties.filter_map(Term::decode::<(Term, Term)>).find(|pair| pair.0 == key).map(|pair| pair.1)
        };
        let generated = property(atom!("generated")).is_some_and(|value| value == atom::TRUE);
        Some(Anno { generated, ..property(atom!("location")).and_then(location).unwrap_or_default() })
    }
}
