//! Matching bitstrings inline.

use purlin_ssa::{IntOp, Kinds, Op, Repr, Test, Value, WordOp};
use purlin_vm::code::bytecode;
use purlin_vm::code::profile::{Forms, RESULT};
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
            ("take_utf8", _) => return Some(self.take_utf8(cursor)),
            ("take_float", [Some(size), Some(unit), Some(flags)]) if size.checked_mul(unit) == Some(64) => {
                let (left, position, bits) = (self.bits_left(cursor), self.position(cursor), self.small(64));
                self.require(false, Test::Less, &[left, bits]);
                self.usually_whole_bytes(position);
                let float =
                    self.emit(Op::ReadFloat { little: Flags::unpack(flags).little }, &[cursor, position]);
                self.require(true, Test::Finite, &[float]);
                let boxed = self.emit(Op::Box, &[float]);
                self.advance(cursor, bits);
                return Some(boxed);
            }
            _ => return None,
        }
        Some(cursor)
    }

    pub(super) fn usually_whole_bytes(&mut self, bits: Value) {
        let (odd_bits, zero) = (self.exact_by(IntOp::And, bits, 7), self.small(0));
        self.usually(true, Test::Same, &[odd_bits, zero]);
    }

    /// Takes a character of up to three bytes. The helper has the longer ones and all that are invalid.
    fn take_utf8(&mut self, cursor: Value) -> Value {
        let (left, position, eight) = (self.bits_left(cursor), self.position(cursor), self.small(8));
        self.require(false, Test::Less, &[left, eight]);
        let mut arms = Vec::new();
        // The bits that mark a sequence of each length, their values, and the least character that needs it.
        for (bytes, mask, marks, least) in
            [(1, 0x80, 0, 0), (2, 0xe0c0, 0xc080, 0x80), (3, 0xf0c0c0, 0xe08080, 0x800)]
        {
            let (bits, marks, least) = (self.small(8 * bytes), self.small(marks), self.small(least));
            self.usually(false, Test::Less, &[left, bits]);
            let sequence =
                self.emit(Op::ReadInteger { signed: false, little: false }, &[cursor, position, bits]);
            let found = self.exact_by(IntOp::And, sequence, mask);
            let longer = self.fork(true, Test::Same, &[found, marks], Rare::Neither);
            let mut character = self.small(0);
            for byte in (0..bytes).rev() {
                let payload = self.exact_by(IntOp::And, sequence, !mask & 0xff << (8 * byte));
                let placed = self.exact_by(IntOp::ShiftRight, payload, 2 * byte);
                character = self.exact(IntOp::Or, character, placed);
            }
            self.usually(false, Test::Less, &[character, least]);
            if bytes == 3 {
                self.usually_no_surrogate(character);
            }
            arms.extend(self.leave_block().map(|block| (block, vec![character, bits])));
            self.rejoin(longer);
        }
        let invalid = self.leave_block();
        self.unusual.extend(invalid);
        let [character, bits] = self.merge_pairs(arms);
        self.advance(cursor, bits);
        character
    }

    pub(super) fn usually_no_surrogate(&mut self, character: Value) {
        let (range, surrogates) = (self.exact_by(IntOp::ShiftRight, character, 11), self.small(0xd800 >> 11));
        self.usually(false, Test::Same, &[range, surrogates]);
    }

    /// A 64-bit integer.
    fn read_word(&mut self, cursor: Value, offset: usize, Flags { little, signed }: Flags) -> Value {
        let (position, half) = (self.position(cursor), self.small(32));
        let [high, low] = [(little, signed), (!little, false)].map(|(is_second, signed)| {
            let start = self.exact_by(IntOp::Add, position, offset + 32 * usize::from(is_second));
            self.emit(Op::ReadInteger { signed, little }, &[cursor, start, half])
        });
        if !signed && self.effort.speculate && self.forms(RESULT).overlaps(Forms::WORD) {
            let [high, low, half] = [high, low, half].map(|small| self.emit(Op::SmallToWord, &[small]));
            let shifted = self.on_words(WordOp::ShiftLeft, high, half);
            let word = self.on_words(WordOp::Or, shifted, low);
            return self.integer_of(word);
        }
        let shifted =
            self.emit(Op::Int { op: IntOp::ShiftLeft, overflow: purlin_ssa::Overflow::Fails }, &[high, half]);
        self.usually(true, Test::Succeeded, &[shifted]);
        self.exact(IntOp::Or, shifted, low)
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
        let either = self.exact(IntOp::Or, start, bits);
        self.usually_whole_bytes(either);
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
        if bits == 64 {
            return Some(self.read_word(cursor, offset, Flags { little, signed }));
        }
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
