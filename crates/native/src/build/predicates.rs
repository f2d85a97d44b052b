//! Type tests and comparisons. Each goes on where it holds, and reports the blocks where it does not.

use purlin_ssa::{Block, IntOp, Kinds, Op, Reason, Test, Type, Value};
use purlin_term::{Term, order};
use purlin_vm::code::bytecode::{self, Bank, Comparison, Operand, Position, TypeTest};
use purlin_vm::code::profile::{Forms, Seen};

use super::Builder;
use super::control::Rare;
use super::structures::{Answers, Question};

/// What to do where a test does not hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Otherwise {
    /// The instruction fails.
    Fail,
    /// The block joins `failed`, as the place where the answer is false.
    Answer,
}

/// The sets of kinds that a test accepts, the likeliest first.
fn accepted(test: TypeTest) -> &'static [Kinds] {
    match test {
        TypeTest::Atom | TypeTest::Boolean => &[Kinds::ATOM],
        TypeTest::Binary | TypeTest::Bitstring => &[Kinds::BITS],
        TypeTest::Cons => &[Kinds::CONS],
        TypeTest::Float => &[Kinds::FLOAT],
        TypeTest::Function => &[Kinds::FUN],
        TypeTest::Integer => &[Kinds::SMALL, Kinds::BIG],
        TypeTest::List => &[Kinds::CONS, Kinds::NIL],
        TypeTest::Map => &[Kinds::MAP],
        TypeTest::Nil => &[Kinds::NIL],
        TypeTest::Number => &[Kinds::SMALL, Kinds::FLOAT, Kinds::BIG],
        TypeTest::Pid => &[Kinds::PID, Kinds::EXTERNAL_PID],
        TypeTest::Port => &[Kinds::PORT, Kinds::EXTERNAL_PORT],
        TypeTest::Record => &[Kinds::RECORD],
        TypeTest::Reference => &[Kinds::REFERENCE],
        TypeTest::Tuple => &[Kinds::TUPLE],
    }
}

impl Builder {
    pub(super) fn test(&mut self, op: bytecode::Op) {
        use bytecode::Op as Bytecode;
        match op {
            Bytecode::Is { test, src, fail } => {
                let following = &self.now.code.instructions[self.now.position as usize + 1];
                let (next, fails) =
                    (following.op, |instruction: &bytecode::Instruction| instruction.profile.counts().1 > 0);
                let is_implied = matches!(next, Bytecode::IsTuple { src: same, fail: to, .. } if (same, to) == (src, fail));
                // The source compiler's note on the next instruction would vouch for what is not tested yet.
                if test == TypeTest::Tuple
                    && is_implied
                    && (fails(following) || !fails(self.instruction()))
                    && !self.now.flow.is_merge[self.now.position as usize + 1]
                {
                    self.now.position += 1;
                    return self.test(next);
                }
                let value = self.get(src);
                self.is_of_type(test, value, Otherwise::Fail);
            }
            Bytecode::IsTuple { src, arity, .. } | Bytecode::IsTaggedTuple { src, arity, .. } => {
                let tuple = self.get(src);
                self.require(true, Test::Arity { arity, among: Kinds::ANY }, &[tuple]);
                if let Bytecode::IsTaggedTuple { tag, .. } = op {
                    let args = [self.emit(Op::Element { index: 0 }, &[tuple]), self.get(tag)];
                    self.require(true, Test::Same, &args);
                }
            }
            Bytecode::IsFunction { src, arity, .. } => {
                let fun = self.get(src);
                match self.known_fun(fun) {
                    Some(callable) if callable.arity == arity => (),
                    _ => {
                        self.require(true, Test::is(Kinds::FUN), &[fun]);
                        self.require(true, Test::FunArity { arity }, &[fun]);
                    }
                }
            }
            Bytecode::Compare { comparison, left, right, .. } => {
                let operands = [self.get(left), self.get(right)];
                self.compare(comparison, operands, [0, 1], Otherwise::Fail);
            }
            _ => (),
        }
    }

    fn check(&mut self, expected: bool, test: Test, args: &[Value], otherwise: Otherwise) {
        if otherwise == Otherwise::Fail {
            return self.require(expected, test, args);
        }
        let other = self.fork(expected, test, args, Rare::Neither);
        self.failed.extend(other);
    }

    /// Leaves the block where the test holds for later, and goes on where it does not.
    fn set_aside_if(&mut self, test: Test, args: &[Value], holds: &mut Vec<Block>) {
        holds.extend(self.fork(false, test, args, Rare::Neither));
    }

    pub(super) fn is_of_type(&mut self, test: TypeTest, value: Value, otherwise: Otherwise) {
        let seen = self.seen(value, 0);
        match test {
            TypeTest::Integer | TypeTest::Number if seen == Seen::SMALL => {
                return self.guess(value, Kinds::SMALL);
            }
            TypeTest::Number if seen == Seen::FLOAT => return self.guess(value, Kinds::FLOAT),
            _ => (),
        }
        let mut holds = Vec::new();
        if test == TypeTest::Boolean {
            let [yes, no] = [true, false].map(|answer| self.ssa.constant(Term::bool(answer)));
            self.set_aside_if(Test::Same, &[value, yes], &mut holds);
            self.check(true, Test::Same, &[value, no], otherwise);
        } else if let [likelier @ .., last] = accepted(test) {
            likelier.iter().for_each(|&kinds| self.set_aside_if(Test::is(kinds), &[value], &mut holds));
            self.check(true, Test::is(*last), &[value], otherwise);
        }
        self.rejoin(holds);
        if test == TypeTest::Binary {
            let (size, seven, zero) = (self.emit(Op::BitSize, &[value]), self.small(7), self.small(0));
            let odd_bits = self.exact(IntOp::And, size, seven);
            self.check(true, Test::Same, &[odd_bits, zero], otherwise);
        }
    }

    /// `slots` are where the profile has the two operands.
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        operands: [Value; 2],
        slots: [usize; 2],
        otherwise: Otherwise,
    ) {
        use Comparison::*;
        let expected = matches!(comparison, Less | Equal | Same);
        let is_order = matches!(comparison, Less | GreaterOrEqual);
        let on_integers = if is_order { Test::Less } else { Test::Same };
        let needs_only_identity = |value: Value| {
            let unlike_any_other = if matches!(comparison, Same | NotSame) {
                !Kinds::POINTER
            } else {
                !(Kinds::POINTER | Kinds::SMALL)
            };
            !is_order && self.type_of(value).kinds.within(unlike_any_other)
        };
        if operands.into_iter().any(needs_only_identity) {
            return self.check(expected, Test::Same, &operands, otherwise);
        }
        let seen = [0, 1].map(|side| self.seen(operands[side], slots[side]));
        if seen == [Seen::SMALL; 2] {
            operands.iter().for_each(|&value| self.guess(value, Kinds::SMALL));
            return self.check(expected, on_integers, &operands, otherwise);
        }
        let is_exact_float = |side: usize| {
            seen[side] == Seen::FLOAT
                || self.ssa.as_small(operands[side]).is_some_and(|small| small.abs() < 1 << 53)
        };
        if !matches!(comparison, Same | NotSame) && is_exact_float(0) && is_exact_float(1) {
            let floats = [0, 1].map(|side| self.unboxed_number(operands[side], seen[side]));
            return self.check(
                expected,
                if is_order { Test::FloatLess } else { Test::FloatEqual },
                &floats,
                otherwise,
            );
        }

        let forms = slots.map(|slot| self.forms(slot));
        if let Some(words) = self.as_words(operands, forms) {
            return self.check(
                expected,
                if is_order { Test::WordLess } else { Test::WordEqual },
                &words,
                otherwise,
            );
        }
        let (question, name) = match comparison {
            Less | GreaterOrEqual => (Question::Less, "<"),
            Same | NotSame => (Question::Same, "=:="),
            Equal | NotEqual => (Question::Equal, "=="),
        };

        // Each arm ends where the answer is known: `expected` goes on, and the other has failed.
        let (mut holds, mut others) = (Vec::new(), Vec::new());
        let rare = if seen.iter().all(|seen| seen.within(Seen::SMALL | Seen::IMMEDIATE)) {
            Rare::Expected
        } else {
            Rare::Neither
        };
        if let Some(Answers { yes, no, unknown }) = self.compare_structures(question, operands, forms) {
            (holds, others) = if expected { (yes, no) } else { (no, yes) };
            unknown.iter().for_each(|&block| self.ssa[block].is_cold = true);
            self.rejoin(unknown);
        } else if matches!(comparison, Same | NotSame) {
            let (same, different) =
                if expected { (&mut holds, &mut others) } else { (&mut others, &mut holds) };
            self.set_aside_if(Test::Same, &operands, same);
            operands.iter().for_each(|&value| {
                different.extend(self.fork(true, Test::is(Kinds::POINTER), &[value], rare))
            });
        } else {
            // Even where there have been none, since nothing would tell if they became the rule.
            let not_small: Vec<_> = operands
                .iter()
                .filter_map(|&value| self.fork(true, Test::is(Kinds::SMALL), &[value], Rare::Neither))
                .collect();
            self.check(expected, on_integers, &operands, otherwise);
            holds.extend(self.leave_block());
            self.rejoin(not_small);
        }
        if question != Question::Same {
            self.compare_if_floats(question, operands, forms, |builder, test, floats| {
                builder.check(expected, test, &floats, otherwise);
                holds.extend(builder.leave_block());
            });
        }
        let args = [self.call_erlang(name, &operands), self.ssa.constant(Term::bool(true))];
        self.check(expected, Test::Same, &args, otherwise);
        self.failed.extend(others);
        self.rejoin(holds);
    }

    /// Before the helper: has `compare` end the path where both are floats, if there have been any.
    /// Otherwise it guesses that there are none, or they could become the rule with nothing to tell.
    fn compare_if_floats(
        &mut self,
        question: Question,
        operands: [Value; 2],
        forms: [Forms; 2],
        compare: impl FnOnce(&mut Builder, Test, [Value; 2]),
    ) {
        if !self.effort.speculate
            || !operands.iter().all(|&value| self.type_of(value).kinds.overlaps(Kinds::FLOAT))
        {
            return;
        }
        if !forms[0].overlaps(Forms::FLOAT) {
            return self.guard(Reason::Guess, false, Test::is(Kinds::FLOAT), &operands[..1]);
        }
        let others = operands.map(|value| self.fork(true, Test::is(Kinds::FLOAT), &[value], Rare::Neither));
        let floats = operands.map(|value| self.emit(Op::Unbox, &[value]));
        compare(self, if question == Question::Less { Test::FloatLess } else { Test::FloatEqual }, floats);
        self.rejoin(others.into_iter().flatten());
    }

    /// Where the instruction at `position` is sure to lead, with the registers as they are and nothing else done.
    /// An edge that knows its value thus skips the tests after a merge, as when inlined code returns `{ok, _}`.
    pub(super) fn decided_successor(&self, position: Position) -> Option<Position> {
        use bytecode::Op as Bytecode;
        let code = self.now.code;
        let constant = |operand: Operand| match operand.bank() {
            Bank::Constant => Some(code.constants[operand.index()]),
            _ => self.ssa.as_constant(self.now.registers.get(operand)?),
        };
        let known = |operand: Operand| {
            constant(operand)
                .map(Type::of_constant)
                .or_else(|| Some(self.type_of(self.now.registers.get(operand)?)))
        };
        let has_arity = |src, arity| {
            purlin_ssa::passes::infer::outcome(
                Test::Arity { arity, among: Kinds::ANY },
                known(src)?,
                Type::ANY,
            )
        };
        let (passes, fail) = match code.instructions[position as usize].op {
            Bytecode::Jump { to } => return Some(to),
            Bytecode::Is { test, src, fail } if !matches!(test, TypeTest::Binary | TypeTest::Boolean) => {
                let (kinds, accepted) =
                    (known(src)?.kinds, accepted(test).iter().fold(Kinds::EMPTY, |all, &kinds| all | kinds));
                (
                    (kinds.within(accepted) || !kinds.overlaps(accepted))
                        .then_some(kinds.overlaps(accepted))?,
                    fail,
                )
            }
            Bytecode::IsTuple { src, arity, fail } => (has_arity(src, arity)?, fail),
            Bytecode::IsTaggedTuple { src, arity, fail, .. } if !has_arity(src, arity)? => (false, fail),
            Bytecode::IsTaggedTuple { src, tag, fail, .. } => {
                let tuple =
                    Some(&self.ssa[self.now.registers.get(src).filter(|_| src.bank() != Bank::Constant)?])
                        .filter(|made| made.op == Op::Tuple)?;
                (self.ssa.as_constant(tuple.args[0])?.is(constant(tag)?), fail)
            }
            Bytecode::Compare {
                comparison: comparison @ (Comparison::Same | Comparison::NotSame),
                left,
                right,
                fail,
            } => {
                let differ =
                    !known(left)?.kinds.overlaps(known(right)?.kinds) && constant(right)?.is_immediate();
                (
                    (!differ && order::equal_exact(constant(left)?, constant(right)?))
                        == (comparison == Comparison::Same),
                    fail,
                )
            }
            Bytecode::SelectValue { src, cases, fail } => {
                let word = constant(src)?.word();
                return Some(
                    code.cases[cases.range()].iter().find(|case| case.0 == word).map_or(fail, |case| case.1),
                );
            }
            _ => return None,
        };
        Some(if passes { position + 1 } else { fail })
    }

    /// Calls a BIF of the `erlang` module that should not fail here.
    pub(super) fn call_erlang(&mut self, name: &str, args: &[Value]) -> Value {
        let bif =
            purlin_vm::Bif::find(purlin_term::atom!("erlang"), purlin_term::Atom::named(name), args.len());
        let result = self.call_helper(bif.expect("the operators are built in"), args);
        if name == "float" {
            self.guard(Reason::Error, true, Test::Succeeded, &[result]);
        }
        result
    }
}
