//! The source compiler's instruction set for the shared SSA form.
//!
//! An operation that can fail raises an exception, unless it ends its block: then its successors are for
//! success and for failure. A successor of a branch may have other predecessors, but no parameters.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use purlin_core::{At, Builtin, BuiltinKind, Format, FunctionName, RecordName};
use purlin_ssa::{Operation, Repr, Value};
use purlin_term::{Atom, Term};
use smallvec::SmallVec;

use crate::fact::Fact;

pub type Code<'a> = purlin_ssa::Function<Op<'a>>;

/// An index into a module's routines.
pub type RoutineId = usize;

/// A function of the module, or one lifted out of it.
#[derive(Clone)]
pub struct Routine<'a> {
    /// The arity counts the captured variables, which come last.
    pub name: FunctionName,
    pub captured: u32,
    pub at: At,
    pub code: Code<'a>,
    /// By value, where it comes from. Values that passes add are missing.
    pub places: Vec<At>,
    /// What holds for the arguments of every call, and for what it returns.
    pub params: Vec<Fact>,
    pub result: Fact,
    pub is_nif: bool,
    /// The parameter for which a caller may pass a match context in place of a bitstring.
    pub accepts_context: Option<usize>,
    /// What is known of the arguments of some instructions.
    pub operand_facts: HashMap<Value, SmallVec<[Fact; 2]>>,
}

/// A term, compared by identity so that a large one costs nothing to look up.
#[derive(Clone, Copy, Debug)]
pub struct Literal<'a>(pub Term<'a>);

impl PartialEq for Literal<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.is(other.0)
    }
}

impl Eq for Literal<'_> {}

impl Hash for Literal<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.word().hash(state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op<'a> {
    Parameter,
    Constant(Literal<'a>),

    /// Counts from 0.
    Element(u32),
    Head,
    Tail,
    Cons,
    Tuple,
    MakeFun(RoutineId),
    /// Takes a tuple of this arity, and then positions (from 1, ascending) with their values.
    UpdateRecord(u32),
    Bif {
        bif: Builtin,
        can_fail: bool,
    },
    /// Arithmetic whose result is known to be a float.
    Float(Builtin),
    /// Takes a map, and then keys with their values: one key, or distinct constants.
    PutMap {
        exact: bool,
    },
    MapGet,
    /// Takes a record or nil, and then fields with their values.
    PutRecord(RecordName),
    /// Takes a record and a field.
    RecordGet,
    /// The same for any term, which must be a record of this name.
    RecordField(RecordName),
    /// Takes a value and a size for each segment.
    Binary {
        segments: &'a [Segment],
        appends_in_place: bool,
    },

    /// Makes a match context. Operations on one take it and a position, so they have no side effects.
    StartMatch,
    /// Where the branch that leads here left the context. It comes first in its block.
    Position,
    /// Takes a size too, unless there are `bits` or it reads a character.
    Read {
        format: Format,
        bits: Option<u32>,
    },
    /// Passes over these bytes.
    Expect(&'a [u8]),
    /// Tests that what is left is a multiple of this unit, or with 0 that nothing is.
    Remaining(u16),
    /// What is left. If `shared`, the only user would be content with the context itself.
    Rest {
        shared: bool,
    },

    Call(Callee),
    /// Goes to the protected code. The second successor is the handler, which starts with `Caught` values.
    Try,
    Catch,
    Caught(u32),
    TryEnd,
    /// Gives the message, or takes the second successor.
    Peek,
    RemoveMessage,
    NextMessage,
    WaitForever,
    /// Takes the second successor if a message comes in time.
    Wait,
    Timeout,
    Marker(MarkerOp),
    Coverage(u32),

    Test(Test),
    /// The constants are all atoms or all small integers. The last successor is for other values.
    Switch(&'a [Literal<'a>]),
    SwitchArity(&'a [u32]),
    Jump,
    Return,
    Raise(Exception),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Segment {
    pub format: Format,
    pub number: u32,
    /// If not, its size argument means nothing.
    pub is_sized: bool,
}

/// Whatever takes its arguments in the first registers and destroys the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Local(RoutineId),
    Remote(Atom, Atom),
    /// The fun is the last argument.
    Fun,
    /// The module and the function are the last arguments.
    Apply,
    Send,
    InitWritable,
    BuildStacktrace,
    RawRaise,
    /// Takes the protected code's value, or nothing after an exception.
    CatchEnd,
}

/// Lets a `receive` skip the messages that are older than a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MarkerOp {
    Reserve,
    Bind,
    Use,
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// A predicate.
    Is(Builtin),
    Cons,
    /// Of a tuple.
    Arity(u32),
    Tagged(u32, Atom),
    Function(u8),
    /// Of a native record, as is the next.
    Named(Atom, Atom),
    Accessible(Atom),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exception {
    Badmatch,
    Badrecord,
    CaseClause,
    IfClause,
    TryClause,
    /// Takes all the function's arguments.
    FunctionClause,
    /// Takes a raw stack trace and a reason.
    Again,
    /// The call before it does not return.
    Unreachable,
}

impl Operation for Op<'_> {
    const PARAMETER: Self = Op::Parameter;
    const JUMP: Self = Op::Jump;

    fn result_repr(self) -> Repr {
        Repr::Term
    }
}

impl Op<'_> {
    /// It reads part of a term.
    pub fn is_load(self) -> bool {
        matches!(self, Op::Element(_) | Op::Head | Op::Tail)
    }

    /// It builds a term in memory that was reserved for it.
    pub fn is_constructor(self) -> bool {
        matches!(self, Op::Cons | Op::Tuple | Op::MakeFun(_) | Op::UpdateRecord(_))
    }

    /// It gives the same result wherever it is put.
    pub fn is_movable(self) -> bool {
        match self {
            Op::Bif { bif, can_fail } => !can_fail && !bif.reads_state(),
            Op::Rest { .. } | Op::PutMap { exact: false } => true,
            _ => self.is_load() || self.is_constructor(),
        }
    }

    pub fn is_removable(self) -> bool {
        self.is_movable()
            || self.is_pinned()
            || matches!(self, Op::Bif { can_fail: false, .. } | Op::Call(Callee::BuildStacktrace))
    }

    /// It must stay at the start of its block.
    pub fn is_pinned(self) -> bool {
        matches!(self, Op::Position | Op::Caught(_))
    }

    /// Only values in the stack frame outlast it.
    pub fn destroys_registers(self) -> bool {
        matches!(self, Op::Call(_) | Op::Peek | Op::NextMessage | Op::WaitForever | Op::Wait | Op::Timeout)
    }

    /// It cannot start a garbage collection.
    pub fn keeps_heap(self) -> bool {
        match self {
            Op::Bif { bif, .. } => bif.kind() != BuiltinKind::Collecting,
            _ => self.is_load() || self.is_constructor() || matches!(self, Op::Float(_)),
        }
    }
}

pub fn constant<'a>(code: &mut Code<'a>, term: Term<'a>) -> Value {
    code.intern(Op::Constant(Literal(term)))
}

pub fn as_constant<'a>(code: &Code<'a>, value: Value) -> Option<Term<'a>> {
    if let Op::Constant(Literal(term)) = code[value].op { Some(term) } else { None }
}
