//! Functions, blocks and instructions.

use std::hash::Hash;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use purlin_term::Term;
use smallvec::SmallVec;

use crate::{Constant, Op, Repr};

/// An instruction, and its result if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub u32);

pub type Values = SmallVec<[Value; 4]>;

/// What the passes that both compilers share need to know of an instruction set.
pub trait Operation: Copy + Eq + Hash {
    const PARAMETER: Self;
    const JUMP: Self;

    fn result_repr(self) -> Repr;
}

impl Operation for Op {
    const PARAMETER: Op = Op::Parameter;
    const JUMP: Op = Op::Jump;

    #[inline]
    fn result_repr(self) -> Repr {
        self.repr()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Inst<O = Op> {
    pub op: O,
    pub args: Values,
    pub repr: Repr,
}

#[derive(Clone, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    /// The last is the terminator.
    pub insts: Vec<Value>,
    /// Where there are several, each has no parameters and, in the native compiler, no other predecessor.
    pub successors: SmallVec<[Block; 2]>,
    /// Expected to run rarely.
    pub is_cold: bool,
}

/// Block 0 is the entry, and its parameters are the arguments.
#[derive(Clone)]
pub struct Function<O = Op> {
    pub blocks: Vec<BlockData>,
    pub values: Vec<Inst<O>>,
    constants: HashMap<O, Value>,
}

impl Default for Function {
    fn default() -> Function {
        Function::empty()
    }
}

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Block {
    pub const ENTRY: Block = Block(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Inst {
    /// The arguments that must exist as they are, and those that only describe the interpreter's state.
    pub fn split_args(&self) -> (&[Value], &[Value]) {
        self.args.split_at(match self.op {
            Op::Checkpoint { .. } => 0,
            Op::Call { arity, .. } => arity as usize,
            _ => self.args.len(),
        })
    }
}

impl<O: Operation> Function<O> {
    pub fn empty() -> Self {
        Function { blocks: Vec::new(), values: Vec::new(), constants: HashMap::default() }
    }

    pub fn new_block(&mut self, is_cold: bool) -> Block {
        self.blocks.push(BlockData { is_cold, ..BlockData::default() });
        Block(self.blocks.len() as u32 - 1)
    }

    /// An instruction that is in no block yet.
    pub fn new_value(&mut self, op: O, args: &[Value]) -> Value {
        self.values.push(Inst { op, args: Values::from_slice(args), repr: op.result_repr() });
        Value(self.values.len() as u32 - 1)
    }

    pub fn add_param(&mut self, block: Block, repr: Repr) -> Value {
        let value = self.new_value(O::PARAMETER, &[]);
        self[value].repr = repr;
        self[block].params.push(value);
        value
    }

    pub fn append(&mut self, block: Block, op: O, args: &[Value]) -> Value {
        let value = self.new_value(op, args);
        self[block].insts.push(value);
        value
    }

    pub fn terminate(&mut self, block: Block, op: O, args: &[Value], successors: &[Block]) {
        self.append(block, op, args);
        self[block].successors = SmallVec::from_slice(successors);
    }

    pub fn terminator(&self, block: Block) -> Value {
        *self[block].insts.last().expect("a finished block has a terminator")
    }

    /// Adds an instruction to a finished block.
    pub fn insert_before_terminator(&mut self, block: Block, op: O, args: &[Value]) -> Value {
        let (value, last) = (self.new_value(op, args), self[block].insts.len() - 1);
        self[block].insts.insert(last, value);
        value
    }

    /// The one value for a constant. It is in no block.
    pub fn intern(&mut self, op: O) -> Value {
        if let Some(&value) = self.constants.get(&op) {
            return value;
        }
        let value = self.new_value(op, &[]);
        self.constants.insert(op, value);
        value
    }

    /// Replaces each use of a value by what `replacement` gives for it, again and again.
    pub fn substitute(&mut self, replacement: &[Option<Value>]) {
        for arg in self.values.iter_mut().flat_map(|inst| &mut inst.args) {
            while let Some(&Some(next)) = replacement.get(arg.index()) {
                *arg = next;
            }
        }
    }
}

impl Function {
    pub fn constant(&mut self, term: Term<'static>) -> Value {
        self.intern(Op::Constant { term: Constant(term) })
    }

    /// `value` fits a small integer.
    pub fn small(&mut self, value: i64) -> Value {
        self.constant(Term::size(value as usize))
    }

    pub fn float(&mut self, value: f64) -> Value {
        self.intern(Op::FloatConstant { bits: value.to_bits() })
    }

    pub fn word(&mut self, bits: u64) -> Value {
        self.intern(Op::WordConstant { bits })
    }

    pub fn as_word(&self, value: Value) -> Option<u64> {
        if let Op::WordConstant { bits } = self[value].op { Some(bits) } else { None }
    }

    pub fn as_constant(&self, value: Value) -> Option<Term<'static>> {
        if let Op::Constant { term } = self[value].op { Some(term.0) } else { None }
    }

    pub fn as_small(&self, value: Value) -> Option<i64> {
        self.as_constant(value)?.as_small()
    }

    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self[value].op, Op::Constant { .. } | Op::FloatConstant { .. } | Op::WordConstant { .. })
    }
}

macro_rules! index_by {
    ($key:ty, $field:ident, $item:ty) => {
        impl<O> Index<$key> for Function<O> {
            type Output = $item;

            #[inline]
            fn index(&self, key: $key) -> &$item {
                &self.$field[key.index()]
            }
        }

        impl<O> IndexMut<$key> for Function<O> {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $item {
                &mut self.$field[key.index()]
            }
        }
    };
}

index_by!(Value, values, Inst<O>);
index_by!(Block, blocks, BlockData);
