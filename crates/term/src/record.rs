//! Native records.

use crate::layout::Kind;
use crate::{Atom, Heap, Term, atom};

/// A native record. Its definition is the tuple `{Module, Name, IsExported, Field...}`.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub definition: Term<'a>,
    /// In the order of the definition's fields.
    pub values: &'a [Term<'a>],
}

impl<'a> Record<'a> {
    fn parts(self) -> &'a [Term<'a>] {
        self.definition.as_tuple().expect("a record's definition is a tuple")
    }

    pub fn module(self) -> Atom {
        self.parts()[0].as_atom().unwrap_or(atom::UNDEFINED)
    }

    pub fn name(self) -> Atom {
        self.parts()[1].as_atom().unwrap_or(atom::UNDEFINED)
    }

    pub fn is_exported(self) -> bool {
        self.parts()[2] == atom::TRUE
    }

    pub fn field_names(self) -> &'a [Term<'a>] {
        &self.parts()[3..]
    }

    pub fn position(self, field: Term<'_>) -> Option<usize> {
        self.field_names().iter().position(|name| name.is(field))
    }

    pub fn get(self, field: Term<'_>) -> Option<Term<'a>> {
        self.position(field).map(|index| self.values[index])
    }
}

impl<'a> Term<'a> {
    #[inline]
    pub fn as_record(self) -> Option<Record<'a>> {
        let (&definition, values) = self.fields_of(Kind::Record)?.split_first()?;
        Some(Record { definition, values })
    }
}

impl Heap {
    pub fn record_definition(&self, module: Atom, name: Atom, exported: bool, fields: &[Atom]) -> Term<'_> {
        let head = [module.term(), name.term(), Term::bool(exported)];
        self.tuple_from(3 + fields.len(), head.into_iter().chain(fields.iter().map(|field| field.term())))
    }

    /// `values` has one term for each field of `definition`.
    pub fn record<'a>(&'a self, definition: Term<'a>, values: &[Term<'a>]) -> Term<'a> {
        self.object(Kind::Record, 1 + values.len(), [definition].into_iter().chain(values.iter().copied()))
    }
}
