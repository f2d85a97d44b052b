//! The low-level IR: tags, loads, stores and heap checks are explicit, on virtual registers.

pub mod allocate;
mod lower;
mod tidy;

pub use lower::lower;
use purlin_ssa::FloatOp;
use purlin_term::Term;
use purlin_vm::native::{Recipe, SiteKind, Symbol};
use regalloc2::VReg;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub enum Input {
    Register(VReg),
    Immediate(i32),
    /// An atom, whose word fits an immediate operand.
    Atom(Term<'static>),
    /// The address of the first free word of the heap.
    Heap,
    /// The address of the scheduler's context.
    Context,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    Multiply,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnOverflow {
    Wrap,
    Exit,
    Zero,
    /// Like `Zero`, and otherwise sets the tag of a small integer.
    ZeroElseTag,
}

/// The first input plus `offset`, plus the next input times `scale` unless that is 0.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub offset: i32,
    pub scale: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte,
    Half,
    Word,
    BigEndianWord,
}

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Equal,
    Less,
    Greater,
    AnyBit(u8),
    LowByte(u8),
    /// The term is boxed, which may be known, and the low byte of its header is in this range.
    HeaderByte {
        first: u8,
        last: u8,
        is_boxed: bool,
    },
    Header {
        word: u64,
        is_boxed: bool,
    },
    /// Without sign.
    Below,
    IsWord,
    FloatLess,
    FloatEqual,
    Finite,
    HeapHasRoom(u32),
    InNursery,
    /// Uses up a reduction.
    HasTime,
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Itself,
    /// A function or a callable, whose first word is its entry.
    Through(Symbol),
    Bif(Symbol),
    /// The fun that is the argument at this index.
    Fun(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// Defines the arguments that come in registers, which are listed as its inputs.
    Entry,
    Constant(u64),
    Symbol(Symbol),
    Alu(Alu, OnOverflow),
    /// The high word of a product.
    MultiplyHigh {
        signed: bool,
    },
    Divide {
        remainder: bool,
        signed: bool,
    },
    /// Makes a small integer of a number.
    Tag,
    /// The number of a small integer, or the one word of a large one.
    UnboxWord,
    /// Makes a small integer of a number without sign if it fits, and otherwise gives the second input.
    SmallOr,
    /// See the SSA operation.
    NearTail,
    MapSize,
    SwapBytes,
    AddressOf(Address),
    Load(Address, Width),
    /// The value is the last input.
    Store(Address, Width),
    /// Copies words from the input plus an offset to the heap plus an offset.
    CopyToHeap {
        from: i32,
        to: i32,
        words: u32,
    },
    /// Takes an address and a number of bytes, and copies whole words that cover them to the heap plus an offset.
    CopyBytesToHeap {
        to: i32,
    },
    /// The word at this offset in a bitstring, or the second input if it is a heap bitstring.
    ViewField(i32),
    /// Takes a flat map, its key tuple and a key. Gives the value, or 0.
    MapSearch {
        is_dense: bool,
    },
    AdvanceHeap,
    Float(FloatOp),
    IntToFloat,
    FloatToInt,
    /// Moves the bits of a word to a float register, or the other way.
    Reinterpret,
    /// Leaves unless the condition has this outcome.
    Guard(Condition, bool),
    /// Its arguments have been stored in the context. A rare one keeps the general registers, so that
    /// the common path need not spill them.
    Helper {
        entry: Symbol,
        is_rare: bool,
    },
    Call(Target),
    /// The address of the entry of the block's jump table that the input indexes.
    TableEntry,

    Jump,
    /// To the first successor if the condition has this outcome.
    Branch(Condition, bool),
    JumpTo,
    Return,
    TailCall(Target),
    Exit,
}

pub struct Inst {
    pub op: Op,
    pub output: Option<VReg>,
    pub inputs: SmallVec<[Input; 3]>,
    /// For an exit or a call, an index into [`Function::states`].
    pub state: Option<(u32, SiteKind)>,
    /// For a call, the terms that outlive it and that are not in its state.
    pub other_roots: Vec<VReg>,
    /// The value that it was lowered from.
    pub origin: purlin_ssa::Value,
}

/// A checkpoint, in terms of virtual registers.
pub struct State {
    pub shape: u32,
    pub registers: Vec<VReg>,
    /// Their locations are indexes into `registers`.
    pub parts: Vec<Recipe<usize>>,
    /// For each of the interpreter's registers, an index into `parts`.
    pub values: Vec<u32>,
}

#[derive(Default)]
pub struct Block {
    pub params: Vec<VReg>,
    pub insts: Vec<Inst>,
    /// Distinct.
    pub successors: SmallVec<[regalloc2::Block; 2]>,
    pub table: Vec<regalloc2::Block>,
    pub is_cold: bool,
}

/// The blocks are in reverse postorder.
#[derive(Default)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub states: Vec<State>,
    /// By virtual register: whether it holds a term, which a collection must update.
    pub is_term: Vec<bool>,
}

impl Inst {
    pub fn input_registers(&self) -> impl Iterator<Item = VReg> {
        self.inputs
            .iter()
            .filter_map(|input| if let Input::Register(register) = input { Some(*register) } else { None })
    }
}

impl Function {
    /// The registers that an instruction needs somewhere, but not in any particular place.
    pub fn kept_by<'a>(&'a self, inst: &'a Inst) -> impl Iterator<Item = VReg> + 'a {
        inst.state
            .iter()
            .flat_map(|state| &self.states[state.0 as usize].registers)
            .chain(&inst.other_roots)
            .copied()
    }
}
