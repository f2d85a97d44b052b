//! Functions, and the lifting of funs and `letrec`s into functions that take their free variables.

use foldhash::HashSet;
use purlin_core::{At, Fun, FunctionName, Kind, LetRec, Occurrence, Var, generated_name};
use purlin_ssa::{Block, Repr, Value, Values};
use purlin_term::{Atom, Term};

use super::{Binding, Body, Builder, Dest};
use crate::fact::Fact;
use crate::ir::{Code, Exception, Op, Routine, RoutineId};

/// A free variable that need not be captured.
type Known<'a> = (Var, Term<'a>);

impl<'a> Builder<'a, '_> {
    pub(super) fn declare(&mut self, name: Atom, at: At, params: usize, captures: Vec<Var>) -> RoutineId {
        self.routines.push(Routine {
            name: FunctionName { name, arity: (params + captures.len()) as u32 },
            captured: captures.len() as u32,
            at,
            code: Code::empty(),
            places: Vec::new(),
            params: vec![Fact::ANY; params + captures.len()],
            result: Fact::ANY,
            is_nif: false,
            accepts_context: None,
            operand_facts: Default::default(),
        });
        self.captures.push(captures);
        self.routines.len() - 1
    }

    fn build_routine(&mut self, id: RoutineId, build: impl FnOnce(&mut Self, &[Value])) {
        let outer = std::mem::replace(&mut self.body, Body::new(self.routines[id].captured));
        let params: Values = (0..self.routines[id].name.arity)
            .map(|_| self.body.code.add_param(Block::ENTRY, Repr::Term))
            .collect();
        build(self, &params);
        let (built, routine) = (std::mem::replace(&mut self.body, outer), &mut self.routines[id]);
        (routine.code, routine.places, routine.is_nif) = (built.code, built.places, built.is_nif);
    }

    pub(super) fn define(&mut self, id: RoutineId, fun: &Fun<'a>, known: &[Known<'a>]) {
        let captures = self.captures[id].clone();
        let free = captures.iter().chain(known.iter().map(|(var, _)| var));
        let outer: Vec<_> = free.map(|var| (var.index(), self.env[var.index()])).collect();
        self.build_routine(id, |builder, params| {
            builder.bind(fun.params, params);
            builder.bind(&captures, &params[fun.params.len()..]);
            for &(var, term) in known {
                let value = builder.constant(term);
                builder.bind(&[var], &[value]);
            }
            builder.deliver(&fun.body, Dest::Return);
        });
        outer.into_iter().for_each(|(var, binding)| self.env[var] = binding);
    }

    fn lifted_name(&mut self, kind: &str) -> Atom {
        let (FunctionName { name, arity }, count) = self.owner;
        self.owner.1 += 1;
        generated_name(&format!("-{}", name.text()), &format!("/{arity}-{kind}-{count}-"))
    }

    /// A function that only fails to match its arguments, for code that is not in the right frame for that.
    pub(super) fn clause_stub(&mut self, at: At, arity: usize) -> RoutineId {
        let name = match self.body.inlining.last() {
            Some(FunctionName { name, arity }) => {
                generated_name(&format!("-inlined-{}", name.text()), &format!("/{arity}-"))
            }
            None => self.lifted_name("inlined"),
        };
        if let Some(&id) = self.by_name.get(&FunctionName { name, arity: arity as u32 }) {
            return id;
        }
        let id = self.declare(name, at, arity, Vec::new());
        self.by_name.insert(self.routines[id].name, id);
        self.build_routine(id, |builder, params| _ = builder.raise(at, Exception::FunctionClause, params));
        id
    }

    fn free_variables(&self, own: &[Var], funs: &[&Fun<'a>]) -> (Vec<Var>, Vec<Known<'a>>) {
        fn collect(part: Occurrence<'_, '_>, seen: &mut HashSet<Var>, free: &mut Vec<Var>) {
            match part {
                Occurrence::Binds(var) => _ = seen.insert(var),
                Occurrence::Expr(expr) => match expr.kind {
                    Kind::Var(var) => free.extend(seen.insert(var).then_some(var)),
                    _ => expr.parts(&mut |part| collect(part, seen, free)),
                },
            }
        }
        let (mut seen, mut free) = (own.iter().copied().collect(), Vec::new());
        funs.iter().for_each(|fun| fun.parts(&mut |part| collect(part, &mut seen, &mut free)));
        let (mut captures, mut known) = (Vec::new(), Vec::new());
        while let Some(var) = free.pop() {
            match self.env[var.index()] {
                Binding::Lifted(id) => free.extend(self.captures[id].iter().filter(|&&var| seen.insert(var))),
                Binding::Value(value) if let Some(term) = self.as_constant(value) => known.push((var, term)),
                _ => captures.push(var),
            }
        }
        captures.sort_unstable();
        (captures, known)
    }

    pub(super) fn closure(&mut self, fun: &Fun<'a>) -> Value {
        let (captures, known) = self.free_variables(&[], &[fun]);
        let name =
            fun.id.and_then(|id| self.module.names.get(id)).unwrap_or_else(|| self.lifted_name("anonymous"));
        let id = self.declare(name, fun.at, fun.params.len(), captures);
        self.define(id, fun, &known);
        self.make_fun(id)
    }

    pub(super) fn lift_group(&mut self, group: &LetRec<'a>) {
        let (names, funs): (Vec<_>, Vec<_>) = group.functions.iter().copied().unzip();
        let (captures, known) = self.free_variables(&names, &funs);
        let first = self.routines.len();
        for &(var, fun) in group.functions {
            let written = self.module.names.get(var).map_or("letrec", Atom::text);
            let name = self.lifted_name(&format!("{written}/{}", fun.params.len()));
            self.env[var.index()] =
                Binding::Lifted(self.declare(name, fun.at, fun.params.len(), captures.clone()));
        }
        funs.iter().zip(first..).for_each(|(fun, id)| self.define(id, fun, &known));
    }

    pub(super) fn captured_values(&mut self, id: RoutineId) -> Values {
        (0..self.captures[id].len()).map(|index| self.variable(self.captures[id][index])).collect()
    }

    pub(super) fn make_fun(&mut self, id: RoutineId) -> Value {
        let captured = self.captured_values(id);
        self.add(Op::MakeFun(id), &captured)
    }

    pub(super) fn variable(&mut self, var: Var) -> Value {
        match self.env[var.index()] {
            Binding::Value(value) => value,
            Binding::Lifted(id) => self.make_fun(id),
            Binding::Unbound | Binding::Label(_) => self.malformed("a variable has no value"),
        }
    }
}
