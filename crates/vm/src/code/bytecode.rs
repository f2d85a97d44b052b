//! The bytecode that the interpreter runs and the native compiler reads.
//!
//! It is much smaller than BEAM's instruction set: whatever is not a move, a test, a call or a
//! constructor is an [`Op::Helper`], so both tiers share one implementation of it.

use purlin_term::{Callable, LiteralArea, Term};

use super::profile::Profile;
use crate::Bif;

/// An index into [`Code::instructions`].
pub type Position = u32;
/// In place of a failure position: raise the exception.
pub const RAISE: Position = Position::MAX;

/// A register or a constant. The low bits pick the bank and the rest is a byte offset, so the
/// interpreter reads one without a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    X,
    Y,
    Constant,
}

impl Operand {
    pub const fn new(bank: Bank, index: usize) -> Operand {
        Operand((index as u32) << 3 | bank as u32)
    }

    pub const fn x(index: usize) -> Operand {
        Operand::new(Bank::X, index)
    }

    pub fn bank(self) -> Bank {
        [Bank::X, Bank::Y, Bank::Constant][self.bank_number()]
    }

    #[inline(always)]
    pub fn bank_number(self) -> usize {
        self.0 as usize & 3
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize >> 3
    }
}

/// A run of [`Code::operands`] or [`Code::cases`].
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline(always)]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeTest {
    Atom,
    Binary,
    Bitstring,
    Boolean,
    Cons,
    Float,
    Function,
    Integer,
    List,
    Map,
    Nil,
    Number,
    Pid,
    Port,
    Record,
    Reference,
    Tuple,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    GreaterOrEqual,
    Equal,
    NotEqual,
    Same,
    NotSame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Of the left operand alone.
    Negate,
}

impl FloatOp {
    #[inline(always)]
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            FloatOp::Add => left + right,
            FloatOp::Subtract => left - right,
            FloatOp::Multiply => left * right,
            FloatOp::Divide => left / right,
            FloatOp::Negate => -left,
        }
    }
}

/// What a call calls. The arguments are in the first X registers.
#[derive(Clone, Copy)]
pub enum Callee {
    /// An index into the module's functions.
    Local(u32),
    Export(&'static Callable),
    Bif(&'static Bif),
    /// The fun in the register after the arguments.
    Fun,
}

/// A test goes on to the next instruction if it holds, and to `fail` if not.
#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum Op {
    Move { src: Operand, dst: Operand },
    Swap { first: Operand, second: Operand },
    /// Adds Y registers, which start as nil.
    Allocate { slots: u32 },
    /// Drops the first Y registers.
    Deallocate { slots: u32 },
    /// Collects unless there is room.
    TestHeap { words: u32, live: u32 },
    Jump { to: Position },
    Is { test: TypeTest, src: Operand, fail: Position },
    IsTuple { src: Operand, arity: u32, fail: Position },
    IsTaggedTuple { src: Operand, arity: u32, tag: Operand, fail: Position },
    IsFunction { src: Operand, arity: u32, fail: Position },
    Compare { comparison: Comparison, left: Operand, right: Operand, fail: Position },
    /// The cases are immediates, sorted by their words.
    SelectValue { src: Operand, cases: Span, fail: Position },
    /// The cases are arities, sorted.
    SelectArity { src: Operand, cases: Span, fail: Position },
    GetList { src: Operand, head: Operand, tail: Operand },
    GetHead { src: Operand, dst: Operand },
    GetTail { src: Operand, dst: Operand },
    GetElement { src: Operand, index: u32, dst: Operand },
    Cons { head: Operand, tail: Operand, dst: Operand },
    Tuple { elements: Span, dst: Operand },
    /// `updates` alternates constant indexes, from 0, and values.
    UpdateTuple { src: Operand, arity: u32, updates: Span, dst: Operand },
    MakeFun { callable: &'static Callable, captured: Span, dst: Operand },
    /// Calls a BIF that needs no frame. X registers survive it.
    Helper { bif: &'static Bif, arguments: Span, dst: Operand, fail: Position },
    /// Calls a BIF that always raises.
    Fail { bif: &'static Bif, arguments: Span },
    Call { callee: Callee, arity: u32 },
    TailCall { callee: Callee, arity: u32 },
    Return,
    /// Follows the call in `[Head | recursion(...)]`, which native code may make a loop that builds the list
    /// forward. One frame of `slots` registers then stands for all of the recursion's, with the first cell in
    /// Y0 and the last in Y1. In such a frame this ends the list and returns it; otherwise it does nothing.
    FinishList { head: Operand, slots: u32 },
    /// Marks `slot` with the handler, which finds class, reason and raw trace in X registers.
    Try { slot: Operand, handler: Position },
    ToFloat { src: Operand, dst: u32 },
    FromFloat { src: u32, dst: Operand },
    MoveFloat { src: u32, dst: u32 },
    Float { op: FloatOp, left: u32, right: u32, dst: u32 },
}

/// The `dst` of a helper whose result is not wanted.
pub const DISCARD: Operand = Operand::x(1030);

impl Op {
    /// The position that it may jump to, apart from the cases of a selection.
    pub fn target_mut(&mut self) -> Option<&mut Position> {
        match self {
            Op::Jump { to: target }
            | Op::Is { fail: target, .. }
            | Op::IsTuple { fail: target, .. }
            | Op::IsTaggedTuple { fail: target, .. }
            | Op::IsFunction { fail: target, .. }
            | Op::Compare { fail: target, .. }
            | Op::SelectValue { fail: target, .. }
            | Op::SelectArity { fail: target, .. }
            | Op::Helper { fail: target, .. }
            | Op::Try { handler: target, .. } => Some(target).filter(|target| **target != RAISE),
            _ => None,
        }
    }

    pub fn falls_through(&self) -> bool {
        use Op::*;
        !matches!(
            self,
            Jump { .. } | SelectValue { .. } | SelectArity { .. } | Fail { .. } | TailCall { .. } | Return
        )
    }
}

pub struct Instruction {
    pub op: Op,
    pub profile: Profile,
}

/// What the source compiler proved of an operand, just before the instruction at `position`.
pub struct TypeNote {
    pub position: Position,
    pub operand: Operand,
    /// An index into the file's types.
    pub type_index: u32,
}

/// One function's bytecode. It starts at position 0.
#[derive(Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    pub cases: Vec<(u64, Position)>,
    /// Immediates and literals.
    pub constants: Vec<Term<'static>>,
    /// Where each `line` instruction stood, and its operand.
    pub lines: Vec<(Position, u32)>,
    /// In order of position.
    pub type_notes: Vec<TypeNote>,
    /// Where it calls a BIF by name, rather than as an operator or in a guard. In order of position.
    pub(super) bif_calls: Vec<(Position, &'static Callable)>,
    /// Holds the constants that are not among the module's literals.
    pub(super) own_literals: Option<LiteralArea>,
}

impl Code {
    /// The positions that the instruction at `position` may jump to.
    pub fn targets(&self, position: Position) -> impl Iterator<Item = Position> {
        let mut op = self.instructions[position as usize].op;
        let cases = match op {
            Op::SelectValue { cases, .. } | Op::SelectArity { cases, .. } => &self.cases[cases.range()],
            _ => &[],
        };
        op.target_mut().copied().into_iter().chain(cases.iter().map(|case| case.1))
    }
}
