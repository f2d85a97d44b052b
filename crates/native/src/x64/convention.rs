//! Which register does what, and what each instruction asks of the allocator.

use std::sync::LazyLock;

use regalloc2::{MachineEnv, Operand, PReg, PRegSet, RegClass};

use super::assembler::*;
use crate::lir::allocate::Machine;
use crate::lir::{Alu, Input, Inst, OnOverflow, Op};

pub const CONTEXT: Reg = R13;
pub const REDUCTIONS: Reg = R14;
pub const HEAP: Reg = R15;
/// Free within any one instruction. At a call it holds the callee.
pub const SCRATCH: Reg = R11;
pub const FLOAT_SCRATCH: Reg = 15;
/// The first X registers. The first also holds a result. Later arguments stay in the context.
pub const ARGUMENTS: [Reg; 8] = [RAX, RSI, RDX, RCX, RDI, R8, R9, R10];
/// The other allocatable registers, which C functions preserve.
const PRESERVED_BY_C: [Reg; 3] = [RBX, RBP, R12];

const fn general(register: Reg) -> PReg {
    PReg::new(register as usize, RegClass::Int)
}

const fn with_all(set: PRegSet, registers: &[Reg]) -> PRegSet {
    if let [first, rest @ ..] = registers { with_all(set.with(general(*first)), rest) } else { set }
}

const fn floats_below(end: usize) -> PRegSet {
    if end == 0 { PRegSet::empty() } else { floats_below(end - 1).with(PReg::new(end - 1, RegClass::Float)) }
}

const FLOATS: PRegSet = floats_below(FLOAT_SCRATCH as usize);

pub fn machine() -> &'static Machine {
    static MACHINE: LazyLock<Machine> = LazyLock::new(|| {
        let registers = MachineEnv {
            preferred_regs_by_class: [
                with_all(with_all(PRegSet::empty(), &ARGUMENTS), &PRESERVED_BY_C),
                FLOATS,
                PRegSet::empty(),
            ],
            non_preferred_regs_by_class: [PRegSet::empty(); 3],
            scratch_by_class: [
                Some(general(SCRATCH)),
                Some(PReg::new(FLOAT_SCRATCH as usize, RegClass::Float)),
                None,
            ],
            fixed_stack_slots: Vec::new(),
        };
        Machine { registers, operands, clobbers }
    });
    &MACHINE
}

fn operands(inst: &Inst, operands: &mut Vec<Operand>) {
    let is_variable = matches!(inst.inputs.get(1), Some(Input::Register(_)));
    operands.extend(inst.output.map(|output| match inst.op {
        Op::Call(_) | Op::Helper { is_rare: false, .. } | Op::Divide { remainder: false, .. } => {
            Operand::reg_fixed_def(output, general(RAX))
        }
        Op::MultiplyHigh { .. } | Op::Divide { remainder: true, .. } => {
            Operand::reg_fixed_def(output, general(RDX))
        }
        // These have forms that leave their input alone.
        Op::Alu(Alu::Add, _) => Operand::reg_def(output),
        Op::Alu(Alu::ShiftLeft | Alu::ShiftRight | Alu::ShiftRightSigned, _) if is_variable => {
            Operand::reg_def(output)
        }
        Op::Alu(Alu::Subtract | Alu::Multiply, _) if !is_variable => Operand::reg_def(output),
        Op::Alu(_, OnOverflow::Wrap) | Op::SwapBytes => Operand::reg_reuse_def(output, 1),
        _ => Operand::reg_def(output),
    }));
    operands.extend(inst.input_registers().enumerate().map(|(index, input)| match (inst.op, index) {
        (Op::Entry, _) => Operand::reg_fixed_def(input, general(ARGUMENTS[index])),
        (Op::Call(_) | Op::TailCall(_) | Op::Return, _) => {
            Operand::reg_fixed_use(input, general(ARGUMENTS[index]))
        }
        (Op::MultiplyHigh { .. } | Op::Divide { .. }, 0) => Operand::reg_fixed_use(input, general(RAX)),
        _ => Operand::reg_use(input),
    }));
}

fn clobbers(inst: &Inst) -> PRegSet {
    match inst.op {
        Op::Call(_) => const { with_all(with_all(FLOATS, ARGUMENTS.split_at(1).1), &PRESERVED_BY_C) },
        Op::Helper { is_rare: false, .. } => const { with_all(FLOATS, ARGUMENTS.split_at(1).1) },
        Op::Helper { is_rare: true, .. } => FLOATS,
        Op::MultiplyHigh { .. } | Op::Divide { remainder: true, .. } => PRegSet::empty().with(general(RAX)),
        Op::Divide { remainder: false, .. } => PRegSet::empty().with(general(RDX)),
        _ => PRegSet::empty(),
    }
}
