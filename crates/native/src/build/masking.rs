//! Arithmetic whose result is masked at once, as in `(Hash * Prime + Byte) band 16#ffffffff`.
//! The high bits are never looked at, so it wraps around instead of making a big integer.

use purlin_ssa::{IntOp, Kinds, Op, Overflow};
use purlin_term::Term;
use purlin_vm::code::bytecode::{self, Bank, Operand};
use purlin_vm::code::profile::{RESULT, Seen};

use super::Builder;
use super::helpers::operator;

const LONGEST_CHAIN: usize = 4;

struct Step {
    op: IntOp,
    operands: [Operand; 2],
    dst: Operand,
}

impl Builder {
    fn small_constant(&self, operand: Operand) -> Option<i64> {
        Some(operand)
            .filter(|operand| operand.bank() == Bank::Constant)
            .and_then(|operand| self.now.code.constants[operand.index()].as_small())
    }

    /// The instruction at `position`, if its low bits depend only on those of operands that have been
    /// small or are the `previous` step's result, which nothing else uses.
    fn step_at(&self, position: usize, previous: Option<&Step>) -> Option<Step> {
        let instruction = self.now.code.instructions.get(position)?;
        let bytecode::Op::Helper { bif, arguments, dst, .. } = instruction.op else { return None };
        let (op, operands) = (
            operator(bif.name).filter(|_| bif.module == "erlang")?.0?,
            <[Operand; 2]>::try_from(&self.now.code.operands[arguments.range()]).ok()?,
        );
        let wraps = match op {
            IntOp::ShiftLeft => {
                self.small_constant(operands[1]).is_some_and(|amount| (0..60).contains(&amount))
            }
            _ => matches!(
                op,
                IntOp::Add | IntOp::Subtract | IntOp::Multiply | IntOp::And | IntOp::Or | IntOp::Xor
            ),
        };
        let carried = previous.map(|previous| previous.dst);
        let is_usable =
            |side: usize| Some(operands[side]) == carried || instruction.profile.seen(side) == Seen::SMALL;
        let is_last_use = |carried: Operand| {
            let is_dead = carried == dst
                || carried.bank() == Bank::X && !self.now.flow.live[position + 1].x.has(carried.index());
            operands.contains(&carried) && is_dead && !self.now.flow.is_merge[position]
        };
        (wraps && is_usable(0) && is_usable(1) && carried.is_none_or(is_last_use)).then_some(Step {
            op,
            operands,
            dst,
        })
    }

    /// Translates such a chain if one starts here and has been seen to overflow, and says whether it did.
    pub(super) fn masked_chain(&mut self) -> bool {
        let start = self.now.position as usize;
        let is_mask = |step: &Step| {
            step.op == IntOp::And && self.small_constant(step.operands[1]).is_some_and(|mask| mask >= 0)
        };
        let mut steps: Vec<Step> = Vec::new();
        while !steps.last().is_some_and(is_mask) {
            match self.step_at(start + steps.len(), steps.last()).filter(|_| steps.len() < LONGEST_CHAIN) {
                Some(step) => steps.push(step),
                None => return false,
            }
        }
        let overflows =
            |index: usize| self.now.code.instructions[start + index].profile.seen(RESULT) != Seen::SMALL;
        if !self.effort.speculate || !(0..steps.len()).any(overflows) {
            return false;
        }

        // No exit may come in the middle, where a register would hold a wrapped number.
        let mut inputs = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let was_set = |operand: Operand| index > 0 && steps[index - 1].dst == operand;
            inputs.push(step.operands.map(|operand| (!was_set(operand)).then(|| self.get(operand))));
        }
        inputs.iter().flatten().flatten().for_each(|&input| self.guess(input, Kinds::SMALL));
        let (mut result, nil) = (self.small(0), self.ssa.constant(Term::NIL));
        for (step, inputs) in steps.iter().zip(inputs) {
            result = self.emit(
                Op::Int { op: step.op, overflow: Overflow::Wraps },
                &inputs.map(|input| input.unwrap_or(result)),
            );
        }
        steps.iter().for_each(|step| self.now.registers.set(step.dst, nil));
        steps.last().into_iter().for_each(|last| self.now.registers.set(last.dst, result));
        self.now.position += steps.len() as u32 - 1;
        true
    }
}
