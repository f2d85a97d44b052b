//! Tuple records, which become tuples, and native records.

use purlin_core::{At, Expr, Kind, Pattern, Primop, Record, RecordName};
use purlin_syntax::ast::{self, RecordDefinition, RecordField};
use purlin_term::{Atom, Term, atom};

use super::patterns::Head;
use super::{Lowerer, Place};

#[derive(Clone, Copy)]
pub(super) enum RecordKind<'s> {
    Tuple(&'s RecordDefinition),
    Native,
    Imported(Atom),
}

enum Resolved<'s> {
    Tuple(&'s RecordDefinition),
    Native(RecordName),
}

/// What is written for a field, by name or by `_`.
fn written(fields: &[RecordField], name: Atom) -> Option<&ast::Expr> {
    let named = fields.iter().find(|field| !field.is_variable && field.name.atom == name);
    named.or_else(|| fields.iter().find(|field| field.is_variable)).map(|field| &field.value)
}

/// Its index in the tuple.
fn position(record: &RecordDefinition, field: Atom) -> Option<usize> {
    record.fields.iter().position(|it| it.name.atom == field).map(|index| index + 1)
}

impl<'a, 's> Lowerer<'a, 's> {
    fn resolve(&self, name: ast::RecordName) -> Resolved<'s> {
        Resolved::Native(match name {
            ast::RecordName::Any => RecordName::Any,
            ast::RecordName::Remote(module, name) => RecordName::Remote(module, name),
            ast::RecordName::Local(name) => match self.records.get(&name) {
                Some(RecordKind::Tuple(record)) => return Resolved::Tuple(record),
                Some(&RecordKind::Imported(module)) => RecordName::Remote(module, name),
                _ => RecordName::Local(name),
            },
        })
    }

    fn tuple_record(&self, name: Atom) -> Option<&'s RecordDefinition> {
        if let Resolved::Tuple(record) = self.resolve(ast::RecordName::Local(name)) {
            Some(record)
        } else {
            None
        }
    }

    pub(super) fn field_position(&self, record: Atom, field: Atom) -> Option<usize> {
        position(self.tuple_record(record)?, field)
    }

    /// The defaults that building a tuple record evaluates.
    pub(super) fn defaults(
        &self,
        name: ast::RecordName,
        fields: &[RecordField],
    ) -> Option<impl Iterator<Item = &'s ast::Expr>> {
        let Resolved::Tuple(record) = self.resolve(name) else { return None };
        Some(
            record
                .fields
                .iter()
                .filter(|field| written(fields, field.name.atom).is_none())
                .filter_map(|field| field.default.as_ref()),
        )
    }

    pub(super) fn record_info(&self, what: &ast::Expr, record: &ast::Expr) -> Option<Term<'a>> {
        let fields = &self.tuple_record(record.as_atom()?)?.fields;
        let names = || self.arena.heap.list(fields.iter().map(|field| field.name.atom));
        Some(if what.as_atom()? == atom!("size") { Term::size(fields.len() + 1) } else { names() })
    }

    pub(super) fn is_record(&self, at: At, term: Expr<'a>, record: Expr<'a>) -> Option<Expr<'a>> {
        let details = match *self.records.get(&record.as_atom()?)? {
            RecordKind::Tuple(definition) => {
                [record, Expr::literal(at, Term::size(definition.fields.len() + 1))]
            }
            RecordKind::Native => [Expr::atom(at, self.module), record],
            RecordKind::Imported(module) => [Expr::atom(at, module), record],
        };
        Some(self.arena.erlang(at.generated(), atom!("is_record"), &[term, details[0], details[1]]))
    }

    fn native(
        &mut self,
        at: At,
        base: Option<Expr<'a>>,
        name: RecordName,
        fields: &[RecordField],
    ) -> Expr<'a> {
        let fields: Vec<_> =
            fields.iter().map(|field| (field.name.atom, self.simple(&field.value))).collect();
        Expr::new(at, Kind::Record(self.arena.one(Record { base, name, fields: self.arena.many(&fields) })))
    }

    pub(super) fn new_record(
        &mut self,
        anno: ast::Anno,
        name: ast::RecordName,
        fields: &[RecordField],
    ) -> Expr<'a> {
        let at = self.at(anno);
        let record = match self.resolve(name) {
            Resolved::Tuple(record) => record,
            Resolved::Native(name) => return self.native(at, None, name, fields),
        };
        let values = self.siblings(&record.fields, |it, field| {
            match (written(fields, field.name.atom), &field.default) {
                (Some(value), _) => it.simple(value),
                (None, None) => Expr::atom(at, atom::UNDEFINED),
                (None, Some(default)) => {
                    // The variables of a default have nothing to do with those here.
                    let outer = (it.relocated, std::mem::take(&mut it.scope));
                    it.relocated = outer.0.or(Some(anno));
                    let value = it.expr(default, Place::Last);
                    (it.relocated, it.scope) = outer;
                    it.settle(value)
                }
            }
        });
        self.tagged(at, record.name, &values)
    }

    /// Goes on only if `subject` is this record, with one of its elements matching a pattern.
    fn require_record(
        &mut self,
        at: At,
        subject: Expr<'a>,
        record: &RecordDefinition,
        field: Option<(usize, Pattern<'a>)>,
    ) {
        let mut elements = vec![Pattern::Any; record.fields.len() + 1];
        elements[0] = Pattern::Literal(record.name.term());
        field.into_iter().for_each(|(index, pattern)| elements[index] = pattern);
        let otherwise = self.failing(at, atom!("badrecord"));
        self.require(at.generated(), subject, self.tuple_pattern(&elements), None, otherwise);
    }

    pub(super) fn record_field(&mut self, base: &ast::Expr, name: ast::RecordName, field: Atom) -> Expr<'a> {
        let (at, base) = (self.at(base.start()), self.held(base));
        let record = match self.resolve(name) {
            Resolved::Tuple(record) => record,
            Resolved::Native(name) => {
                let args = [base, Expr::literal(at, name.term(&self.arena.heap)), Expr::atom(at, field)];
                return self.arena.primop(at, Primop::RecordField, &args);
            }
        };
        let (index, var) = (position(record, field).unwrap_or(0), self.names.fresh());
        if !self.checks_records {
            return self.erlang(at, atom!("element"), &[Expr::literal(at, Term::size(index + 1)), base]);
        }
        self.require_record(at, base, record, Some((index, Pattern::Var(var))));
        Expr::var(at, var)
    }

    pub(super) fn updated_record(
        &mut self,
        base: &ast::Expr,
        name: ast::RecordName,
        fields: &[RecordField],
    ) -> Expr<'a> {
        let record = match self.resolve(name) {
            Resolved::Tuple(record) => record,
            Resolved::Native(name) => return self.updated_native(base, name, fields),
        };
        let change = |field: &RecordField| {
            (position(record, field.name.atom).unwrap_or(0), self.at(field.anno), self.simple(&field.value))
        };
        let mut changes: Vec<_> = fields.iter().map(change).collect();
        changes.sort_by_key(|change| change.0);
        let (at, mut tuple) =
            (changes.first().map_or(self.at(base.anno), |change| change.1), self.held(base));
        self.require_record(at, tuple, record, None);
        for (index, at, value) in changes {
            let args = [Expr::literal(at, Term::size(index + 1)), self.hold(tuple), value];
            tuple = self.arena.erlang(at, atom!("setelement"), &args);
        }
        tuple
    }

    fn updated_native(&mut self, base: &ast::Expr, name: RecordName, fields: &[RecordField]) -> Expr<'a> {
        let (at, base) = (self.at(base.start()), self.held(base));
        let updated = self.native(at, Some(base), name, fields);
        let scope = match name {
            RecordName::Local(_) => None,
            RecordName::Remote(..) => Some(atom!("external")),
            RecordName::Any => Some(atom!("auto_local")),
        };
        let guard = scope.map(|scope| {
            self.arena.one(self.arena.primop(at, Primop::IsRecordAccessible, &[base, Expr::atom(at, scope)]))
        });
        let otherwise = self.failing(at, atom!("badrecord"));
        self.require(
            at.generated(),
            base,
            Pattern::Record(self.arena.one((name, &[][..]))),
            guard,
            otherwise,
        );
        if fields.is_empty() { base } else { updated }
    }

    pub(super) fn record_pattern(
        &mut self,
        name: ast::RecordName,
        fields: &[RecordField],
        head: &mut Head<'a>,
    ) -> Pattern<'a> {
        match self.resolve(name) {
            Resolved::Tuple(record) => {
                let values = record.fields.iter().map(|field| {
                    written(fields, field.name.atom).map_or(Pattern::Any, |it| self.pattern(it, head))
                });
                let elements: Vec<_> =
                    [Pattern::Literal(record.name.term())].into_iter().chain(values).collect();
                self.tuple_pattern(&elements)
            }
            Resolved::Native(name) => {
                let fields: Vec<_> =
                    fields.iter().map(|field| (field.name.atom, self.pattern(&field.value, head))).collect();
                Pattern::Record(self.arena.one((name, self.arena.many(&fields))))
            }
        }
    }
}
