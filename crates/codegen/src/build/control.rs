//! Bindings, cases, exceptions and labels.

use purlin_core::{At, Builtin, BuiltinKind, Clause, Expr, Kind, LetRec, Pattern, Primop, Try};
use purlin_ssa::{Block, Value, Values};
use purlin_term::{Term, atom};

use super::calls::only_branches;
use super::{Binding, Builder, Dest};
use crate::ir::{Callee, Op};

/// Whether an expression's value comes from more than one place.
pub(super) fn branches(expr: &Expr<'_>) -> bool {
    matches!(expr.kind, Kind::Let(..) | Kind::LetRec(_) | Kind::Case(..) | Kind::Try(_) | Kind::Catch(_))
        || only_branches(expr)
}

fn reads_mailbox(expr: &Expr<'_>) -> bool {
    matches!(expr.kind, Kind::Primop(Primop::PeekMessage | Primop::WaitTimeout, _))
}

/// Whether a `try` only asks if some builtins succeed, which takes no handler.
fn is_guard(it: &Try<'_>) -> bool {
    let is_inline = |(module, name, args): (_, _, &[_])| {
        Builtin::find(module, name, args.len())
            .is_some_and(|bif| bif.kind() != BuiltinKind::Called && bif != Builtin::IsRecordOf)
    };
    let is_plain = |part: &Expr<'_>| {
        matches!(part.kind, Kind::Var(_) | Kind::Literal(_) | Kind::Tuple(_) | Kind::List(..) | Kind::Let(..))
    };
    !it.protected.contains(&mut |part| !is_plain(part) && !part.as_call().is_some_and(is_inline))
        && !it.handler.contains(&mut |part| part.as_var().is_some_and(|var| it.caught.contains(&var)))
}

impl<'a> Builder<'a, '_> {
    /// Builds the bindings that an expression starts with, and gives what they are for.
    pub(super) fn after_bindings<'e>(&mut self, mut expr: &'e Expr<'a>) -> &'e Expr<'a> {
        loop {
            expr = match expr.kind {
                Kind::Let(vars, [value, body]) if vars.is_empty() || !reads_mailbox(value) => {
                    let values = self.values(value, vars.len());
                    self.bind(vars, &values);
                    body
                }
                Kind::LetRec(group) if !group.is_goto => {
                    self.lift_group(group);
                    &group.body
                }
                _ => return expr,
            }
        }
    }

    /// Ends the block.
    pub(super) fn deliver(&mut self, expr: &Expr<'a>, dest: Dest) {
        let expr = self.after_bindings(expr);
        match expr.kind {
            Kind::Let(vars, [value, body]) => self.mailbox(value, |builder, values| {
                // The body is a case on a constant, so each of its clauses is built only once.
                builder.bind(vars, values);
                builder.deliver(body, dest);
            }),
            Kind::Primop(..) if reads_mailbox(expr) => {
                self.mailbox(expr, |builder, values| builder.give(values, dest))
            }
            Kind::Apply(_, args) if let Some(name) = self.inlined_callee(expr) => {
                self.inline(name, args, dest)
            }
            Kind::LetRec(group) => self.labels(group, dest),
            Kind::Case(subject, clauses) => self.case(subject, clauses, dest),
            Kind::Try(it) if self.body.fail.is_some() || it.caught.len() < 3 || is_guard(it) => {
                self.guard_try(it, dest)
            }
            Kind::Try(it) => self.body_try(it, dest),
            Kind::Catch(body) => self.catch(body, dest),
            Kind::Values(exprs) => {
                let values = self.each_value(exprs);
                self.give(&values, dest);
            }
            _ if only_branches(expr) => {
                let (yes, no) = (self.block(0), self.block(0));
                self.record_test(expr, no);
                self.jump(yes, &[]);
                for (block, outcome) in [(yes, true), (no, false)] {
                    self.enter(block);
                    let outcome = self.constant(Term::bool(outcome));
                    self.give(&[outcome], dest);
                }
            }
            _ => {
                let value = self.value(expr);
                self.give(&[value], dest);
            }
        }
    }

    /// Calls `then` for each outcome of looking at the mailbox or waiting for it.
    fn mailbox(&mut self, primop: &Expr<'a>, mut then: impl FnMut(&mut Self, &[Value])) {
        let [yes, no] = [true, false].map(|outcome| self.constant(Term::bool(outcome)));
        let otherwise = self.block(0);
        if let Kind::Primop(Primop::WaitTimeout, [timeout]) = primop.kind {
            let timeout = self.value(timeout);
            match self.as_constant(timeout) {
                Some(forever) if forever == atom!("infinity") => {
                    self.add_at(primop.at, Op::WaitForever, &[]);
                    return then(self, &[no]);
                }
                Some(now) if now.is(Term::int(0)) => {}
                _ => _ = self.require(primop.at, Op::Wait, &[timeout], otherwise),
            }
            self.add(Op::Timeout, &[]);
            then(self, &[yes]);
            if self.enter(otherwise) {
                then(self, &[no]);
            }
        } else {
            let message = self.require(primop.at, Op::Peek, &[], otherwise);
            then(self, &[yes, message]);
            self.enter(otherwise);
            then(self, &[no, no]);
        }
    }

    fn labels(&mut self, group: &LetRec<'a>, dest: Dest) {
        let mut waiting = Vec::new();
        for &(name, fun) in group.functions {
            let block = self.block(fun.params.len());
            self.env[name.index()] = Binding::Label(block);
            waiting.push((block, fun));
        }
        self.deliver(&group.body, dest);
        while let Some(next) = waiting.iter().position(|(block, _)| self.body.reached[block.index()]) {
            let (block, fun) = waiting.remove(next);
            self.enter(block);
            self.bind(fun.params, &self.params(block));
            self.deliver(&fun.body, dest);
        }
    }

    fn case(&mut self, subject: &Expr<'a>, clauses: &[Clause<'a>], dest: Dest) {
        if !self.boolean_case(subject, clauses, dest) {
            let subjects = self.values(subject, clauses.first().map_or(0, |clause| clause.patterns.len()));
            self.match_clauses(&subjects, clauses, dest);
        }
    }

    /// Lets the subject branch straight to the clauses, if they only tell booleans apart.
    fn boolean_case(&mut self, subject: &Expr<'a>, clauses: &[Clause<'a>], dest: Dest) -> bool {
        let (mut chosen, mut default) = ([None; 2], None);
        for clause in clauses {
            match (clause.patterns, clause.guard) {
                ([Pattern::Literal(term)], None) if let Some(value) = term.as_bool() => {
                    chosen[usize::from(!value)].get_or_insert(clause);
                    continue;
                }
                ([Pattern::Any], None) => default = Some((clause, None)),
                ([Pattern::Var(var)], None) => default = Some((clause, Some(*var))),
                _ => return false,
            }
            break;
        }
        let binds = default.and_then(|(_, var)| var);
        match (chosen, default) {
            ([Some(_), Some(_)], _) | ([Some(_), None] | [None, Some(_)], Some((_, None))) => {}
            _ => return false,
        }
        let other = default.map(|_| self.block(binds.iter().len()));
        let [yes, no] =
            chosen.map(|clause| other.filter(|_| clause.is_none()).unwrap_or_else(|| self.block(0)));
        let other = other.unwrap_or(no);
        self.deliver(subject, Dest::Branch { yes, no, other });
        for (block, clause) in
            [yes, no, other].into_iter().zip([chosen[0], chosen[1], default.map(|it| it.0)])
        {
            if let Some(clause) = clause
                && self.enter(block)
            {
                self.bind(binds.as_slice(), &self.params(block));
                self.deliver(&clause.body, dest);
            }
        }
        true
    }

    /// Builds code whose failures go to `fail`.
    pub(super) fn guarded<R>(&mut self, fail: Block, build: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.body.fail.replace(fail);
        let result = build(self);
        self.body.fail = outer;
        result
    }

    fn guard_try(&mut self, it: &Try<'a>, dest: Dest) {
        let handler = self.block(0);
        if it.body.as_var().is_some_and(|var| it.results == [var]) {
            if let (Dest::Branch { no, .. }, Some(atom::FALSE)) = (dest, it.handler.as_atom()) {
                return self.guarded(no, |builder| builder.deliver(&it.protected, dest));
            }
            self.guarded(handler, |builder| builder.deliver(&it.protected, dest));
        } else {
            let values = self.guarded(handler, |builder| builder.values(&it.protected, it.results.len()));
            self.bind(it.results, &values);
            self.deliver(&it.body, dest);
        }
        if self.enter(handler) {
            let nil = self.constant(Term::NIL);
            self.bind(it.caught, &[nil; 3]);
            self.deliver(&it.handler, dest);
        }
    }

    /// Gives the values, and the handler.
    fn protect(&mut self, op: Op<'a>, expr: &Expr<'a>, count: usize) -> (Values, Block) {
        let handler = self.block(0);
        self.require(At::NOWHERE, op, &[], handler);
        self.body.protection += 1;
        let values = self.values(expr, count);
        self.body.protection -= 1;
        (values, handler)
    }

    fn body_try(&mut self, it: &Try<'a>, dest: Dest) {
        let (values, handler) = self.protect(Op::Try, &it.protected, it.results.len());
        self.add(Op::TryEnd, &[]);
        self.bind(it.results, &values);
        self.deliver(&it.body, dest);
        self.enter(handler);
        let caught = [0, 1, 2].map(|index| self.add(Op::Caught(index), &[]));
        self.bind(it.caught, &caught);
        self.deliver(&it.handler, dest);
    }

    fn catch(&mut self, body: &Expr<'a>, dest: Dest) {
        let (values, handler) = self.protect(Op::Catch, body, 1);
        let join = self.block(1);
        for (block, args) in [(self.body.block, &values[..]), (handler, &[])] {
            self.enter(block);
            let result = self.add(Op::Call(Callee::CatchEnd), args);
            self.jump(join, &[result]);
        }
        self.enter(join);
        self.give(&self.params(join), dest);
    }
}
