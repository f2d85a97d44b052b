//! Building and reading list cells and boxed objects.

use purlin_ssa::{self as ssa, Repr, Value};
use purlin_term::layout::{self, Kind, bits};
use purlin_vm::native::Symbol;
use regalloc2::VReg;

use super::{Lowering, at};
use crate::lir::*;

/// The offset of an object's word from the term that points at it, the header being word 0.
pub const fn field(index: usize) -> i32 {
    8 * index as i32 - layout::BOXED as i32
}

/// A tuple's element. A tagged index is already eight times its value, plus the tag.
const AT_INDEX: Address = Address { offset: field(0) - layout::SMALL as i32, scale: 1 };

pub fn kind_of(keyed: ssa::Keyed) -> Kind {
    if keyed == ssa::Keyed::Map { Kind::FlatMap } else { Kind::Record }
}

impl Lowering<'_> {
    /// The most heap that an instruction takes.
    pub(super) fn words_of(&self, value: Value) -> usize {
        let inst = &self.ssa[value];
        match inst.op {
            ssa::Op::Cons | ssa::Op::OpenCell | ssa::Op::Box | ssa::Op::BoxWord => 2,
            ssa::Op::Tuple | ssa::Op::WithKeys { .. } => 1 + inst.args.len(),
            ssa::Op::MakeFun { .. } => 2 + inst.args.len(),
            ssa::Op::UpdateTuple { arity } | ssa::Op::ReplaceElement { arity } => 1 + arity as usize,
            ssa::Op::UpdateFields { size, .. } => 2 + size as usize,
            ssa::Op::NewCursor | ssa::Op::SharedBits | ssa::Op::Lengthen { in_place: false } => {
                bits::VIEW_WORDS
            }
            ssa::Op::BlankBits { len } => bits::HEAP_DATA + len.div_ceil(64) as usize,
            ssa::Op::CopiedBytes => bits::HEAP_DATA + layout::MAX_HEAP_BITS / 64,
            _ => 0,
        }
    }

    /// Moves the heap pointer past what has been allocated.
    pub(super) fn settle_heap(&mut self) {
        let bytes = std::mem::take(&mut self.allocated);
        if bytes > 0 {
            self.effect(Op::AdvanceHeap, &[Input::Immediate(bytes)]);
        }
    }

    /// Takes `words` of the room that was checked for, and returns the term that points at them.
    pub(super) fn claim(&mut self, words: usize, tag: u64) -> VReg {
        let term = self.compute(Op::AddressOf(at(self.allocated + tag as i32)), &[Input::Heap]);
        self.allocated += 8 * words as i32;
        term
    }

    pub(super) fn initialize(&mut self, index: usize, value: Input) {
        self.store(Input::Heap, self.allocated + 8 * index as i32, value);
    }

    /// An object with these raw words and then these values after its header.
    pub(super) fn boxed(&mut self, kind: Kind, raw: &[Input], values: &[Value]) -> VReg {
        let size = raw.len() + values.len();
        let header = self.word(kind.header(size));
        [header].iter().chain(raw).enumerate().for_each(|(index, &word)| self.initialize(index, word));
        self.initialize_all(1 + raw.len(), values);
        self.claim(1 + size, layout::BOXED)
    }

    fn initialize_all(&mut self, first: usize, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            let input = self.input(value);
            self.initialize(first + index, input);
        }
    }

    pub(super) fn field(&mut self, object: Value, index: usize) -> VReg {
        let object = self.register(object);
        self.load(object, field(index))
    }

    pub(super) fn object(&mut self, value: Value, op: ssa::Op, args: &[Value]) -> Option<VReg> {
        Some(match op {
            ssa::Op::Head | ssa::Op::Tail => {
                let cell = self.register(args[0]);
                self.load(cell, 8 * i32::from(op == ssa::Op::Tail) - layout::CONS as i32)
            }
            ssa::Op::Element { index } => self.field(args[0], 1 + index as usize),
            ssa::Op::Captured { index } | ssa::Op::Field { index } => self.field(args[0], 2 + index as usize),
            ssa::Op::NearTail | ssa::Op::MapSize => {
                let inputs = self.all_in_registers(args);
                self.compute(if op == ssa::Op::NearTail { Op::NearTail } else { Op::MapSize }, &inputs)
            }
            ssa::Op::ReplaceElement { arity } => {
                let copy = self.update(1, arity as usize, args[0], &[]);
                let inputs = [copy.into(), self.register(args[1]).into(), self.input(args[2])];
                self.effect(Op::Store(AT_INDEX, Width::Word), &inputs);
                copy
            }
            ssa::Op::Keys => self.field(args[0], 1),
            ssa::Op::ElementAt => {
                let inputs = self.all_in_registers(args);
                self.compute(Op::Load(AT_INDEX, Width::Word), &inputs)
            }
            ssa::Op::TupleSize => {
                // A tuple's kind is 0, so only its header's tag is shifted out.
                let header = self.field(args[0], 0);
                let shifted = self.alu(
                    Alu::ShiftRight,
                    header,
                    Input::Immediate((layout::PAYLOAD_SHIFT - layout::TAG_BITS) as i32),
                );
                self.add(shifted, layout::SMALL as i32)
            }
            ssa::Op::Unbox => {
                let float = self.register(args[0]);
                self.compute_as(Repr::Float, Op::Load(at(field(1)), Width::Word), &[float.into()])
            }
            ssa::Op::MapSearch { is_dense } => {
                let inputs =
                    [self.register(args[0]).into(), self.field(args[0], 1).into(), self.input(args[1])];
                self.compute(Op::MapSearch { is_dense }, &inputs)
            }
            ssa::Op::AtomHash { mask } => {
                let (atom, table) =
                    (self.register(args[0]), self.compute(Op::Symbol(Symbol::AtomHashes), &[]));
                let offset = self.alu(Alu::ShiftRight, atom, Input::Immediate(3));
                let hash = self.compute(
                    Op::Load(Address { offset: 0, scale: 1 }, Width::Half),
                    &[table.into(), offset.into()],
                );
                let masked = self.alu(Alu::And, hash, Input::Immediate(mask as i32));
                self.tag(value, masked)
            }
            ssa::Op::Cons => {
                self.initialize_all(0, args);
                self.claim(2, layout::CONS)
            }
            ssa::Op::OpenCell => {
                self.initialize_all(0, args);
                self.initialize(1, Input::Immediate(layout::NIL as i32));
                self.claim(2, layout::CONS)
            }
            ssa::Op::Tuple => self.boxed(Kind::Tuple, &[], args),
            ssa::Op::WithKeys { keyed } => self.boxed(kind_of(keyed), &[], args),
            ssa::Op::Box => self.boxed(Kind::Float, &[], args),
            ssa::Op::MakeFun { callable } => {
                let callable = self.symbol(callable);
                self.boxed(Kind::Fun, &[callable.into()], args)
            }
            ssa::Op::UpdateTuple { arity } => self.update(1, arity as usize, args[0], &args[1..]),
            ssa::Op::UpdateFields { size, .. } => self.update(2, size as usize, args[0], &args[1..]),
            _ => return None,
        })
    }

    /// Copies an object that has `count` values from word `first` on, with some of them replaced.
    fn update(&mut self, first: usize, count: usize, source: Value, updates: &[Value]) -> VReg {
        let mut changed = vec![None; first + count];
        updates.chunks_exact(2).for_each(|pair| {
            changed[first + self.ssa.as_small(pair[0]).unwrap_or(0) as usize] = Some(pair[1])
        });
        let (source, mut index) = (self.register(source), 0);
        for run in changed.chunk_by(|left, right| left.is_none() && right.is_none()) {
            match run[0] {
                Some(value) => self.initialize_all(index, &[value]),
                None => self.effect(
                    Op::CopyToHeap {
                        from: field(index),
                        to: self.allocated + 8 * index as i32,
                        words: run.len() as u32,
                    },
                    &[source.into()],
                ),
            }
            index += run.len();
        }
        self.claim(first + count, layout::BOXED)
    }
}
