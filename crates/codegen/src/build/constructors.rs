//! Lists, maps, native records and bitstrings.

use foldhash::HashMap;
use purlin_core::{At, BitBuffer, Expr, Format, Key, Kind, Pair, Record};
use purlin_ssa::{Value, Values};
use purlin_term::Term;

use super::Builder;
use crate::ir::{Op, Segment};

/// Whether evaluating an expression earlier or later could be noticed.
fn has_effects(expr: &Expr<'_>) -> bool {
    expr.contains(&mut |part| {
        !matches!(part.kind, Kind::Var(_) | Kind::Literal(_) | Kind::Tuple(_) | Kind::List(..))
    })
}

impl<'a> Builder<'a, '_> {
    /// Plain elements are built as their cells are, so that a long list needs few registers.
    pub(super) fn list(&mut self, elements: &[Expr<'a>], tail: &Expr<'a>) -> Value {
        let is_long = elements.len() > 4;
        let early: Vec<_> =
            elements.iter().map(|it| (!is_long || has_effects(it)).then(|| self.value(it))).collect();
        let tail = self.value(tail);
        elements.iter().zip(early).rfold(tail, |tail, (element, early)| {
            let head = early.unwrap_or_else(|| self.value(element));
            self.add(Op::Cons, &[head, tail])
        })
    }

    pub(super) fn map(&mut self, at: At, base: &Expr<'a>, pairs: &[Pair<'a>]) -> Value {
        let mut map = self.value(base);
        let pairs: Vec<_> =
            pairs.iter().map(|it| (it.exact, self.value(&it.key), self.value(&it.value))).collect();
        let keys: Vec<_> =
            pairs.iter().map(|&(exact, key, _)| self.as_constant(key).map(|_| exact)).collect();
        let mut rest = &pairs[..];
        for run in keys.chunk_by(|a, b| a.is_some() && a == b) {
            let (run, exact) = (rest.split_off(..run.len()).unwrap_or_default(), run[0]);
            let (mut args, mut places) = (vec![map], HashMap::default());
            for &(_, key, value) in run {
                let place = *places.entry(self.as_constant(key).map(Key)).or_insert(args.len());
                if place == args.len() { args.extend([key, value]) } else { args[place + 1] = value }
            }
            let exact = exact.unwrap_or(run[0].0);
            map = if exact {
                self.fallible(at, Op::PutMap { exact }, &args)
            } else {
                self.add_at(at, Op::PutMap { exact }, &args)
            };
        }
        map
    }

    pub(super) fn record(&mut self, at: At, record: &Record<'a>) -> Value {
        let mut args =
            Values::from_slice(&[self.value(&record.base.unwrap_or(Expr::literal(at, Term::NIL)))]);
        for (field, value) in record.fields {
            args.extend([self.constant(field.term()), self.value(value)]);
        }
        if record.base.is_some() && record.fields.is_empty() {
            return args[0];
        }
        self.fallible(at, Op::PutRecord(record.name), &args)
    }

    /// Joins each run of constant segments into one.
    pub(super) fn binary(
        &mut self,
        at: At,
        written: &[purlin_core::Segment<'a, Expr<'a>>],
        appends_in_place: bool,
    ) -> Value {
        let (mut segments, mut args, mut constants) = (Vec::new(), Vec::new(), BitBuffer::default());
        let (nil, heap) = (self.constant(Term::NIL), &self.arena.heap);
        for segment in written.iter().map(Some).chain([None]) {
            let mut next = None;
            if let Some(segment) = segment {
                let (value, size) = (self.value(&segment.value), segment.size.map(|size| self.value(size)));
                let constant_size = size.map_or(Some(None), |size| self.as_constant(size).map(Some));
                if let Some((value, size)) = self.as_constant(value).zip(constant_size)
                    && constants.push(value, size, segment.format).is_ok()
                {
                    continue;
                }
                next = Some((
                    Segment { format: segment.format, number: segment.number, is_sized: size.is_some() },
                    value,
                    size,
                ));
            } else if segments.is_empty() {
                return self.constant(constants.take(heap));
            }
            if !constants.bits().is_empty() {
                segments.push(Segment { format: Format::BITS, number: 0, is_sized: false });
                args.extend([self.constant(constants.take(heap)), nil]);
            }
            if let Some((segment, value, size)) = next {
                segments.push(segment);
                args.extend([value, size.unwrap_or(nil)]);
            }
        }
        self.fallible(at, Op::Binary { segments: self.arena.many(&segments), appends_in_place }, &args)
    }
}
