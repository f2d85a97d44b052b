//! From the low-level IR and its allocation to machine code: the frame, the layout of blocks, and control.

mod conditions;
mod data;
mod sites;

use purlin_term::layout;
use purlin_vm::code::Function;
use purlin_vm::execution::offsets;
use purlin_vm::native::{
    Artifact, Effort, Mark, PROVISIONAL_CALLS_LEFT, Site, SourceMap, StatePacker, Symbol,
};
use regalloc2::{Allocation, Edit, InstPosition, Output, RegClass};
use smallvec::SmallVec;

use super::assembler::*;
use super::convention::{ARGUMENTS, CONTEXT, REDUCTIONS, SCRATCH};
use super::stubs::Stub;
use crate::build::Tables;
use crate::lir::{self, Input, Inst, Op, Target};
use sites::PendingExit;

/// An input once registers have been assigned.
#[derive(Clone, Copy)]
enum Arg {
    Reg(Reg),
    Float(Reg),
    Immediate(i32),
    Atom(Symbol),
}

impl Arg {
    fn reg(self) -> Reg {
        match self {
            Arg::Reg(register) | Arg::Float(register) => register,
            _ => unreachable!("lowering puts this operand in a register"),
        }
    }
}

/// An instruction with its allocation.
struct Placed<'a> {
    inst: &'a Inst,
    output: Arg,
    args: SmallVec<[Arg; 4]>,
    /// Where the registers of its state are, and then its other roots.
    kept: &'a [Allocation],
}

struct Emitter<'a> {
    asm: Assembler,
    lir: &'a lir::Function,
    allocation: &'a Output,
    tables: &'a Tables,
    function: &'static Function,
    effort: Effort,
    frame_bytes: i32,
    entry: Label,
    /// By block: its label, and the number of its first instruction.
    blocks: Vec<(Label, usize)>,
    /// By block: the block that control really reaches, past any that only jump.
    destinations: Vec<usize>,
    tables_to_emit: Vec<(Label, usize)>,
    exits: Vec<PendingExit<'a>>,
    sites: Vec<(usize, Site)>,
    states: StatePacker,
    marks: Vec<Mark>,
}

pub fn emit(
    lir: &lir::Function,
    allocation: &Output,
    tables: &Tables,
    function: &'static Function,
    effort: Effort,
) -> Artifact {
    let mut asm = Assembler::default();
    let starts =
        lir.blocks.iter().scan(0, |next, block| Some(std::mem::replace(next, *next + block.insts.len())));
    let blocks = starts.map(|start| (asm.label(), start)).collect();
    let mut emitter = Emitter {
        entry: asm.label(),
        asm,
        lir,
        allocation,
        tables,
        function,
        effort,
        frame_bytes: 8 * allocation.num_spillslots as i32,
        blocks,
        destinations: Vec::new(),
        tables_to_emit: Vec::new(),
        exits: Vec::new(),
        sites: Vec::new(),
        states: StatePacker::default(),
        marks: vec![Mark { offset: 0, place: 0, has_frame: false }],
    };
    emitter.find_destinations();
    let (fun_entry, entry) = emitter.function();
    let Emitter { asm, sites, states, marks, .. } = emitter;

    let (frame_words, inlined) = (allocation.num_spillslots, tables.inlined.clone());
    Artifact {
        effort,
        bytes: asm.bytes,
        relocations: asm.relocations,
        entry,
        fun_entry,
        frame_words,
        sites,
        states: states.finish(),
        source: SourceMap { places: tables.origins.places[..].into(), marks: marks.into() },
        inlined,
    }
}

fn slot(allocation: Allocation) -> Place {
    allocation.as_reg().map_or_else(
        || memory(RSP, 8 * allocation.index() as i32),
        |register| Place::Reg(register.hw_enc() as Reg),
    )
}

fn argument(index: usize) -> Place {
    ARGUMENTS.get(index).map_or(memory(CONTEXT, offsets::X + 8 * index as i32), |&register| register.into())
}

impl<'a> Emitter<'a> {
    fn edits_of(&self, inst: usize) -> &'a [(regalloc2::ProgPoint, Edit)] {
        let edits = &self.allocation.edits;
        &edits[edits.partition_point(|edit| edit.0.inst().index() < inst)
            ..edits.partition_point(|edit| edit.0.inst().index() <= inst)]
    }

    fn find_destinations(&mut self) {
        self.destinations = (0..self.lir.blocks.len()).collect();
        for (index, block) in self.lir.blocks.iter().enumerate().skip(1).rev() {
            if matches!(block.insts[0].op, Op::Jump) && self.edits_of(self.blocks[index].1).is_empty() {
                self.destinations[index] = self.destinations[block.successors[0].index()];
            }
        }
    }

    fn label_of(&self, block: regalloc2::Block) -> Label {
        let mut index = block.index();
        while self.destinations[index] != index {
            index = self.destinations[index];
        }
        self.blocks[index].0
    }

    /// Returns the offsets of the entry for funs and of the ordinary one.
    fn function(&mut self) -> (usize, usize) {
        self.unpack_fun();
        // The ordinary entry is the one to align, so the padding goes in front.
        let unpacking = std::mem::take(&mut self.asm.bytes);
        let fun_entry = unpacking.len().next_multiple_of(32) - unpacking.len();
        self.asm.nops(fun_entry);
        self.asm.raw(&unpacking);
        let (entry, must_wait) = (self.asm.offset(), self.asm.label());
        self.asm.place(self.entry);
        self.prologue(must_wait);

        let mut order: Vec<_> =
            (0..self.lir.blocks.len()).filter(|&index| self.destinations[index] == index).collect();
        order.sort_by_key(|&index| index > 0 && self.lir.blocks[index].is_cold);
        let mut is_loop_header = vec![false; self.lir.blocks.len()];
        for (index, block) in self.lir.blocks.iter().enumerate().filter(|(_, block)| !block.is_cold) {
            block
                .successors
                .iter()
                .filter(|next| next.index() <= index)
                .for_each(|next| is_loop_header[next.index()] = true);
        }
        for (place, &index) in order.iter().enumerate() {
            if is_loop_header[index] {
                self.asm.align(32);
            }
            self.block(index, order.get(place + 1).map(|&next| self.blocks[next].0));
        }

        self.asm.place(must_wait);
        self.mark(Some(0), false);
        self.asm.symbol(SCRATCH, Symbol::Function(self.function));
        self.asm.call_symbol(true, Stub::CallFunction.symbol());
        self.mark(None, true);
        self.emit_exits();
        self.marks.push(Mark { offset: self.asm.offset() as u32, place: 0, has_frame: false });
        for (label, block) in std::mem::take(&mut self.tables_to_emit) {
            self.asm.align(4);
            self.asm.place(label);
            let start = self.asm.offset();
            self.lir.blocks[block]
                .table
                .iter()
                .for_each(|&next| self.asm.distance(self.label_of(next), start));
        }
        self.asm.finish();
        (fun_entry, entry)
    }

    fn unpack_fun(&mut self) {
        let captured = self.function.captured.unwrap_or(0) as usize;
        let first = self.function.arity as usize - captured;
        if captured > 0 {
            self.asm.load(SCRATCH, argument(first));
        }
        for index in 0..captured {
            let value = memory(SCRATCH, 8 * (2 + index as i32) - layout::BOXED as i32);
            match argument(first + index) {
                Place::Reg(register) => self.asm.load(register, value),
                in_memory => {
                    self.asm.load(RBX, value);
                    self.asm.store(in_memory, RBX);
                }
            }
        }
    }

    fn prologue(&mut self, must_wait: Label) {
        if self.effort.is_provisional {
            self.asm.symbol(SCRATCH, Symbol::Function(self.function));
            self.asm.basic_immediate(Basic::Sub, memory(SCRATCH, PROVISIONAL_CALLS_LEFT), 1);
            self.asm.jump_if(Flag::SIGN, must_wait);
        }
        self.asm.basic_immediate(Basic::Sub, REDUCTIONS, 1);
        self.asm.jump_if(!Flag::GREATER, must_wait);
        let has_calls =
            self.lir.blocks.iter().flat_map(|block| &block.insts).any(|inst| matches!(inst.op, Op::Call(_)));
        if has_calls || self.frame_bytes > 0 {
            self.asm.lea(SCRATCH, memory(RSP, -self.frame_bytes));
            self.asm.basic(Basic::Cmp, SCRATCH, memory(CONTEXT, offsets::STACK_LIMIT));
            self.asm.jump_if(Flag::BELOW, must_wait);
            self.adjust_stack(Basic::Sub);
        }
    }

    fn adjust_stack(&mut self, op: Basic) {
        if self.frame_bytes > 0 {
            self.asm.basic_immediate(op, RSP, self.frame_bytes);
            self.mark(None, matches!(op, Basic::Sub));
        }
    }

    /// Describes the code from here on, for profiles. With no place, it keeps the former.
    fn mark(&mut self, place: Option<u16>, has_frame: bool) {
        let (offset, latest) = (self.asm.offset() as u32, self.marks[self.marks.len() - 1]);
        let place = place.unwrap_or(latest.place);
        if (place, has_frame) != (latest.place, latest.has_frame) {
            self.marks.pop_if(|latest| latest.offset == offset);
            self.marks.push(Mark { offset, place, has_frame });
        }
    }

    fn block(&mut self, index: usize, following: Option<Label>) {
        let (block, (label, first)) = (&self.lir.blocks[index], self.blocks[index]);
        self.asm.place(label);
        for (number, inst) in (first..).zip(&block.insts) {
            self.mark(self.tables.origins.place_of(inst.origin), true);
            let edits = self.edits_of(number);
            let (before, after) =
                edits.split_at(edits.partition_point(|edit| edit.0.pos() == InstPosition::Before));
            before.iter().for_each(|edit| self.edit(&edit.1));
            let placed = self.placed(inst, number);
            self.instruction(&placed, index, following);
            after.iter().for_each(|edit| self.edit(&edit.1));
        }
    }

    fn edit(&mut self, &Edit::Move { from, to }: &Edit) {
        let is_float = [from, to]
            .iter()
            .any(|side| side.as_reg().is_some_and(|register| register.class() == RegClass::Float));
        match (slot(from), slot(to), is_float) {
            (from, Place::Reg(to), false) => self.asm.load(to, from),
            (Place::Reg(from), to, false) => self.asm.store(to, from),
            (from @ Place::Reg(_), Place::Reg(to), true) => {
                self.asm.vex((Prefix::None, 1, false, 0x28), to, 0, from)
            }
            (from, Place::Reg(to), true) => self.asm.double(0x10, to, 0, from),
            (Place::Reg(from), to, true) => self.asm.double(0x11, from, 0, to),
            _ => unreachable!("the allocator moves between slots through a register"),
        }
    }

    fn placed(&self, inst: &'a Inst, number: usize) -> Placed<'a> {
        let mut allocations = self.allocation.inst_allocs(regalloc2::Inst::new(number));
        let mut next = || match allocations.split_off_first().and_then(|allocation| allocation.as_reg()) {
            Some(register) if register.class() == RegClass::Float => Arg::Float(register.hw_enc() as Reg),
            register => Arg::Reg(register.map_or(SCRATCH, |register| register.hw_enc() as Reg)),
        };
        let output = inst.output.map_or(Arg::Reg(SCRATCH), |_| next());
        let arg = |input: &Input| match *input {
            Input::Register(_) => next(),
            Input::Immediate(value) => Arg::Immediate(value),
            Input::Atom(atom) => Arg::Atom(Symbol::Term(atom)),
            Input::Heap => Arg::Reg(super::convention::HEAP),
            Input::Context => Arg::Reg(CONTEXT),
        };
        Placed { inst, output, args: inst.inputs.iter().map(arg).collect(), kept: allocations }
    }

    fn jump(&mut self, target: Label, following: Option<Label>) {
        if Some(target) != following {
            self.asm.jump(target);
        }
    }

    fn instruction(&mut self, placed: &Placed<'a>, block: usize, following: Option<Label>) {
        let successors = &self.lir.blocks[block].successors;
        match placed.inst.op {
            Op::Entry => (),
            Op::Guard(condition, expected) => {
                let exit = self.exit(placed, None);
                self.branch_if(condition, !expected, &placed.args, exit);
            }
            Op::Helper { entry, is_rare: false } => {
                self.asm.symbol(SCRATCH, entry);
                super::stubs::call_helper(&mut self.asm, &[]);
            }
            Op::Helper { entry, is_rare: true } => {
                self.asm.symbol(SCRATCH, entry);
                self.asm.call_symbol(false, Stub::CallHelper.symbol());
                self.asm.load(placed.output.reg(), SCRATCH);
            }
            Op::Call(target) => {
                self.keep_sites_apart();
                self.call(target, false);
                self.record_site(placed.inst, placed.kept);
            }
            Op::TailCall(target) => {
                self.adjust_stack(Basic::Add);
                self.call(target, true);
            }
            Op::Return => {
                self.adjust_stack(Basic::Add);
                self.asm.ret();
            }
            Op::Exit => {
                let exit = self.exit(placed, None);
                self.asm.jump(exit);
            }
            Op::Jump => self.jump(self.label_of(successors[0]), following),
            Op::Branch(condition, outcome) => {
                let (first, second) = (self.label_of(successors[0]), self.label_of(successors[1]));
                let (taken, outcome, otherwise) = if Some(first) == following {
                    (second, !outcome, first)
                } else {
                    (first, outcome, second)
                };
                self.branch_if(condition, outcome, &placed.args, taken);
                self.jump(otherwise, following);
            }
            Op::TableEntry => {
                let (table, output) = (self.asm.label(), placed.output.reg());
                self.tables_to_emit.push((table, block));
                self.asm.address_of(SCRATCH, table);
                self.asm.wide(&[0x63], output, indexed(SCRATCH, placed.args[0].reg(), 4, 0));
                self.asm.basic(Basic::Add, output, SCRATCH);
            }
            Op::JumpTo => self.asm.call_indirect(true, placed.args[0].reg()),
            _ => self.data(placed),
        }
    }

    fn call(&mut self, target: Target, is_tail: bool) {
        match target {
            Target::Itself => return self.asm.call_label(is_tail, self.entry),
            Target::Bif(bif) => {
                self.asm.symbol(SCRATCH, bif);
                return self.asm.call_symbol(is_tail, Stub::CallBif.symbol());
            }
            Target::Through(callee) => self.asm.symbol(SCRATCH, callee),
            Target::Fun(index) => {
                self.asm.load(SCRATCH, argument(index));
                self.asm.load(SCRATCH, memory(SCRATCH, 8 - layout::BOXED as i32));
            }
        }
        self.asm.call_indirect(is_tail, memory(SCRATCH, 0));
    }
}
