//! Choices, funs, exceptions and `receive`.

use purlin_core::{At, Clause, Expr, Fun, Kind, Pattern, Primop, Try, Var};
use purlin_syntax::ast::{self, ExprKind};
use purlin_term::{Atom, Term, atom};

use super::{Lowerer, Place};

/// An `after` section with more nodes than this becomes a function, rather than being there twice.
const MAX_COPIED_NODES: usize = 40;

impl<'a> Lowerer<'a, '_> {
    pub(super) fn fresh_vars(&mut self, at: At, count: usize) -> (Vec<Var>, Vec<Expr<'a>>) {
        (0..count).map(|_| self.names.fresh()).map(|var| (var, Expr::var(at.generated(), var))).unzip()
    }

    /// A clause that takes any values, and does something with them.
    pub(super) fn catch_all(
        &mut self,
        at: At,
        count: usize,
        body: impl FnOnce(&Self, &[Expr<'a>]) -> Expr<'a>,
    ) -> Clause<'a> {
        let (vars, values) = self.fresh_vars(at, count);
        self.arena.clause(
            at.generated(),
            &vars.into_iter().map(Pattern::Var).collect::<Vec<_>>(),
            body(self, &values),
        )
    }

    pub(super) fn fun(&mut self, at: At, clauses: &[ast::Clause]) -> Fun<'a> {
        let (arity, outer) =
            (clauses.first().map_or(0, |clause| clause.patterns.len()), self.scope.enter_fun());
        let (params, args) = self.fresh_vars(at, arity);
        let mut clauses = self.closed_clauses(clauses, self.scope.mark());
        self.scope.leave_fun(outer);
        clauses.push(self.catch_all(at, arity, |it, args| {
            it.arena.primop(
                at.generated(),
                Primop::MatchFail,
                &[it.tagged(at.generated(), atom!("function_clause"), args)],
            )
        }));
        Fun {
            at,
            id: None,
            params: self.arena.many(&params),
            body: self.arena.case(at, self.arena.values(at, &args), &clauses),
        }
    }

    pub(super) fn closure(&mut self, at: At, name: Option<Atom>, clauses: &[ast::Clause]) -> Expr<'a> {
        let mark = self.scope.mark();
        let own = name.map(|name| self.declare(name));
        let (fun, id) = (self.fun(at, clauses), Some(self.numbered("fun")));
        self.scope.roll_back(mark);
        match own {
            Some(own) => self.arena.letrec(own, self.arena.one(fun), Expr::var(at, own), false),
            None => Expr::new(at, Kind::Fun(self.arena.one(Fun { id, ..fun }))),
        }
    }

    fn choice(
        &mut self,
        at: At,
        subject: Expr<'a>,
        clauses: &[ast::Clause],
        otherwise: Clause<'a>,
        place: Place,
    ) -> Expr<'a> {
        let arms = self.arms(clauses, 0, place);
        let (mut clauses, shared) = self.finish(arms);
        clauses.push(otherwise);
        self.export(self.arena.case(at, subject, &clauses), &shared)
    }

    pub(super) fn case(
        &mut self,
        at: At,
        subject: &ast::Expr,
        clauses: &[ast::Clause],
        place: Place,
    ) -> Expr<'a> {
        let (subject, otherwise) = (self.expr(subject, Place::Inner), self.failing(at, atom!("case_clause")));
        self.choice(at, subject, clauses, otherwise, place)
    }

    pub(super) fn if_expr(&mut self, at: At, clauses: &[ast::Clause], place: Place) -> Expr<'a> {
        let quiet = at.generated();
        let otherwise = self.arena.clause(
            quiet,
            &[],
            self.arena.primop(quiet, Primop::MatchFail, &[Expr::atom(quiet, atom!("if_clause"))]),
        );
        self.choice(at, self.arena.values(at, &[]), clauses, otherwise, place)
    }

    /// `andalso` goes on after `true`, and `orelse` after `false`.
    pub(super) fn short_circuit(
        &mut self,
        at: At,
        goes_on: bool,
        left: &ast::Expr,
        right: &ast::Expr,
    ) -> Expr<'a> {
        // A chain leans to the right, so that each operand sees what the ones before it have bound.
        let (mut first, mut later) = (left, vec![(at, right)]);
        while let ExprKind::Binary(operator, left, right) = &first.kind
            && *operator == if goes_on { ast::BinaryOp::AndAlso } else { ast::BinaryOp::OrElse }
        {
            later.push((self.at(first.anno), right));
            first = left;
        }
        let first = self.expr(first, Place::Inner);
        self.chain(first, goes_on, &later)
    }

    /// The operands that come later are in reverse.
    fn chain(&mut self, first: Expr<'a>, goes_on: bool, later: &[(At, &ast::Expr)]) -> Expr<'a> {
        let Some((&(at, second), later)) = later.split_last() else { return first };
        let at = at.generated();
        let rest = self.enclosed(|it| {
            let second = it.expr(second, if later.is_empty() { Place::Last } else { Place::Inner });
            it.chain(second, goes_on, later)
        });
        let stop = Expr::literal(at, Term::bool(!goes_on));
        if let Some(known) = first.as_literal().and_then(Term::as_bool) {
            return if known == goes_on { rest } else { stop };
        }
        let clause = |value| {
            self.arena.clause(
                at,
                &[Pattern::Literal(Term::bool(value))],
                if value == goes_on { rest } else { stop },
            )
        };
        let clauses =
            [clause(true), clause(false), self.otherwise(at, |it, value| it.error(at, atom::BADARG, value))];
        self.arena.case(at, first, &clauses)
    }

    pub(super) fn receive(
        &mut self,
        at: At,
        clauses: &[ast::Clause],
        after: Option<&ast::After>,
        place: Place,
    ) -> Expr<'a> {
        let timeout = after.map_or(Expr::atom(at, atom!("infinity")), |after| self.held(&after.timeout));
        let expired =
            after.map(|after| self.arm(place, |it| it.arena.clause(at, &[], it.body(&after.body, place))));
        let mut arms = self.arms(clauses, 0, place);
        arms.extend(expired);
        let (mut clauses, shared) = self.finish(arms);
        let never = self.arena.values(at, &vec![Expr::atom(at.generated(), atom::TRUE); 1 + shared.len()]);
        let expired = after.and_then(|_| clauses.pop()).map_or(never, |clause| clause.body);
        let receive = self.arena.receive(at, &mut self.names, &clauses, timeout, expired);
        self.export(receive, &shared)
    }

    pub(super) fn maybe(&mut self, at: At, body: &[ast::Expr], otherwise: Option<&ast::Else>) -> Expr<'a> {
        let label = otherwise.map(|_| self.names.named(atom!("maybe_else_fail")));
        let body = self.enclosed(|it| {
            let mut value = Expr::literal(at, Term::NIL);
            for (index, expr) in body.iter().enumerate() {
                match &expr.kind {
                    ExprKind::MaybeMatch(pattern, subject) => {
                        let at = it.at(expr.anno);
                        value = Expr { at: at.generated(), ..it.held(subject) };
                        let leave = it.otherwise(at, |it, value| {
                            label.map_or(value, |label| {
                                it.arena.apply(value.at, Expr::var(value.at, label), &[value])
                            })
                        });
                        it.match_step(at, value, pattern, 0, leave);
                    }
                    _ if index + 1 == body.len() => value = it.expr(expr, Place::Last),
                    _ => it.statement(expr),
                }
            }
            value
        });
        let Some((label, otherwise)) = label.zip(otherwise) else { return body };
        let (param, unmatched) = (self.names.fresh(), self.failing(at, atom!("else_clause")));
        let handler = self.choice(at, Expr::var(at, param), &otherwise.clauses, unmatched, Place::Last);
        self.arena.letrec(label, self.arena.fun(at, &[param], handler), body, true)
    }

    fn reraise(&self, at: At, caught: &[Expr<'a>]) -> Expr<'a> {
        self.arena.primop(at.generated(), Primop::Raise, &[caught[2], caught[1]])
    }

    fn make_try(
        &self,
        at: At,
        protected: Expr<'a>,
        results: &[Var],
        body: Expr<'a>,
        caught: &[Var],
        handler: Expr<'a>,
    ) -> Expr<'a> {
        let (results, caught) = (self.arena.many(results), self.arena.many(caught));
        Expr::new(at, Kind::Try(self.arena.one(Try { protected, results, body, caught, handler })))
    }

    pub(super) fn try_expr(&mut self, at: At, parts: &ast::Try) -> Expr<'a> {
        let inner = match (&parts.clauses[..], &parts.handlers[..]) {
            ([], []) => self.enclosed(|it| it.body(&parts.body, Place::Last)),
            _ => self.try_catch(at, parts),
        };
        if parts.after.is_empty() {
            return inner;
        }
        let after = self.enclosed(|it| it.body(&parts.after, Place::Last));
        let mut nodes = 0;
        let is_large = after.contains(&mut |part| {
            nodes += 1;
            nodes > MAX_COPIED_NODES || matches!(part.kind, Kind::Fun(_) | Kind::LetRec(_))
        });
        let (quiet, function) = (at.generated(), is_large.then(|| self.numbered("after")));
        let run = function.map_or(after, |function| self.arena.apply(quiet, Expr::var(quiet, function), &[]));
        let (vars, values) = self.fresh_vars(at, 5);
        let then = |next| self.arena.bind(&vars[4..], run, next);
        let whole = self.make_try(
            at,
            inner,
            &vars[3..4],
            then(values[3]),
            &vars[..3],
            then(self.reraise(at, &values)),
        );
        function.map_or(whole, |function| {
            self.arena.letrec(function, self.arena.fun(at, &[], after), whole, false)
        })
    }

    fn try_catch(&mut self, at: At, parts: &ast::Try) -> Expr<'a> {
        let place = if parts.clauses.is_empty() { Place::Last } else { Place::Inner };
        let protected = self.arm(place, |it| it.arena.clause(at, &[], it.body(&parts.body, place)));
        let ((protected, shared), mark) = (self.finish(vec![protected]), self.scope.mark());
        let results = self.declare_results(&shared);
        let mut body = Expr::var(at.generated(), results[0]);
        if place == Place::Inner {
            let otherwise = self.failing(at, atom!("try_clause"));
            body = self.choice(at, body, &parts.clauses, otherwise, Place::Last);
        }
        self.scope.roll_back(mark);
        let (caught, values) = self.fresh_vars(at, 3);
        let arms = parts
            .handlers
            .iter()
            .map(|clause| self.arm(Place::Last, |it| it.handler(clause, values[2])))
            .collect();
        let (mut clauses, _) = self.finish(arms);
        clauses.push(self.arena.clause(at.generated(), &[Pattern::Any; 2], self.reraise(at, &values)));
        let handler = self.arena.case(at.generated(), self.arena.values(at, &values[..2]), &clauses);
        self.make_try(at, protected[0].body, &results, body, &caught, handler)
    }

    fn handler(&mut self, clause: &ast::Clause, raw_trace: Expr<'a>) -> Clause<'a> {
        let parts = match clause.patterns.first().map(|pattern| &pattern.kind) {
            Some(ExprKind::Tuple(parts)) if parts.len() == 3 => &parts[..],
            _ => &[],
        };
        let head = self.clause_head(clause, &parts[..parts.len().min(2)], 0);
        if let Some(name) = parts.last().and_then(ast::Expr::as_var).filter(|&name| name != atom!("_")) {
            let trace = self.declare(name);
            self.bind(&[trace], self.arena.primop(raw_trace.at, Primop::BuildStacktrace, &[raw_trace]));
        }
        Clause { body: self.body(&clause.body, Place::Last), ..head }
    }
}
