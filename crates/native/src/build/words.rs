//! Arithmetic on 64 bits, as hashes and random generators do it.
//!
//! An integer below 2^64 is computed in a register. One that may be larger is an [`Op::Wide`], whose low
//! bits are at hand as well. In `(Hash * Prime + Byte) band Mask` nothing needs more, so it is never built.

use purlin_ssa::{IntOp, Kinds, Op, Reason, Test, Type, Value, WordOp};
use purlin_term::layout::MAX_SMALL;
use purlin_vm::Bif;
use purlin_vm::code::profile::{Forms, RESULT};
use purlin_vm::native::Symbol;

use super::Builder;

const WORDS: Forms = Forms::NATURAL.or(Forms::WORD);
/// Keeps a wide integer far from the limit on size.
const LONGEST_CHAIN: u32 = 8;

/// What is known of an [`Op::Wide`].
#[derive(Clone, Copy)]
pub struct Wide {
    low_bits: Value,
    is_natural: bool,
    chain: u32,
}

#[derive(Clone, Copy)]
enum Width {
    Word,
    /// A small integer that may be negative.
    Signed,
    Wide(Wide),
}

impl Width {
    fn is_natural(self) -> bool {
        matches!(self, Width::Word | Width::Wide(Wide { is_natural: true, .. }))
    }
}

impl Builder {
    fn width(&self, value: Value, forms: Forms) -> Option<Width> {
        if let Some(constant) = self.ssa.as_constant(value) {
            return constant
                .decode::<u64>()
                .map(|_| Width::Word)
                .or(constant.as_small().map(|_| Width::Signed));
        }
        match self.ssa[value].op {
            Op::Wide { .. } => self.wide.get(&value).copied().map(Width::Wide),
            Op::BoxWord => Some(Width::Word),
            _ if forms.only(WORDS) => Some(Width::Word),
            _ => forms.only(Forms::SMALL).then_some(Width::Signed),
        }
    }

    fn low_bits(&mut self, value: Value, width: Width, forms: Forms) -> Value {
        match width {
            Width::Wide(wide) => return wide.low_bits,
            Width::Signed => self.guess(value, Kinds::SMALL),
            Width::Word
                if self.type_of(value).kinds == Kinds::SMALL
                    || forms == Forms::NATURAL
                        && self.ssa[value].op != Op::BoxWord
                        && !self.ssa.is_constant(value) =>
            {
                let zero = self.small(0);
                self.guess(value, Kinds::SMALL);
                self.guard(Reason::Guess, false, Test::Less, &[value, zero]);
            }
            Width::Word => {
                self.guard(Reason::Guess, true, Test::IsWord, &[value]);
                return self.emit(Op::UnboxWord, &[value]);
            }
        }
        self.emit(Op::SmallToWord, &[value])
    }

    /// Both operands unboxed, if they have been words and not always small.
    pub(super) fn as_words(&mut self, operands: [Value; 2], forms: [Forms; 2]) -> Option<[Value; 2]> {
        let is_word = |side: usize| matches!(self.width(operands[side], forms[side]), Some(Width::Word));
        let is_large =
            |side: usize| forms[side].overlaps(Forms::WORD) || self.ssa[operands[side]].op == Op::BoxWord;
        (self.effort.speculate && is_word(0) && is_word(1) && (is_large(0) || is_large(1)))
            .then(|| [0, 1].map(|side| self.low_bits(operands[side], Width::Word, forms[side])))
    }

    pub(super) fn on_words(&mut self, op: WordOp, left: Value, right: Value) -> Value {
        self.emit(Op::Word { op }, &[left, right])
    }

    /// The inline part of a binary operator that has met or given integers beyond the small ones.
    pub(super) fn word_arithmetic(
        &mut self,
        bif: &'static Bif,
        op: IntOp,
        operands: [Value; 2],
    ) -> Option<Value> {
        let (forms, result) = ([0, 1].map(|slot| self.forms(slot)), self.forms(RESULT));
        let is_boxed = |&value: &Value| matches!(self.ssa[value].op, Op::BoxWord | Op::Wide { .. });
        let large = Forms::WORD.or(Forms::OTHER);
        (self.effort.speculate
            && super::is_on("words")
            && (forms[0].or(forms[1]).or(result).overlaps(large) || operands.iter().any(is_boxed)))
        .then_some(())?;

        let left = self.width(operands[0], forms[0])?;
        let modulus = self.ssa.as_constant(operands[1]).and_then(|term| term.decode::<i128>());
        if let Some(modulus @ 1..=0x1_0000_0000_0000_0000) = modulus
            && op == IntOp::Remainder
            && modulus.count_ones() == 1
            && left.is_natural()
        {
            let (bits, mask) =
                (self.low_bits(operands[0], left, forms[0]), self.ssa.word((modulus - 1) as u64));
            let masked = self.on_words(WordOp::And, bits, mask);
            return Some(self.integer_of(masked));
        }

        let widths = [left, self.width(operands[1], forms[1])?];
        let words = widths.iter().filter(|width| matches!(width, Width::Word)).count();
        let op = word_op(op)?;
        let is_exact = words == 2 && result.only(WORDS) || words > 0 && op == WordOp::And;
        let chain = 1 + widths
            .iter()
            .map(|width| if let Width::Wide(wide) = width { wide.chain } else { 0 })
            .max()?;
        let wraps = match op {
            WordOp::ShiftLeft => {
                self.ssa.as_small(operands[1]).is_some_and(|amount| (0..64).contains(&amount))
            }
            WordOp::Divide | WordOp::Remainder | WordOp::ShiftRight => false,
            _ => chain <= LONGEST_CHAIN,
        };
        (is_exact || wraps).then_some(())?;
        let bits = [0, 1].map(|side| self.low_bits(operands[side], widths[side], forms[side]));
        if is_exact {
            let word = self.exactly(op, bits);
            return Some(self.integer_of(word));
        }
        let is_natural = op != WordOp::Subtract && widths.iter().all(|width| width.is_natural());
        let (low_bits, bif) = (self.on_words(op, bits[0], bits[1]), self.symbol(Symbol::Bif(bif)));
        let value = self.emit(Op::Wide { bif }, &operands);
        self.wide.insert(value, Wide { low_bits, is_natural, chain });
        Some(value)
    }

    /// Guesses that the result is a word.
    fn exactly(&mut self, op: WordOp, [left, right]: [Value; 2]) -> Value {
        let (zero, bits) = (self.ssa.word(0), self.ssa.word(64));
        match op {
            WordOp::Divide | WordOp::Remainder => {
                self.guard(Reason::Error, false, Test::WordEqual, &[right, zero])
            }
            WordOp::ShiftLeft | WordOp::ShiftRight => self.usually(true, Test::WordLess, &[right, bits]),
            WordOp::Subtract => self.guard(Reason::Guess, false, Test::WordLess, &[left, right]),
            _ => (),
        }
        let result = self.on_words(op, left, right);
        let (fits, test, args) = match op {
            WordOp::Add => (false, Test::WordLess, [result, left]),
            WordOp::Multiply => {
                (true, Test::WordEqual, [self.on_words(WordOp::MultiplyHigh, left, right), zero])
            }
            WordOp::ShiftLeft => {
                (true, Test::WordEqual, [self.on_words(WordOp::ShiftRight, result, right), left])
            }
            _ => return result,
        };
        self.guard(Reason::Guess, fits, test, &args);
        result
    }

    /// The current instruction's result as a term.
    pub(super) fn integer_of(&mut self, word: Value) -> Value {
        let made = &self.ssa[word];
        let constant = |index: usize| self.ssa.as_word(*made.args.get(index)?);
        let most = match made.op {
            Op::Word { op: WordOp::And } => constant(1).or(constant(0)),
            Op::Word { op: WordOp::Remainder } => constant(1).map(|divisor| divisor.wrapping_sub(1)),
            Op::Word { op: WordOp::ShiftRight } => constant(1).map(|amount| u64::MAX >> (amount & 63)),
            _ => None,
        };
        let most = most.unwrap_or(u64::MAX);
        if most > MAX_SMALL as u64 {
            if self.forms(RESULT) != Forms::NATURAL {
                return self.emit(Op::BoxWord, &[word]);
            }
            let end = self.ssa.word(MAX_SMALL as u64 + 1);
            self.guard(Reason::Guess, true, Test::WordLess, &[word, end]);
        }
        let small = self.emit(Op::WordToSmall, &[word]);
        self.ssa.append(self.block, Op::Assume { known: Type::range(0, most.into()) }, &[small]);
        small
    }
}

fn word_op(op: IntOp) -> Option<WordOp> {
    Some(match op {
        IntOp::Add => WordOp::Add,
        IntOp::Subtract => WordOp::Subtract,
        IntOp::Multiply => WordOp::Multiply,
        IntOp::Divide => WordOp::Divide,
        IntOp::Remainder => WordOp::Remainder,
        IntOp::And => WordOp::And,
        IntOp::Or => WordOp::Or,
        IntOp::Xor => WordOp::Xor,
        IntOp::ShiftLeft => WordOp::ShiftLeft,
        IntOp::ShiftRight => WordOp::ShiftRight,
        IntOp::Min | IntOp::Max => return None,
    })
}
