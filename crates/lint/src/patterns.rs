//! Patterns.

use foldhash::HashMap;
use purlin_syntax::ast::*;
use purlin_syntax::evaluate;
use purlin_term::{Atom, Heap, atom};

use crate::Linter;
use crate::guards::Guarded;
use crate::records::Use;
use crate::variables::{Status, Variable};

/// The variables that a pattern has bound so far, each with its place if it has occurred only once.
#[derive(Default)]
pub(crate) struct Binding {
    pub new: HashMap<Atom, (Anno, bool)>,
    /// In the head of a fun or generator, a variable is new even if one of its name is bound.
    shadows: bool,
}

/// Whether operators and numbers alone make up the expression.
fn is_arithmetic(expr: &Expr) -> bool {
    !expr.contains(|part| match part.kind {
        ExprKind::Integer(_) | ExprKind::BigInteger(_) | ExprKind::Char(_) | ExprKind::Float(_) => false,
        ExprKind::Unary(op, _) => op == UnaryOp::Not,
        ExprKind::Binary(op, ..) => !op.is_arithmetic(),
        _ => true,
    })
}

pub(crate) fn is_constant_number(expr: &Expr) -> bool {
    is_arithmetic(expr) && evaluate::constant(&Heap::new(), expr).is_some()
}

fn is_string_prefix(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Nil | ExprKind::String(_) => true,
        ExprKind::List(elements, tail) => {
            elements.iter().all(|code| matches!(code.kind, ExprKind::Char(_) | ExprKind::Integer(_)))
                && is_string_prefix(tail)
        }
        _ => false,
    }
}

fn is_constructor(pattern: &Expr) -> bool {
    match &pattern.kind {
        ExprKind::Match(left, right) => is_constructor(left) || is_constructor(right),
        kind => !matches!(kind, ExprKind::Var(_)),
    }
}

impl<'m> Linter<'m> {
    /// Matches patterns side by side. `shadower` names the construct, if it is one whose variables are all new.
    pub(crate) fn bind_patterns(
        &mut self,
        patterns: impl IntoIterator<Item = &'m Expr>,
        shadower: Option<Atom>,
    ) {
        let mut binding = Binding { shadows: shadower.is_some(), ..Binding::default() };
        patterns.into_iter().for_each(|pattern| self.pattern(pattern, &mut binding));
        for (name, (anno, is_used)) in binding.new {
            self.introduce(name, anno, is_used, shadower);
        }
    }

    pub(crate) fn introduce(&mut self, name: Atom, anno: Anno, is_used: bool, shadower: Option<Atom>) {
        let hides = self.variables.get(name).is_some_and(|outer| !matches!(outer.status, Status::Unsafe(_)));
        if let (Some(construct), true) = (shadower, hides) {
            self.warn_of("shadow_vars", anno, (atom!("shadowed_var"), name, construct));
        }
        self.variables.bind(
            name,
            Variable { status: Status::Bound, unused: Vec::from_iter((!is_used).then_some(anno)) },
        );
    }

    pub(crate) fn pattern_variable(&mut self, name: Atom, anno: Anno, binding: &mut Binding) {
        let is_meant_unused = name.text().starts_with('_');
        if name.text() == "_" {
            return;
        }
        if let Some((first, is_used)) = binding.new.get_mut(&name) {
            let places = (!std::mem::replace(is_used, true)).then_some(*first).into_iter().chain([anno]);
            for place in places.filter(|place| is_meant_unused && !place.generated) {
                self.warn_of("underscore_match", place, (atom!("match_underscore_var_pat"), name));
            }
        } else if let Some(variable) = self.variables.get(name).filter(|_| !binding.shadows) {
            variable.unused.clear();
            match variable.status {
                Status::Bound if is_meant_unused && !anno.generated => {
                    self.warn_of("underscore_match", anno, (atom!("match_underscore_var"), name));
                }
                status => self.complain_of_origin(name, anno, status),
            }
        } else {
            if self.variables.in_record_default {
                self.error(anno, (atom!("variable_in_record_def"), name));
            }
            binding.new.insert(name, (anno, self.variables.in_record_default));
        }
    }

    pub(crate) fn pattern(&mut self, pattern: &'m Expr, binding: &mut Binding) {
        use ExprKind::*;
        let anno = pattern.anno;
        match &pattern.kind {
            Var(name) => self.pattern_variable(*name, anno, binding),
            Float(_) => self.check_float_zero(pattern),
            Atom(_) | Integer(_) | BigInteger(_) | Char(_) | String(_) | Nil => {}
            List(elements, tail) => {
                elements.iter().chain([&**tail]).for_each(|part| self.pattern(part, binding))
            }
            Tuple(elements) => elements.iter().for_each(|element| self.pattern(element, binding)),
            Bits(segments) => self.bits_pattern(segments, binding),
            Map(None, fields) => {
                for field in fields {
                    if field.exact {
                        self.guard_in_pattern(&field.key, Guarded::Key, binding);
                        self.pattern(&field.value, binding);
                    } else {
                        self.error(field.anno, atom!("illegal_map_assoc_in_pattern"));
                    }
                }
            }
            Record(None, name, fields) => {
                let values = self.record_fields(anno, *name, fields, Use::Match);
                values.into_iter().for_each(|value| self.pattern(value, binding));
            }
            RecordIndex(name, field) => self.record_index(anno, *name, *field),
            Match(left, right) => {
                if !anno.generated && is_constructor(left) && is_constructor(right) {
                    self.warn_of("match_alias_pats", anno, atom!("match_alias_pats"));
                }
                self.pattern(left, binding);
                self.pattern(right, binding);
            }
            Binary(BinaryOp::Append, prefix, rest) if is_string_prefix(prefix) => self.pattern(rest, binding),
            Unary(..) | Binary(..) if is_constant_number(pattern) => {}
            _ => self.error(anno, atom!("illegal_pattern")),
        }
    }

    /// A variable that it misses counts as bound and used from then on, so that one error is enough.
    pub(crate) fn guard_in_pattern(&mut self, expr: &'m Expr, within: Guarded, binding: &mut Binding) {
        let mark = self.variables.mark();
        self.guard_expr(expr, within);
        for (name, _) in self.variables.take(mark).bound {
            binding.new.entry(name).or_insert((expr.anno, true)).1 = true;
        }
    }

    pub(crate) fn check_float_zero(&mut self, compared: &Expr) {
        if let ExprKind::Tuple(parts) | ExprKind::List(parts, _) = &compared.kind {
            parts.iter().for_each(|part| self.check_float_zero(part));
        }
        if matches!(compared.kind, ExprKind::Float(zero) if zero.to_bits() == 0) && !compared.anno.generated {
            self.warn_of("match_float_zero", compared.anno, atom!("match_float_zero"));
        }
    }
}
