//! Arithmetic, specialized to the numbers that the interpreter has seen.

use purlin_ssa::{FloatOp, IntOp, Kinds, Op, Overflow, Reason, Repr, Test, Value};
use purlin_vm::code::bytecode;
use purlin_vm::code::profile::{Forms, RESULT, Seen};

use super::Builder;
use super::control::Rare;

const LONGEST_SHIFT: usize = 59;

impl Builder {
    /// What a value is known to be, or else what may be guessed from a slot of the instruction's profile.
    pub(super) fn seen(&self, value: Value, slot: usize) -> Seen {
        match self.type_of(value).kinds {
            Kinds::SMALL => Seen::SMALL,
            Kinds::FLOAT => Seen::FLOAT,
            kinds if !kinds.overlaps(Kinds::SMALL | Kinds::FLOAT) => Seen::OTHER,
            _ => self.profiled(slot),
        }
    }

    fn profiled(&self, slot: usize) -> Seen {
        self.forms(slot).seen()
    }

    pub(super) fn forms(&self, slot: usize) -> Forms {
        if self.effort.speculate { self.instruction().profile.forms(slot) } else { Forms::ANYTHING }
    }

    /// An operation on small integers that is known to give one.
    pub(super) fn exact(&mut self, op: IntOp, left: Value, right: Value) -> Value {
        self.emit(Op::Int { op, overflow: Overflow::Impossible }, &[left, right])
    }

    pub(super) fn exact_by(&mut self, op: IntOp, left: Value, right: usize) -> Value {
        let right = self.small(right);
        self.exact(op, left, right)
    }

    /// The inline part of a binary operator, unless it has only met what its helper handles.
    pub(super) fn arithmetic(
        &mut self,
        on_integers: Option<IntOp>,
        on_floats: Option<FloatOp>,
        operands: [Value; 2],
        slots: [usize; 2],
    ) -> Option<Value> {
        let seen = [0, 1].map(|side| self.seen(operands[side], slots[side]));
        if let Some(op) = on_floats
            && (on_integers.is_none() || seen.contains(&Seen::FLOAT))
            && seen.iter().all(|seen| seen.within(Seen::SMALL | Seen::FLOAT))
        {
            let floats = [0, 1].map(|side| self.unboxed_number(operands[side], seen[side]));
            let result = self.float_operation(op, &floats);
            return Some(self.emit(Op::Box, &[result]));
        }
        let op = on_integers
            .filter(|_| operands.iter().all(|&operand| self.type_of(operand).kinds.overlaps(Kinds::SMALL)))?;
        if seen.contains(&Seen::OTHER)
            && operands.iter().any(|&operand| self.ssa[operand].op.can_be_rebuilt())
        {
            return None;
        }
        if let Some(on_floats) = on_floats
            .filter(|_| self.effort.speculate && seen.iter().all(|seen| !seen.within(Seen(!Seen::FLOAT.0))))
        {
            self.floats_aside(on_floats, operands);
        }
        // Guessing at code that has never run would only get it compiled again.
        let has_run = self.instruction().profile.counts() != (0, 0) || self.effort.generation == 0;
        let is_always_small = has_run && (seen[0] | seen[1] | self.profiled(RESULT)).within(Seen::SMALL);
        for operand in operands {
            if is_always_small {
                self.guess(operand, Kinds::SMALL)
            } else {
                self.usually(true, Test::is(Kinds::SMALL), &[operand])
            }
        }
        let (zero, longest) = (self.small(0), self.small(LONGEST_SHIFT));
        match op {
            IntOp::Divide | IntOp::Remainder => {
                self.guard(Reason::Error, false, Test::Same, &[operands[1], zero])
            }
            IntOp::ShiftLeft | IntOp::ShiftRight => {
                self.usually(false, Test::Less, &[operands[1], zero]);
                self.usually(false, Test::Less, &[longest, operands[1]]);
            }
            _ => (),
        }
        let overflow = match op {
            IntOp::And | IntOp::Or | IntOp::Xor | IntOp::Remainder | IntOp::ShiftRight => {
                Overflow::Impossible
            }
            _ if is_always_small => Overflow::Exits,
            _ => Overflow::Fails,
        };
        let result = self.emit(Op::Int { op, overflow }, &operands);
        self.usually(true, Test::Succeeded, &[result]);
        self.expects_small = is_always_small;
        Some(result)
    }

    /// Gives the instruction its result on a path of its own where both operands are floats.
    fn floats_aside(&mut self, op: FloatOp, operands: [Value; 2]) {
        let others = operands.map(|value| self.fork(true, Test::is(Kinds::FLOAT), &[value], Rare::Neither));
        let floats = operands.map(|value| self.emit(Op::Unbox, &[value]));
        let result = self.float_operation(op, &floats);
        let (boxed, block) = (self.emit(Op::Box, &[result]), self.leave_block());
        self.other_results.extend(block.map(|block| (block, boxed)));
        self.rejoin(others.into_iter().flatten());
    }

    /// Unboxes or converts a number, and raises on anything else.
    pub(super) fn unboxed_number(&mut self, number: Value, seen: Seen) -> Value {
        let mut arms = Vec::new();
        for (class, kinds, op) in
            [(Seen::FLOAT, Kinds::FLOAT, Op::Unbox), (Seen::SMALL, Kinds::SMALL, Op::IntToFloat)]
        {
            if seen == class || class == Seen::SMALL && seen.within(Seen::SMALL | Seen::FLOAT) {
                self.guess(number, kinds);
                let float = self.emit(op, &[number]);
                if arms.is_empty() {
                    return float;
                }
                arms.push((self.leave_block(), float));
                return self.merge_values(arms, Repr::Float);
            }
            if seen != Seen::SMALL {
                let other = self.fork(true, Test::is(kinds), &[number], Rare::Neither);
                let float = self.emit(op, &[number]);
                arms.push((self.leave_block(), float));
                self.rejoin(other);
            }
        }
        let boxed = self.call_erlang("float", &[number]);
        let float = self.emit(Op::Unbox, &[boxed]);
        arms.push((self.leave_block(), float));
        self.merge_values(arms, Repr::Float)
    }

    pub(super) fn float_operation(&mut self, op: FloatOp, operands: &[Value]) -> Value {
        let result = self.emit(Op::Float { op }, operands);
        if !matches!(op, FloatOp::Negate | FloatOp::Absolute) {
            self.guard(Reason::Error, true, Test::Finite, &[result]);
        }
        result
    }

    pub(super) fn float_instruction(&mut self, op: bytecode::FloatOp, operands: [Value; 2]) -> Value {
        match op {
            bytecode::FloatOp::Add => self.float_operation(FloatOp::Add, &operands),
            bytecode::FloatOp::Subtract => self.float_operation(FloatOp::Subtract, &operands),
            bytecode::FloatOp::Multiply => self.float_operation(FloatOp::Multiply, &operands),
            bytecode::FloatOp::Divide => self.float_operation(FloatOp::Divide, &operands),
            bytecode::FloatOp::Negate => self.float_operation(FloatOp::Negate, &operands[..1]),
        }
    }

    /// The inline part of a BIF on one number.
    pub(super) fn unary_arithmetic(&mut self, name: &str, number: Value) -> Option<Value> {
        let seen = self.seen(number, 0);
        let on_float = |builder: &mut Builder, op| {
            let float = builder.unboxed_number(number, seen);
            let result = builder.float_operation(op, &[float]);
            Some(builder.emit(Op::Box, &[result]))
        };
        let is_plain = seen.within(Seen::SMALL | Seen::FLOAT);
        match (name, seen) {
            ("-", Seen::FLOAT) => on_float(self, FloatOp::Negate),
            ("abs", Seen::FLOAT) => on_float(self, FloatOp::Absolute),
            ("sqrt", _) if is_plain => on_float(self, FloatOp::SquareRoot),
            ("-" | "bnot", _) => {
                let left = self.ssa.small(if name == "-" { 0 } else { -1 });
                self.arithmetic(Some(IntOp::Subtract), None, [left, number], [0, 0])
            }
            ("float", _) if is_plain => {
                let float = self.unboxed_number(number, seen);
                Some(self.emit(Op::Box, &[float]))
            }
            ("trunc", Seen::FLOAT) if self.profiled(RESULT) == Seen::SMALL => {
                let float = self.unboxed_number(number, seen);
                Some(self.emit(Op::Truncate, &[float]))
            }
            ("abs", Seen::SMALL) if self.profiled(RESULT) == Seen::SMALL => {
                self.guess(number, Kinds::SMALL);
                let zero = self.small(0);
                let positive = self.fork(true, Test::Less, &[number, zero], Rare::Neither);
                let negated =
                    self.emit(Op::Int { op: IntOp::Subtract, overflow: Overflow::Exits }, &[zero, number]);
                let negative = self.leave_block();
                Some(self.merge_values([(negative, negated), (positive, number)], Repr::Term))
            }
            _ => None,
        }
    }
}
