//! Comparing tuples, lists and bitstrings inline, as far as the answer is plain. The helper has the rest.

use purlin_ssa::{Block, IntOp, Kinds, Op, Test, Type, Value};
use purlin_vm::code::profile::Forms;

use super::Builder;
use super::bit_matching::WINDOW_BITS;
use super::control::Rare;

const LARGEST_KNOWN_TUPLE: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Same,
    Equal,
    Less,
}

/// The blocks in which each answer has been found.
#[derive(Default)]
pub struct Answers {
    pub yes: Vec<Block>,
    pub no: Vec<Block>,
    pub unknown: Vec<Block>,
}

impl Builder {
    /// Ends every path in one of the answers, if the operands have a form that is worth it.
    pub(super) fn compare_structures(
        &mut self,
        question: Question,
        operands: [Value; 2],
        forms: [Forms; 2],
    ) -> Option<Answers> {
        super::is_on("structures").then_some(())?;
        let known = operands.map(|value| self.type_of(value));
        let is_usual = |kinds: Kinds, form: Forms| {
            (0..2).all(|side| {
                known[side].kinds.within(kinds)
                    || known[side].kinds.overlaps(kinds)
                        && forms[side].only(form.or(Forms::IMMEDIATE))
                        && forms[side].overlaps(form)
            })
        };
        let known_arity = known[0].arity.or(known[1].arity).filter(|&arity| arity <= LARGEST_KNOWN_TUPLE);
        let seen_arity = forms[0].tuple_arity().filter(|&arity| forms[1].tuple_arity() == Some(arity));
        let mut answers = Answers::default();
        if let Some(arity) = known_arity.or(seen_arity) {
            self.compare_tuples(question, operands, arity, &mut answers);
        } else if is_usual(Kinds::CONS, Forms::CONS) {
            self.compare_lists(question, operands, &mut answers);
        } else if is_usual(Kinds::BITS, Forms::BITS) {
            self.compare_bits(question, operands, &mut answers);
        } else {
            return None;
        }
        let equal = self.leave_block();
        if question == Question::Less {
            answers.no.extend(equal)
        } else {
            answers.yes.extend(equal)
        }
        Some(answers)
    }

    /// Goes on if the test holds for both. Each of these goes on where the two are equal.
    fn both_pass(&mut self, question: Question, test: Test, pair: [Value; 2], answers: &mut Answers) {
        for (side, value) in pair.into_iter().enumerate() {
            let rare = if question == Question::Less { Rare::Other } else { Rare::Neither };
            let Some(block) = self.fork(true, test, &[value], rare) else { continue };
            if question != Question::Less && (side == 1 || self.outcome(test, &pair[1..]) == Some(true)) {
                answers.no.push(block);
            } else {
                self.aside(block, |builder| builder.tell_apart(question, pair, answers));
            }
        }
    }

    /// Ends the path, for two terms whose structure is not looked into.
    fn tell_apart(&mut self, question: Question, pair: [Value; 2], answers: &mut Answers) {
        let same = self.fork(false, Test::Same, &pair, Rare::Neither);
        if question == Question::Less {
            answers.no.extend(same)
        } else {
            answers.yes.extend(same)
        }
        self.tell_different_words_apart(question, pair, answers);
    }

    fn tell_different_words_apart(&mut self, question: Question, pair: [Value; 2], answers: &mut Answers) {
        if question == Question::Same {
            for value in pair {
                answers.no.extend(self.fork(true, Test::is(Kinds::POINTER), &[value], Rare::Expected));
            }
            return answers.unknown.extend(self.leave_block());
        }
        for value in pair {
            answers.unknown.extend(self.fork(true, Test::is(Kinds::SMALL), &[value], Rare::Other));
        }
        if question == Question::Less {
            answers.yes.extend(self.fork(false, Test::Less, &pair, Rare::Neither));
        }
        answers.no.extend(self.leave_block());
    }

    fn compare_parts(&mut self, question: Question, pair: [Value; 2], answers: &mut Answers) {
        if let Some(different) = self.fork(true, Test::Same, &pair, Rare::Neither) {
            self.aside(different, |builder| builder.tell_different_words_apart(question, pair, answers));
        }
    }

    fn compare_tuples(&mut self, question: Question, pair: [Value; 2], arity: u32, answers: &mut Answers) {
        self.both_pass(question, Test::Arity { arity, among: Kinds::ANY }, pair, answers);
        for index in 0..arity {
            let elements = pair.map(|tuple| self.emit(Op::Element { index }, &[tuple]));
            self.compare_parts(question, elements, answers);
        }
    }

    fn compare_lists(&mut self, question: Question, pair: [Value; 2], answers: &mut Answers) {
        let Some((header, rests)) = self.begin_loop(pair) else { return };
        let same = self.fork(false, Test::Same, &rests, Rare::Neither);
        self.both_pass(question, Test::is(Kinds::CONS), rests, answers);
        let heads = rests.map(|cell| self.emit(Op::Head, &[cell]));
        self.compare_parts(question, heads, answers);
        let tails = rests.map(|cell| self.emit(Op::Tail, &[cell]));
        self.terminate(Op::Jump, &tails, &[header]);
        self.rejoin(same);
    }

    /// Looks at the sizes, and at the first and last bits, which for short ones are all.
    fn compare_bits(&mut self, question: Question, pair: [Value; 2], answers: &mut Answers) {
        self.both_pass(question, Test::is(Kinds::BITS), pair, answers);
        let sizes = pair.map(|bits| self.emit(Op::BitSize, &[bits]));
        let (zero, window, two_windows) =
            (self.small(0), self.small(WINDOW_BITS), self.small(2 * WINDOW_BITS));
        let common = if question == Question::Less {
            self.exact(IntOp::Min, sizes[0], sizes[1])
        } else {
            answers.no.extend(self.fork(true, Test::Same, &sizes, Rare::Neither));
            sizes[usize::from(self.ssa.is_constant(sizes[1]))]
        };
        let empty = self.fork(true, Test::Less, &[zero, common], Rare::Other);
        let width = self.exact(IntOp::Min, common, window);
        let first = pair.map(|bits| self.emit(Op::PeekBits, &[bits, zero, width]));
        self.compare_parts(question, first, answers);
        let short = self.fork(true, Test::Less, &[window, common], Rare::Neither);
        if question == Question::Less {
            answers.unknown.extend(self.fork(false, Test::Less, &[two_windows, common], Rare::Neither));
        }
        let offset = self.exact(IntOp::Subtract, common, window);
        let last = pair.map(|bits| self.emit(Op::PeekBits, &[bits, offset, window]));
        self.compare_parts(question, last, answers);
        answers.unknown.extend(self.fork(false, Test::Less, &[two_windows, common], Rare::Neither));
        self.rejoin(empty.into_iter().chain(short));
        if question == Question::Less {
            self.compare_parts(question, sizes, answers);
        }
    }

    /// Starts a loop within the current instruction. It may not allocate much, or change anything.
    pub(super) fn begin_loop<const N: usize>(&mut self, first: [Value; N]) -> Option<(Block, [Value; N])> {
        let entry = self.leave_block()?;
        let header = self.merge(vec![(entry, first.to_vec())]);
        let params = std::array::from_fn(|index| self.ssa[header].params[index]);
        params.iter().for_each(|&param| self.set_type(param, Type::ANY));
        self.enter(header);
        Some((header, params))
    }
}
