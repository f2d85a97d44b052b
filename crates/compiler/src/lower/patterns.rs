//! Patterns. A variable that is already bound becomes a new one and a test in the guard.

use purlin_core::{At, Clause, Expr, Pattern, Var};
use purlin_syntax::ast::{self, BinaryOp, ExprKind};
use purlin_term::order::equal_exact;
use purlin_term::{Atom, Term, atom};

use super::{Lowerer, Place};

/// The patterns of one clause.
pub(super) struct Head<'a> {
    /// The variables from before this mark of the scope are replaced rather than compared with.
    pub shadows: usize,
    /// Each variable of the patterns that must equal something.
    pub equalities: Vec<(Var, Expr<'a>)>,
    /// Keys and sizes see none of the variables that the clause binds, apart from those of earlier segments.
    pub start: usize,
    pub is_impossible: bool,
}

/// Whether the shapes of two patterns show that nothing matches both.
fn conflict(a: Pattern<'_>, b: Pattern<'_>) -> bool {
    use Pattern::*;
    let any = |a: &[Pattern<'_>], b: &[Pattern<'_>]| {
        a.len() != b.len() || a.iter().zip(b).any(|(&a, &b)| conflict(a, b))
    };
    let literals = |parts: &[Pattern<'_>], terms: Option<&[Term<'_>]>| {
        terms.is_none_or(|terms| any(parts, &terms.iter().map(|&term| Literal(term)).collect::<Vec<_>>()))
    };
    match (a, b) {
        (Any | Var(_), _)
        | (_, Any | Var(_))
        | (Map(_), Map(_))
        | (Binary(_), Binary(_))
        | (Record(_), Record(_)) => false,
        (Both(both), other) => both.iter().any(|&one| conflict(one, other)),
        (other, Both(both)) => both.iter().any(|&one| conflict(one, other)),
        (Literal(a), Literal(b)) => !equal_exact(a, b),
        (Tuple(a), Tuple(b)) => any(a, b),
        (Cons(a), Cons(b)) => any(a, b),
        (Tuple(parts), Literal(term)) | (Literal(term), Tuple(parts)) => literals(parts, term.as_tuple()),
        (Cons(parts), Literal(term)) | (Literal(term), Cons(parts)) => {
            literals(parts, term.as_cell().map(|cell| &cell[..]))
        }
        _ => true,
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn declare(&mut self, name: Atom) -> Var {
        let var = self.names.named(name);
        self.scope.bind(name, var);
        var
    }

    pub(super) fn head(&self, shadows: usize) -> Head<'a> {
        Head { shadows, equalities: Vec::new(), start: self.scope.mark(), is_impossible: false }
    }

    /// Goes on only if the subject matches.
    pub(super) fn match_step(
        &mut self,
        at: At,
        subject: Expr<'a>,
        pattern: &ast::Expr,
        shadows: usize,
        otherwise: Clause<'a>,
    ) {
        let mut head = self.head(shadows);
        let pattern = self.pattern(pattern, &mut head);
        let (at, guard) = self.guard(at, &head, &[]);
        self.require(at, subject, pattern, guard, otherwise);
    }

    fn equal_to(&mut self, value: Expr<'a>, head: &mut Head<'a>) -> Pattern<'a> {
        let var = self.names.fresh();
        head.equalities.push((var, value));
        Pattern::Var(var)
    }

    pub(super) fn cons_pattern(&self, head: Pattern<'a>, tail: Pattern<'a>) -> Pattern<'a> {
        match (head, tail) {
            (Pattern::Literal(head), Pattern::Literal(tail)) => {
                Pattern::Literal(self.arena.heap.cons(head, tail))
            }
            _ => Pattern::Cons(self.arena.one([head, tail])),
        }
    }

    pub(super) fn tuple_pattern(&self, elements: &[Pattern<'a>]) -> Pattern<'a> {
        let literal =
            |element: &Pattern<'a>| if let Pattern::Literal(term) = *element { Some(term) } else { None };
        if elements.iter().all(|element| literal(element).is_some()) {
            return Pattern::Literal(
                self.arena.heap.tuple_from(elements.len(), elements.iter().filter_map(literal)),
            );
        }
        Pattern::Tuple(self.arena.many(elements))
    }

    /// A key or a size, which sees the variables from before the clause and those in `own`.
    pub(super) fn pattern_operand(
        &mut self,
        expr: &ast::Expr,
        head: &Head<'a>,
        own: &[(Atom, Var)],
    ) -> Expr<'a> {
        if let Some(term) = self.literal(expr) {
            return Expr::literal(self.at(expr.anno), term);
        }
        let bound = self.scope.bound_since(head.start);
        self.scope.roll_back(head.start);
        let operand = self.enclosed(|it| {
            own.iter().for_each(|&(name, var)| it.scope.bind(name, var));
            it.expr(expr, Place::Last)
        });
        bound.into_iter().for_each(|(name, var)| self.scope.bind(name, var));
        operand
    }

    pub(super) fn pattern(&mut self, pattern: &ast::Expr, head: &mut Head<'a>) -> Pattern<'a> {
        match &pattern.kind {
            ExprKind::Var(name) if *name == atom!("_") => Pattern::Any,
            &ExprKind::Var(name) => match self.scope.repeated(name, head.shadows) {
                Some(var) => {
                    self.scope.claim(name);
                    self.equal_to(Expr::var(self.at(pattern.anno), var), head)
                }
                None => Pattern::Var(self.declare(name)),
            },
            ExprKind::List(elements, tail) => {
                let elements: Vec<_> = elements.iter().map(|element| self.pattern(element, head)).collect();
                let tail = self.pattern(tail, head);
                elements.into_iter().rfold(tail, |tail, element| self.cons_pattern(element, tail))
            }
            ExprKind::Binary(BinaryOp::Append, prefix, tail) => {
                let prefix: Vec<_> = self.constant(prefix).into_iter().flat_map(Term::cells).collect();
                let tail = self.pattern(tail, head);
                prefix
                    .into_iter()
                    .rfold(tail, |tail, element| self.cons_pattern(Pattern::Literal(element), tail))
            }
            ExprKind::Tuple(elements) => {
                let elements: Vec<_> = elements.iter().map(|element| self.pattern(element, head)).collect();
                self.tuple_pattern(&elements)
            }
            ExprKind::Map(_, fields) => {
                let pair = |field: &ast::MapField| {
                    (self.pattern_operand(&field.key, head, &[]), self.pattern(&field.value, head))
                };
                let pairs: Vec<_> = fields.iter().map(pair).collect();
                Pattern::Map(self.arena.many(&pairs))
            }
            ExprKind::Record(_, name, fields) => self.record_pattern(*name, fields, head),
            ExprKind::Bits(segments) => {
                Pattern::Binary(self.arena.many(&self.segment_patterns(segments, head)))
            }
            ExprKind::Match(left, right) => match [self.pattern(left, head), self.pattern(right, head)] {
                [Pattern::Any, only] | [only, Pattern::Any] => only,
                [other, var @ Pattern::Var(_)] => Pattern::Both(self.arena.one([var, other])),
                both => {
                    head.is_impossible |= conflict(both[0], both[1]);
                    Pattern::Both(self.arena.one(both))
                }
            },
            _ => {
                let value = self.pattern_operand(pattern, head, &[]);
                value.as_literal().map_or_else(|| self.equal_to(value, head), Pattern::Literal)
            }
        }
    }
}
