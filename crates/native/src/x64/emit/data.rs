//! Arithmetic, loads and stores.

use purlin_ssa::FloatOp;
use purlin_term::layout::{self, Kind};
use purlin_vm::native::RelocationKind;

use super::conditions::header_of;
use super::{Arg, Emitter, Placed};
use crate::lir::{Address, Alu, OnOverflow, Op, Width};
use crate::x64::assembler::*;
use crate::x64::convention::{FLOAT_SCRATCH, HEAP, SCRATCH};

/// An immediate that needs all four bytes, for a relocation to replace.
const WIDE_PLACEHOLDER: i32 = i32::MAX;
/// Vector copies stall on words that were just stored singly, so only long runs use them.
const SHORTEST_VECTOR_COPY: u32 = 8;

fn address(Address { offset, scale }: Address, args: &[Arg]) -> Place {
    if scale == 0 {
        memory(args[0].reg(), offset)
    } else {
        indexed(args[0].reg(), args[1].reg(), scale, offset)
    }
}

/// As an address, the small integer with this number.
fn tagged(number: Reg) -> Place {
    Place::Memory { base: None, index: Some((number, 8)), offset: layout::SMALL as i32 }
}

fn field(object: Reg, index: i32) -> Place {
    memory(object, 8 * index - layout::BOXED as i32)
}

impl<'a> Emitter<'a> {
    pub(super) fn basic(&mut self, op: Basic, left: Place, right: Arg) {
        match right {
            Arg::Immediate(value) => self.asm.basic_immediate(op, left, value),
            Arg::Atom(atom) => {
                self.asm.basic_immediate(op, left, WIDE_PLACEHOLDER);
                self.asm.relocate(RelocationKind::Absolute32, atom);
            }
            register => self.asm.wide(&[(op as u8) << 3 | 1], register.reg(), left),
        }
    }

    fn assign(&mut self, to: Place, value: Arg) {
        match value {
            Arg::Immediate(value) => self.asm.store_immediate(to, value),
            Arg::Atom(atom) => {
                self.asm.store_immediate(to, WIDE_PLACEHOLDER);
                self.asm.relocate(RelocationKind::Absolute32, atom);
            }
            Arg::Reg(register) => self.asm.store(to, register),
            Arg::Float(register) => self.asm.double(0x11, register, 0, to),
        }
    }

    fn float_constant(&mut self, to: Reg, bits: u64) {
        self.asm.constant(SCRATCH, bits);
        self.asm.vex((Prefix::X66, 1, true, 0x6e), to, 0, SCRATCH);
    }

    pub(super) fn data(&mut self, placed: &Placed<'a>) {
        let (output, args, asm) = (placed.output.reg(), &placed.args[..], &mut self.asm);
        let is_float = matches!(placed.output, Arg::Float(_));
        match placed.inst.op {
            Op::Constant(bits) if is_float => self.float_constant(output, bits),
            Op::Constant(word) => asm.constant(output, word),
            Op::Symbol(symbol) => asm.symbol(output, symbol),
            Op::Alu(op, on_overflow) => self.alu(op, on_overflow, placed),
            Op::MultiplyHigh { signed } => asm.wide(&[0xf7], 4 + Reg::from(signed), args[1].reg()),
            Op::UnboxWord => {
                asm.load(SCRATCH, args[0].reg());
                asm.shift(Shift::Right, SCRATCH, layout::TAG_BITS as u8);
                asm.test_bits(args[0].reg(), layout::SMALL as u8);
                asm.skip_if(!Flag::EQUAL, |asm| asm.load(SCRATCH, field(args[0].reg(), 1)));
                asm.load(output, SCRATCH);
            }
            Op::SmallOr => {
                asm.load(SCRATCH, args[0].reg());
                asm.shift(Shift::Right, SCRATCH, layout::MAX_SMALL.count_ones() as u8);
                asm.lea(SCRATCH, tagged(args[0].reg()));
                asm.move_if(!Flag::EQUAL, SCRATCH, args[1].reg());
                asm.load(output, SCRATCH);
            }
            Op::NearTail => {
                let tail = memory(args[0].reg(), 8 - layout::CONS as i32);
                asm.lea(SCRATCH, memory(args[0].reg(), 16));
                asm.basic(Basic::Cmp, SCRATCH, tail);
                asm.skip_if(Flag::EQUAL, |asm| asm.load(SCRATCH, tail));
                asm.load(output, SCRATCH);
            }
            Op::MapSize => {
                // A small map has one word besides its values, and a large one has its size first.
                asm.load(SCRATCH, header_of(args[0].reg()));
                asm.shift(Shift::Right, SCRATCH, layout::PAYLOAD_SHIFT as u8);
                asm.lea(
                    SCRATCH,
                    Place::Memory { base: None, index: Some((SCRATCH, 8)), offset: layout::SMALL as i32 - 8 },
                );
                asm.compare_byte(header_of(args[0].reg()), Kind::FlatMap.byte());
                asm.skip_if(Flag::EQUAL, |asm| asm.load(SCRATCH, field(args[0].reg(), 1)));
                asm.load(output, SCRATCH);
            }
            Op::Divide { signed, .. } => {
                asm.load(SCRATCH, args[1].reg());
                if signed {
                    asm.raw(&[0x48, 0x99])
                } else {
                    asm.constant(RDX, 0)
                }
                asm.wide(&[0xf7], 6 + Reg::from(signed), SCRATCH);
            }
            Op::Tag => asm.lea(output, tagged(args[0].reg())),
            Op::SwapBytes => asm.raw(&[0x48 | output >> 3, 0x0f, 0xc8 | output & 7]),
            Op::AddressOf(at) => asm.lea(output, address(at, args)),
            Op::Load(at, _) if is_float => asm.double(0x10, output, 0, address(at, args)),
            Op::Load(at, Width::Word) => asm.load(output, address(at, args)),
            Op::Load(at, Width::Half) => asm.narrow(&[0x8b], output, address(at, args)),
            Op::Load(at, Width::Byte) => asm.narrow(&[0x0f, 0xb6], output, address(at, args)),
            Op::Load(at, Width::BigEndianWord) => asm.wide(&[0x0f, 0x38, 0xf0], output, address(at, args)),
            Op::Store(at, Width::BigEndianWord) => {
                asm.wide(&[0x0f, 0x38, 0xf1], args[args.len() - 1].reg(), address(at, args))
            }
            Op::Store(at, _) => self.assign(address(at, args), args[args.len() - 1]),
            Op::CopyToHeap { from, to, words } => self.copy_to_heap(args[0].reg(), from, to, words),
            Op::CopyBytesToHeap { to } => {
                // Through the float scratch register, as the other one counts.
                asm.load(SCRATCH, args[1].reg());
                let again = asm.here();
                asm.basic_immediate(Basic::Sub, SCRATCH, 8);
                asm.skip_if(Flag::SIGN, |asm| {
                    asm.double(0x10, FLOAT_SCRATCH, 0, indexed(args[0].reg(), SCRATCH, 1, 0));
                    asm.double(0x11, FLOAT_SCRATCH, 0, indexed(HEAP, SCRATCH, 1, to));
                    asm.jump_if(!Flag::EQUAL, again);
                });
            }
            Op::ViewField(offset) => {
                self.assign(SCRATCH.into(), args[1]);
                self.asm.compare_byte(header_of(args[0].reg()), Kind::HeapBits.byte());
                self.asm.skip_if(Flag::EQUAL, |asm| asm.load(SCRATCH, memory(args[0].reg(), offset)));
                self.asm.load(output, SCRATCH);
            }
            Op::MapSearch { is_dense } => {
                self.map_search(output, args[0].reg(), args[1].reg(), args[2], is_dense)
            }
            Op::AdvanceHeap => self.basic(Basic::Add, HEAP.into(), args[0]),
            Op::Float(op) => self.float(op, output, args),
            Op::IntToFloat => {
                // Clearing it first ends the dependence on what it held.
                asm.vex((Prefix::None, 1, false, 0x57), output, output, output);
                asm.vex((Prefix::F2, 1, true, 0x2a), output, output, args[0].reg());
            }
            Op::Reinterpret if is_float => asm.vex((Prefix::X66, 1, true, 0x6e), output, 0, args[0].reg()),
            Op::Reinterpret => asm.vex((Prefix::X66, 1, true, 0x7e), args[0].reg(), 0, output),
            Op::FloatToInt => asm.vex((Prefix::F2, 1, true, 0x2c), output, 0, args[0].reg()),
            _ => unreachable!("control instructions are emitted by the caller"),
        }
    }

    fn copy_to_heap(&mut self, source: Reg, from: i32, to: i32, words: u32) {
        let in_pairs = if words >= SHORTEST_VECTOR_COPY { words as i32 & !1 } else { 0 };
        for word in (0..in_pairs).step_by(2) {
            self.asm.vex((Prefix::None, 1, false, 0x10), FLOAT_SCRATCH, 0, memory(source, from + 8 * word));
            self.asm.vex((Prefix::None, 1, false, 0x11), FLOAT_SCRATCH, 0, memory(HEAP, to + 8 * word));
        }
        for word in in_pairs..words as i32 {
            self.asm.load(SCRATCH, memory(source, from + 8 * word));
            self.asm.store(memory(HEAP, to + 8 * word), SCRATCH);
        }
    }

    /// Counts down from the last key. A map's values start one word later than its tuple's keys.
    fn map_search(&mut self, output: Reg, map: Reg, keys: Reg, key: Arg, is_dense: bool) {
        let (word, done) = (|index: i32| 8 * index - layout::BOXED as i32, self.asm.label());
        let (found, search) = (self.asm.label(), self.asm.label());
        if is_dense {
            // The distance from the first key, as the header of a tuple that would end with this one.
            self.assign(SCRATCH.into(), key);
            self.asm.basic(Basic::Sub, SCRATCH, field(keys, 1));
            self.asm.shift(Shift::Left, SCRATCH, (layout::PAYLOAD_SHIFT - layout::TAG_BITS) as u8);
            self.asm.basic_immediate(Basic::Add, SCRATCH, Kind::Tuple.header(1) as i32);
            self.asm.basic(Basic::Cmp, SCRATCH, header_of(keys));
            self.asm.jump_if(Flag::ABOVE, search);
            self.asm.shift(Shift::Right, SCRATCH, layout::PAYLOAD_SHIFT as u8);
            self.basic(Basic::Cmp, indexed(keys, SCRATCH, 8, word(0)), key);
            self.asm.jump_if(Flag::EQUAL, found);
        }
        self.asm.place(search);
        self.asm.load(SCRATCH, header_of(keys));
        self.asm.shift(Shift::Right, SCRATCH, layout::PAYLOAD_SHIFT as u8);
        self.asm.basic_immediate(Basic::Add, SCRATCH, 1);
        let again = self.asm.here();
        self.asm.basic_immediate(Basic::Sub, SCRATCH, 1);
        self.asm.jump_if(Flag::EQUAL, done);
        self.basic(Basic::Cmp, indexed(keys, SCRATCH, 8, word(0)), key);
        self.asm.jump_if(!Flag::EQUAL, again);
        self.asm.place(found);
        self.asm.load(SCRATCH, indexed(map, SCRATCH, 8, word(1)));
        self.asm.place(done);
        self.asm.load(output, SCRATCH);
    }

    fn float(&mut self, op: FloatOp, output: Reg, args: &[Arg]) {
        let (left, right) = (args[0].reg(), args[args.len() - 1].reg());
        let opcode = match op {
            FloatOp::Add => 0x58,
            FloatOp::Subtract => 0x5c,
            FloatOp::Multiply => 0x59,
            FloatOp::Divide => 0x5e,
            FloatOp::SquareRoot => 0x51,
            FloatOp::Negate | FloatOp::Absolute => {
                self.float_constant(FLOAT_SCRATCH, 1 << 63);
                let exclusive_or_else_clear = if op == FloatOp::Negate { 0x57 } else { 0x55 };
                return self.asm.vex(
                    (Prefix::None, 1, false, exclusive_or_else_clear),
                    output,
                    FLOAT_SCRATCH,
                    left,
                );
            }
        };
        self.asm.double(opcode, output, left, right);
    }

    fn alu(&mut self, op: Alu, on_overflow: OnOverflow, placed: &Placed<'a>) {
        let (output, left, right) = (placed.output.reg(), placed.args[0].reg(), placed.args[1]);
        let mut undo = None;
        let is_kept = placed.kept.iter().any(|&kept| {
            super::slot(kept) == Place::Reg(output)
                && kept.as_reg().is_some_and(|kept| kept.class() == regalloc2::RegClass::Int)
        });
        // The result is worked out where it harms neither the right operand nor what an exit needs.
        let work = match (op, right) {
            (Alu::Add | Alu::Subtract, Arg::Immediate(amount)) if is_kept && output == left => {
                undo = Some((if op == Alu::Add { Basic::Sub } else { Basic::Add }, output, amount));
                output
            }
            (_, Arg::Reg(right)) if right == output && right != left && on_overflow != OnOverflow::Wrap => {
                SCRATCH
            }
            _ if is_kept => SCRATCH,
            _ => output,
        };
        self.operate(op, on_overflow == OnOverflow::Wrap, work, left, right);
        match on_overflow {
            OnOverflow::Wrap => (),
            OnOverflow::Exit => {
                let exit = self.exit(placed, undo);
                self.asm.jump_if(Flag::OVERFLOW, exit);
            }
            OnOverflow::Zero | OnOverflow::ZeroElseTag => {
                if on_overflow == OnOverflow::ZeroElseTag {
                    self.asm.lea(work, memory(work, layout::SMALL as i32));
                }
                self.asm.skip_if(!Flag::OVERFLOW, |asm| asm.constant(work, 0));
            }
        }
        self.asm.load(output, work);
    }

    fn operate(&mut self, op: Alu, ignores_flags: bool, output: Reg, left: Reg, right: Arg) {
        let shift = |shift: Shift, prefix: Prefix, asm: &mut Assembler| match right {
            Arg::Immediate(amount) => asm.shift(shift, output, amount as u8 & 63),
            amount => asm.vex((prefix, 2, true, 0xf7), output, amount.reg(), left),
        };
        match (op, right) {
            (Alu::Add, Arg::Reg(right)) if ignores_flags => {
                return self.asm.lea(output, indexed(left, right, 1, 0));
            }
            (Alu::Add, Arg::Immediate(amount)) if ignores_flags => {
                return self.asm.lea(output, memory(left, amount));
            }
            (Alu::Subtract, Arg::Immediate(amount)) if ignores_flags && amount != i32::MIN => {
                return self.asm.lea(output, memory(left, -amount));
            }
            (Alu::Multiply, Arg::Immediate(factor)) => {
                self.asm.wide(&[0x69], output, left);
                return self.asm.raw(&factor.to_le_bytes());
            }
            (Alu::ShiftLeft | Alu::ShiftRight | Alu::ShiftRightSigned, Arg::Reg(_)) => (),
            _ => self.asm.load(output, left),
        }
        match op {
            Alu::Add => self.basic(Basic::Add, output.into(), right),
            Alu::Subtract => self.basic(Basic::Sub, output.into(), right),
            Alu::And => self.basic(Basic::And, output.into(), right),
            Alu::Or => self.basic(Basic::Or, output.into(), right),
            Alu::Xor => self.basic(Basic::Xor, output.into(), right),
            Alu::Multiply => self.asm.wide(&[0x0f, 0xaf], output, right.reg()),
            Alu::ShiftLeft => shift(Shift::Left, Prefix::X66, &mut self.asm),
            Alu::ShiftRight => shift(Shift::Right, Prefix::F2, &mut self.asm),
            Alu::ShiftRightSigned => shift(Shift::RightSigned, Prefix::F3, &mut self.asm),
            Alu::Min | Alu::Max => {
                self.asm.basic(Basic::Cmp, output, right.reg());
                self.asm.move_if(
                    if op == Alu::Min { Flag::GREATER } else { Flag::LESS },
                    output,
                    right.reg(),
                );
            }
        }
    }
}
