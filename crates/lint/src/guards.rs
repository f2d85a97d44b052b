//! Guards, and the guard expressions that patterns use for sizes and keys.

use purlin_syntax::ast::*;
use purlin_syntax::builtins;
use purlin_term::{Atom, atom};

use crate::Linter;
use crate::records::Use;

/// Where a guard expression is, which decides what its errors are called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guarded {
    Guard,
    Key,
    Size,
}

fn is_guard_operator(op: BinaryOp) -> bool {
    !matches!(op, BinaryOp::Send | BinaryOp::Append | BinaryOp::Remove)
}

/// Whether `erlang:name` may be called in a guard.
fn is_allowed_in_erlang(name: Atom, arity: usize) -> bool {
    let is_strict = |op| is_guard_operator(op) && !matches!(op, BinaryOp::AndAlso | BinaryOp::OrElse);
    builtins::is_guard_function(name, arity)
        || arity == 1 && UnaryOp::from_text(name.text()).is_some()
        || arity == 2 && BinaryOp::from_text(name.text()).is_some_and(is_strict)
}

/// Whether these arguments of `is_record` name the record with literals.
fn has_fixed_record(arguments: &[Expr]) -> bool {
    match arguments {
        [_, name] => name.as_atom().is_some(),
        [_, name, last] => {
            name.as_atom().is_some() && matches!(last.kind, ExprKind::Integer(_) | ExprKind::Atom(_))
        }
        _ => true,
    }
}

impl<'m> Linter<'m> {
    pub(crate) fn guard_test(&mut self, test: &'m Expr) {
        if let ExprKind::Call(callee, arguments) = &test.kind
            && let Some(name) = callee.as_atom()
            && builtins::is_old_type_test(name, arguments.len())
            && let arity = arguments.len() as u32
            && !self.is_own_function(FunctionName { name, arity })
        {
            self.warn_of("obsolete_guard", callee.anno, (atom!("obsolete_guard"), (name, arity)));
            if self.is_own_function(FunctionName { name: Atom::named(&format!("is_{name}")), arity }) {
                self.error(callee.anno, (atom!("obsolete_guard_overridden"), name));
            }
            return self.guard_call(
                test.anno,
                if arity == 2 { atom!("is_record") } else { name },
                arguments,
                Guarded::Guard,
            );
        }
        self.guard_expr(test, Guarded::Guard);
    }

    fn guard_call(&mut self, anno: Anno, name: Atom, arguments: &'m [Expr], within: Guarded) {
        match arguments {
            _ if name != atom!("is_record") => {}
            [_, Expr { kind: ExprKind::Atom(record), anno }] => self.record_test(*anno, *record),
            _ if !has_fixed_record(arguments) => self.illegal_in_guard(anno, within),
            _ => {}
        }
        self.guard_exprs(arguments, within);
    }

    fn guard_exprs(&mut self, parts: impl IntoIterator<Item = &'m Expr>, within: Guarded) {
        self.side_by_side(None, parts, |linter, part| linter.guard_expr(part, within));
    }

    pub(crate) fn illegal_in_guard(&mut self, anno: Anno, within: Guarded) {
        self.error(
            anno,
            if within == Guarded::Size { atom!("illegal_bitsize") } else { atom!("illegal_guard_expr") },
        );
    }

    pub(crate) fn guard_expr(&mut self, expr: &'m Expr, within: Guarded) {
        use ExprKind::*;
        let anno = expr.anno;
        match &expr.kind {
            Var(name) => self.read_variable(*name, anno),
            Atom(_) | Integer(_) | BigInteger(_) | Char(_) | Float(_) | String(_) | Nil => {}
            List(elements, tail) => self.guard_exprs(elements.iter().chain([&**tail]), within),
            Tuple(elements) => self.guard_exprs(elements, within),
            Bits(segments) => {
                let parts = self.bits_construction(segments);
                self.guard_exprs(parts, within);
            }
            Map(base, fields) => {
                let parts = self.map_parts(base.as_deref(), fields);
                self.guard_exprs(parts, within);
            }
            Record(None, name, fields) => {
                let values = self.record_fields(anno, *name, fields, Use::CreateInGuard);
                self.guard_exprs(values, within);
            }
            RecordAccess(base, name, field) => {
                self.record_access(anno, *name, *field);
                self.guard_expr(base, within);
            }
            RecordIndex(name, field) => self.record_index(anno, *name, *field),
            Unary(_, operand) => self.guard_expr(operand, within),
            Binary(op, left, right) => {
                self.check_operator(anno, *op, [left, right]);
                self.guard_exprs([&**left, right], within);
                if !is_guard_operator(*op) {
                    self.illegal_in_guard(anno, within);
                }
            }
            Call(callee, arguments) => match (self.guard_function(callee, arguments.len()), callee.as_atom())
            {
                (Some(name), _) => self.guard_call(anno, name, arguments, within),
                (None, Some(name)) => {
                    self.guard_exprs(arguments, within);
                    let function = FunctionName { name, arity: arguments.len() as u32 };
                    match within {
                        _ if !self.is_own_function(function) => self.illegal_in_guard(anno, within),
                        Guarded::Size => self.error(anno, (atom!("illegal_bitsize_local_call"), function)),
                        _ => self.error(anno, (atom!("illegal_guard_local_call"), function)),
                    }
                }
                (None, None) => {
                    if matches!(&callee.kind, Remote(module, _) if module.as_atom() == Some(atom!("erlang")))
                    {
                        self.guard_exprs(arguments, within);
                    }
                    self.illegal_in_guard(anno, within);
                }
            },
            _ => self.illegal_in_guard(anno, within),
        }
    }

    fn guard_function(&self, callee: &Expr, arity: usize) -> Option<Atom> {
        match &callee.kind {
            &ExprKind::Atom(name) if name == atom!("is_record") && arity == 2 => Some(name),
            &ExprKind::Atom(name) if builtins::is_guard_function(name, arity) => {
                self.reaches_erlang(FunctionName { name, arity: arity as u32 }).then_some(name)
            }
            ExprKind::Remote(module, name) if module.as_atom() == Some(atom!("erlang")) => {
                name.as_atom().filter(|&name| is_allowed_in_erlang(name, arity))
            }
            _ => None,
        }
    }

    /// The first part that a guard could not hold.
    pub(crate) fn part_foreign_to_guards(&self, expr: &'m Expr) -> Option<&'m Expr> {
        use ExprKind::*;
        let mut found = None;
        let mut search = |part: &'m Expr| {
            found = self.part_foreign_to_guards(part);
            if found.is_some() {
                std::ops::ControlFlow::Break(())
            } else {
                std::ops::ControlFlow::Continue(())
            }
        };
        match &expr.kind {
            Call(callee, arguments)
                if self.guard_function(callee, arguments.len()) == Some(atom!("is_record"))
                    && !has_fixed_record(arguments) =>
            {
                return Some(expr);
            }
            Call(callee, arguments) if self.guard_function(callee, arguments.len()).is_some() => {
                _ = arguments.iter().try_for_each(search);
            }
            Binary(op, ..) if !is_guard_operator(*op) => return Some(expr),
            Record(None, name, fields) if !self.is_created_in_guards(*name, fields) => return Some(expr),
            Var(_)
            | Atom(_)
            | Integer(_)
            | BigInteger(_)
            | Char(_)
            | Float(_)
            | String(_)
            | Nil
            | List(..)
            | Tuple(_)
            | Bits(_)
            | Map(..)
            | Record(None, ..)
            | RecordAccess(..)
            | RecordIndex(..)
            | Unary(..)
            | Binary(..) => {
                _ = expr.try_children(&mut search);
            }
            _ => return Some(expr),
        }
        found
    }

    /// Whether a comprehension's filter is a guard, in which case an error in it means `false`.
    pub(crate) fn is_guard_test(&self, test: &'m Expr) -> bool {
        match &test.kind {
            ExprKind::Call(callee, arguments)
                if let Some(name) = callee.as_atom()
                    && builtins::is_old_type_test(name, arguments.len())
                    && !self.is_own_function(FunctionName { name, arity: arguments.len() as u32 }) =>
            {
                arguments.iter().all(|argument| self.part_foreign_to_guards(argument).is_none())
            }
            _ => self.part_foreign_to_guards(test).is_none(),
        }
    }
}
