//! Errors and warnings, in the shape that Erlang's tools exchange.

use purlin_term::{Atom, Heap, IntoTerm, OwnedTerm, Term, atom};

use crate::ast::{Anno, Constant, FunctionName};

/// A value that can be built as a term on any heap.
pub trait Describe: for<'a> IntoTerm<'a> {}

impl<T: for<'a> IntoTerm<'a>> Describe for T {}

/// `{Location, Module, Description}`, where `Module:format_error(Description)` is the message.
#[derive(Clone, Debug)]
pub struct Problem {
    pub location: Option<Anno>,
    pub module: Atom,
    pub description: Constant,
}

impl Problem {
    pub fn new(location: impl Into<Option<Anno>>, module: Atom, description: impl Describe) -> Problem {
        Problem { location: location.into(), module, description: Constant::build(description) }
    }

    pub fn from_term(term: Term<'_>) -> Option<Problem> {
        let (location, module, description): (Term, Atom, Term) = term.decode()?;
        Some(Problem { location: location.decode(), module, description: Constant::new(description) })
    }
}

impl Constant {
    pub fn build(value: impl Describe) -> Constant {
        Constant(OwnedTerm::build(|heap| value.into_term(heap)))
    }
}

impl<'a> IntoTerm<'a> for &Problem {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let location = self.location.map_or(atom!("none").term(), |anno| anno.plain().into_term(heap));
        heap.make((location, self.module, &self.description))
    }
}

impl<'a> IntoTerm<'a> for &Constant {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        self.0.copy_to(heap)
    }
}

impl<'a> IntoTerm<'a> for FunctionName {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        heap.make((self.name, self.arity))
    }
}

impl<'a> purlin_term::FromTerm<'a> for FunctionName {
    fn from_term(term: Term<'a>) -> Option<FunctionName> {
        term.decode().map(|(name, arity)| FunctionName { name, arity })
    }
}
