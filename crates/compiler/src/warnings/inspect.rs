//! Finds expressions that will fail and results that are ignored.

use purlin_core::{
    Arena, At, BitBuffer, Builtin, BuiltinKind, Expr, Fun, Kind, Module, Occurrence, Segment, SegmentFault,
    Var,
};
use purlin_term::{Atom, IntoTerm, Term, atom};

use super::Finding;

pub(super) struct Inspector<'a, 'm> {
    pub arena: &'a Arena,
    module: &'m Module<'a>,
    /// By variable, the literal, tuple or list that it is known to be.
    known: Vec<Option<Expr<'a>>>,
    is_used: Vec<bool>,
    pub findings: Vec<Finding<'a>>,
}

/// Functions of `erlang` without effects, besides the builtins.
const PURE: &str = "-- append_element/2 atom_to_binary/2 binary_to_atom/1 binary_to_atom/2 binary_to_float/1 \
    binary_to_integer/1 binary_to_list/1 binary_to_list/3 delete_element/2 float_to_binary/1 float_to_list/1 \
    insert_element/3 integer_to_binary/1 list_to_atom/1 list_to_binary/1 list_to_float/1 list_to_integer/1 \
    list_to_integer/2 split_binary/2 term_to_binary/1";

pub fn inspect<'a>(arena: &'a Arena, module: &Module<'a>) -> Vec<Finding<'a>> {
    let count = module.names.count();
    let mut it = Inspector {
        arena,
        module,
        known: vec![None; count],
        is_used: vec![false; count],
        findings: Vec::new(),
    };
    for &(name, fun) in &module.functions {
        fun.body.contains(&mut |part| {
            part.as_var().into_iter().for_each(|var| it.is_used[var.index()] = true);
            false
        });
        let mut body = &fun.body;
        while let Kind::Let([], [_, rest]) = body.kind {
            body = rest;
        }
        match body.kind {
            Kind::Case(subject, clauses) => it.case(body.at, subject, clauses, true, Some(name)),
            _ => _ = it.expr(body, true),
        }
    }
    it.findings
}

impl<'a> Inspector<'a, '_> {
    pub fn warn_as(&mut self, module: Atom, at: At, class: Atom, detail: impl IntoTerm<'a>) {
        if !at.generated {
            let heap = &self.arena.heap;
            self.findings.push(Finding {
                at,
                module,
                description: heap.tuple(&[class.term(), heap.make(detail)]),
            });
        }
    }

    pub fn warn(&mut self, at: At, class: Atom, detail: impl IntoTerm<'a>) {
        self.warn_as(atom!("sys_core_fold"), at, class, detail);
    }

    /// What an expression without effects is known to be.
    pub fn resolve(&self, expr: &Expr<'a>) -> Expr<'a> {
        expr.as_var().and_then(|var| self.known[var.index()]).unwrap_or(*expr)
    }

    pub fn constant(&self, expr: &Expr<'a>) -> Option<Term<'a>> {
        self.resolve(expr).as_literal()
    }

    pub fn learn(&mut self, var: Var, value: Expr<'a>) {
        self.known[var.index()] =
            matches!(value.kind, Kind::Literal(_) | Kind::Tuple(_) | Kind::List(..)).then_some(value);
    }

    fn fun(&mut self, fun: &Fun<'a>) {
        self.expr(&fun.body, true);
    }

    /// Gives what the value is known to be.
    pub fn expr(&mut self, mut expr: &Expr<'a>, is_wanted: bool) -> Expr<'a> {
        while let Kind::Let(vars, [value, body]) = expr.kind {
            let is_meant = |var: &Var| {
                self.is_used[var.index()]
                    || self.module.names.get(*var).is_none_or(|name| name.text().starts_with('_'))
            };
            let value = self.expr(value, vars.iter().any(is_meant));
            if let &[var] = vars {
                self.learn(var, value);
            }
            expr = body;
        }
        let is_building = match expr.kind {
            Kind::Literal(term) => !term.is_atom() && !term.is_nil(),
            Kind::LetRec(group) => group.body.as_var().is_some(),
            Kind::Tuple(_)
            | Kind::List(..)
            | Kind::Map(..)
            | Kind::Record(_)
            | Kind::Binary { .. }
            | Kind::Fun(_) => true,
            _ => false,
        };
        if is_building && !is_wanted {
            self.warn(expr.at, atom!("ignored"), atom!("useless_building"));
        }
        match expr.kind {
            Kind::Call(..) => return self.call(expr, is_wanted),
            Kind::Case(subject, clauses) => self.case(expr.at, subject, clauses, is_wanted, None),
            Kind::Binary { segments, .. } => self.binary(expr.at, segments),
            Kind::Apply(fun, _) if self.constant(fun).is_some_and(|fun| fun.as_fun().is_none()) => {
                self.warn(expr.at, atom!("failed"), atom!("bad_call"));
            }
            Kind::Map(base, _) if self.constant(base).is_some_and(|base| !base.is_map()) => {
                self.warn(expr.at, atom!("failed"), atom!("bad_map_update"));
            }
            Kind::LetRec(group) => {
                for (_, fun) in group.functions {
                    if group.is_goto { _ = self.expr(&fun.body, is_wanted) } else { self.fun(fun) }
                }
                self.expr(&group.body, is_wanted);
            }
            _ => expr.parts(&mut |part| {
                if let Occurrence::Expr(inner) = part {
                    self.expr(inner, true);
                }
            }),
        }
        self.resolve(expr)
    }

    fn call(&mut self, call: &Expr<'a>, is_wanted: bool) -> Expr<'a> {
        let Kind::Call(callee, args) = call.kind else { return *call };
        if callee.iter().any(|part| self.constant(part).is_some_and(|part| !part.is_atom())) {
            self.warn_as(atom!("beam_core_to_ssa"), call.at, atom!("failed"), atom!("bad_call"));
        }
        let Some((module, name, _)) =
            call.as_call().filter(|call| call.0 == atom!("erlang") || call.0 == atom!("math"))
        else {
            return *call;
        };
        let (function, bif) = ((module, name, args.len()), Builtin::find(module, name, args.len()));
        let constants: Option<Vec<_>> = args.iter().map(|arg| self.constant(arg)).collect();
        let outcome =
            bif.zip(constants).and_then(|(bif, constants)| bif.evaluate(&self.arena.heap, &constants));
        if !is_wanted {
            let spelled = format!("{}/{}", name.text(), args.len());
            let is_listed = PURE.split(' ').any(|entry| entry == spelled || entry == name.text());
            if bif.is_some_and(Builtin::never_fails) || spelled == "make_ref/0" {
                self.warn(call.at, atom!("ignored"), (atom!("no_effect"), function));
            } else if is_listed
                || module == atom!("math")
                || bif.is_some_and(|bif| bif.kind() != BuiltinKind::Plain || !bif.reads_state())
            {
                self.warn(call.at, atom!("ignored"), (atom!("result"), function));
            }
        }
        match outcome {
            Some(Ok(result)) => return Expr::literal(call.at, result),
            Some(Err(reason)) => {
                let detail = |index: usize| {
                    self.constant(&args[index]).map(|detail| self.arena.heap.make((reason, detail)))
                };
                let reason = match reason.text() {
                    "badmap" => detail(args.len() - 1),
                    "badkey" => detail(0),
                    _ => None,
                }
                .unwrap_or(reason.term());
                self.warn(call.at, atom!("failed"), (atom!("eval_failure"), function, reason));
            }
            None => {}
        }
        *call
    }

    fn binary(&mut self, at: At, segments: &[Segment<'a, Expr<'a>>]) {
        let mut buffer = BitBuffer::default();
        for segment in segments {
            let size = segment.size.map_or(Some(None), |size| self.constant(size).map(Some));
            let Some((value, size)) = self.constant(&segment.value).zip(size) else { return };
            let problem = match buffer.push(value, size, segment.format) {
                Ok(()) => continue,
                Err(SegmentFault::Deferred | SegmentFault::WrongType) => return,
                Err(SegmentFault::TooShort) => atom!("embedded_binary_size").term(),
                Err(SegmentFault::NotCharacter) => atom!("bad_unicode").term(),
                Err(SegmentFault::FloatSize) => atom!("bad_float_size").term(),
                Err(SegmentFault::Uneven) => self.arena.heap.make((
                    atom!("embedded_unit"),
                    segment.format.unit,
                    value.as_bits().map_or(0, |bits| bits.len()),
                )),
            };
            return self.warn(at, atom!("failed"), problem);
        }
    }
}
