//! Erlang's syntax tree to Core Erlang, in one pass.
//!
//! Lowering an expression gives the Core for its last operation, and leaves what must happen before that as
//! *steps*. The end of a body folds its steps around its value, so a body of any length needs no recursion.

mod bits;
mod clauses;
mod comprehensions;
mod control;
mod expressions;
mod module;
mod patterns;
mod records;
mod scope;

use foldhash::{HashMap, HashSet};
use purlin_core::{Arena, At, Builtin, Clause, Expr, FunctionName, Kind, Names, Pattern, Primop, Var};
use purlin_syntax::ast;
use purlin_term::{Atom, IntoTerm, Term, atom};

pub use module::lower;

use self::records::RecordKind;
use self::scope::Scope;
use crate::warnings::Finding;

/// Whether later code can see the variables that an expression binds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Inner,
    /// The same, and nothing uses the value.
    Statement,
    Last,
}

enum Step<'a> {
    Bind(&'a [Var], Expr<'a>),
    /// What follows is the body of the first clause.
    Match {
        subject: Expr<'a>,
        clause: Clause<'a>,
        otherwise: Clause<'a>,
    },
}

struct Lowerer<'a, 's> {
    arena: &'a Arena,
    names: Names,
    module: Atom,
    file: u16,
    defined: HashSet<FunctionName>,
    imports: HashMap<FunctionName, Atom>,
    records: HashMap<Atom, RecordKind<'s>>,
    checks_records: bool,
    calls_load_nif: bool,
    scope: Scope,
    steps: Vec<Step<'a>>,
    /// The funs and loops of this function, in the order that they get numbers, each with its kind of name.
    numbered: Vec<(Var, &'static str)>,
    /// A record's defaults count as being where they are used.
    relocated: Option<ast::Anno>,
    findings: Vec<Finding<'a>>,
}

fn is_simple(expr: &Expr<'_>) -> bool {
    match expr.kind {
        Kind::Var(_) | Kind::Literal(_) | Kind::Tuple(_) => true,
        Kind::List(_, tail) => is_simple(tail),
        _ => false,
    }
}

impl<'a> Lowerer<'a, '_> {
    fn at(&self, anno: ast::Anno) -> At {
        let ast::Anno { line, column, generated } = self.relocated.unwrap_or(anno);
        At { file: self.file, generated, line, column }
    }

    fn warn(&mut self, at: At, description: impl IntoTerm<'a>) {
        self.findings.push(Finding {
            at,
            module: atom!("v3_core"),
            description: self.arena.heap.make(description),
        });
    }

    fn numbered(&mut self, kind: &'static str) -> Var {
        let var = self.names.fresh();
        self.numbered.push((var, kind));
        var
    }

    fn bind(&mut self, vars: &[Var], value: Expr<'a>) {
        self.steps.push(Step::Bind(self.arena.many(vars), value));
    }

    /// A variable or a literal for a value.
    fn hold(&mut self, value: Expr<'a>) -> Expr<'a> {
        if let Kind::Var(_) | Kind::Literal(_) = value.kind {
            return value;
        }
        let var = self.names.fresh();
        self.bind(&[var], value);
        Expr::var(value.at, var)
    }

    /// Something with no effects for a value: a variable, a literal, or a tuple or list of those.
    fn settle(&mut self, value: Expr<'a>) -> Expr<'a> {
        if is_simple(&value) { value } else { self.hold(value) }
    }

    fn simple(&mut self, expr: &ast::Expr) -> Expr<'a> {
        let value = self.expr(expr, Place::Inner);
        self.settle(value)
    }

    fn held(&mut self, expr: &ast::Expr) -> Expr<'a> {
        let value = self.expr(expr, Place::Inner);
        self.hold(value)
    }

    /// Evaluates from left to right. A fun in one does not see what the others bind, and OTP numbers the funs from
    /// right to left.
    fn siblings<T, R>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut lower: impl FnMut(&mut Self, T) -> R,
    ) -> Vec<R> {
        let (mark, first) = (self.scope.mark(), self.numbered.len());
        let results = items.into_iter().map(|item| {
            let start = self.numbered.len();
            self.scope.hide_from_funs(mark);
            let result = lower(self, item);
            self.scope.unhide();
            self.numbered[start..].reverse();
            result
        });
        let results = results.collect();
        self.numbered[first..].reverse();
        results
    }

    fn operands<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Vec<Expr<'a>> {
        self.siblings(exprs, Self::simple)
    }

    fn fold(&self, steps: impl DoubleEndedIterator<Item = Step<'a>>, value: Expr<'a>) -> Expr<'a> {
        steps.rfold(value, |body, step| match step {
            Step::Bind(vars, value) => Expr::new(value.at, Kind::Let(vars, self.arena.one([value, body]))),
            Step::Match { subject, clause, otherwise } => {
                self.arena.case(clause.at, subject, &[Clause { body, ..clause }, otherwise])
            }
        })
    }

    /// One expression with the steps that `lower` leaves, whose variables go no further.
    fn enclosed(&mut self, lower: impl FnOnce(&mut Self) -> Expr<'a>) -> Expr<'a> {
        let (mark, first) = (self.scope.mark(), self.steps.len());
        let value = lower(self);
        self.scope.roll_back(mark);
        let steps = self.steps.split_off(first);
        self.fold(steps.into_iter(), value)
    }

    fn constant(&mut self, expr: &ast::Expr) -> Option<Term<'a>> {
        self.enclosed(|it| it.expr(expr, Place::Last)).as_literal()
    }

    /// A call to a function of `erlang`, or its result if that is known.
    fn erlang(&self, at: At, name: Atom, args: &[Expr<'a>]) -> Expr<'a> {
        let call = self.arena.erlang(at, name, args);
        if args.iter().any(|arg| arg.as_literal().is_none()) {
            return call;
        }
        let constants: Vec<_> = args.iter().filter_map(Expr::as_literal).collect();
        match Builtin::find(atom!("erlang"), name, args.len())
            .and_then(|bif| bif.evaluate(&self.arena.heap, &constants))
        {
            Some(Ok(result)) => Expr::literal(at, result),
            _ => call,
        }
    }

    fn tagged(&self, at: At, tag: Atom, details: &[Expr<'a>]) -> Expr<'a> {
        self.arena.tuple(at, &[&[Expr::atom(at, tag)], details].concat())
    }

    /// A clause that takes any value, and does something with it.
    fn otherwise(&mut self, at: At, body: impl FnOnce(&Self, Expr<'a>) -> Expr<'a>) -> Clause<'a> {
        let (at, var) = (at.generated(), self.names.fresh());
        self.arena.clause(at, &[Pattern::Var(var)], body(self, Expr::var(at, var)))
    }

    /// A clause that raises `{tag, Value}` by an instruction of its own.
    fn failing(&mut self, at: At, tag: Atom) -> Clause<'a> {
        self.otherwise(at, |it, value| {
            it.arena.primop(value.at, Primop::MatchFail, &[it.tagged(value.at, tag, &[value])])
        })
    }

    fn error(&self, at: At, tag: Atom, detail: Expr<'a>) -> Expr<'a> {
        self.arena.erlang(at.generated(), atom::ERROR, &[self.tagged(at.generated(), tag, &[detail])])
    }

    /// Goes on only if the subject matches.
    fn require(
        &mut self,
        at: At,
        subject: Expr<'a>,
        pattern: Pattern<'a>,
        guard: Option<&'a Expr<'a>>,
        otherwise: Clause<'a>,
    ) {
        let clause = Clause { guard, ..self.arena.clause(at, &[pattern], subject) };
        self.steps.push(Step::Match { subject, clause, otherwise });
    }
}
