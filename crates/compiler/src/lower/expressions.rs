//! Literals, operators, calls, matches and maps.

use foldhash::HashSet;
use purlin_core::{At, Expr, FunctionName, Key, Kind, Pair, Pattern};
use purlin_syntax::ast::{self, BinaryOp, ExprKind, Template};
use purlin_term::{Atom, Term, atom};

use super::comprehensions::Output;
use super::{Lowerer, Place};

impl<'a> Lowerer<'a, '_> {
    pub(super) fn literal(&self, expr: &ast::Expr) -> Option<Term<'a>> {
        let heap = &self.arena.heap;
        Some(match &expr.kind {
            ExprKind::Atom(atom) => atom.term(),
            ExprKind::Integer(value) => heap.integer((*value).into()),
            ExprKind::BigInteger(value) => value.0.copy_to(heap),
            ExprKind::Char(code) => heap.integer((*code).into()),
            ExprKind::Float(value) => heap.float(*value),
            ExprKind::String(text) => heap.string(text),
            ExprKind::Nil => Term::NIL,
            ExprKind::RecordIndex(record, field) => Term::size(self.field_position(*record, field.atom)? + 1),
            _ => return None,
        })
    }

    pub(super) fn body(&mut self, exprs: &[ast::Expr], place: Place) -> Expr<'a> {
        let Some((last, others)) = exprs.split_last() else { return Expr::literal(At::NOWHERE, Term::NIL) };
        others.iter().for_each(|expr| self.statement(expr));
        self.expr(last, place)
    }

    /// An expression whose value is ignored.
    pub(super) fn statement(&mut self, expr: &ast::Expr) {
        let value = self.expr(expr, Place::Statement);
        if value.as_var().is_none() && !matches!(expr.kind, ExprKind::Match(..)) || !super::is_simple(&value)
        {
            self.bind(&[], value);
        }
    }

    pub(super) fn expr(&mut self, expr: &ast::Expr, place: Place) -> Expr<'a> {
        let (at, arena) = (self.at(expr.anno), self.arena);
        match &expr.kind {
            ExprKind::Var(name) if let Some(var) = self.scope.get(*name) => Expr::var(at, var),
            ExprKind::List(elements, tail) => {
                let parts = self.operands(elements.iter().chain([&**tail]));
                arena.list(at, &parts[..elements.len()], parts[elements.len()])
            }
            ExprKind::Tuple(elements) => arena.tuple(at, &self.operands(elements)),
            ExprKind::Bits(segments) => self.bitstring(at, None, segments),
            ExprKind::Map(base, fields) => self.map(at, base.as_deref(), fields),
            ExprKind::Record(None, name, fields) => self.new_record(expr.anno, *name, fields),
            ExprKind::Record(Some(base), name, fields) => self.updated_record(base, *name, fields),
            ExprKind::RecordAccess(base, name, field) => self.record_field(base, *name, field.atom),
            ExprKind::Unary(operator, operand) => {
                let operand = self.simple(operand);
                self.erlang(at, operator.atom(), &[operand])
            }
            ExprKind::Binary(operator @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right) => {
                self.short_circuit(at, *operator == BinaryOp::AndAlso, left, right)
            }
            ExprKind::Binary(BinaryOp::Append, left, right)
                if let ExprKind::Comprehension(it) = &left.kind
                    && let Template::List(elements) = &it.template =>
            {
                let tail = self.held(right);
                self.comprehension(self.at(left.anno), &it.qualifiers, Output::List(elements), Some(tail))
            }
            ExprKind::Binary(operator, left, right) => {
                let operands = self.operands([&**left, &**right]);
                match operands[0]
                    .as_literal()
                    .filter(|_| *operator == BinaryOp::Append)
                    .and_then(Term::as_list)
                {
                    Some(list) if list.count() <= 16 => arena.list(
                        at,
                        &list.map(|term| Expr::literal(at, term)).collect::<Vec<_>>(),
                        operands[1],
                    ),
                    _ => self.erlang(at, operator.atom(), &operands),
                }
            }
            ExprKind::Match(pattern, value) | ExprKind::MaybeMatch(pattern, value) => {
                self.match_value(at, pattern, value, place)
            }
            ExprKind::Call(callee, args) => self.call(at, callee, args),
            ExprKind::Block(body) => self.body(body, place),
            ExprKind::If(clauses) => self.if_expr(at, clauses, place),
            ExprKind::Case(subject, clauses) => self.case(at, subject, clauses, place),
            ExprKind::Receive(clauses, after) => self.receive(at, clauses, after.as_deref(), place),
            ExprKind::Try(parts) => self.try_expr(at, parts),
            ExprKind::Catch(body) => {
                Expr::new(at, Kind::Catch(arena.one(self.enclosed(|it| it.expr(body, Place::Last)))))
            }
            ExprKind::Maybe(body, otherwise) => self.maybe(at, body, otherwise.as_deref()),
            &ExprKind::LocalFun(name, arity) => match self.owner(FunctionName { name, arity }) {
                None => Expr::new(at, Kind::Function(FunctionName { name, arity })),
                Some(module) => {
                    let parts = [module.term(), name.term(), Term::size(arity as usize)];
                    self.erlang(at, atom!("make_fun"), &parts.map(|part| Expr::literal(at, part)))
                }
            },
            ExprKind::RemoteFun(parts) => {
                let parts = self.operands(parts.iter());
                self.erlang(at, atom!("make_fun"), &parts)
            }
            ExprKind::Fun(name, clauses) => {
                self.closure(at, name.filter(|&name| name != atom!("_")), clauses)
            }
            ExprKind::Comprehension(it) => {
                let output = match &it.template {
                    Template::List(elements) if place == Place::Statement => Output::Nothing(elements),
                    Template::List(elements) => Output::List(elements),
                    Template::Bits(element) => Output::Bits(element),
                    Template::Map(fields) => Output::Map(fields),
                };
                self.comprehension(at, &it.qualifiers, output, None)
            }
            // Lint rejects what is left, apart from literals.
            _ => self.literal(expr).map_or_else(
                || self.error(at, atom::BADARG, Expr::literal(at, Term::NIL)),
                |term| Expr::literal(at, term),
            ),
        }
    }

    /// The module that an unqualified name refers to, unless it is this one.
    pub(super) fn owner(&self, function: FunctionName) -> Option<Atom> {
        let is_predefined =
            matches!((function.name.text(), function.arity), ("module_info", 0 | 1) | ("behaviour_info", 1));
        let imported = self.imports.get(&function).copied();
        imported.or((!is_predefined && !self.defined.contains(&function)).then(|| atom!("erlang")))
    }

    fn call(&mut self, at: At, callee: &ast::Expr, args: &[ast::Expr]) -> Expr<'a> {
        let (module, name) = match &callee.kind {
            &ExprKind::Atom(name) => {
                match (name.text(), args, self.owner(FunctionName { name, arity: args.len() as u32 })) {
                    ("record_info", [what, record], _) if let Some(info) = self.record_info(what, record) => {
                        return Expr::literal(at, info);
                    }
                    ("is_record", [_, record], _) if record.as_atom().is_some() => (atom!("erlang"), name),
                    (.., Some(module)) => (module, name),
                    (.., None) => {
                        let function = Kind::Function(FunctionName { name, arity: args.len() as u32 });
                        return self.arena.apply(
                            at,
                            Expr::new(self.at(callee.anno), function),
                            &self.operands(args),
                        );
                    }
                }
            }
            ExprKind::Remote(module, name) if let Some(known) = module.as_atom().zip(name.as_atom()) => known,
            ExprKind::Remote(module, name) => {
                let parts = self.operands([&**module, &**name].into_iter().chain(args));
                return Expr::new(
                    at,
                    Kind::Call(self.arena.one([parts[0], parts[1]]), self.arena.many(&parts[2..])),
                );
            }
            _ => {
                let fun = self.held(callee);
                return self.arena.apply(at, fun, &self.operands(args));
            }
        };
        let args = self.operands(args);
        if module != atom!("erlang") {
            return self.arena.call(at, module, name, &args);
        }
        self.calls_load_nif |= name == atom!("load_nif");
        match &args[..] {
            &[term, record]
                if name == atom!("is_record")
                    && let Some(test) = self.is_record(at, term, record) =>
            {
                test
            }
            _ => self.erlang(at, name, &args),
        }
    }

    fn match_value(&mut self, at: At, pattern: &ast::Expr, value: &ast::Expr, place: Place) -> Expr<'a> {
        let is_ignored = place == Place::Statement && pattern.as_var() == Some(atom!("_"));
        let value = self.expr(value, if is_ignored { place } else { Place::Inner });
        if let Some(name) = pattern.as_var()
            && self.scope.repeated(name, 0).is_none()
        {
            let var = if name == atom!("_") { self.names.fresh() } else { self.declare(name) };
            self.bind(&[var], value);
            return Expr::var(at.generated(), var);
        }
        let (value, otherwise) = (self.hold(value), self.failing(at, atom!("badmatch")));
        self.match_step(at, value, pattern, 0, otherwise);
        Expr { at: at.generated(), ..value }
    }

    fn map(&mut self, at: At, base: Option<&ast::Expr>, fields: &[ast::MapField]) -> Expr<'a> {
        let base = base.map(|base| self.held(base));
        let pair = |field: &ast::MapField| Pair {
            at: self.at(field.anno),
            exact: field.exact,
            key: self.simple(&field.key),
            value: self.simple(&field.value),
        };
        let pairs: Vec<_> = fields.iter().map(pair).collect();
        let mut keys = HashSet::default();
        for (pair, field) in pairs.iter().zip(fields).rev() {
            if let Some(key) = pair.key.as_literal().filter(|&key| !keys.insert(Key(key))) {
                self.warn(self.at(field.key.start()), (atom!("map_key_repeated"), key));
            }
        }
        let heap = &self.arena.heap;
        match base {
            Some(base) => {
                let otherwise = self.failing(at, atom!("badmap"));
                self.require(at.generated(), base, Pattern::Map(&[]), None, otherwise);
                if pairs.is_empty() {
                    return base;
                }
            }
            None if let Some(all) = pairs
                .iter()
                .map(|it| it.key.as_literal().zip(it.value.as_literal()))
                .collect::<Option<Vec<_>>>() =>
            {
                return Expr::literal(at, heap.map_from(all));
            }
            None => {}
        }
        let base = base.unwrap_or_else(|| Expr::literal(at, heap.map_from([])));
        Expr::new(at, Kind::Map(self.arena.one(base), self.arena.many(&pairs)))
    }
}
