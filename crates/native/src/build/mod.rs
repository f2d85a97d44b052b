//! From bytecode to SSA, by abstract interpretation. This is also where calls are inlined and where
//! profiles become guesses.

mod arithmetic;
mod bit_building;
mod bit_matching;
mod calls;
mod control;
mod exceptions;
mod flow;
mod helpers;
mod keyed;
mod lists;
mod origins;
mod predicates;
mod pruning;
mod selection;
mod short_lists;
mod state;
mod structures;
mod words;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use purlin_beamfile as beamfile;
use purlin_ssa::passes::{fold, infer};
use purlin_ssa::{self as ssa, Block, Kinds, Op, Reason, Repr, Test, Type, Value};
use purlin_term::Term;
use purlin_vm::code::bytecode::{self, Code, Instruction, Operand, Position, Span};
use purlin_vm::code::{Function, Module};
use purlin_vm::native::{Effort, Symbol};

use crate::is_on;
use calls::Loop;
use control::Edge;
use flow::Flow;
pub use origins::{Origins, Refusal};
pub use state::Shape;
use state::{Registers, Suspended};

/// The block that takes whatever is emitted on a path that cannot be reached.
const DEAD_END: Block = Block(1);

/// What the numbers in an SSA function stand for.
#[derive(Default)]
pub struct Tables {
    pub symbols: Vec<Symbol>,
    pub shapes: Vec<Shape>,
    /// The other modules that code was inlined from.
    pub inlined: Vec<Arc<Module>>,
    pub origins: Origins,
}

/// One copy of a function's body, being translated.
struct Instance {
    function: &'static Function,
    code: &'static Code,
    flow: Rc<Flow>,
    position: Position,
    registers: Registers,
    /// Edges to positions that have not been reached yet, by rank.
    pending: BTreeMap<u32, Vec<Edge>>,
    /// The starts of `receive` loops, with their parameters in place of registers.
    headers: HashMap<Position, Edge>,
}

struct Builder {
    ssa: ssa::Function,
    tables: Tables,
    root: &'static Function,
    effort: Effort,
    /// What each value is known to be wherever it is used.
    types: Vec<Type>,
    flows: HashMap<usize, Rc<Flow>>,
    sizes: HashMap<usize, usize>,
    /// Keeps the functions in memory whose addresses are the keys of those two.
    looked_at: Vec<Arc<Module>>,
    block: Block,
    /// False once a test has been found to fail for sure, until another block is entered.
    is_reachable: bool,
    /// How many instructions ago the block's usable checkpoint was made.
    checkpoint_age: Option<u32>,
    /// Whether the current instruction is past the point where the interpreter could start it again.
    is_committed: bool,
    /// Whether there is an object that a pass may build somewhere else than where it was translated.
    has_boxes: bool,
    wide: HashMap<Value, words::Wide>,
    /// Whether the current instruction's helper, should it be needed, is guessed to give a small integer.
    expects_small: bool,
    /// The position and offset of the latest load that bit fields share.
    window: Option<(Value, usize)>,
    /// What was known of a cursor before the current instruction, and so still is where it fails.
    cursor_before: Option<(Value, Value)>,
    /// Blocks in which the current instruction has failed.
    failed: Vec<Block>,
    /// Blocks in which it has met a case that only its helper handles.
    unusual: Vec<Block>,
    /// Blocks in which it has another result than on the main path.
    other_results: Vec<(Block, Value)>,
    now: Instance,
    /// The callers of inlined code, the outermost first.
    callers: Vec<Suspended>,
    loops: Vec<Loop>,
    /// How many more bytecode instructions may be inlined.
    budget: usize,
}

pub fn build(function: &'static Function, effort: Effort, notes_decisions: bool) -> (ssa::Function, Tables) {
    let mut tables = Tables::default();
    tables.origins.decisions = notes_decisions.then(Vec::new);
    tables.origins.move_to(function, 0, 0);
    let mut ssa = ssa::Function::default();
    let block = ssa.new_block(false);
    ssa.new_block(true);
    let arguments: Vec<_> = (0..function.arity).map(|_| ssa.add_param(block, Repr::Term)).collect();
    let flow = Rc::new(Flow::of(function));
    let mut builder = Builder {
        ssa,
        tables,
        root: function,
        effort,
        types: Vec::new(),
        flows: [(std::ptr::from_ref(function) as usize, flow.clone())].into_iter().collect(),
        block,
        sizes: HashMap::default(),
        looked_at: Vec::new(),
        is_reachable: true,
        checkpoint_age: None,
        is_committed: false,
        has_boxes: false,
        wide: HashMap::default(),
        expects_small: false,
        window: None,
        cursor_before: None,
        failed: Vec::new(),
        unusual: Vec::new(),
        other_results: Vec::new(),
        now: Instance::new(function, flow, &[]),
        callers: Vec::new(),
        loops: Vec::new(),
        budget: if is_on("inlining") { calls::INLINING_BUDGET } else { 0 },
    };
    builder.body(function, &arguments);
    builder.tables.origins.close(builder.ssa.values.len());
    (builder.ssa, builder.tables)
}

impl Instance {
    fn new(function: &'static Function, flow: Rc<Flow>, arguments: &[Value]) -> Instance {
        let (code, registers) = (function.code(), Registers::with_arguments(arguments));
        Instance {
            function,
            code,
            flow,
            position: 0,
            registers,
            pending: BTreeMap::new(),
            headers: HashMap::default(),
        }
    }
}

impl Builder {
    fn instruction(&self) -> &'static Instruction {
        &self.now.code.instructions[self.now.position as usize]
    }

    fn symbol(&mut self, symbol: Symbol) -> ssa::Symbol {
        let known = self.tables.symbols.iter().position(|known| known.value(&[]) == symbol.value(&[]));
        known.unwrap_or_else(|| {
            self.tables.symbols.push(symbol);
            self.tables.symbols.len() - 1
        }) as u32
    }

    fn type_of(&self, value: Value) -> Type {
        let known = self.ssa.as_constant(value).map(Type::of_constant);
        known.or_else(|| self.types.get(value.index()).copied()).unwrap_or(Type::ANY)
    }

    fn set_type(&mut self, value: Value, known: Type) {
        self.types.resize(self.ssa.values.len(), Type::ANY);
        self.types[value.index()] = known;
    }

    fn small(&mut self, value: usize) -> Value {
        self.ssa.small(value as i64)
    }

    fn emit(&mut self, op: Op, args: &[Value]) -> Value {
        if let Some(value) = fold::to_value(&mut self.ssa, op, args) {
            return value;
        }
        // For an update in another block, only simplification can see that no call comes between.
        if args.first().is_some_and(|&source| {
            !self.ssa[source].op.is_update()
                || self.ssa[self.block]
                    .insts
                    .iter()
                    .rev()
                    .take(32)
                    .take_while(|&&earlier| !matches!(self.ssa[earlier].op, Op::Call { .. }))
                    .any(|&earlier| earlier == source)
        }) && let Some((op, args)) = fold::past_source(&self.ssa, op, args)
        {
            return self.emit(op, &args);
        }
        // A pass may put an allocation in front of any use of such an object.
        let may_box = self.has_boxes
            && args.iter().any(|&arg| self.ssa[arg].op.can_be_rebuilt() || self.ssa[arg].op == Op::Parameter);
        if op.may_exit() || op.allocates() || op.enters_runtime() || may_box {
            self.ensure_checkpoint();
        }
        let value = self.ssa.append(self.block, op, args);
        let known = infer::result(op, args.len(), |index| self.type_of(args[index]));
        self.set_type(value, known);
        self.has_boxes |= op.can_be_rebuilt() && op != Op::Cons;
        if op.has_side_effect() {
            (self.checkpoint_age, self.is_committed, self.now.registers.cursor) = (None, true, None);
        }
        value
    }

    fn get(&mut self, operand: Operand) -> Value {
        let known = match operand.bank() {
            bytecode::Bank::Constant => return self.ssa.constant(self.now.code.constants[operand.index()]),
            _ => self.now.registers.get(operand),
        };
        known.unwrap_or_else(|| self.ssa.constant(Term::NIL))
    }

    fn get_all(&mut self, span: Span) -> Vec<Value> {
        self.now.code.operands[span.range()].iter().map(|&operand| self.get(operand)).collect()
    }

    fn define(&mut self, dst: Operand, op: Op, args: &[Value]) {
        let value = self.emit(op, args);
        self.now.registers.set(dst, value);
    }

    /// Passes on what the source compiler proved of the current instruction's operands.
    fn assume_noted_types(&mut self) {
        let (notes, position) = (&self.now.code.type_notes, self.now.position);
        for note in notes[notes.partition_point(|note| note.position < position)..]
            .iter()
            .take_while(|note| note.position == position)
        {
            let (value, known) = (
                self.get(note.operand),
                noted_type(self.now.function.module().file.types[note.type_index as usize]),
            );
            if self.type_of(value).meet(known) != self.type_of(value) {
                self.ssa.append(self.block, Op::Assume { known }, &[value]);
            }
        }
    }

    fn translate(&mut self) {
        use bytecode::Op as Bytecode;
        self.tables.origins.move_to(self.now.function, self.now.position, self.ssa.values.len());
        self.assume_noted_types();
        self.cursor_before = self.now.registers.cursor;
        let op = self.instruction().op;
        match op {
            Bytecode::Move { src, dst } => {
                let value = self.get(src);
                self.now.registers.set(dst, value);
            }
            Bytecode::Swap { first, second } => {
                let values = (self.get(first), self.get(second));
                self.now.registers.set(first, values.1);
                self.now.registers.set(second, values.0);
            }
            Bytecode::Allocate { slots } => self.now.registers.allocate(slots as usize),
            Bytecode::Deallocate { slots } => self.now.registers.deallocate(slots as usize),
            // Lowering checks for what is really allocated.
            Bytecode::TestHeap { .. } | Bytecode::FinishList { .. } => (),
            Bytecode::Jump { to } => self.goto(to),
            Bytecode::Is { fail, .. }
            | Bytecode::IsTuple { fail, .. }
            | Bytecode::IsTaggedTuple { fail, .. }
            | Bytecode::IsFunction { fail, .. }
            | Bytecode::Compare { fail, .. } => {
                let was_decided = self.decided_successor(self.now.position).is_some();
                self.test(op);
                self.send_failures_to(fail);
                if pruning::never_passes(self.instruction(), self.effort) && !was_decided {
                    self.exit(Reason::Guess);
                }
            }
            Bytecode::SelectValue { src, cases, fail } => {
                self.select_value(src, &self.now.code.cases[cases.range()], fail)
            }
            Bytecode::SelectArity { src, cases, fail } => {
                self.select_arity(src, &self.now.code.cases[cases.range()], fail)
            }
            Bytecode::GetList { src, head, tail } => {
                let cell = self.get(src);
                let parts = (self.emit(Op::Head, &[cell]), self.emit(Op::Tail, &[cell]));
                self.now.registers.set(head, parts.0);
                self.now.registers.set(tail, parts.1);
            }
            Bytecode::GetHead { src, dst } => self.define_from(dst, Op::Head, &[src]),
            Bytecode::GetTail { src, dst } => self.define_from(dst, Op::Tail, &[src]),
            Bytecode::GetElement { src, index, dst } => self.define_from(dst, Op::Element { index }, &[src]),
            Bytecode::Cons { head, tail, dst } => self.define_from(dst, Op::Cons, &[head, tail]),
            Bytecode::Tuple { elements, dst } => {
                self.define_from(dst, Op::Tuple, &self.now.code.operands[elements.range()])
            }
            Bytecode::UpdateTuple { src, arity, updates, dst } => {
                let args = [vec![self.get(src)], self.get_all(updates)].concat();
                self.define(dst, Op::UpdateTuple { arity }, &args);
            }
            Bytecode::MakeFun { callable, captured, dst } => {
                let callable = self.symbol(Symbol::Callable(callable));
                self.define_from(dst, Op::MakeFun { callable }, &self.now.code.operands[captured.range()]);
            }
            Bytecode::Helper { bif, arguments, dst, fail } => self.helper(bif, arguments, dst, fail),
            Bytecode::Fail { bif, arguments } => self.raise(bif, arguments),
            Bytecode::Call { callee, arity } => self.call(callee, arity as usize, false),
            Bytecode::TailCall { callee, arity } => self.call(callee, arity as usize, true),
            Bytecode::Return => {
                let result = self.get(Operand::x(0));
                self.return_value(result);
            }
            Bytecode::Try { slot, handler } => {
                let marker = self.ssa.constant(Term::catch(handler));
                self.now.registers.set(slot, marker);
            }
            Bytecode::ToFloat { src, dst } => {
                let number = self.get(src);
                let float = self.unboxed_number(number, self.seen(number, 0));
                self.now.registers.set_float(dst, float);
            }
            Bytecode::FromFloat { src, dst } => {
                let float = self.float_register(src);
                self.define(dst, Op::Box, &[float]);
            }
            Bytecode::MoveFloat { src, dst } => {
                let float = self.float_register(src);
                self.now.registers.set_float(dst, float);
            }
            Bytecode::Float { op, left, right, dst } => {
                let operands = [self.float_register(left), self.float_register(right)];
                let result = self.float_instruction(op, operands);
                self.now.registers.set_float(dst, result);
            }
        }
    }

    fn define_from(&mut self, dst: Operand, op: Op, operands: &[Operand]) {
        let args: ssa::Values = operands.iter().map(|&operand| self.get(operand)).collect();
        self.define(dst, op, &args);
    }

    fn float_register(&mut self, index: u32) -> Value {
        self.now.registers.float(index).unwrap_or_else(|| self.ssa.float(0.0))
    }

    /// Leaves for the interpreter unless the test gives `expected`.
    fn guard(&mut self, reason: Reason, expected: bool, test: Test, args: &[Value]) {
        match self.outcome(test, args) {
            Some(outcome) if outcome == expected => (),
            _ => _ = self.emit(Op::Guard { reason, expected, test }, args),
        }
    }

    fn guess(&mut self, value: Value, kinds: Kinds) {
        self.guard(Reason::Guess, true, Test::is(kinds), &[value]);
    }

    fn outcome(&self, test: Test, args: &[Value]) -> Option<bool> {
        let nth = |index: usize| args.get(index).map_or(Type::ANY, |&arg| self.type_of(arg));
        fold::to_outcome(&self.ssa, test, args).or_else(|| infer::outcome(test, nth(0), nth(1)))
    }
}

fn noted_type(noted: beamfile::Type) -> Type {
    use beamfile::Kinds as Noted;
    let fits = |bound: Option<i64>| bound.and_then(Term::small).is_some();
    let integers = if fits(noted.min) && fits(noted.max) { Kinds::SMALL } else { Kinds::SMALL | Kinds::BIG };
    let equivalents = [
        (Noted::ATOM, Kinds::ATOM),
        (Noted::BITSTRING, Kinds::BITS),
        (Noted::CONS, Kinds::CONS),
        (Noted::FLOAT, Kinds::FLOAT),
        (Noted::FUN, Kinds::FUN),
        (Noted::INTEGER, integers),
        (Noted::MAP, Kinds::MAP),
        (Noted::NIL, Kinds::NIL),
        (Noted::PID, Kinds::PID | Kinds::EXTERNAL_PID),
        (Noted::PORT, Kinds::PORT | Kinds::EXTERNAL_PORT),
        (Noted::REFERENCE, Kinds::REFERENCE),
        (Noted::TUPLE, Kinds::TUPLE),
        (Noted::RECORD, Kinds::RECORD),
    ];
    let kinds = equivalents
        .iter()
        .filter(|pair| noted.kinds.contains(pair.0))
        .fold(Kinds::EMPTY, |all, pair| all | pair.1);
    Type::ANY.meet(Type {
        kinds,
        min: noted.min.unwrap_or(i64::MIN),
        max: noted.max.unwrap_or(i64::MAX),
        arity: None,
    })
}
