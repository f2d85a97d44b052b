//! Matching bitstrings inline.

use purlin_ssa::{IntOp, Kinds, Op, Repr, Test, Value};
use purlin_vm::code::bytecode;
use purlin_vm::instructions::bit_matching::{Flags, READ_INTEGER};

use super::Builder;
use super::control::Rare;

/// The most bits that one unaligned load covers.
pub const WINDOW_BITS: usize = 56;

impl Builder {
    /// The inline part of one of the matching helpers, by its name.
    pub(super) fn match_bits(&mut self, name: &str, cursor: Value, args: &[Value]) -> Option<Value> {
        let number = |index: usize| usize::try_from(self.ssa.as_small(*args.get(index)?)?).ok();
        let numbers = [number(0), number(1), number(2)];
        match (name, numbers) {
            ("start_match", _) => return Some(self.start_match(cursor)),
            ("position", _) => return Some(self.position(cursor)),
            ("set_position", _) => self.set_position(cursor, args[0]),
            ("advance", _) => self.advance(cursor, args[0]),
            ("has_exactly", _) => {
                let left = self.bits_left(cursor);
                self.require(true, Test::Same, &[left, args[0]]);
            }
            ("has_at_least", [Some(bits), Some(unit), _]) => {
                let (left, zero) = (self.bits_left(cursor), self.small(0));
                self.require(false, Test::Less, &[left, args[0]]);
                if unit > 1 {
                    let after = if bits.is_multiple_of(unit) {
                        left
                    } else {
                        self.exact(IntOp::Subtract, left, args[0])
                    };
                    let odd_bits = self.exact(IntOp::Remainder, after, args[1]);
                    self.require(true, Test::Same, &[odd_bits, zero]);
                }
            }
            ("read_integer", [Some(offset), Some(bits), Some(flags)]) => {
                return self.read_fixed(cursor, offset, bits, Flags::unpack(flags));
            }
            ("take_integer", [_, Some(_), Some(flags)]) if !Flags::unpack(flags).little => {
                let (bits, longest, zero) =
                    (self.segment_bits(args[0], args[1]), self.small(WINDOW_BITS), self.small(0));
                self.usually(true, Test::Less, &[zero, bits]);
                self.usually(false, Test::Less, &[longest, bits]);
                let (left, position) = (self.bits_left(cursor), self.position(cursor));
                self.require(false, Test::Less, &[left, bits]);
                let value = self.emit(
                    Op::ReadInteger { signed: Flags::unpack(flags).signed, little: false },
                    &[cursor, position, bits],
                );
                self.advance(cursor, bits);
                return Some(value);
            }
            ("skip_bits" | "take_bits", [_, Some(_), _])
                if self.type_of(args[0]).kinds.overlaps(Kinds::SMALL) =>
            {
                let (bits, left, position) =
                    (self.segment_bits(args[0], args[1]), self.bits_left(cursor), self.position(cursor));
                self.require(false, Test::Less, &[left, bits]);
                let taken = if name == "take_bits" { self.sub_bits(cursor, position, bits) } else { cursor };
                self.advance(cursor, bits);
                return Some(taken);
            }
            ("read_bits" | "read_tail", _) => {
                let position = self.position(cursor);
                let (start, end) = (self.exact(IntOp::Add, position, args[0]), self.emit(Op::End, &[cursor]));
                let bits = args.get(1).copied().unwrap_or_else(|| self.exact(IntOp::Subtract, end, start));
                return Some(self.sub_bits(cursor, start, bits));
            }
            ("take_utf8", _) => {
                let (left, position, eight, beyond_ascii) =
                    (self.bits_left(cursor), self.position(cursor), self.small(8), self.small(128));
                self.require(false, Test::Less, &[left, eight]);
                let byte =
                    self.emit(Op::ReadInteger { signed: false, little: false }, &[cursor, position, eight]);
                self.usually(true, Test::Less, &[byte, beyond_ascii]);
                self.advance(cursor, eight);
                return Some(byte);
            }
            _ => return None,
        }
        Some(cursor)
    }

    fn start_match(&mut self, bits: Value) -> Value {
        let resumed = self.fork(false, Test::is(Kinds::CURSOR), &[bits], Rare::Neither);
        self.require(true, Test::is(Kinds::BITS), &[bits]);
        let cursor = self.emit(Op::NewCursor, &[bits]);
        let started = self.leave_block();
        let cursor = self.merge_values([(resumed, bits), (started, cursor)], Repr::Term);
        if cursor != bits {
            self.set_type(cursor, purlin_ssa::Type::of(Kinds::CURSOR));
        }
        cursor
    }

    fn position(&mut self, cursor: Value) -> Value {
        let known = self.now.registers.cursor.filter(|known| known.0 == cursor);
        let position = known.map_or_else(|| self.emit(Op::Position, &[cursor]), |known| known.1);
        // Every path on from here has it, failing ones included, unless one has already split off.
        if self.failed.is_empty() && self.unusual.is_empty() {
            self.cursor_before = Some((cursor, position));
        }
        self.now.registers.cursor = Some((cursor, position));
        position
    }

    fn set_position(&mut self, cursor: Value, position: Value) {
        if self.now.registers.cursor != Some((cursor, position)) {
            self.emit(Op::SetPosition, &[cursor, position]);
            self.now.registers.cursor = Some((cursor, position));
        }
    }

    fn advance(&mut self, cursor: Value, bits: Value) {
        let position = self.position(cursor);
        let later = self.exact(IntOp::Add, position, bits);
        self.set_position(cursor, later);
    }

    fn bits_left(&mut self, cursor: Value) -> Value {
        let (position, end) = (self.position(cursor), self.emit(Op::End, &[cursor]));
        let left = self.exact(IntOp::Subtract, end, position);
        self.ssa.append(self.block, Op::Assume { known: purlin_ssa::Type::range(0, i128::MAX) }, &[left]);
        left
    }

    /// The bits in a segment of `size` units, leaving any but a modest size to the helper.
    pub(super) fn segment_bits(&mut self, size: Value, unit: Value) -> Value {
        let (zero, largest) = (self.small(0), self.small(1 << 27));
        self.usually(true, Test::is(Kinds::SMALL), &[size]);
        self.usually(false, Test::Less, &[size, zero]);
        self.usually(true, Test::Less, &[size, largest]);
        self.exact(IntOp::Multiply, size, unit)
    }

    /// `bits` of the cursor's bytes from `start`. Few are copied, so as not to keep a large binary alive.
    fn sub_bits(&mut self, cursor: Value, start: Value, bits: Value) -> Value {
        let longest_copy = self.small(purlin_term::layout::MAX_HEAP_BITS);
        let short = self.fork(true, Test::Less, &[longest_copy, bits], Rare::Neither);
        let end = self.exact(IntOp::Add, start, bits);
        let view = self.emit(Op::SharedBits, &[cursor, start, end]);
        let long = self.leave_block();
        self.rejoin(short);
        let (seven, zero) = (self.small(7), self.small(0));
        let either = self.exact(IntOp::Or, start, bits);
        let odd_bits = self.exact(IntOp::And, either, seven);
        self.usually(true, Test::Same, &[odd_bits, zero]);
        let copy = self.emit(Op::CopiedBytes, &[cursor, start, bits]);
        let short = self.leave_block();
        self.merge_values([(long, view), (short, copy)], Repr::Term)
    }

    fn read_fixed(
        &mut self,
        cursor: Value,
        offset: usize,
        bits: usize,
        Flags { little, signed }: Flags,
    ) -> Option<Value> {
        if bits == 0 || bits > WINDOW_BITS || little && !bits.is_multiple_of(8) {
            return None;
        }
        let position = self.position(cursor);
        let read = |builder: &mut Builder, offset: usize, bits: usize| {
            let (offset, bits) = (builder.small(offset), builder.small(bits));
            let start = builder.exact(IntOp::Add, position, offset);
            builder.emit(Op::ReadInteger { signed, little }, &[cursor, start, bits])
        };
        // Neighbouring fields share one load, which simplification finds to be the same.
        let covers = |&(known, start): &(Value, usize)| {
            known == position && start <= offset && offset + bits <= start + WINDOW_BITS
        };
        let reads = |later: &bytecode::Instruction| matches!(later.op, bytecode::Op::Helper { bif, .. } if std::ptr::eq(bif, &READ_INTEGER));
        let more_follow =
            self.now.code.instructions[self.now.position as usize + 1..].iter().take(2).any(reads);
        let window = self
            .window
            .filter(covers)
            .or(more_follow.then_some((position, offset)))
            .filter(|_| !signed && !little);
        let Some((_, start)) = window else { return Some(read(self, offset, bits)) };
        self.window = window;
        let (all, below, mask) = (
            read(self, start, WINDOW_BITS),
            self.small(start + WINDOW_BITS - offset - bits),
            self.small((1 << bits) - 1),
        );
        let shifted = self.exact(IntOp::ShiftRight, all, below);
        Some(self.exact(IntOp::And, shifted, mask))
    }
}
