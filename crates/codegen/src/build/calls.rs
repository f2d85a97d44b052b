//! Calls, builtins and primitive operations.

use purlin_core::{At, Builtin, BuiltinKind, Expr, Kind, Primop, RecordName};
use purlin_ssa::{Block, Value, Values};
use purlin_term::{Atom, Term, atom};

use super::{Binding, Builder};
use crate::ir::{Callee, Exception, Op, Test};

/// The longest list of arguments for which `apply` becomes a plain call.
const MAX_SPREAD: usize = 255;

/// Whether an expression exists in BEAM code only as a branch.
pub(super) fn only_branches(expr: &Expr<'_>) -> bool {
    use Primop::*;
    match (expr.kind, expr.as_call()) {
        (Kind::Primop(primop, _), _) => {
            matches!(primop, PeekMessage | WaitTimeout | IsNativeRecord | IsRecordAccessible)
        }
        (_, Some((module, name, [_, tag, last]))) => {
            Builtin::find(module, name, 3) == Some(Builtin::IsRecordOf)
                && tag.as_atom().is_some()
                && last.as_literal().is_some_and(|last| last.is_atom() || last.is_small())
        }
        _ => false,
    }
}

impl<'a> Builder<'a, '_> {
    /// Goes on if one of the tests on records that [`only_branches`] holds.
    pub(super) fn record_test(&mut self, test: &Expr<'a>, no: Block) {
        let (Kind::Primop(_, [subject, details @ ..]) | Kind::Call(_, [subject, details @ ..])) = test.kind
        else {
            self.malformed("a record test has no arguments");
            return;
        };
        let subject = [self.value(subject)];
        let details: Vec<_> = details.iter().filter_map(Expr::as_literal).collect();
        let Some(first) = details.first().and_then(|first| first.as_atom()) else {
            self.malformed("a record test has no name");
            return;
        };
        match details.get(1).map(|last| (last.as_atom(), last.decode::<u32>())) {
            None => self.test(Test::Accessible(first), &subject, no),
            Some((Some(name), _)) => {
                self.test(Test::Is(Builtin::IsAnyRecord), &subject, no);
                self.test(Test::Named(first, name), &subject, no);
            }
            Some((_, Some(arity @ 1..0x100_0000))) => self.test(Test::Tagged(arity, first), &subject, no),
            Some(_) => {
                self.jump(no, &[]);
                self.dead_end();
            }
        }
    }

    fn invoke(&mut self, at: At, callee: Callee, args: &[Value]) -> Value {
        if self.body.fail.is_some() {
            return self.raise(at, Exception::Unreachable, &[]);
        }
        let result = self.add_at(at, Op::Call(callee), args);
        let raises =
            |name: Atom| matches!((name.text(), args.len()), ("error", 1..=3) | ("exit" | "throw", 1));
        match callee {
            Callee::Remote(module, name) if module == atom!("erlang") && raises(name) => {
                self.raise(at, Exception::Unreachable, &[])
            }
            _ => result,
        }
    }

    pub(super) fn apply(&mut self, at: At, fun: &Expr<'a>, args: &[Expr<'a>]) -> Value {
        let local = match fun.kind {
            Kind::Function(name) => self.by_name.get(&name).map(|&id| Binding::Lifted(id)),
            Kind::Var(var) => Some(self.env[var.index()]),
            _ => None,
        };
        match local {
            Some(Binding::Label(label)) => {
                let args = self.each_value(args);
                self.jump(label, &args);
                self.dead_end()
            }
            Some(Binding::Lifted(id))
                if args.len() + self.captures[id].len() == self.routines[id].name.arity as usize =>
            {
                let mut args = self.each_value(args);
                args.extend(self.captured_values(id));
                self.invoke(at, Callee::Local(id), &args)
            }
            _ => {
                let fun = self.value(fun);
                let mut args = self.each_value(args);
                args.push(fun);
                self.invoke(at, Callee::Fun, &args)
            }
        }
    }

    /// The elements of a list that is known to be short and proper.
    fn spread(&mut self, mut list: Value) -> Option<Values> {
        let mut elements = Values::new();
        while let (Op::Cons, &[head, tail]) = (self.body.code[list].op, &self.body.code[list].args[..]) {
            elements.push(head);
            list = tail;
        }
        for term in self.as_constant(list)?.as_list()?.take(MAX_SPREAD + 1) {
            elements.push(self.constant(term));
        }
        (elements.len() <= MAX_SPREAD).then_some(elements)
    }

    pub(super) fn call(&mut self, at: At, callee: &[Expr<'a>; 2], args: &[Expr<'a>]) -> Value {
        let [module, name] = [self.value(&callee[0]), self.value(&callee[1])];
        let args = self.each_value(args);
        self.call_values(at, module, name, args)
    }

    fn call_values(&mut self, at: At, module: Value, name: Value, mut args: Values) -> Value {
        let atom = |value| self.as_constant(value).and_then(Term::as_atom);
        let Some((module, name)) = atom(module).zip(atom(name)) else {
            args.extend([module, name]);
            return self.invoke(at, Callee::Apply, &args);
        };
        match Builtin::find(module, name, args.len()) {
            Some(bif) if bif.kind() != BuiltinKind::Called && bif != Builtin::IsRecordOf => {
                return self.bif(at, bif, &args);
            }
            None if module == atom!("maps")
                && let Some(result) = self.map_function(at, name, &args) =>
            {
                return result;
            }
            None if module == atom!("erlang") => match (name.text(), &args[..]) {
                ("!", [_, _]) => return self.invoke(at, Callee::Send, &args),
                ("apply", &[fun, list]) if let Some(mut args) = self.spread(list) => {
                    args.push(fun);
                    return self.invoke(at, Callee::Fun, &args);
                }
                ("apply", &[module, name, list]) if let Some(args) = self.spread(list) => {
                    return self.call_values(at, module, name, args);
                }
                ("raise", &[class, reason, trace])
                    if self.body.code[trace].op == Op::Call(Callee::BuildStacktrace) =>
                {
                    return self.invoke(
                        at,
                        Callee::RawRaise,
                        &[class, reason, self.body.code[trace].args[0]],
                    );
                }
                _ => {}
            },
            _ => {}
        }
        self.invoke(at, Callee::Remote(module, name), &args)
    }

    /// The functions of `maps` that have instructions.
    fn map_function(&mut self, at: At, name: Atom, args: &[Value]) -> Option<Value> {
        let default = match (name.text(), args) {
            ("get", [_, _]) => return Some(self.bif(at, Builtin::MapGet, args)),
            ("is_key", [_, _]) => return Some(self.bif(at, Builtin::IsMapKey, args)),
            ("size", [_]) => return Some(self.bif(at, Builtin::MapSize, args)),
            ("new", []) => return Some(self.constant(self.arena.heap.map_from([]))),
            ("get", &[_, _, default]) => default,
            ("find", [_, _]) => self.constant(atom::ERROR.term()),
            _ => return None,
        };
        let [not_map, missing, join] = [0, 0, 1].map(|params| self.block(params));
        self.test(Test::Is(Builtin::IsMap), &args[1..2], not_map);
        let mut found = self.require(at, Op::MapGet, &[args[1], args[0]], missing);
        if args.len() == 2 {
            let ok = self.constant(atom::OK.term());
            found = self.add(Op::Tuple, &[ok, found]);
        }
        self.jump(join, &[found]);
        self.enter(missing);
        self.jump(join, &[default]);
        // The function itself raises the error, so the stack trace is the usual one.
        self.enter(not_map);
        self.invoke(at, Callee::Remote(atom!("maps"), name), args);
        self.raise(at, Exception::Unreachable, &[]);
        self.enter(join);
        Some(self.params(join)[0])
    }

    fn bif(&mut self, at: At, bif: Builtin, args: &[Value]) -> Value {
        let constant = |value| self.as_constant(value);
        let constants: Option<smallvec::SmallVec<[_; 3]>> = args.iter().map(|&arg| constant(arg)).collect();
        if let Some(Ok(result)) = constants.and_then(|constants| bif.evaluate(&self.arena.heap, &constants)) {
            return self.constant(result);
        }
        let is_safe = match bif {
            Builtin::And | Builtin::Or | Builtin::Xor | Builtin::Not => {
                args.iter().all(|&arg| self.is_boolean(arg))
            }
            Builtin::IsFunctionOf => constant(args[1]).and_then(Term::decode::<u8>).is_some(),
            Builtin::IsIntegerIn => args[1..].iter().all(|&arg| constant(arg).is_some_and(Term::is_integer)),
            Builtin::Exact
                if constant(args[1]).and_then(Term::as_bool) == Some(true) && self.is_boolean(args[0]) =>
            {
                return args[0];
            }
            _ => bif.never_fails(),
        };
        let op = Op::Bif { bif, can_fail: !is_safe };
        if is_safe { self.add_at(at, op, args) } else { self.fallible(at, op, args) }
    }

    pub(super) fn primop(&mut self, at: At, primop: Primop, args: &[Expr<'a>]) -> Value {
        let args = self.each_value(args);
        let constant = |value| self.as_constant(value);
        match (primop, &args[..]) {
            (Primop::MatchFail, &[reason]) => return self.match_fail(at, reason),
            (Primop::Raise, [_, _]) => return self.raise(at, Exception::Again, &args),
            (Primop::RawRaise, [_, _, _]) => return self.invoke(at, Callee::RawRaise, &args),
            (Primop::BuildStacktrace, [_]) => return self.invoke(at, Callee::BuildStacktrace, &args),
            (Primop::InitWritable, [_]) => return self.invoke(at, Callee::InitWritable, &args),
            (Primop::RecordField, &[record, name, field])
                if let Some(name) = constant(name).and_then(RecordName::from_term) =>
            {
                return self.fallible(at, Op::RecordField(name), &[record, field]);
            }
            (Primop::NextMessage, []) => _ = self.add(Op::NextMessage, &[]),
            (Primop::RemoveMessage, []) => _ = self.add(Op::RemoveMessage, &[]),
            (Primop::NifStart, []) => self.body.is_nif = true,
            (Primop::ExecutableLine, &[index])
                if let Some(index) = constant(index).and_then(Term::decode) =>
            {
                self.add_at(at, Op::Coverage(index), &[]);
            }
            _ => return self.malformed("a primop has the wrong arguments"),
        }
        self.constant(purlin_term::atom::OK.term())
    }

    fn match_fail(&mut self, at: At, reason: Value) -> Value {
        let parts: Values = match self.as_constant(reason) {
            Some(term) => {
                term.as_tuple().unwrap_or(&[term]).iter().map(|&part| self.constant(part)).collect()
            }
            None if self.body.code[reason].op == Op::Tuple => self.body.code[reason].args.clone(),
            None => Values::new(),
        };
        let tag = parts.first().and_then(|&tag| self.as_constant(tag)?.as_atom()).map_or("", Atom::text);
        let details = parts.get(1..).unwrap_or_default();
        let exception = match (tag, details.len()) {
            ("badmatch", 1) => Exception::Badmatch,
            ("badrecord", 1) => Exception::Badrecord,
            ("case_clause", 1) => Exception::CaseClause,
            ("try_clause", 1) => Exception::TryClause,
            ("if_clause", 0) => Exception::IfClause,
            ("function_clause", count) => {
                let is_whole = count == self.body.code[Block::ENTRY].params.len() && self.body.captured == 0;
                if is_whole && self.body.inlining.is_empty() && self.body.protection == 0 {
                    return self.raise(at, Exception::FunctionClause, details);
                }
                let stub = self.clause_stub(at, count);
                let result = self.invoke(at, Callee::Local(stub), details);
                if self.body.protection > 0 {
                    return self.raise(at, Exception::Unreachable, &[]);
                }
                self.give(&[result], super::Dest::Return);
                return self.dead_end();
            }
            _ => return self.invoke(at, Callee::Remote(atom!("erlang"), atom!("error")), &[reason]),
        };
        self.raise(at, exception, details)
    }
}
