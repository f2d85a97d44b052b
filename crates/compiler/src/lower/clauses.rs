//! Clauses and guards, and the variables that escape from them.

use foldhash::HashMap;
use purlin_core::{At, Builtin, BuiltinKind, Clause, Expr, Kind, Pattern, Try, Var};
use purlin_syntax::ast::{self, BinaryOp, ExprKind};
use purlin_syntax::builtins;
use purlin_term::{Atom, Term, atom};

use super::patterns::Head;
use super::{Lowerer, Place, Step};

/// A clause whose body has not been folded, since it may have to give variables as well as its value.
pub(super) struct Arm<'a> {
    /// Its body is only the value.
    pub clause: Clause<'a>,
    steps: Vec<Step<'a>>,
    bound: Vec<(Atom, Var)>,
}

/// What an old name for a type test, such as `integer`, stands for.
fn modern_test(name: Atom, arity: usize) -> Option<Atom> {
    builtins::is_old_type_test(name, arity).then(|| Atom::named(&format!("is_{}", name.text())))
}

/// A `try` counts, so that a search need not look inside one.
fn can_fail(part: &Expr<'_>) -> bool {
    match part.as_call() {
        Some((module, name, args)) => {
            !Builtin::find(module, name, args.len()).is_some_and(Builtin::never_fails)
        }
        None => !super::is_simple(part) && !matches!(part.kind, Kind::Let(..) | Kind::Case(..)),
    }
}

impl<'a> Lowerer<'a, '_> {
    fn guard_test(&mut self, test: &ast::Expr) -> Expr<'a> {
        self.enclosed(|it| match &test.kind {
            ExprKind::Call(callee, args)
                if let Some(name) = callee.as_atom().and_then(|name| modern_test(name, args.len())) =>
            {
                let (at, args) = (it.at(test.anno), it.operands(args));
                args.get(1)
                    .and_then(|&record| it.is_record(at, args[0], record))
                    .unwrap_or_else(|| it.erlang(at, name, &args))
            }
            _ => it.expr(test, Place::Last),
        })
    }

    /// `if_true` when the test gives `true`, and `otherwise` when it gives anything else.
    fn choose(&self, test: Expr<'a>, if_true: Expr<'a>, otherwise: Expr<'a>) -> Expr<'a> {
        let at = test.at.generated();
        match test.as_literal() {
            Some(value) if value.as_bool() == Some(true) => if_true,
            Some(_) => otherwise,
            None => {
                let yes = self.arena.clause(at, &[Pattern::Literal(Term::bool(true))], if_true);
                self.arena.case(at, test, &[yes, self.arena.clause(at, &[Pattern::Any], otherwise)])
            }
        }
    }

    fn all(&self, tests: impl DoubleEndedIterator<Item = Expr<'a>>) -> Option<Expr<'a>> {
        tests.rev().reduce(|rest, test| self.choose(test, rest, Expr::atom(test.at.generated(), atom::FALSE)))
    }

    /// A test for which an exception counts as `false`.
    fn protect(&mut self, test: Expr<'a>) -> Expr<'a> {
        if !test.contains(&mut |part| can_fail(part)) {
            return test;
        }
        let (at, [result, class, reason]) = (test.at.generated(), [(); 3].map(|()| self.names.fresh()));
        let (results, caught) = (self.arena.many(&[result]), self.arena.many(&[class, reason]));
        let it = Try {
            protected: test,
            results,
            body: Expr::var(at, result),
            caught,
            handler: Expr::atom(at, atom::FALSE),
        };
        Expr::new(at, Kind::Try(self.arena.one(it)))
    }

    pub(super) fn filter_guard(&mut self, filter: &ast::Expr) -> Expr<'a> {
        let test = self.guard_test(filter);
        self.protect(test)
    }

    /// The guard of a clause, and its place, which earns no more warnings if its patterns have earned one.
    pub(super) fn guard(
        &mut self,
        at: At,
        head: &Head<'a>,
        alternatives: &[Vec<ast::Expr>],
    ) -> (At, Option<&'a Expr<'a>>) {
        if head.is_impossible {
            self.warn(at, (atom!("nomatch"), atom!("pattern")));
            return (at.generated(), Some(self.arena.one(Expr::atom(at.generated(), atom::FALSE))));
        }
        // Core allows a guard's `try` as a subject but not in a clause, so the alternatives lean to the left.
        let mut any = None;
        for tests in alternatives {
            let tests: Vec<_> = tests.iter().map(|test| self.guard_test(test)).collect();
            let (earlier, next) = (any.map(|any| self.protect(any)), self.all(tests.into_iter()));
            any = earlier
                .zip(next)
                .map(|(earlier, next)| self.choose(earlier, Expr::atom(at.generated(), atom::TRUE), next))
                .or(next);
        }
        let any = any.map(|any| self.protect(any));
        let equal = |&(var, value): &(Var, Expr<'a>)| {
            self.arena.erlang(value.at, atom!("=:="), &[Expr::var(value.at, var), value])
        };
        let guard = self
            .all(any.into_iter().chain(head.equalities.iter().map(equal)))
            .filter(|guard| guard.as_atom() != Some(atom::TRUE));
        (at, guard.map(|guard| self.arena.one(guard)))
    }

    /// Whether a comprehension's filter is a guard, which is false rather than an error when it fails.
    pub(super) fn is_guard(&self, filter: &ast::Expr) -> bool {
        let is_guard_bif = |module, name, arity| {
            module == atom!("erlang")
                && (builtins::is_guard_function(name, arity)
                    || Builtin::find(module, name, arity)
                        .is_some_and(|bif| bif.kind() != BuiltinKind::Called && bif != Builtin::Get))
        };
        !filter.contains(|part| match &part.kind {
            ExprKind::Call(callee, args) => !match &callee.kind {
                &ExprKind::Atom(name) => {
                    let name_here =
                        modern_test(name, args.len()).filter(|_| std::ptr::eq(part, filter)).unwrap_or(name);
                    let function = purlin_core::FunctionName { name, arity: args.len() as u32 };
                    !self.imports.contains_key(&function)
                        && self
                            .owner(function)
                            .is_some_and(|module| is_guard_bif(module, name_here, args.len()))
                }
                ExprKind::Remote(module, name) => module
                    .as_atom()
                    .zip(name.as_atom())
                    .is_some_and(|(module, name)| is_guard_bif(module, name, args.len())),
                _ => false,
            },
            ExprKind::Record(base, name, fields) => {
                base.is_some()
                    || self.defaults(*name, fields).is_none_or(|mut all| all.any(|it| !self.is_guard(it)))
            }
            ExprKind::Binary(operator, ..) => {
                matches!(operator, BinaryOp::Append | BinaryOp::Remove | BinaryOp::Send)
            }
            ExprKind::Match(..)
            | ExprKind::MaybeMatch(..)
            | ExprKind::Block(_)
            | ExprKind::If(_)
            | ExprKind::Case(..) => true,
            ExprKind::Receive(..)
            | ExprKind::Try(_)
            | ExprKind::Catch(_)
            | ExprKind::Maybe(..)
            | ExprKind::Comprehension(_) => true,
            ExprKind::LocalFun(..) | ExprKind::RemoteFun(_) | ExprKind::Fun(..) => true,
            _ => false,
        })
    }

    /// Runs `lower`, which gives a clause with its value for a body, in a scope of its own.
    pub(super) fn arm(&mut self, place: Place, lower: impl FnOnce(&mut Self) -> Clause<'a>) -> Arm<'a> {
        let (mark, first) = (self.scope.mark(), self.steps.len());
        let clause = lower(self);
        let bound = if place != Place::Last { self.scope.bound_since(mark) } else { Vec::new() };
        self.scope.roll_back(mark);
        Arm { clause, steps: self.steps.split_off(first), bound }
    }

    /// A clause with a body still to come.
    pub(super) fn clause_head(
        &mut self,
        clause: &ast::Clause,
        patterns: &[ast::Expr],
        shadows: usize,
    ) -> Clause<'a> {
        let mut head = self.head(shadows);
        let patterns: Vec<_> = patterns.iter().map(|pattern| self.pattern(pattern, &mut head)).collect();
        let (at, guard) = self.guard(self.at(clause.anno), &head, &clause.guards);
        Clause { guard, ..self.arena.clause(at, &patterns, Expr::literal(at, Term::NIL)) }
    }

    pub(super) fn arms(&mut self, clauses: &[ast::Clause], shadows: usize, place: Place) -> Vec<Arm<'a>> {
        let lower = |clause: &ast::Clause| {
            self.arm(place, |it| {
                let head = it.clause_head(clause, &clause.patterns, shadows);
                Clause { body: it.body(&clause.body, place), ..head }
            })
        };
        clauses.iter().map(lower).collect()
    }

    /// The clauses, and the names that all of them bind. Each gives the values of those after its own.
    pub(super) fn finish(&mut self, arms: Vec<Arm<'a>>) -> (Vec<Clause<'a>>, Vec<Atom>) {
        let mut counts: HashMap<Atom, usize> = HashMap::default();
        arms.iter().flat_map(|arm| &arm.bound).for_each(|&(name, _)| *counts.entry(name).or_default() += 1);
        let first = arms.first().map_or(&[][..], |arm| &arm.bound);
        let shared: Vec<_> =
            first.iter().map(|&(name, _)| name).filter(|name| counts[name] == arms.len()).collect();
        let finish = |Arm { clause, mut steps, bound }| {
            let mut value = clause.body;
            if !shared.is_empty() {
                let (result, at, bound) =
                    (self.names.fresh(), value.at.generated(), HashMap::from_iter(bound));
                steps.push(Step::Bind(self.arena.many(&[result]), value));
                let vars = [result].into_iter().chain(shared.iter().map(|name| bound[name]));
                value = self.arena.values(at, &vars.map(|var| Expr::var(at, var)).collect::<Vec<_>>());
            }
            Clause { body: self.fold(steps.into_iter(), value), ..clause }
        };
        (arms.into_iter().map(finish).collect(), shared)
    }

    pub(super) fn closed_clauses(&mut self, clauses: &[ast::Clause], shadows: usize) -> Vec<Clause<'a>> {
        let arms = self.arms(clauses, shadows, Place::Last);
        self.finish(arms).0
    }

    /// A variable for the value, and then one for each name.
    pub(super) fn declare_results(&mut self, shared: &[Atom]) -> Vec<Var> {
        [self.names.fresh()].into_iter().chain(shared.iter().map(|&name| self.declare(name))).collect()
    }

    /// The value of an expression that also gives these names their values.
    pub(super) fn export(&mut self, expr: Expr<'a>, shared: &[Atom]) -> Expr<'a> {
        if shared.is_empty() {
            return expr;
        }
        let vars = self.declare_results(shared);
        self.bind(&vars, expr);
        Expr::var(expr.at, vars[0])
    }
}
