//! Building bitstrings inline: check every segment, add up the sizes, make room, and only then write.

use purlin_ssa::{IntOp, Kinds, Op, Overflow, Repr, Test, Value, WordOp};
use purlin_term::layout::MAX_HEAP_BITS;
use purlin_vm::instructions::ALL_BITS;
use purlin_vm::instructions::bit_building::{BLANK_BITS, FILL_BITS, Segment, SegmentKind};

use super::Builder;
use super::bit_matching::WINDOW_BITS;
use super::control::Rare;

/// Beyond this, inline code would be larger than it is worth.
const MOST_SEGMENTS: usize = 64;
/// Longer constant strings are copied rather than stored as integers.
const LONGEST_INLINE_STRING: usize = 4 * WINDOW_BITS;

#[derive(Clone, Copy)]
enum Piece {
    Integer { value: Value, bits: Value, little: bool },
    Bits { value: Value, bits: Value },
    Float { value: Value, bits: Value, little: bool },
}

impl Builder {
    /// Takes a packed segment, a value and a size for each segment.
    pub(super) fn build_bits(&mut self, args: &[Value]) -> Option<Value> {
        let unpack = |&[packed, value, size]: &[Value; 3]| {
            Some((Segment::unpack(self.ssa.as_constant(packed)?), value, size))
        };
        let segments = args.as_chunks().0.iter().map(unpack).collect::<Option<Vec<_>>>()?;
        let is_supported = |(place, &(segment, _, size)): (usize, &(Segment, Value, Value))| match (
            segment.kind,
            self.fixed_bits(segment, size),
        ) {
            (SegmentKind::Integer, Some(bits)) if segment.little => bits <= 2 * 32 && bits.is_multiple_of(8),
            (SegmentKind::Integer, bits) => !segment.little && bits.is_none_or(|bits| bits <= 2 * 32),
            (SegmentKind::Binary | SegmentKind::Utf8, _) | (SegmentKind::Float, Some(64)) => true,
            (kind, _) => kind.is_append() && place == 0,
        };
        (segments.len() <= MOST_SEGMENTS && segments.iter().enumerate().all(is_supported)).then_some(())?;

        let mut pieces = Vec::new();
        segments
            .iter()
            .for_each(|&(segment, value, size)| self.check_segment(segment, value, size, &mut pieces));
        let mut starts = vec![self.small(0)];
        for &piece in &pieces {
            let (start, Piece::Integer { bits, .. } | Piece::Bits { bits, .. } | Piece::Float { bits, .. }) =
                (starts[starts.len() - 1], piece);
            if matches!(piece, Piece::Float { .. }) {
                self.usually_whole_bytes(start);
            }
            starts.push(self.exact(IntOp::Add, start, bits));
        }
        let total = starts[pieces.len()];

        let append = segments.first().filter(|first| first.0.kind.is_append());
        let result = match (append, self.ssa.as_small(total)) {
            (Some(&(segment, prefix, _)), _) => {
                self.usually(true, Test::Writable, &[prefix]);
                let capacity = self.emit(Op::Capacity, &[prefix]);
                self.usually(false, Test::Less, &[capacity, total]);
                self.emit(
                    Op::Lengthen { in_place: segment.kind == SegmentKind::PrivateAppend },
                    &[prefix, total],
                )
            }
            (None, Some(len)) if len as usize <= MAX_HEAP_BITS => {
                self.emit(Op::BlankBits { len: len as u32 }, &[])
            }
            (None, _) => {
                let blank = self.call_helper(&BLANK_BITS, &[total]);
                self.usually(true, Test::Succeeded, &[blank]);
                blank
            }
        };
        // A heap check from here on would let the collector see bits that are not written.
        (self.is_committed, self.checkpoint_age) = (true, None);
        for (piece, start) in pieces.into_iter().zip(starts).skip(append.iter().len()) {
            match piece {
                Piece::Integer { value, bits, little } => {
                    self.emit(Op::WriteInteger { little }, &[result, start, bits, value])
                }
                Piece::Float { value, little, .. } => {
                    self.emit(Op::WriteFloat { little }, &[result, start, value])
                }
                Piece::Bits { value, bits } => self.call_helper(&FILL_BITS, &[result, start, value, bits]),
            };
        }
        Some(result)
    }

    fn fixed_bits(&self, segment: Segment, size: Value) -> Option<usize> {
        usize::try_from(self.ssa.as_small(size)?).ok()?.checked_mul(segment.unit)
    }

    fn check_segment(&mut self, segment: Segment, value: Value, size: Value, pieces: &mut Vec<Piece>) {
        let (zero, unit) = (self.small(0), self.small(segment.unit.max(1)));
        let is_whole = self.ssa.as_constant(size).is_some_and(|size| size.is(ALL_BITS));
        let string = self
            .ssa
            .as_constant(value)
            .and_then(|value| value.as_bits())
            .filter(|_| is_whole && segment.kind == SegmentKind::Binary);
        if let Some(string) = string.filter(|string| {
            string.len() <= LONGEST_INLINE_STRING && string.len().is_multiple_of(segment.unit.max(1))
        }) {
            for at in (0..string.len()).step_by(WINDOW_BITS) {
                let bits = (string.len() - at).min(WINDOW_BITS);
                let chunk = self.small(string.data().read(at, bits) as usize);
                self.add_integer(pieces, chunk, bits, false);
            }
            return;
        }
        if let (SegmentKind::Integer, Some(bits)) = (segment.kind, self.fixed_bits(segment, size))
            && bits > WINDOW_BITS
        {
            let halves = self.halves_of(value);
            let halves = [(halves[0], bits - 32), (halves[1], 32)];
            for (half, bits) in if segment.little { [halves[1], halves[0]] } else { halves } {
                self.add_integer(pieces, half, bits, segment.little);
            }
            return;
        }
        let kinds = match segment.kind {
            SegmentKind::Integer | SegmentKind::Utf8 => Kinds::SMALL,
            SegmentKind::Float => Kinds::FLOAT,
            _ => Kinds::BITS,
        };
        self.usually(true, Test::is(kinds), &[value]);
        match (segment.kind, self.fixed_bits(segment, size)) {
            (SegmentKind::Utf8, _) => {
                let [value, bits] = self.encode_utf8(value);
                pieces.push(Piece::Integer { value, bits, little: false });
            }
            (SegmentKind::Float, _) => pieces.push(Piece::Float {
                value: self.emit(Op::Unbox, &[value]),
                bits: self.small(64),
                little: segment.little,
            }),
            (SegmentKind::Integer, Some(bits)) => {
                self.add_integer(pieces, value, bits, segment.little && bits > 8)
            }
            (SegmentKind::Integer, None) => {
                let (bits, longest) = (self.segment_bits(size, unit), self.small(WINDOW_BITS));
                self.usually(true, Test::Less, &[zero, bits]);
                self.usually(false, Test::Less, &[longest, bits]);
                pieces.push(Piece::Integer { value, bits, little: false });
            }
            _ if is_whole => {
                let bits = self.emit(Op::BitSize, &[value]);
                if segment.unit > 1 {
                    let odd_bits = self.exact(IntOp::Remainder, bits, unit);
                    self.usually(true, Test::Same, &[odd_bits, zero]);
                }
                pieces.push(Piece::Bits { value, bits });
            }
            _ => {
                let (bits, available) = (self.segment_bits(size, unit), self.emit(Op::BitSize, &[value]));
                self.usually(false, Test::Less, &[available, bits]);
                pieces.push(Piece::Bits { value, bits });
            }
        }
    }

    /// The high and the low 32 bits of an integer that is small or a word.
    fn halves_of(&mut self, integer: Value) -> [Value; 2] {
        let word = if self.ssa[integer].op == Op::BoxWord {
            self.emit(Op::UnboxWord, &[integer])
        } else {
            let large = self.fork(true, Test::is(Kinds::SMALL), &[integer], Rare::Neither);
            let small = (self.emit(Op::SmallToWord, &[integer]), self.leave_block());
            self.rejoin(large);
            self.usually(true, Test::IsWord, &[integer]);
            let large = (self.emit(Op::UnboxWord, &[integer]), self.leave_block());
            self.merge_values([(small.1, small.0), (large.1, large.0)], Repr::Word)
        };
        [(WordOp::ShiftRight, 32), (WordOp::And, u32::MAX.into())].map(|(op, operand)| {
            let operand = self.ssa.word(operand);
            let half = self.on_words(op, word, operand);
            self.emit(Op::WordToSmall, &[half])
        })
    }

    /// The bytes of a character as one integer, and how many bits they are. The helper has those of four bytes.
    fn encode_utf8(&mut self, character: Value) -> [Value; 2] {
        let (zero, mut arms) = (self.small(0), Vec::new());
        self.usually(false, Test::Less, &[character, zero]);
        for (bytes, end, marks) in [(1, 0x80, 0), (2, 0x800, 0xc080), (3, 0x10000, 0xe08080)] {
            let (end, mut sequence, bits) = (self.small(end), self.small(marks), self.small(8 * bytes));
            let longer = self.fork(true, Test::Less, &[character, end], Rare::Neither);
            if bytes == 3 {
                self.usually_no_surrogate(character);
            }
            for byte in 0..bytes {
                let payload =
                    self.exact_by(IntOp::And, character, if bytes == 1 { 0x7f } else { 0x3f << (6 * byte) });
                let placed = self.exact_by(IntOp::ShiftLeft, payload, 2 * byte);
                sequence = self.exact(IntOp::Or, sequence, placed);
            }
            arms.extend(self.leave_block().map(|block| (block, vec![sequence, bits])));
            self.rejoin(longer);
        }
        let longest = self.leave_block();
        self.unusual.extend(longest);
        self.merge_pairs(arms)
    }

    /// Adds an integer of a fixed size, as part of the previous one if a single store can write both.
    fn add_integer(&mut self, pieces: &mut Vec<Piece>, mut value: Value, mut bits: usize, little: bool) {
        if bits == 0 {
            return;
        }
        if let Some(&Piece::Integer { value: high, bits: high_bits, little: false }) = pieces.last()
            && let Some(both) = self
                .ssa
                .as_small(high_bits)
                .map(|high_bits| high_bits as usize + bits)
                .filter(|&both| both <= WINDOW_BITS && !little)
        {
            let (shift, mask) = (self.small(bits), self.small((1 << bits) - 1));
            let (high, low) = (
                self.emit(Op::Int { op: IntOp::ShiftLeft, overflow: Overflow::Wraps }, &[high, shift]),
                self.exact(IntOp::And, value, mask),
            );
            (value, bits) = (self.exact(IntOp::Or, high, low), both);
            pieces.pop();
        }
        pieces.push(Piece::Integer { value, bits: self.small(bits), little });
    }
}
