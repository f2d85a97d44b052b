//! Visits the parts of a tree.

use crate::{Expr, Fun, Kind, Pattern, Var};

/// What a node directly holds.
#[derive(Clone, Copy)]
pub enum Occurrence<'e, 'a> {
    Binds(Var),
    Expr(&'e Expr<'a>),
}

impl<'a> Expr<'a> {
    /// Visits each child, after the variables that are bound for it.
    pub fn parts<'e>(&'e self, visit: &mut impl FnMut(Occurrence<'e, 'a>)) {
        let mut each = |exprs: &'e [Expr<'a>]| exprs.iter().for_each(|expr| visit(Occurrence::Expr(expr)));
        match self.kind {
            Kind::Var(_) | Kind::Literal(_) | Kind::Function(_) => {}
            Kind::Values(exprs) | Kind::Tuple(exprs) | Kind::Primop(_, exprs) => each(exprs),
            Kind::List(elements, tail) => [elements, std::slice::from_ref(tail)].into_iter().for_each(each),
            Kind::Apply(fun, args) => [std::slice::from_ref(fun), args].into_iter().for_each(each),
            Kind::Call(callee, args) => [callee, args].into_iter().for_each(each),
            Kind::Catch(body) => visit(Occurrence::Expr(body)),
            Kind::Map(base, pairs) => {
                let operands = pairs.iter().flat_map(|pair| [&pair.key, &pair.value]);
                [base].into_iter().chain(operands).map(Occurrence::Expr).for_each(visit);
            }
            Kind::Record(record) => {
                let values = record.fields.iter().map(|(_, value)| value);
                record.base.iter().chain(values).map(Occurrence::Expr).for_each(visit);
            }
            Kind::Binary { segments, .. } => {
                let operands =
                    segments.iter().flat_map(|segment| [&segment.value].into_iter().chain(segment.size));
                operands.map(Occurrence::Expr).for_each(visit);
            }
            Kind::Fun(fun) => fun.parts(visit),
            Kind::Let(vars, [value, body]) => {
                visit(Occurrence::Expr(value));
                scope(vars, body, visit);
            }
            Kind::LetRec(group) => {
                group.functions.iter().for_each(|&(name, _)| visit(Occurrence::Binds(name)));
                group.functions.iter().for_each(|(_, fun)| fun.parts(visit));
                visit(Occurrence::Expr(&group.body));
            }
            Kind::Case(subject, clauses) => {
                visit(Occurrence::Expr(subject));
                for clause in clauses {
                    clause.patterns.iter().for_each(|pattern| pattern.parts(visit));
                    clause
                        .guard
                        .into_iter()
                        .chain([&clause.body])
                        .for_each(|expr| visit(Occurrence::Expr(expr)));
                }
            }
            Kind::Try(it) => {
                visit(Occurrence::Expr(&it.protected));
                scope(it.results, &it.body, visit);
                scope(it.caught, &it.handler, visit);
            }
        }
    }

    /// Whether this or anything inside it passes the test.
    pub fn contains(&self, test: &mut impl FnMut(&Expr<'a>) -> bool) -> bool {
        let mut found = test(self);
        if !found {
            self.parts(&mut |part| {
                found = found || matches!(part, Occurrence::Expr(inner) if inner.contains(test))
            });
        }
        found
    }
}

fn scope<'e, 'a>(vars: &[Var], body: &'e Expr<'a>, visit: &mut impl FnMut(Occurrence<'e, 'a>)) {
    vars.iter().for_each(|&var| visit(Occurrence::Binds(var)));
    visit(Occurrence::Expr(body));
}

impl<'a> Fun<'a> {
    pub fn parts<'e>(&'e self, visit: &mut impl FnMut(Occurrence<'e, 'a>)) {
        scope(self.params, &self.body, visit);
    }
}

impl<'a> Pattern<'a> {
    /// Visits the variables, sizes and keys of the whole pattern.
    pub fn parts<'e>(&'e self, visit: &mut impl FnMut(Occurrence<'e, 'a>)) {
        match *self {
            Pattern::Any | Pattern::Literal(_) => {}
            Pattern::Var(var) => visit(Occurrence::Binds(var)),
            Pattern::Cons(both) | Pattern::Both(both) => both.iter().for_each(|inner| inner.parts(visit)),
            Pattern::Tuple(elements) => elements.iter().for_each(|inner| inner.parts(visit)),
            Pattern::Record((_, fields)) => fields.iter().for_each(|(_, inner)| inner.parts(visit)),
            Pattern::Map(pairs) => pairs.iter().for_each(|(key, value)| {
                visit(Occurrence::Expr(key));
                value.parts(visit);
            }),
            Pattern::Binary(segments) => segments.iter().for_each(|segment| {
                segment.size.into_iter().for_each(|size| visit(Occurrence::Expr(size)));
                segment.value.parts(visit);
            }),
        }
    }
}
