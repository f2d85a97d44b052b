//! Arithmetic on tagged small integers, which are eight times their value plus one.

use purlin_ssa::{IntOp, Overflow, Repr, Value};
use purlin_term::layout::{SMALL, TAG_BITS, TAG_MASK};
use purlin_vm::native::SiteKind;
use regalloc2::VReg;

use super::{Lowering, at};
use crate::lir::*;

const TAG: i32 = SMALL as i32;

impl Lowering<'_> {
    pub(super) fn alu(&mut self, op: Alu, left: VReg, right: impl Into<Input>) -> VReg {
        self.compute(Op::Alu(op, OnOverflow::Wrap), &[left.into(), right.into()])
    }

    pub(super) fn add(&mut self, left: VReg, amount: i32) -> VReg {
        self.compute(Op::AddressOf(at(amount)), &[left.into()])
    }

    fn checked(&mut self, op: Alu, overflow: Overflow, left: VReg, right: Input) -> VReg {
        let (on_overflow, state) = match overflow {
            Overflow::Exits => (OnOverflow::Exit, self.exit_state(SiteKind::GuessedWrong)),
            Overflow::Fails => (OnOverflow::Zero, None),
            Overflow::Impossible | Overflow::Wraps => (OnOverflow::Wrap, None),
        };
        let output = self.new_register(Repr::Term);
        self.push(Op::Alu(op, on_overflow), Some(output), &[left.into(), right], state);
        output
    }

    pub(super) fn untag(&mut self, value: Value) -> VReg {
        if let Some(number) = self.ssa.as_small(value) {
            return self.compute(Op::Constant(number as u64), &[]);
        }
        self.untagged.get(&value).copied().unwrap_or_else(|| {
            let tagged = self.register(value);
            self.alu(Alu::ShiftRightSigned, tagged, Input::Immediate(TAG_BITS as i32))
        })
    }

    /// The number as an operand, which may be an immediate.
    pub(super) fn untagged_input(&mut self, value: Value) -> Input {
        self.ssa
            .as_small(value)
            .map(|number| self.word(number as u64))
            .unwrap_or_else(|| self.untag(value).into())
    }

    /// Makes `value` from a number that is known to be small.
    pub(super) fn tag(&mut self, value: Value, number: VReg) -> VReg {
        self.untagged.insert(value, number);
        self.compute(Op::Tag, &[number.into()])
    }

    pub(super) fn tag_checked(&mut self, number: VReg, overflow: Overflow) -> VReg {
        self.tagged_product(number, Input::Immediate(1 << TAG_BITS), overflow)
    }

    /// One of the factors already has the three zero bits of a tag.
    fn tagged_product(&mut self, left: VReg, right: Input, overflow: Overflow) -> VReg {
        if overflow == Overflow::Fails {
            return self.compute(Op::Alu(Alu::Multiply, OnOverflow::ZeroElseTag), &[left.into(), right]);
        }
        let product = match right {
            Input::Immediate(factor)
                if overflow != Overflow::Exits && factor.count_ones() == 1 && factor > 0 =>
            {
                self.alu(Alu::ShiftLeft, left, Input::Immediate(factor.trailing_zeros() as i32))
            }
            _ => self.checked(Alu::Multiply, overflow, left, right),
        };
        self.add(product, TAG)
    }

    /// Eight times the number.
    fn without_tag(&mut self, value: Value) -> Input {
        self.ssa
            .as_small(value)
            .map(|number| self.word((number << TAG_BITS) as u64))
            .unwrap_or_else(|| self.scaled(value).into())
    }

    fn scaled(&mut self, value: Value) -> VReg {
        let tagged = self.register(value);
        self.add(tagged, -TAG)
    }

    pub(super) fn integer(
        &mut self,
        value: Value,
        op: IntOp,
        overflow: Overflow,
        mut left: Value,
        mut right: Value,
    ) -> VReg {
        if self.ssa.is_constant(left)
            && matches!(op, IntOp::Add | IntOp::Multiply | IntOp::And | IntOp::Or | IntOp::Xor)
        {
            (left, right) = (right, left);
        }
        let is_checked = matches!(overflow, Overflow::Exits | Overflow::Fails);
        match op {
            IntOp::Add if !is_checked && !self.ssa.is_constant(right) => {
                let inputs = self.all_in_registers(&[left, right]);
                self.compute(Op::AddressOf(Address { offset: -TAG, scale: 1 }), &inputs)
            }
            IntOp::Add | IntOp::Subtract | IntOp::Xor => {
                let (left, right) = (self.register(left), self.without_tag(right));
                let op = match op {
                    IntOp::Add => Alu::Add,
                    IntOp::Subtract => Alu::Subtract,
                    _ => Alu::Xor,
                };
                self.checked(op, overflow, left, right)
            }
            IntOp::And | IntOp::Or | IntOp::Min | IntOp::Max => {
                // A mask clears the two upper tag bits anyway.
                let rough = self.low_bits_unknown.get(&left).copied().filter(|_| op == IntOp::And);
                let left = rough.unwrap_or_else(|| self.register(left));
                let (op, right) = match op {
                    IntOp::And => (Alu::And, self.input(right)),
                    IntOp::Or => (Alu::Or, self.input(right)),
                    IntOp::Min => (Alu::Min, self.register(right).into()),
                    _ => (Alu::Max, self.register(right).into()),
                };
                self.alu(op, left, right)
            }
            IntOp::Multiply => {
                let (left, right) = (self.scaled(left), self.untagged_input(right));
                self.tagged_product(left, right, overflow)
            }
            IntOp::ShiftLeft => {
                let (left, amount) = (self.scaled(left), self.untagged_input(right));
                if !is_checked {
                    let shifted = self.alu(Alu::ShiftLeft, left, amount);
                    return self.add(shifted, TAG);
                }
                let factor = self
                    .ssa
                    .as_small(right)
                    .map(|amount| self.word(1 << amount.clamp(0, 62)))
                    .unwrap_or_else(|| {
                        let one = self.compute(Op::Constant(1), &[]);
                        self.alu(Alu::ShiftLeft, one, amount).into()
                    });
                self.tagged_product(left, factor, overflow)
            }
            IntOp::ShiftRight => {
                let (left, amount) = (self.register(left), self.untagged_input(right));
                let shifted = self.alu(Alu::ShiftRightSigned, left, amount);
                let rough = self.alu(Alu::Or, shifted, Input::Immediate(TAG));
                self.low_bits_unknown.insert(value, rough);
                self.alu(Alu::And, rough, Input::Immediate(!(TAG_MASK as i32) | TAG))
            }
            IntOp::Divide | IntOp::Remainder => {
                self.division(value, op == IntOp::Remainder, overflow, left, right)
            }
        }
    }

    fn division(
        &mut self,
        value: Value,
        remainder: bool,
        overflow: Overflow,
        left: Value,
        right: Value,
    ) -> VReg {
        let dividend = self.untag(left);
        let result = match self.ssa.as_small(right).filter(|&divisor| divisor > 1) {
            Some(divisor) => {
                let quotient = self.divide_by(dividend, divisor as u64);
                let divisor = self.word(divisor as u64);
                let whole = self.alu(Alu::Multiply, quotient, divisor);
                if remainder { self.alu(Alu::Subtract, dividend, whole) } else { quotient }
            }
            None => {
                let divisor = self.untag(right);
                self.compute(Op::Divide { remainder, signed: true }, &[dividend.into(), divisor.into()])
            }
        };
        if overflow == Overflow::Impossible {
            self.tag(value, result)
        } else {
            self.tag_checked(result, overflow)
        }
    }

    /// Multiplies by a reciprocal that is rounded up. A dividend has at most 60 bits of magnitude, so
    /// with 62 bits of reciprocal the error stays below `1 / divisor`; the last step rounds toward zero.
    fn divide_by(&mut self, dividend: VReg, divisor: u64) -> VReg {
        let (reciprocal, excess) = reciprocal_of(divisor);
        let scaled =
            if excess < 0 { self.alu(Alu::ShiftLeft, dividend, Input::Immediate(-excess)) } else { dividend };
        let reciprocal = self.compute(Op::Constant(reciprocal), &[]);
        let high = self.compute(Op::MultiplyHigh { signed: true }, &[reciprocal.into(), scaled.into()]);
        let floor = self.alu(Alu::ShiftRightSigned, high, Input::Immediate(excess.max(0)));
        let is_negative = self.alu(Alu::ShiftRight, dividend, Input::Immediate(63));
        self.alu(Alu::Add, floor, is_negative)
    }
}

/// The reciprocal, and by how many bits it is scaled beyond the 64 that a product's high word drops.
fn reciprocal_of(divisor: u64) -> (u64, i32) {
    let shift = (divisor - 1).ilog2() + 62;
    (((1u128 << shift) / u128::from(divisor) + 1) as u64, shift as i32 - 64)
}

#[cfg(test)]
mod tests {
    use purlin_term::layout::{MAX_SMALL, MIN_SMALL};

    #[test]
    fn a_reciprocal_divides_exactly() {
        let near_powers = (2..=60).flat_map(|power| [-1, 0, 1].map(|offset| (1 << power) + offset));
        for divisor in (2..2000).chain(near_powers).filter(|&divisor| divisor <= MAX_SMALL) {
            let (reciprocal, excess) = super::reciprocal_of(divisor as u64);
            // The error is largest around the multiples that are furthest from zero.
            let last = MAX_SMALL / divisor * divisor;
            let edges = [0, divisor, -divisor, last, -last, MAX_SMALL, MIN_SMALL];
            let dividends = edges.into_iter().flat_map(|edge| edge - 1..=edge + 1);
            for dividend in dividends.filter(|dividend| (MIN_SMALL..=MAX_SMALL).contains(dividend)) {
                let high = (i128::from(reciprocal as i64) * i128::from(dividend << (-excess).max(0))) >> 64;
                let quotient = (high as i64 >> excess.max(0)) + i64::from(dividend < 0);
                assert_eq!(quotient, dividend / divisor, "{dividend} div {divisor}");
            }
        }
    }
}
