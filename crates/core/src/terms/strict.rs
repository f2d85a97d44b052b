//! Rewrites the patterns that only this compiler's Core allows, as nested cases.
//!
//! In OTP's, an alias has a variable on one side, and a size or a key is a literal or a variable from outside the
//! pattern.

use std::collections::VecDeque;

use crate::*;

/// A match that has to wait until the rest of its pattern has matched.
struct Deferred<'a> {
    /// A size or key to work out first.
    operand: Option<(Var, Expr<'a>)>,
    subject: Var,
    pattern: Pattern<'a>,
}

pub(super) struct Strict<'a> {
    pub arena: &'a Arena,
    pub next_var: u32,
}

fn is_plain(operand: &Expr<'_>) -> bool {
    matches!(operand.kind, Kind::Var(_) | Kind::Literal(_))
}

impl<'a> Strict<'a> {
    pub fn fresh(&mut self) -> Var {
        self.next_var += 1;
        Var(self.next_var - 1)
    }

    fn held(&mut self, operand: Expr<'a>) -> (Option<(Var, Expr<'a>)>, Expr<'a>) {
        let var = (!is_plain(&operand)).then(|| self.fresh());
        (var.map(|var| (var, operand)), var.map_or(operand, |var| Expr::var(operand.at, var)))
    }

    fn pattern(&mut self, pattern: Pattern<'a>, later: &mut VecDeque<Deferred<'a>>) -> Pattern<'a> {
        let arena = self.arena;
        let alias = |var, pattern| Pattern::Both(arena.one([Pattern::Var(var), pattern]));
        match pattern {
            Pattern::Any | Pattern::Var(_) | Pattern::Literal(_) => pattern,
            Pattern::Both(&[Pattern::Var(var), inner]) => alias(var, self.pattern(inner, later)),
            Pattern::Both(&[first, second]) => {
                let (subject, first) = (self.fresh(), self.pattern(first, later));
                later.push_back(Deferred { operand: None, subject, pattern: second });
                alias(subject, first)
            }
            Pattern::Cons(cell) => Pattern::Cons(arena.one(cell.map(|part| self.pattern(part, later)))),
            Pattern::Tuple(parts) => {
                Pattern::Tuple(arena.collect(parts.iter().map(|&part| self.pattern(part, later))))
            }
            Pattern::Record(&(name, fields)) => Pattern::Record(arena.one((
                name,
                arena.collect(fields.iter().map(|&(field, part)| (field, self.pattern(part, later)))),
            ))),
            Pattern::Map(pairs) => {
                let (subject, mut kept) = (self.fresh(), Vec::new());
                for &(key, value) in pairs {
                    match self.held(key) {
                        (None, _) => kept.push((key, self.pattern(value, later))),
                        (operand, key) => later.push_back(Deferred {
                            operand,
                            subject,
                            pattern: Pattern::Map(arena.many(&[(key, value)])),
                        }),
                    }
                }
                let map = Pattern::Map(arena.many(&kept));
                if kept.len() == pairs.len() { map } else { alias(subject, map) }
            }
            Pattern::Binary(segments) => {
                let mut own = foldhash::HashSet::default();
                let mut is_late = |segment: &Segment<'a, Pattern<'a>>| {
                    let is_late = segment.size.is_some_and(|size| {
                        !is_plain(size) || size.as_var().is_some_and(|var| own.contains(&var))
                    });
                    own.extend(if let Pattern::Var(var) = segment.value { Some(var) } else { None });
                    is_late
                };
                let Some(split) = segments.iter().position(&mut is_late) else { return pattern };
                let (subject, mut rest) = (self.fresh(), segments[split..].to_vec());
                let (operand, size) = rest[0].size.map(|&size| self.held(size)).unzip();
                rest[0].size = size.map(|size| arena.one(size));
                later.push_back(Deferred {
                    operand: operand.flatten(),
                    subject,
                    pattern: Pattern::Binary(arena.many(&rest)),
                });
                let tail =
                    Segment { value: Pattern::Var(subject), size: None, format: Format::BITS, ..rest[0] };
                Pattern::Binary(arena.many(&[&segments[..split], &[tail]].concat()))
            }
        }
    }

    /// The same case with its first lenient clause made strict, if it has one.
    pub fn case(&mut self, at: At, subject: Expr<'a>, clauses: &[Clause<'a>]) -> Option<Expr<'a>> {
        let (arena, quiet, mut later) = (self.arena, at.generated(), VecDeque::new());
        let (index, patterns) = clauses.iter().enumerate().find_map(|(index, clause)| {
            let patterns: Vec<_> =
                clause.patterns.iter().map(|&pattern| self.pattern(pattern, &mut later)).collect();
            (!later.is_empty()).then_some((index, patterns))
        })?;
        let (clause, label) = (clauses[index], self.fresh());
        let next = arena.apply(quiet, Expr::var(quiet, label), &[]);
        let otherwise = |count| arena.clause(quiet, &vec![Pattern::Any; count], next);
        let mut body = clause.body;
        if clause.guard.is_some() {
            body = arena.case(
                quiet,
                arena.values(quiet, &[]),
                &[Clause { patterns: &[], ..clause }, otherwise(0)],
            );
        }
        // A pattern here may be lenient again, and is dealt with when its case is written.
        for Deferred { operand, subject, pattern } in later.into_iter().rev() {
            body = arena.case(
                quiet,
                Expr::var(quiet, subject),
                &[arena.clause(quiet, &[pattern], body), otherwise(1)],
            );
            if let Some((var, protected)) = operand {
                let (results, caught) = (arena.many(&[var]), arena.many(&[(); 3].map(|()| self.fresh())));
                body = Expr::new(
                    quiet,
                    Kind::Try(arena.one(Try { protected, results, body, caught, handler: next })),
                );
            }
        }
        let vars: Vec<_> = patterns.iter().map(|_| self.fresh()).collect();
        let values = arena.values(quiet, &vars.iter().map(|&var| Expr::var(quiet, var)).collect::<Vec<_>>());
        let first =
            [&clauses[..index], &[arena.clause(clause.at, &patterns, body), otherwise(vars.len())]].concat();
        let rest = arena.fun(quiet, &[], arena.case(at, values, &clauses[index + 1..]));
        Some(arena.bind(&vars, subject, arena.letrec(label, rest, arena.case(at, values, &first), true)))
    }
}
