//! Matches bitstrings. Rows share a read for as long as their segments have the same shape.

use purlin_core::{At, BitBuffer, Endian, Expr, Format, Pattern, Segment, SegmentKind};
use purlin_ssa::{Block, Value};
use purlin_term::bits::segment::read_integer;
use purlin_term::order::equal_exact;
use purlin_term::{BitSlice, Term};

use super::Builder;
use super::patterns::{Bound, Goal, Matching, Row, Rows};
use crate::ir::Op;

/// A constant size beyond this is matched as a variable one is.
const MAX_FIXED_BITS: u64 = 1 << 24;

#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub context: Value,
    pub position: Value,
}

#[derive(Clone, Copy)]
enum Size<'a> {
    /// A character, or all that is left.
    Implied,
    Bits(u32),
    Computed(&'a Expr<'a>),
}

/// A segment, or one byte of a constant.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    format: Format,
    size: Size<'a>,
    pattern: Pattern<'a>,
}

impl Piece<'_> {
    fn as_byte(&self) -> Option<u8> {
        match *self {
            Piece { format: Format::INTEGER, size: Size::Bits(8), pattern: Pattern::Literal(byte) } => {
                byte.decode()
            }
            _ => None,
        }
    }
}

fn constant_pieces<'a>(bits: BitSlice<'_>) -> impl Iterator<Item = Piece<'a>> {
    (0..bits.len()).step_by(8).map(move |start| {
        let len = (bits.len() - start).min(8);
        let pattern = Pattern::Literal(Term::size(bits.read(start, len) as usize));
        Piece { format: Format::INTEGER, size: Size::Bits(len as u32), pattern }
    })
}

fn pieces_of<'a>(goal: Goal<'a>) -> &'a [Piece<'a>] {
    if let Goal::Bits(_, pieces) = goal { pieces } else { &[] }
}

impl<'a> Builder<'a, '_> {
    pub(super) fn start_match(&mut self, subject: Value, fail: Block) -> Cursor {
        let context = self.require(At::NOWHERE, Op::StartMatch, &[subject], fail);
        Cursor { context, position: self.add(Op::Position, &[context]) }
    }

    pub(super) fn expect_bits(&mut self, row: &mut Row<'a>, cursor: Cursor, pattern: Pattern<'a>) {
        let mut pieces = Vec::new();
        match pattern {
            Pattern::Binary(segments) => {
                segments.iter().for_each(|segment| self.add_pieces(segment, &mut pieces))
            }
            Pattern::Literal(term) => {
                pieces.extend(term.as_bits().into_iter().flat_map(|bits| constant_pieces(bits.data())))
            }
            _ => {}
        }
        row.goals.push((cursor.position, Goal::Bits(cursor.context, self.arena.many(&pieces))));
    }

    fn add_pieces(&self, segment: &Segment<'a, Pattern<'a>>, pieces: &mut Vec<Piece<'a>>) {
        let (mut format, written) = (segment.format, segment.size.and_then(Expr::as_literal));
        let bits = written.and_then(Term::decode::<u32>).map(|size| u64::from(size) * u64::from(format.unit));
        let bits = bits.filter(|&bits| bits <= MAX_FIXED_BITS);
        if let Pattern::Literal(value) = segment.value
            && (format.kind.is_character()
                || format.kind == SegmentKind::Integer && bits.is_some_and(|bits| bits == 8 || bits > 32))
        {
            let mut buffer = BitBuffer::default();
            let read = |bits: BitSlice<'_>| {
                read_integer(&self.arena.heap, bits, format.signed, format.endian == Endian::Little)
            };
            if buffer.push(value, written, format).is_ok()
                && (format.kind.is_character() || equal_exact(read(buffer.bits()), value))
            {
                return pieces.extend(constant_pieces(buffer.bits()));
            }
        }
        if bits.is_some() {
            format.unit = 1;
        }
        let size = bits.map(|bits| Size::Bits(bits as u32)).or(segment.size.map(Size::Computed));
        pieces.push(Piece { format, size: size.unwrap_or(Size::Implied), pattern: segment.value });
    }

    pub(super) fn same_step(&mut self, a: (&Row<'a>, &[Piece<'a>]), b: (&Row<'a>, &[Piece<'a>])) -> bool {
        let (Some(first), Some(second)) = (a.1.first(), b.1.first()) else { return a.1.len() == b.1.len() };
        first.format == second.format
            && match (first.size, second.size) {
                (Size::Implied, Size::Implied) => true,
                (Size::Bits(first), Size::Bits(second)) => first == second,
                (Size::Computed(first), Size::Computed(second)) => {
                    self.same_operand((a.0, first), (b.0, second))
                }
                _ => false,
            }
    }

    /// Takes the step that all the rows start with.
    pub(super) fn match_piece(&mut self, cursor: Cursor, run: &mut [(Goal<'a>, Row<'a>)], fail: Block) {
        let (lead, at) = (pieces_of(run[0].0), [cursor.context, cursor.position]);
        let Some(&Piece { format, size, .. }) = lead.first() else {
            self.require(At::NOWHERE, Op::Remaining(0), &at, fail);
            return;
        };
        let shared = |index: usize| {
            let byte = lead[index].as_byte()?;
            run.iter()
                .all(|it| pieces_of(it.0).get(index).and_then(Piece::as_byte) == Some(byte))
                .then_some(byte)
        };
        let bytes: Vec<_> = (0..lead.len()).map_while(shared).collect();
        let value = match size {
            Size::Implied if format.kind == SegmentKind::Binary => {
                return self.match_rest(cursor, format.unit, run, fail);
            }
            _ if !bytes.is_empty() => {
                self.require(At::NOWHERE, Op::Expect(self.arena.many(&bytes)), &at, fail)
            }
            Size::Implied => self.require(At::NOWHERE, Op::Read { format, bits: None }, &at, fail),
            Size::Bits(bits) => self.require(At::NOWHERE, Op::Read { format, bits: Some(bits) }, &at, fail),
            Size::Computed(size) => {
                let size = self.operand(&run[0].1, size, fail);
                self.require(At::NOWHERE, Op::Read { format, bits: None }, &[at[0], at[1], size], fail)
            }
        };
        let position = self.add(Op::Position, &[cursor.context]);
        for (goal, row) in run {
            let pieces = pieces_of(*goal);
            row.goals.push((position, Goal::Bits(cursor.context, &pieces[bytes.len().max(1)..])));
            if bytes.is_empty() {
                row.expect(value, pieces[0].pattern);
            }
        }
    }

    fn match_rest(&mut self, cursor: Cursor, unit: u16, run: &mut [(Goal<'a>, Row<'a>)], fail: Block) {
        if unit > 1 {
            self.require(At::NOWHERE, Op::Remaining(unit), &[cursor.context, cursor.position], fail);
        }
        for (goal, row) in run {
            match pieces_of(*goal)[0].pattern {
                Pattern::Any => {}
                Pattern::Var(var) => row.bound.push((var, Bound::Rest(cursor))),
                pattern => row.expect(self.realize(Bound::Rest(cursor)), pattern),
            }
        }
    }

    /// Starts a function that walks along a bitstring with the start of that match, and uses only the context
    /// from then on. Its callers can then pass their own context. Gives the rows that are for other terms.
    pub(super) fn split_off_context(
        &mut self,
        matching: &mut Matching<'a, '_>,
        rows: Rows<'a>,
        fail: Block,
    ) -> Rows<'a> {
        let entry = &self.body.code[Block::ENTRY];
        if self.body.block != Block::ENTRY || !entry.insts.is_empty() {
            return rows;
        }
        let names_rest = |&&(_, goal): &&(Value, Goal<'a>)| {
            let Goal::Match(Pattern::Binary([.., last])) = goal else { return false };
            last.size.is_none()
                && last.format.kind == SegmentKind::Binary
                && matches!(last.value, Pattern::Var(_))
        };
        let Some(&(subject, _)) = rows.iter().find_map(|row| row.goals.iter().rfind(names_rest)) else {
            return rows;
        };
        let (other, mut inside, mut outside) = (self.block(0), Rows::new(), Rows::new());
        let cursor = self.start_match(subject, other);
        for mut row in rows {
            match row.find(|asked, _| asked == subject).map(|place| (place, row.goals[place].1)) {
                None => outside.push_back(row.clone()),
                Some((place, Goal::Match(pattern)))
                    if matches!(pattern, Pattern::Binary(_))
                        || matches!(pattern, Pattern::Literal(term) if term.is_bitstring()) =>
                {
                    row.goals.remove(place);
                    self.expect_bits(&mut row, cursor, pattern);
                }
                Some(_) => {
                    outside.push_back(row);
                    continue;
                }
            }
            for (_, bound) in
                row.bound.iter_mut().filter(|it| matches!(it.1, Bound::Value(value) if value == subject))
            {
                *bound = Bound::Rest(cursor);
            }
            inside.push_back(row);
        }
        self.match_rows(matching, inside, fail);
        self.enter(other);
        outside
    }
}
