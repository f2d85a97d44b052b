//! The bit syntax.

use std::ops::ControlFlow;

use foldhash::HashSet;
use purlin_syntax::ast::*;
use purlin_syntax::evaluate;
use purlin_term::{Atom, Heap, Term, atom};

use crate::Linter;
use crate::guards::Guarded;
use crate::patterns::{Binding, is_constant_number};

/// Whether the segment takes all that is left.
fn is_open_ended(segment: &Segment) -> bool {
    let is_bits =
        |specifier: &Specifier| matches!(specifier.name.text(), "binary" | "bytes" | "bitstring" | "bits");
    segment.size.is_none() && segment.specifiers.iter().any(is_bits)
}

impl<'m> Linter<'m> {
    /// Checks the specifiers against each other and the size.
    fn check_specifiers(&mut self, segment: &Segment) {
        const ASPECTS: [&str; 4] = ["type", "sign", "endianness", "unit"];
        let mut chosen: [Option<Term<'static>>; 4] = [None; 4];
        for specifier in &segment.specifiers {
            let (name, binary) = (specifier.name.term(), atom!("binary").term());
            let choices = match (specifier.name.text(), specifier.value) {
                ("integer" | "float" | "binary" | "utf8" | "utf16" | "utf32", None) => {
                    [Some((0, name)), None]
                }
                ("bytes", None) => [Some((0, binary)), Some((3, Term::int(8)))],
                ("bitstring" | "bits", None) => [Some((0, binary)), Some((3, Term::int(1)))],
                ("signed" | "unsigned", None) => [Some((1, name)), None],
                ("big" | "little" | "native", None) => [Some((2, name)), None],
                ("unit", Some(unit @ 1..=256)) => [Some((3, Term::int(unit as i32))), None],
                (_, Some(value)) => {
                    return self.error(segment.anno, (atom!("undefined_bittype"), (specifier.name, value)));
                }
                _ => return self.error(segment.anno, (atom!("undefined_bittype"), specifier.name)),
            };
            for (aspect, value) in choices.into_iter().flatten() {
                if let Some(earlier) = chosen[aspect].replace(value).filter(|earlier| !earlier.is(value)) {
                    let values = [earlier, value].map(Constant::new);
                    return self.error(
                        segment.anno,
                        (atom!("bittype_mismatch"), &values[1], &values[0], ASPECTS[aspect]),
                    );
                }
            }
        }
        let kind = chosen[0].and_then(Term::as_atom).map_or("integer", Atom::text);
        let unit = chosen[3].and_then(Term::as_small);
        match (kind, segment.size.as_deref()) {
            ("utf8" | "utf16" | "utf32", size) if size.is_some() || unit.is_some() => {
                self.error(segment.anno, atom!("utf_bittype_size_or_unit"));
            }
            ("integer" | "float", None) if unit.is_some() => self.error(segment.anno, atom!("bittype_unit")),
            ("float", Some(&Expr { kind: ExprKind::Integer(size), .. }))
                if !matches!(size.saturating_mul(unit.unwrap_or(1)), 16 | 32 | 64) =>
            {
                self.warn(segment.anno, (atom!("bad_bitsize"), "float"));
            }

            _ => {}
        }
    }

    /// Gives the values and sizes, which are still to be checked.
    pub(crate) fn bits_construction(&mut self, segments: &'m [Segment]) -> Vec<&'m Expr> {
        segments.iter().for_each(|segment| self.check_specifiers(segment));
        segments
            .iter()
            .flat_map(|segment| [&segment.value].into_iter().chain(segment.size.as_deref()))
            .collect()
    }

    pub(crate) fn bits_pattern(&mut self, segments: &'m [Segment], binding: &mut Binding) {
        let mut earlier = HashSet::default();
        for (index, segment) in segments.iter().enumerate() {
            if let Some(size) = &segment.size {
                self.size_in_pattern(size, &earlier, binding);
            }
            let is_utf = |specifier: &Specifier| specifier.name.text().starts_with("utf");
            match &segment.value.kind {
                ExprKind::String(_)
                    if segment.size.is_some()
                        || !(segment.specifiers.is_empty() || segment.specifiers.iter().any(is_utf)) =>
                {
                    self.error(segment.anno, atom!("typed_literal_string"));
                    continue;
                }
                ExprKind::Var(name) => {
                    self.pattern_variable(*name, segment.value.anno, binding);
                    earlier.extend((index + 1 < segments.len()).then_some(*name));
                }
                ExprKind::Float(_) => self.check_float_zero(&segment.value),
                ExprKind::String(_)
                | ExprKind::Integer(_)
                | ExprKind::Char(_)
                | ExprKind::Atom(_)
                | ExprKind::Nil => {}
                _ if is_constant_number(&segment.value) => {}
                _ => self.error(segment.value.anno, atom!("illegal_pattern")),
            }
            self.check_specifiers(segment);
            if is_open_ended(segment) && index + 1 < segments.len() {
                self.error(segment.anno, atom!("unsized_binary_not_at_end"));
            }
        }
    }

    /// A size sees the variables of `earlier` segments, but none from the rest of the pattern.
    fn size_in_pattern(&mut self, size: &'m Expr, earlier: &HashSet<Atom>, binding: &mut Binding) {
        if matches!(size.kind, ExprKind::Integer(_) | ExprKind::String(_)) {
            return;
        }
        let (mark, mut is_constant) = (self.variables.mark(), true);
        _ = size.try_walk(&mut |part| {
            is_constant &= !matches!(part.kind, ExprKind::Var(_) | ExprKind::Call(..));
            if let Some(name) = part.as_var().filter(|name| earlier.contains(name))
                && let Some((_, is_used)) = binding.new.get_mut(&name)
            {
                *is_used = true;
                self.introduce(name, part.anno, true, None);
            }
            ControlFlow::Continue(())
        });
        self.guard_in_pattern(size, Guarded::Size, binding);
        self.close_scope(mark);
        let is_no_integer =
            || evaluate::constant(&Heap::new(), size).is_some_and(|value| !value.is_integer());
        if matches!(size.kind, ExprKind::Tuple(_) | ExprKind::List(..)) || is_constant && is_no_integer() {
            self.warn(size.anno, atom!("non_integer_bitsize"));
        }
    }

    pub(crate) fn check_generator_segments(&mut self, pattern: &Expr) {
        if let ExprKind::Bits(segments) = &pattern.kind
            && let Some(last) = segments.last().filter(|last| is_open_ended(last))
        {
            self.error(last.anno, atom!("unsized_binary_in_bin_gen_pattern"));
        }
    }
}
