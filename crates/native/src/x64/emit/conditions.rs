//! Conditional jumps.

use purlin_term::layout::{self, Kind};
use purlin_vm::execution::offsets;

use super::{Arg, Emitter};
use crate::lir::Condition;
use crate::x64::assembler::*;
use crate::x64::convention::{CONTEXT, FLOAT_SCRATCH, HEAP, REDUCTIONS, SCRATCH};

pub fn header_of(term: Reg) -> Place {
    memory(term, -(layout::BOXED as i32))
}

impl Emitter<'_> {
    /// Jumps to `target` if the condition has this outcome.
    pub(super) fn branch_if(&mut self, condition: Condition, outcome: bool, args: &[Arg], target: Label) {
        let jump =
            |asm: &mut Assembler, holds: Flag| asm.jump_if(if outcome { holds } else { !holds }, target);
        let (Condition::HeaderByte { is_boxed, .. } | Condition::Header { is_boxed, .. }) = condition else {
            let holds = self.set_flags(condition, args);
            return jump(&mut self.asm, holds);
        };
        let on_header = |asm: &mut Assembler| {
            let holds = test_header(asm, condition, header_of(args[0].reg()));
            jump(asm, holds);
        };
        if !is_boxed {
            self.asm.test_bits(args[0].reg(), layout::BOXED as u8);
            if outcome {
                return self.asm.skip_if(Flag::EQUAL, on_header);
            }
            self.asm.jump_if(Flag::EQUAL, target);
        }
        on_header(&mut self.asm);
    }

    /// Returns the flag that is set if the condition holds.
    fn set_flags(&mut self, condition: Condition, args: &[Arg]) -> Flag {
        let compare_floats = |asm: &mut Assembler, left: Reg, right: Reg| {
            asm.vex((Prefix::X66, 1, false, 0x2e), left, 0, right)
        };
        match condition {
            Condition::IsWord => {
                // Either way, this leaves the flag that says equal if it is one.
                let (integer, done) = (args[0].reg(), self.asm.label());
                self.asm.constant(SCRATCH, 1 << 63 | layout::TAG_MASK);
                self.asm.basic(Basic::And, SCRATCH, integer);
                self.asm.basic_immediate(Basic::Cmp, SCRATCH, layout::BOXED as i32);
                self.asm.skip_if(Flag::EQUAL, |asm| {
                    asm.basic_immediate(Basic::Cmp, SCRATCH, layout::SMALL as i32);
                    asm.jump(done);
                });
                self.asm.basic_immediate(Basic::Cmp, header_of(integer), Kind::PositiveBig.header(1) as i32);
                self.asm.place(done);
            }
            Condition::Equal | Condition::Less | Condition::Greater | Condition::Below => {
                self.basic(Basic::Cmp, args[0].reg().into(), args[1])
            }
            Condition::AnyBit(bits) => self.asm.test_bits(args[0].reg(), bits),
            Condition::LowByte(byte) => self.asm.compare_byte(args[0].reg(), byte),
            Condition::FloatLess | Condition::FloatEqual => {
                compare_floats(&mut self.asm, args[1].reg(), args[0].reg())
            }
            Condition::Finite => {
                // Only a finite number less itself is a number.
                self.asm.double(0x5c, FLOAT_SCRATCH, args[0].reg(), args[0].reg());
                compare_floats(&mut self.asm, FLOAT_SCRATCH, FLOAT_SCRATCH);
            }
            Condition::HeapHasRoom(0) => {
                self.asm.basic(Basic::Cmp, HEAP, memory(CONTEXT, offsets::HEAP_LIMIT))
            }
            Condition::HeapHasRoom(words) => {
                self.asm.lea(SCRATCH, memory(HEAP, 8 * words as i32));
                self.asm.basic(Basic::Cmp, SCRATCH, memory(CONTEXT, offsets::HEAP_LIMIT));
            }
            Condition::InNursery => {
                self.asm.load(SCRATCH, args[0].reg());
                self.asm.basic(Basic::Sub, SCRATCH, memory(CONTEXT, offsets::NURSERY_START));
                self.asm.basic(Basic::Cmp, SCRATCH, memory(CONTEXT, offsets::NURSERY_BYTES));
            }
            Condition::HasTime => self.asm.basic_immediate(Basic::Sub, REDUCTIONS, 1),
            Condition::HeaderByte { .. } | Condition::Header { .. } => {
                return test_header(&mut self.asm, condition, header_of(args[0].reg()));
            }
        }
        match condition {
            Condition::Less => Flag::LESS,
            Condition::Greater | Condition::HasTime => Flag::GREATER,
            Condition::AnyBit(_) => !Flag::EQUAL,
            Condition::InNursery | Condition::Below => Flag::BELOW,
            Condition::FloatLess => Flag::ABOVE,
            Condition::Finite => !Flag::PARITY,
            Condition::HeapHasRoom(_) => !Flag::ABOVE,
            _ => Flag::EQUAL,
        }
    }
}

fn test_header(asm: &mut Assembler, condition: Condition, header: Place) -> Flag {
    match condition {
        Condition::HeaderByte { first, last, .. } if first < last => {
            asm.narrow(&[0x0f, 0xb6], SCRATCH, header);
            asm.basic_immediate(Basic::Sub, SCRATCH, first.into());
            asm.basic_immediate(Basic::Cmp, SCRATCH, (last - first).into());
            return !Flag::ABOVE;
        }
        Condition::HeaderByte { first, .. } => asm.compare_byte(header, first),
        Condition::Header { word, .. } if let Ok(word) = i32::try_from(word) => {
            asm.basic_immediate(Basic::Cmp, header, word)
        }
        Condition::Header { word, .. } => {
            asm.constant(SCRATCH, word);
            asm.basic(Basic::Cmp, SCRATCH, header);
        }
        _ => (),
    }
    Flag::EQUAL
}
