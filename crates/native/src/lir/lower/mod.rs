//! From SSA to the low-level IR.

mod bits;
mod checks;
mod integers;
mod objects;
mod words;

use foldhash::HashMap;
use purlin_ssa::cfg::Cfg;
use purlin_ssa::{self as ssa, Callee, Reason, Repr, Value};
use purlin_vm::execution::offsets;
use purlin_vm::native::{SiteKind, Symbol};
use regalloc2::{RegClass, VReg};

use super::*;

struct Lowering<'a> {
    ssa: &'a ssa::Function,
    symbols: &'a [Symbol],
    argument_registers: usize,
    lir: Function,
    /// By value: whether it is computed, rather than being a constant or a recipe.
    exists: Vec<bool>,
    registers: Vec<Option<VReg>>,
    insts: Vec<Inst>,
    is_cold: bool,
    origin: Value,
    /// The latest checkpoint, and its state once something has needed it.
    checkpoint: Option<(Value, Option<u32>)>,
    /// Whether nothing has changed since that checkpoint.
    can_exit: bool,
    /// Whether the allocations up to the next call into the runtime have been checked for.
    has_room: bool,
    /// Bytes that objects take beyond the heap pointer, which has not been moved past them yet.
    allocated: i32,
    /// Other forms of small integers that this block has at hand.
    untagged: HashMap<Value, VReg>,
    low_bits_unknown: HashMap<Value, VReg>,
}

/// `argument_registers` is how many arguments the target passes in registers.
pub fn lower(ssa: &ssa::Function, symbols: &[Symbol], argument_registers: usize) -> Function {
    let cfg = Cfg::new(ssa);
    let mut lowering = Lowering {
        ssa,
        symbols,
        argument_registers,
        lir: Function::default(),
        exists: ssa::passes::exists_at_run_time(ssa, &cfg),
        registers: vec![None; ssa.values.len()],
        insts: Vec::new(),
        is_cold: false,
        origin: Value(0),
        checkpoint: None,
        can_exit: false,
        has_room: false,
        allocated: 0,
        untagged: HashMap::default(),
        low_bits_unknown: HashMap::default(),
    };
    cfg.order.iter().for_each(|&block| lowering.block(&cfg, block));
    let mut function = lowering.lir;
    tidy::remove_unused(&mut function);
    tidy::find_roots(&mut function);
    function
}

fn at(offset: i32) -> Address {
    Address { offset, scale: 0 }
}

impl From<VReg> for Input {
    fn from(register: VReg) -> Input {
        Input::Register(register)
    }
}

impl Lowering<'_> {
    fn block(&mut self, cfg: &Cfg, block: ssa::Block) {
        let data = &self.ssa[block];
        (self.checkpoint, self.can_exit, self.has_room, self.is_cold) = (None, false, false, data.is_cold);
        self.untagged.clear();
        self.low_bits_unknown.clear();
        let mut params: Vec<_> =
            data.params.iter().map(|&param| self.new_register(self.ssa[param].repr)).collect();
        if block == ssa::Block::ENTRY {
            let in_registers: Vec<_> =
                params.iter().take(self.argument_registers).map(|&param| param.into()).collect();
            self.effect(Op::Entry, &in_registers);
            for (index, param) in params.iter_mut().enumerate().skip(self.argument_registers) {
                *param = self.load(Input::Context, offsets::X + 8 * index as i32);
            }
        }
        data.params.iter().zip(&params).for_each(|(&param, &register)| self.define(param, register));

        for (index, &value) in data.insts.iter().enumerate() {
            self.origin = value;
            self.check_heap(&data.insts[index..]);
            if let Some(register) = self.instruction(value) {
                self.define(value, register);
            }
            let op = self.ssa[value].op;
            self.can_exit &= !op.has_side_effect();
            self.has_room &= !op.enters_runtime() && !op.has_side_effect();
        }

        let number = |next: &ssa::Block| regalloc2::Block::new(cfg.rank(*next));
        let table: Vec<_> = data.successors.iter().map(number).collect();
        let mut successors = SmallVec::from_slice(&table);
        if matches!(self.ssa[self.ssa.terminator(block)].op, ssa::Op::Switch { .. }) {
            successors.sort();
            successors.dedup();
        }
        params.retain(|_| block != ssa::Block::ENTRY);
        self.lir.blocks.push(Block {
            params,
            insts: std::mem::take(&mut self.insts),
            successors,
            table,
            is_cold: data.is_cold,
        });
    }

    fn define(&mut self, value: Value, register: VReg) {
        self.registers[value.index()] = Some(register);
        self.lir.is_term[register.vreg()] = self.ssa[value].repr == Repr::Term;
    }

    fn new_register(&mut self, repr: Repr) -> VReg {
        self.lir.is_term.push(false);
        VReg::new(
            self.lir.is_term.len() - 1,
            if repr == Repr::Float { RegClass::Float } else { RegClass::Int },
        )
    }

    fn push(&mut self, op: Op, output: Option<VReg>, inputs: &[Input], state: Option<(u32, SiteKind)>) {
        if state.is_some()
            || matches!(
                op,
                Op::Helper { .. } | Op::Jump | Op::Branch(..) | Op::JumpTo | Op::Return | Op::TailCall(_)
            )
        {
            self.settle_heap();
        }
        self.insts.push(Inst {
            op,
            output,
            inputs: inputs.into(),
            state,
            other_roots: Vec::new(),
            origin: self.origin,
        });
    }

    fn effect(&mut self, op: Op, inputs: &[Input]) {
        self.push(op, None, inputs, None);
    }

    fn compute_as(&mut self, repr: Repr, op: Op, inputs: &[Input]) -> VReg {
        let output = self.new_register(repr);
        self.push(op, Some(output), inputs, None);
        output
    }

    fn compute(&mut self, op: Op, inputs: &[Input]) -> VReg {
        self.compute_as(Repr::Term, op, inputs)
    }

    fn load(&mut self, base: impl Into<Input>, offset: i32) -> VReg {
        self.compute(Op::Load(at(offset), Width::Word), &[base.into()])
    }

    fn store(&mut self, base: impl Into<Input>, offset: i32, value: Input) {
        self.effect(Op::Store(at(offset), Width::Word), &[base.into(), value]);
    }

    fn word(&mut self, word: u64) -> Input {
        i32::try_from(word as i64)
            .map_or_else(|_| self.compute(Op::Constant(word), &[]).into(), Input::Immediate)
    }

    /// The value as an operand, which may be an immediate.
    fn input(&mut self, value: Value) -> Input {
        match self.ssa.as_constant(value) {
            Some(term) if term.is_atom() => Input::Atom(term),
            Some(term) if term.is_immediate() => self.word(term.word()),
            _ if let Some(bits) = self.ssa.as_word(value) => self.word(bits),
            _ => self.register(value).into(),
        }
    }

    /// Constants are made again at each use, which is cheaper than keeping them in registers.
    fn register(&mut self, value: Value) -> VReg {
        match self.ssa[value].op {
            ssa::Op::Constant { term } if term.0.is_immediate() && !term.0.is_atom() => {
                self.compute(Op::Constant(term.0.word()), &[])
            }
            ssa::Op::Constant { term } => self.compute(Op::Symbol(Symbol::Term(term.0)), &[]),
            ssa::Op::WordConstant { bits } => self.compute(Op::Constant(bits), &[]),
            ssa::Op::FloatConstant { bits } => self.compute_as(Repr::Float, Op::Constant(bits), &[]),
            _ => self.registers[value.index()].expect("a definition comes before its uses"),
        }
    }

    fn all_in_registers(&mut self, values: &[Value]) -> SmallVec<[Input; 4]> {
        values.iter().map(|&value| self.register(value).into()).collect()
    }

    fn instruction(&mut self, value: Value) -> Option<VReg> {
        let ssa::Inst { op, args, .. } = &self.ssa[value];
        match *op {
            ssa::Op::Checkpoint { .. } => (self.checkpoint, self.can_exit) = (Some((value, None)), true),
            ssa::Op::Assume { .. } => (),
            ssa::Op::Guard { reason, expected, test } => {
                let (condition, holds_if, inputs) = self.condition(test, args);
                let state = self.exit_state(site_kind(reason));
                self.push(Op::Guard(condition, expected == holds_if), None, &inputs, state);
            }
            ssa::Op::Int { op, overflow } => {
                return Some(self.integer(value, op, overflow, args[0], args[1]));
            }
            ssa::Op::Float { op } => {
                let inputs = self.all_in_registers(args);
                return Some(self.compute_as(Repr::Float, Op::Float(op), &inputs));
            }
            ssa::Op::SetTail => {
                let (cell, tail) = (self.register(args[0]), self.input(args[1]));
                self.store(cell, 8 - purlin_term::layout::CONS as i32, tail);
            }
            ssa::Op::IntToFloat => {
                let number = self.untag(args[0]);
                return Some(self.compute_as(Repr::Float, Op::IntToFloat, &[number.into()]));
            }
            ssa::Op::Truncate => {
                let float = self.register(args[0]);
                let number = self.compute(Op::FloatToInt, &[float.into()]);
                return Some(self.tag_checked(number, ssa::Overflow::Exits));
            }
            ssa::Op::Caught { index } => {
                return Some(self.load(Input::Context, offsets::X + 8 * (1 + index as i32)));
            }
            ssa::Op::Helper { bif, .. } | ssa::Op::Wide { bif } => {
                let entry = match self.symbols[bif as usize] {
                    Symbol::Bif(bif) => Symbol::BifEntry(bif),
                    entry => entry,
                };
                for (&arg, offset) in args.iter().zip((offsets::HELPER_ARGUMENTS..).step_by(8)) {
                    let input = self.input(arg);
                    self.store(Input::Context, offset, input);
                }
                return Some(self.compute(Op::Helper { entry, is_rare: self.is_cold }, &[]));
            }
            ssa::Op::Call { arity, shape, callee } => {
                let (passed, described) = args.split_at(arity as usize);
                let (state, (target, inputs)) = (self.state(shape, described), self.pass(callee, passed));
                let result = self.new_register(Repr::Term);
                self.push(Op::Call(target), Some(result), &inputs, Some((state, SiteKind::Call)));
                self.untagged.clear();
                self.low_bits_unknown.clear();
                return Some(result);
            }
            ssa::Op::TailCall { callee } => {
                let (target, inputs) = self.pass(callee, args);
                self.effect(Op::TailCall(target), &inputs);
            }
            ssa::Op::Jump | ssa::Op::Return => {
                let inputs = self.all_in_registers(args);
                self.effect(if *op == ssa::Op::Jump { Op::Jump } else { Op::Return }, &inputs);
            }
            ssa::Op::Branch { test } => {
                let (condition, holds_if, inputs) = self.condition(test, args);
                self.effect(Op::Branch(condition, holds_if), &inputs);
            }
            ssa::Op::Switch { first } => {
                let (number, first) = (self.untag(args[0]), self.word(first as u64));
                let index = self.alu(Alu::Subtract, number, first);
                let entry = self.compute(Op::TableEntry, &[index.into()]);
                self.effect(Op::JumpTo, &[entry.into()]);
            }
            ssa::Op::Exit { reason } => {
                let state = self.exit_state(site_kind(reason));
                self.push(Op::Exit, None, &[], state);
            }
            op => {
                return self
                    .object(value, op, args)
                    .or_else(|| self.on_words(value, op, args))
                    .or_else(|| self.bit_syntax(value, op, args));
            }
        }
        None
    }

    /// Stores the arguments that go in memory, and returns those that go in registers.
    fn pass(&mut self, callee: Callee, args: &[Value]) -> (Target, SmallVec<[Input; 4]>) {
        let (target, in_registers) = match callee {
            Callee::Itself => (Target::Itself, self.argument_registers),
            Callee::Function { symbol } | Callee::Export { symbol } => {
                (Target::Through(self.symbols[symbol as usize]), self.argument_registers)
            }
            Callee::Fun => (Target::Fun(args.len() - 1), self.argument_registers),
            Callee::Bif { symbol } => (Target::Bif(self.symbols[symbol as usize]), 0),
        };
        for (index, &arg) in args.iter().enumerate().skip(in_registers) {
            let input = self.input(arg);
            self.store(Input::Context, offsets::X + 8 * index as i32, input);
        }
        (target, self.all_in_registers(&args[..in_registers.min(args.len())]))
    }
}

fn site_kind(reason: Reason) -> SiteKind {
    match reason {
        Reason::Guess => SiteKind::GuessedWrong,
        Reason::Error => SiteKind::Raises,
        Reason::Yield => SiteKind::Yields,
    }
}
