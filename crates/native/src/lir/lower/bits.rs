//! Bitstrings. Positions are tagged counts of bits, so the byte is `position >> 6`.

use purlin_ssa::{self as ssa, Value};
use purlin_term::Term;
use purlin_term::layout::bits::{BASE, CAPACITY_OFFSET, END, HEAP_DATA, OWNER, START, VIEW_WORDS};
use purlin_term::layout::{self, Kind};
use regalloc2::VReg;

use super::objects::field;
use super::{Lowering, at};
use crate::lir::*;

const INDEXED: Address = Address { offset: 0, scale: 1 };

fn immediate(value: impl TryInto<i32>) -> Input {
    Input::Immediate(value.try_into().unwrap_or(0))
}

fn word_in(little: bool) -> Width {
    if little { Width::Word } else { Width::BigEndianWord }
}

impl Lowering<'_> {
    pub(super) fn bit_syntax(&mut self, value: Value, op: ssa::Op, args: &[Value]) -> Option<VReg> {
        Some(match op {
            ssa::Op::Position => self.field(args[0], START),
            ssa::Op::End => self.field(args[0], END),
            ssa::Op::SetPosition => {
                let (cursor, position) = (self.register(args[0]), self.input(args[1]));
                self.store(cursor, field(START), position);
                return None;
            }
            ssa::Op::BitSize => {
                let (end, start) = (self.field(args[0], END), self.start_of(args[0]));
                let difference = self.alu(Alu::Subtract, end, start);
                self.add(difference, layout::SMALL as i32)
            }
            ssa::Op::NewCursor => {
                let bits = self.register(args[0]);
                let owner = self.compute(Op::ViewField(field(OWNER)), &[bits.into(), bits.into()]);
                let words = [self.field(args[0], END), self.start_of(args[0]), self.bytes_of(args[0]), owner];
                self.boxed(Kind::Cursor, &words.map(Input::from), &[])
            }
            ssa::Op::SharedBits => {
                let words = [
                    self.input(args[2]),
                    self.input(args[1]),
                    self.field(args[0], BASE).into(),
                    self.field(args[0], OWNER).into(),
                ];
                self.boxed(Kind::SharedBits, &words, &[])
            }
            ssa::Op::CopiedBytes => self.copy_bytes(args[0], args[1], args[2]),
            ssa::Op::ReadInteger { signed, little } => {
                let start = (self.field(args[0], BASE), self.locate(args[1]));
                let number = self.read_integer(start, args[2], signed, little);
                self.tag(value, number)
            }
            ssa::Op::PeekBits => {
                let (first, offset) = (self.start_of(args[0]), self.untagged_input(args[1]));
                let first = self.alu(Alu::ShiftRight, first, immediate(layout::TAG_BITS));
                let position = if matches!(offset, Input::Immediate(0)) {
                    first
                } else {
                    self.alu(Alu::Add, first, offset)
                };
                let start = (self.bytes_of(args[0]), self.byte_and_bit(position));
                let number = self.read_integer(start, args[2], false, false);
                self.tag(value, number)
            }
            ssa::Op::ReadFloat { little } => {
                let (base, (byte, _)) = (self.field(args[0], BASE), self.locate(args[1]));
                let word = self.compute(Op::Load(INDEXED, word_in(little)), &[base.into(), byte.into()]);
                self.compute_as(ssa::Repr::Float, Op::Reinterpret, &[word.into()])
            }
            ssa::Op::WriteFloat { little } => {
                let (base, (byte, _), float) =
                    (self.bytes_of(args[0]), self.locate(args[1]), self.register(args[2]));
                let word = self.compute(Op::Reinterpret, &[float.into()]);
                self.effect(Op::Store(INDEXED, word_in(little)), &[base.into(), byte.into(), word.into()]);
                return None;
            }
            ssa::Op::Capacity => {
                let base = self.field(args[0], BASE);
                let bytes = self.load(base, CAPACITY_OFFSET);
                let bits = self.alu(Alu::ShiftLeft, bytes, immediate(3));
                self.tag(value, bits)
            }
            ssa::Op::Lengthen { in_place } => {
                let (prefix, end) = (self.register(args[0]), self.input(args[1]));
                if in_place {
                    self.store(prefix, field(END), end);
                    return Some(prefix);
                }
                self.store(prefix, field(0), immediate(Kind::SharedBits.header(VIEW_WORDS - 1)));
                let words = [
                    end,
                    immediate(Term::size(0).word()),
                    self.field(args[0], BASE).into(),
                    self.field(args[0], OWNER).into(),
                ];
                self.boxed(Kind::WritableBits, &words, &[])
            }
            ssa::Op::BlankBits { len } => {
                let words = self.words_of(value);
                self.initialize(0, immediate(Kind::HeapBits.header(words - 1)));
                self.initialize(END, immediate(Term::size(len as usize).word()));
                self.claim(words, layout::BOXED)
            }
            ssa::Op::WriteInteger { little } => {
                self.write_integer(args[0], args[1], args[2], args[3], little);
                return None;
            }
            _ => return None,
        })
    }

    fn start_of(&mut self, bits: Value) -> VReg {
        let inputs = [self.register(bits).into(), immediate(Term::size(0).word())];
        self.compute(Op::ViewField(field(START)), &inputs)
    }

    fn bytes_of(&mut self, bits: Value) -> VReg {
        let term = self.register(bits);
        let on_heap = self.add(term, field(HEAP_DATA));
        match self.ssa[bits].op {
            ssa::Op::BlankBits { .. } => on_heap,
            ssa::Op::Lengthen { .. } => self.load(term, field(BASE)),
            _ => self.compute(Op::ViewField(field(BASE)), &[term.into(), on_heap.into()]),
        }
    }

    /// The index of the byte that a position is in, and how many bits of that byte come before it.
    fn locate(&mut self, position: Value) -> (VReg, VReg) {
        let bits = self.untag(position);
        self.byte_and_bit(bits)
    }

    fn byte_and_bit(&mut self, bits: VReg) -> (VReg, VReg) {
        (self.alu(Alu::ShiftRight, bits, immediate(3)), self.alu(Alu::And, bits, immediate(7)))
    }

    /// 64 minus a size.
    fn unused_bits(&mut self, size: Value) -> Input {
        self.ssa.as_small(size).map(|size| immediate(64 - size)).unwrap_or_else(|| {
            let (all, size) = (self.compute(Op::Constant(64), &[]), self.untag(size));
            self.alu(Alu::Subtract, all, size).into()
        })
    }

    fn read_integer(
        &mut self,
        (base, (byte, skipped)): (VReg, (VReg, VReg)),
        size: Value,
        signed: bool,
        little: bool,
    ) -> VReg {
        let unused = self.unused_bits(size);
        let window = self.compute(Op::Load(INDEXED, Width::BigEndianWord), &[base.into(), byte.into()]);
        let mut leading = self.alu(Alu::ShiftLeft, window, skipped);
        if little {
            let swapped = self.compute(Op::SwapBytes, &[leading.into()]);
            leading = self.alu(Alu::ShiftLeft, swapped, unused);
        }
        self.alu(if signed { Alu::ShiftRightSigned } else { Alu::ShiftRight }, leading, unused)
    }

    /// Stores a whole word, so it overwrites what follows with zeros. Nothing is written there yet.
    fn write_integer(&mut self, bits: Value, position: Value, size: Value, value: Value, little: bool) {
        let (base, number, unused) = (self.bytes_of(bits), self.untag(value), self.unused_bits(size));
        let mut leading = self.alu(Alu::ShiftLeft, number, unused);
        if little {
            let low = self.alu(Alu::ShiftRight, leading, unused);
            leading = self.compute(Op::SwapBytes, &[low.into()]);
        }
        if let Some(position) =
            self.ssa.as_small(position).filter(|position| position % 8 == 0 && *position < 1 << 30)
        {
            return self.effect(
                Op::Store(at((position / 8) as i32), Width::BigEndianWord),
                &[base.into(), leading.into()],
            );
        }
        let (byte, kept) = self.locate(position);
        let first = self.compute(Op::Load(INDEXED, Width::Byte), &[base.into(), byte.into()]);
        let ones = self.compute(Op::Constant(0xff00), &[]);
        let mask = self.alu(Alu::ShiftRight, ones, kept);
        let earlier = self.alu(Alu::And, first, mask);
        let (earlier, later) =
            (self.alu(Alu::ShiftLeft, earlier, immediate(56)), self.alu(Alu::ShiftRight, leading, kept));
        let window = self.alu(Alu::Or, earlier, later);
        self.effect(Op::Store(INDEXED, Width::BigEndianWord), &[base.into(), byte.into(), window.into()]);
    }

    fn copy_bytes(&mut self, cursor: Value, start: Value, size: Value) -> VReg {
        self.settle_heap();
        let (base, (byte, _), bits) = (self.field(cursor, BASE), self.locate(start), self.untag(size));
        let (source, rounded_up) = (self.alu(Alu::Add, base, byte), self.add(bits, 63));
        let words = self.alu(Alu::ShiftRight, rounded_up, immediate(6));
        let counted = self.alu(Alu::ShiftLeft, words, immediate(layout::PAYLOAD_SHIFT));
        let (header, end) =
            (self.add(counted, Kind::HeapBits.header(HEAP_DATA - 1) as i32), self.input(size));
        self.initialize(0, header.into());
        self.initialize(END, end);
        let bytes = self.alu(Alu::ShiftLeft, words, immediate(3));
        self.effect(Op::CopyBytesToHeap { to: 8 * HEAP_DATA as i32 }, &[source.into(), bytes.into()]);
        let copy = self.claim(HEAP_DATA, layout::BOXED);
        self.effect(Op::AdvanceHeap, &[bytes.into()]);
        copy
    }
}
