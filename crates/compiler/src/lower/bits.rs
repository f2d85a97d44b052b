//! The bit syntax.

use purlin_core::{At, BitBuffer, Endian, Expr, Format, Kind, Pattern, Segment, SegmentFault, SegmentKind};
use purlin_syntax::ast::{self, ExprKind};
use purlin_term::{Term, atom, number};

use super::Lowerer;
use super::patterns::Head;

/// With the size that a segment has if it names none.
fn format(segment: &ast::Segment) -> (Format, Option<Term<'static>>) {
    let (mut format, mut unit) = (Format::INTEGER, None);
    for specifier in &segment.specifiers {
        match specifier.name.text() {
            "signed" => format.signed = true,
            "unit" => unit = specifier.value.and_then(|unit| u16::try_from(unit).ok()),
            "bytes" => format.kind = SegmentKind::Binary,
            "bits" | "bitstring" => (format.kind, unit) = (SegmentKind::Binary, unit.or(Some(1))),
            _ => {
                format.kind = SegmentKind::from_atom(specifier.name).unwrap_or(format.kind);
                format.endian = Endian::from_atom(specifier.name).unwrap_or(format.endian);
            }
        }
    }
    let (usual_unit, size) = match format.kind {
        SegmentKind::Integer => (1, Some(Term::int(8))),
        SegmentKind::Float => (1, Some(Term::int(64))),
        SegmentKind::Binary => (8, None),
        _ => (0, None),
    };
    (Format { unit: unit.unwrap_or(usual_unit), ..format }, size)
}

fn characters<'a>(text: &str) -> impl Iterator<Item = Term<'a>> {
    text.chars().map(|character| Term::int(character as i32))
}

/// Adds a segment if it is a constant.
fn push(
    buffer: &mut BitBuffer,
    value: Expr<'_>,
    size: Option<&Expr<'_>>,
    format: Format,
) -> Result<(), SegmentFault> {
    let size = size.map(|size| size.as_literal().ok_or(SegmentFault::Deferred)).transpose()?;
    buffer.push(value.as_literal().ok_or(SegmentFault::Deferred)?, size, format)
}

fn is_mistyped(segment: &Segment<'_, Expr<'_>>) -> bool {
    let fits = |value: Term<'_>| match segment.format.kind {
        SegmentKind::Binary => value.is_bitstring(),
        SegmentKind::Float => value.is_number(),
        _ => value.is_integer(),
    };
    let is_size = |size: Term<'_>| size.as_integer().is_some_and(|size| !size.negative);
    segment.value.as_var().is_none() && !segment.value.as_literal().is_some_and(fits)
        || segment.size.is_some_and(|size| size.as_var().is_none() && !size.as_literal().is_some_and(is_size))
}

impl<'a> Lowerer<'a, '_> {
    /// `start` is the bitstring that a comprehension is building.
    pub(super) fn bitstring(
        &mut self,
        at: At,
        start: Option<Expr<'a>>,
        written: &[ast::Segment],
    ) -> Expr<'a> {
        let (arena, first) = (self.arena, self.numbered.len());
        let mut segments = Vec::from_iter(start.map(|value| Segment {
            at,
            number: 1,
            value,
            size: None,
            format: Format::BITS,
        }));
        for (segment, number) in written.iter().zip(1 + segments.len() as u32..) {
            let (at, (format, usual_size)) = (self.at(segment.anno), format(segment));
            let value = if let ExprKind::String(text) = &segment.value.kind {
                Err(text)
            } else {
                Ok(self.simple(&segment.value))
            };
            let size = segment
                .size
                .as_deref()
                .map(|size| self.simple(size))
                .or(usual_size.map(|size| Expr::literal(at, size)));
            let segment = Segment {
                at,
                number,
                value: Expr::literal(at, Term::int(0)),
                size: size.map(|size| arena.one(size)),
                format,
            };
            match value {
                Ok(value) => segments.push(Segment { value, ..segment }),
                Err(text) => self.string_segments(text, Segment { number: 0, ..segment }, &mut segments),
            }
        }
        self.numbered[first..].reverse();
        if segments.iter().any(is_mistyped) {
            self.warn(at, (atom!("failed"), atom!("bad_binary")));
        }
        let mut buffer = BitBuffer::default();
        if segments.iter().all(|it| push(&mut buffer, it.value, it.size, it.format).is_ok()) {
            return Expr::literal(at, buffer.take(&arena.heap));
        }
        Expr::new(at, Kind::Binary { segments: arena.many(&segments), appends_in_place: start.is_some() })
    }

    /// Each character is a segment like `model`, whose value is 0.
    fn string_segments(
        &mut self,
        text: &str,
        model: Segment<'a, Expr<'a>>,
        segments: &mut Vec<Segment<'a, Expr<'a>>>,
    ) {
        let (mut buffer, values) =
            (BitBuffer::default(), || characters(text).map(|code| Expr::literal(model.at, code)));
        if text.is_empty()
            && model.size.is_some_and(|size| size.as_literal().and_then(Term::decode::<usize>).is_none())
        {
            // The size must still be valid.
            let ignored = self.names.fresh();
            self.bind(
                &[ignored],
                Expr::new(
                    model.at.generated(),
                    Kind::Binary { segments: self.arena.many(&[model]), appends_in_place: false },
                ),
            );
        } else if values().all(|value| push(&mut buffer, value, model.size, model.format).is_ok()) {
            let value = Expr::literal(model.at, buffer.take(&self.arena.heap));
            segments.push(Segment { value, size: None, format: Format::BITS, ..model });
        } else {
            segments.extend(values().map(|value| Segment { value, ..model }));
        }
    }

    pub(super) fn segment_patterns(
        &mut self,
        written: &[ast::Segment],
        head: &mut Head<'a>,
    ) -> Vec<Segment<'a, Pattern<'a>>> {
        let (mut segments, mut own) = (Vec::new(), Vec::new());
        for segment in written {
            let (at, (format, usual_size)) = (self.at(segment.anno), format(segment));
            let size = segment.size.as_deref().map(|size| self.pattern_operand(size, head, &own));
            let size =
                size.or(usual_size.map(|size| Expr::literal(at, size))).map(|size| self.arena.one(size));
            let heap = &self.arena.heap;
            let mut add = |value| {
                let float = |term| number::to_float(term).filter(|_| format.kind == SegmentKind::Float);
                let value = if let Pattern::Literal(term) = value
                    && let Some(float) = float(term)
                {
                    Pattern::Literal(heap.float(float))
                } else {
                    value
                };
                segments.push(Segment { at, number: 0, value, size, format });
            };
            if let ExprKind::String(text) = &segment.value.kind {
                characters(text).map(Pattern::Literal).for_each(add);
                continue;
            }
            let value = self.pattern(&segment.value, head);
            if let (Some(name), Pattern::Var(var)) = (segment.value.as_var(), value) {
                own.push((name, var));
            }
            add(value);
        }
        segments
    }
}
