//! Register allocation, by regalloc2.
//!
//! It knows nothing of collections. None is needed: they happen only at exits, which rebuild the frame,
//! and during calls, which destroy every register. Each term that outlives a call is one of its
//! operands, and so is in exactly one slot, which the call's site lists.

use std::cell::RefCell;

use regalloc2::{
    Block, Ctx, InstRange, MachineEnv, Operand, Output, PRegSet, RegClass, RegallocOptions, VReg,
};

use super::{Function, Inst, Op};

/// What a processor asks of the allocator.
pub struct Machine {
    pub registers: MachineEnv,
    /// Adds the operands of an instruction's output and register inputs, in that order.
    pub operands: fn(&Inst, &mut Vec<Operand>),
    pub clobbers: fn(&Inst) -> PRegSet,
}

struct Adapter<'a> {
    function: &'a Function,
    machine: &'a Machine,
    insts: Vec<&'a Inst>,
    ranges: Vec<InstRange>,
    predecessors: Vec<Vec<Block>>,
    operands: Vec<Operand>,
    operand_ends: Vec<usize>,
    jump_arguments: Vec<Vec<VReg>>,
}

/// Gives the allocation to `consume`. Instructions are numbered through the blocks, in order.
pub fn allocate<R>(
    function: &Function,
    machine: &Machine,
    consume: impl FnOnce(&Output) -> R,
) -> Result<R, regalloc2::RegAllocError> {
    thread_local!(static BUFFERS: RefCell<Ctx> = RefCell::default());
    let mut adapter = Adapter {
        function,
        machine,
        insts: Vec::new(),
        ranges: Vec::new(),
        predecessors: vec![Vec::new(); function.blocks.len()],
        operands: Vec::new(),
        operand_ends: vec![0],
        jump_arguments: vec![Vec::new(); function.blocks.len()],
    };
    for (index, block) in function.blocks.iter().enumerate() {
        let first = regalloc2::Inst::new(adapter.insts.len());
        for inst in &block.insts {
            adapter.insts.push(inst);
            if matches!(inst.op, Op::Jump) {
                adapter.jump_arguments[index] = inst.input_registers().collect();
            } else {
                (machine.operands)(inst, &mut adapter.operands);
                let position = if matches!(inst.op, Op::Call(_)) {
                    regalloc2::OperandPos::Late
                } else {
                    regalloc2::OperandPos::Early
                };
                let kept = |register| {
                    Operand::new(
                        register,
                        regalloc2::OperandConstraint::Any,
                        regalloc2::OperandKind::Use,
                        position,
                    )
                };
                adapter.operands.extend(function.kept_by(inst).map(kept));
            }
            adapter.operand_ends.push(adapter.operands.len());
        }
        adapter.ranges.push(InstRange::new(first, regalloc2::Inst::new(adapter.insts.len())));
        block.successors.iter().for_each(|next| adapter.predecessors[next.index()].push(Block::new(index)));
    }
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
    BUFFERS.with_borrow_mut(|buffers| {
        regalloc2::run_with_ctx(&adapter, &machine.registers, &options, buffers).map(consume)
    })
}

impl regalloc2::Function for Adapter<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.ranges.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        self.ranges[block.index()]
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.function.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.function.blocks[block.index()].params
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].op, Op::Return | Op::TailCall(_) | Op::Exit)
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].op, Op::Jump | Op::Branch(..) | Op::JumpTo)
    }

    fn branch_blockparams(&self, block: Block, _: regalloc2::Inst, _: usize) -> &[VReg] {
        &self.jump_arguments[block.index()]
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[Operand] {
        &self.operands[self.operand_ends[inst.index()]..self.operand_ends[inst.index() + 1]]
    }

    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        (self.machine.clobbers)(self.insts[inst.index()])
    }

    fn num_vregs(&self) -> usize {
        self.function.is_term.len()
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.function.blocks[block.index()].is_cold
    }
}
