//! Builds and matches bitstrings.
//!
//! A match context has one position at a time. Another is saved in a register only if the context is about to
//! leave it while it is still needed, and restored when an operation asks for it.

use purlin_beamfile::Opcode;
use purlin_core::{Endian, Format, SegmentKind};
use purlin_ssa::Value;
use purlin_term::{Term, atom};

use super::registers::Cell;
use super::{Emitter, emit};
use crate::asm::Arg;
use crate::ir::{Segment, as_constant};

/// A constant of more bytes than this is compared as a string, and a shorter one in numbers of a few bytes.
const MAX_COMPARED_BYTES: usize = 12;
const BYTES_PER_NUMBER: usize = 3;

/// The largest of 8, 4, 2 and 1 that divides a number of bits.
fn alignment(bits: u64) -> u64 {
    1 << bits.trailing_zeros().min(3)
}

impl<'a> Emitter<'a, '_> {
    fn flags(&self, format: Format) -> Term<'a> {
        let signed = (format.signed && format.kind == SegmentKind::Integer).then(|| atom!("signed"));
        let endian = (format.endian != Endian::Big && format.kind != SegmentKind::Binary)
            .then(|| format.endian.atom());
        self.heap.list(signed.into_iter().chain(endian))
    }

    /// A constant that the loader might not accept in a segment is left for the running code to reject.
    fn odd_constant(&self, value: Value, is_usual: impl Fn(Term<'a>) -> bool) -> bool {
        as_constant(self.code, value).is_some_and(|term| !is_usual(term))
    }

    fn is_odd_size(&self, size: Value) -> bool {
        self.odd_constant(size, |size| size.decode::<u32>().is_some_and(|size| size < 1 << 24))
    }

    pub(super) fn binary(
        &mut self,
        value: Value,
        segments: &[Segment],
        appends_in_place: bool,
        args: &[Value],
    ) {
        let (mut list, mut unit) = (Vec::with_capacity(6 * segments.len()), 8);
        for (index, (segment, pair)) in segments.iter().zip(args.chunks(2)).enumerate() {
            let Format { kind, unit: step, .. } = segment.format;
            let bits = as_constant(self.code, pair[0])
                .and_then(Term::as_bits)
                .filter(|_| segment.number == 0 && !segment.is_sized && step == 1);
            if let Some(bytes) = bits.and_then(|bits| bits.as_bytes()) {
                let header = [Arg::atom(atom!("string")), Arg::count(0), Arg::count(8), Arg::Term(Term::NIL)];
                list.extend(
                    header.into_iter().chain([Arg::String(bytes), Arg::Term(Term::size(bytes.len()))]),
                );
                continue;
            }
            let is_odd = self.odd_constant(pair[0], |term| match kind {
                SegmentKind::Binary => term.is_bitstring(),
                SegmentKind::Float => term.is_number(),
                _ => term.is_integer(),
            });
            let source = if is_odd { self.in_register(pair[0]).into() } else { self.typed(value, 2 * index) };
            let size = match kind {
                _ if segment.is_sized && self.is_odd_size(pair[1]) => self.in_register(pair[1]).into(),
                _ if segment.is_sized => self.typed(value, 2 * index + 1),
                SegmentKind::Binary => Arg::atom(atom!("all")),
                _ => Arg::atom(atom::UNDEFINED),
            };
            let count = if let Arg::Term(size) = size { size.decode::<u32>().unwrap_or(1) } else { 1 };
            unit = unit.min(alignment(u64::from(count) * u64::from(step)));
            let is_first_bits = index == 0
                && kind == SegmentKind::Binary
                && !segment.is_sized
                && !matches!(source, Arg::Term(_));
            let name = match kind {
                _ if is_first_bits && appends_in_place => atom!("private_append"),
                _ if is_first_bits && segments.len() > 1 => atom!("append"),
                _ => kind.atom(),
            };
            let flags = self.flags(Format { signed: false, ..segment.format });
            list.extend([
                Arg::atom(name),
                Arg::count(segment.number),
                Arg::count(step),
                Arg::Term(flags),
                source,
                size,
            ]);
        }
        let live = self.live();
        self.fallible(value, Opcode::BsCreateBin, None, |fail, result| {
            vec![fail, Arg::count(0), live, Arg::count(unit), result, Arg::List(list)]
        });
    }

    pub(super) fn set_cursor(&mut self, context: Value, position: Option<Value>) {
        self.state.cursors.retain(|cursor| cursor.0 != context);
        self.state.cursors.extend(position.map(|position| (context, position)));
    }

    /// The context is at this position.
    pub(super) fn save_position(&mut self, context: Value, position: Value) {
        if self.state.locate(position).is_none() {
            let (live, register) = (self.live(), self.scratch());
            emit!(self, BsGetPosition, self.source(context), register, live);
            self.write(register, Cell::Holds(position));
        }
    }

    /// Puts a context at a position, for an instruction that `moves` it or not.
    fn seek(&mut self, context: Value, position: Value, moves: bool) -> Arg<'a> {
        let current = self.state.cursors.iter().find(|cursor| cursor.0 == context).map(|cursor| cursor.1);
        if let Some(current) =
            current.filter(|&current| (moves || current != position) && self.is_needed_later(current))
        {
            self.save_position(context, current);
        }
        if current != Some(position) {
            emit!(self, BsSetPosition, self.source(context), self.source(position));
        }
        self.set_cursor(context, Some(position).filter(|_| !moves));
        self.source(context)
    }

    /// A cursor may name a position that an earlier block was the last to need.
    fn is_needed_later(&self, position: Value) -> bool {
        let is_here = self.live_in[self.block.index()].binary_search(&position).is_ok()
            || self.code[self.block].insts.first() == Some(&position);
        is_here && self.survives(position)
    }

    fn at_least(bits: usize, unit: u16) -> Vec<Arg<'a>> {
        vec![Arg::atom(atom!("ensure_at_least")), Arg::count(bits), Arg::count(unit)]
    }

    pub(super) fn read(&mut self, value: Value, format: Format, bits: Option<u32>, args: &[Value]) {
        let (flags, is_used) = (self.flags(format), self.survives(value));
        let context = self.seek(args[0], args[1], true);
        if let Some(bits) = bits.filter(|&bits| bits > 0 && format.kind != SegmentKind::Float) {
            let mut commands = Self::at_least(bits as usize, 1);
            if !is_used {
                commands.extend([Arg::atom(atom!("skip")), Arg::count(bits)]);
                return self.branch(Opcode::BsMatch, vec![context, Arg::List(commands)]);
            }
            commands.extend([
                Arg::atom(format.kind.atom()),
                self.live(),
                Arg::Term(flags),
                Arg::count(bits),
                Arg::count(1),
            ]);
            return self.fallible(value, Opcode::BsMatch, Some(args[0]), |fail, result| {
                commands.push(result);
                vec![fail, context, Arg::List(commands)]
            });
        }
        let size = match args.get(2) {
            Some(&size) if self.is_odd_size(size) => Some(self.in_register(size).into()),
            Some(_) => Some(self.typed(value, 2)),
            None => bits.map(|bits| Arg::Term(Term::size(bits as usize))),
        };
        let mut details: Vec<_> = size.into_iter().flat_map(|size| [size, Arg::count(format.unit)]).collect();
        details.push(Arg::Flags(flags));
        let opcode = match format.kind {
            SegmentKind::Integer | SegmentKind::Binary if !is_used => {
                return self.branch(Opcode::BsSkipBits2, [context].into_iter().chain(details).collect());
            }
            SegmentKind::Integer => Opcode::BsGetInteger2,
            SegmentKind::Float => Opcode::BsGetFloat2,
            SegmentKind::Binary => Opcode::BsGetBinary2,
            SegmentKind::Utf8 => Opcode::BsGetUtf8,
            SegmentKind::Utf16 => Opcode::BsGetUtf16,
            SegmentKind::Utf32 => Opcode::BsGetUtf32,
        };
        let live = self.live();
        self.fallible(value, opcode, Some(args[0]), |fail, result| {
            [fail, context, live].into_iter().chain(details).chain([result]).collect()
        });
    }

    pub(super) fn expect(&mut self, bytes: &'a [u8], args: &[Value]) {
        let context = self.seek(args[0], args[1], true);
        if bytes.len() > MAX_COMPARED_BYTES {
            return self.branch(
                Opcode::BsMatchString,
                vec![context, Arg::count(8 * bytes.len()), Arg::String(bytes)],
            );
        }
        let mut commands = Self::at_least(8 * bytes.len(), 1);
        for part in bytes.chunks(BYTES_PER_NUMBER) {
            let number = part.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
            commands.extend([
                Arg::atom(atom!("=:=")),
                Arg::Term(Term::NIL),
                Arg::count(8 * part.len()),
                Arg::Unsigned(number),
            ]);
        }
        self.branch(Opcode::BsMatch, vec![context, Arg::List(commands)]);
    }

    pub(super) fn remaining(&mut self, unit: u16, args: &[Value]) {
        let context = self.seek(args[0], args[1], false);
        let commands = if unit == 0 {
            vec![Arg::atom(atom!("ensure_exactly")), Arg::count(0)]
        } else {
            Self::at_least(0, unit)
        };
        self.branch(Opcode::BsMatch, vec![context, Arg::List(commands)]);
    }

    pub(super) fn rest(&mut self, value: Value, shared: bool, args: &[Value]) {
        let context = self.seek(args[0], args[1], false);
        let is_awaited = self
            .state
            .pins
            .iter()
            .any(|&(slot, _)| self.state.y.get(slot as usize) == Some(&Cell::Holds(args[0])));
        if shared && !self.survives(args[0]) && !is_awaited {
            self.set_cursor(args[0], None);
            let cells = self.state.x.iter_mut().chain(&mut self.state.y);
            return cells
                .filter(|cell| **cell == Cell::Holds(args[0]))
                .for_each(|cell| *cell = Cell::Holds(value));
        }
        let live = self.live();
        emit!(self, BsGetTail, context, self.define(value), live);
    }
}
