//! Arithmetic on unboxed 64-bit integers.

use purlin_ssa::{self as ssa, Value, WordOp};
use purlin_term::layout::{self, Kind};
use regalloc2::VReg;

use super::Lowering;
use crate::lir::*;

impl Lowering<'_> {
    pub(super) fn on_words(&mut self, value: Value, op: ssa::Op, args: &[Value]) -> Option<VReg> {
        Some(match op {
            ssa::Op::Word { op } => self.word_arithmetic(op, args[0], args[1]),
            ssa::Op::SmallToWord => self.untag(args[0]),
            ssa::Op::WordToSmall => {
                let number = self.register(args[0]);
                self.tag(value, number)
            }
            ssa::Op::UnboxWord => {
                let integer = self.register(args[0]);
                self.compute(Op::UnboxWord, &[integer.into()])
            }
            // Building the large form in any case saves a branch that could not be predicted.
            ssa::Op::BoxWord => {
                let number = self.register(args[0]);
                self.initialize(0, Input::Immediate(Kind::PositiveBig.header(1) as i32));
                self.initialize(1, number.into());
                let large = self.claim(2, layout::BOXED);
                self.compute(Op::SmallOr, &[number.into(), large.into()])
            }
            _ => return None,
        })
    }

    fn word_arithmetic(&mut self, op: WordOp, left: Value, right: Value) -> VReg {
        let alu = match op {
            WordOp::Add => Alu::Add,
            WordOp::Subtract => Alu::Subtract,
            WordOp::Multiply => Alu::Multiply,
            WordOp::And if self.ssa.as_word(right) == Some(u64::MAX) => return self.register(left),
            WordOp::And => Alu::And,
            WordOp::Or => Alu::Or,
            WordOp::Xor => Alu::Xor,
            WordOp::ShiftLeft => Alu::ShiftLeft,
            WordOp::ShiftRight => Alu::ShiftRight,
            WordOp::MultiplyHigh | WordOp::Divide | WordOp::Remainder => {
                let inputs = self.all_in_registers(&[left, right]);
                let divide = Op::Divide { remainder: op == WordOp::Remainder, signed: false };
                return self.compute(
                    if op == WordOp::MultiplyHigh { Op::MultiplyHigh { signed: false } } else { divide },
                    &inputs,
                );
            }
        };
        let (left, right) = (self.register(left), self.input(right));
        self.alu(alu, left, right)
    }
}
