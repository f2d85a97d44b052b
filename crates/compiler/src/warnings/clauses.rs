//! Finds clauses that cannot match.

use foldhash::HashMap;
use purlin_core::{At, Clause, Expr, FunctionName, Key, Kind, Pattern, Segment, SegmentKind};
use purlin_term::order::{compare, equal_exact};
use purlin_term::{Term, atom, number};

use super::inspect::Inspector;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Matches {
    Never,
    Maybe,
    Always,
}

/// One node of a pattern without its variables. Patterns with the same ones match the same terms.
#[derive(PartialEq, Eq, Hash)]
enum Shape<'a> {
    Any,
    Literal(Key<'a>),
    Cons,
    Tuple(usize),
}

fn shape<'a>(pattern: Pattern<'a>, out: &mut Vec<Shape<'a>>) -> Option<()> {
    let (head, parts) = match pattern {
        Pattern::Any | Pattern::Var(_) => (Shape::Any, &[][..]),
        Pattern::Literal(term) => (Shape::Literal(Key(term)), &[][..]),
        Pattern::Cons(cell) => (Shape::Cons, &cell[..]),
        Pattern::Tuple(elements) => (Shape::Tuple(elements.len()), elements),
        Pattern::Both(&[Pattern::Var(_), inner]) => return shape(inner, out),
        _ => return None,
    };
    out.push(head);
    parts.iter().try_for_each(|&part| shape(part, out))
}

impl<'a> Inspector<'a, '_> {
    fn all_match(&mut self, patterns: &[Pattern<'a>], values: &[Expr<'a>]) -> Matches {
        if patterns.len() != values.len() {
            return Matches::Never;
        }
        patterns
            .iter()
            .zip(values)
            .map(|(&pattern, value)| self.matches(pattern, value))
            .min()
            .unwrap_or(Matches::Always)
    }

    fn matches(&mut self, pattern: Pattern<'a>, value: &Expr<'a>) -> Matches {
        let value = self.resolve(value);
        let literals =
            |terms: &[Term<'a>]| terms.iter().map(|&term| Expr::literal(value.at, term)).collect::<Vec<_>>();
        let patterns = |terms: &[Term<'a>]| terms.iter().copied().map(Pattern::Literal).collect::<Vec<_>>();
        let split = |elements: &'a [Expr<'a>], tail: &'a Expr<'a>| match &elements[1..] {
            [] => [elements[0], *tail],
            rest => [elements[0], Expr::new(value.at, Kind::List(rest, tail))],
        };
        match (pattern, value.kind) {
            (Pattern::Any | Pattern::Var(_), _) => Matches::Always,
            (Pattern::Both(both), _) => self.all_match(both, &[value; 2]),
            (Pattern::Literal(wanted), Kind::Literal(term)) if equal_exact(wanted, term) => Matches::Always,
            (Pattern::Tuple(parts), Kind::Tuple(elements)) => self.all_match(parts, elements),
            (Pattern::Tuple(parts), Kind::Literal(term)) if let Some(terms) = term.as_tuple() => {
                self.all_match(parts, &literals(terms))
            }
            (Pattern::Literal(term), Kind::Tuple(elements)) if let Some(terms) = term.as_tuple() => {
                self.all_match(&patterns(terms), elements)
            }
            (Pattern::Cons(parts), Kind::List(elements, tail)) => {
                self.all_match(parts, &split(elements, tail))
            }
            (Pattern::Cons(parts), Kind::Literal(term)) if let Some(cell) = term.as_cell() => {
                self.all_match(parts, &literals(cell))
            }
            (Pattern::Literal(term), Kind::List(elements, tail)) if let Some(cell) = term.as_cell() => {
                self.all_match(&patterns(cell), &split(elements, tail))
            }
            (Pattern::Binary(_), Kind::Literal(term)) if term.is_bitstring() => Matches::Maybe,
            (Pattern::Map(_), Kind::Literal(term)) if term.is_map() => Matches::Maybe,
            (_, Kind::Literal(_) | Kind::Tuple(_) | Kind::List(..)) => Matches::Never,
            _ => Matches::Maybe,
        }
    }

    /// `function` is the one whose clauses these are, if any.
    pub fn case(
        &mut self,
        at: At,
        subject: &Expr<'a>,
        clauses: &[Clause<'a>],
        is_wanted: bool,
        function: Option<FunctionName>,
    ) {
        let values: Vec<_> = subject.as_values().iter().map(|value| self.expr(value, true)).collect();
        let nomatch = atom!("nomatch");
        // A constant subject is usually a macro that chooses among the clauses on purpose.
        let is_switch = !values.is_empty() && values.iter().all(|value| value.as_literal().is_some());
        let (mut seen, mut outline, mut has_survivor) = (HashMap::default(), Vec::new(), false);
        for (index, clause) in clauses.iter().enumerate() {
            let matches = if clause.patterns.len() == values.len() {
                self.all_match(clause.patterns, &values)
            } else {
                Matches::Maybe
            };
            if matches == Matches::Never {
                if !is_switch {
                    self.warn(clause.at, nomatch, atom!("clause_type"));
                }
                continue;
            } else if !clause.patterns.iter().all(|&pattern| self.has_sound_segments(pattern)) {
                self.warn(clause.at, nomatch, atom!("guard"));
                continue;
            }
            let holds = clause.guard.map_or(Some(true), |guard| {
                self.expr(guard, true).as_literal().map(|value| value == atom::TRUE)
            });
            if holds == Some(false) {
                self.warn(clause.at, nomatch, atom!("guard"));
                continue;
            }
            has_survivor |= !clause.at.generated;
            self.expr(&clause.body, is_wanted);
            let mut shapes = Vec::new();
            let is_plain =
                clause.patterns.iter().try_for_each(|&pattern| shape(pattern, &mut shapes)).is_some();
            // OTP sees a repeated pattern only if no clause of another outline comes in between.
            let own: Vec<_> = shapes.iter().map(std::mem::discriminant).collect();
            if std::mem::replace(&mut outline, own) != outline || !is_plain {
                seen.clear();
            }
            if is_plain && !is_switch {
                match seen.get(&shapes) {
                    Some(&line) => {
                        self.warn_as(atom!("beam_core_to_ssa"), clause.at, nomatch, (atom!("shadow"), line))
                    }
                    None => {
                        seen.extend(holds.filter(|_| !clause.at.generated).map(|_| (shapes, clause.at.line)))
                    }
                }
            }
            if matches == Matches::Always && holds.is_some() {
                for later in clauses[index + 1..].iter().filter(|_| !is_switch) {
                    match function {
                        Some(it) => self.warn(
                            later.at,
                            nomatch,
                            (atom!("shadow"), clause.at.line, (it.name, it.arity)),
                        ),
                        None => self.warn(later.at, nomatch, (atom!("shadow"), clause.at.line)),
                    }
                }
                break;
            }
        }
        if !has_survivor && clauses.iter().any(|clause| !clause.at.generated) {
            self.warn(at, nomatch, atom!("no_clause"));
        }
    }

    fn has_sound_segments(&mut self, pattern: Pattern<'a>) -> bool {
        match pattern {
            Pattern::Any | Pattern::Var(_) | Pattern::Literal(_) => true,
            Pattern::Cons(both) | Pattern::Both(both) => {
                both.iter().all(|&part| self.has_sound_segments(part))
            }
            Pattern::Tuple(parts) => parts.iter().all(|&part| self.has_sound_segments(part)),
            Pattern::Map(pairs) => pairs.iter().all(|pair| self.has_sound_segments(pair.1)),
            Pattern::Record((_, fields)) => fields.iter().all(|field| self.has_sound_segments(field.1)),
            Pattern::Binary(segments) => segments.iter().all(|segment| {
                let fault = self.segment_fault(segment);
                fault.into_iter().for_each(|fault| self.warn(segment.at, atom!("nomatch"), fault));
                fault.is_none()
            }),
        }
    }

    fn segment_fault(&self, segment: &Segment<'a, Pattern<'a>>) -> Option<Term<'a>> {
        let (heap, format, size) =
            (&self.arena.heap, segment.format, segment.size.and_then(|size| self.constant(size)));
        let is_negative = |term| compare(term, Term::int(0)).is_lt();
        if let Some(size) = size.filter(|&size| !size.is_integer() || is_negative(size)) {
            return Some(heap.make((atom!("bit_syntax_size"), size)));
        }
        let Pattern::Literal(value) = segment.value else { return None };
        let fits_type = if format.kind == SegmentKind::Float {
            value.as_float().is_some()
        } else {
            value.is_integer() && format.kind != SegmentKind::Binary
        };
        match format.kind {
            _ if !fits_type => Some(heap.make((atom!("bit_syntax_type"), value, format.kind.atom()))),
            SegmentKind::Integer if !format.signed && is_negative(value) => {
                Some(heap.make((atom!("bit_syntax_unsigned"), value)))
            }
            SegmentKind::Integer => {
                let bits = size?.decode::<u32>()? as usize * usize::from(format.unit);
                let magnitude = if is_negative(value) { number::bnot(heap, value).ok()? } else { value };
                let needed = magnitude.as_integer()?.bit_length()
                    + usize::from(format.signed && !value.is(Term::int(0)));
                let sign = if format.signed { atom!("signed") } else { atom!("unsigned") };
                (needed > bits).then(|| heap.make((atom!("bit_syntax_truncated"), sign, value, bits)))
            }
            SegmentKind::Float | SegmentKind::Binary => None,
            _ => value
                .decode::<u32>()
                .is_none_or(|code| code > char::MAX.into())
                .then(|| heap.make((atom!("bit_syntax_unicode"), value))),
        }
    }
}
