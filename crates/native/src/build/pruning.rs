//! Which branches are left out because the interpreter has never taken them. Taking one exits, and is
//! recorded for the next version.

use purlin_vm::code::bytecode::{Code, Instruction, Op, Position};
use purlin_vm::native::Effort;

pub fn never_fails(instruction: &Instruction, effort: Effort) -> bool {
    matches!(instruction.profile.counts(), (passed, 0) if passed >= effort.trust)
}

pub fn never_passes(instruction: &Instruction, effort: Effort) -> bool {
    !matches!(instruction.op, Op::Helper { .. })
        && matches!(instruction.profile.counts(), (0, failed) if failed >= effort.trust)
}

pub fn arrivals(code: &Code, position: Position) -> u32 {
    code.instructions[position as usize].profile.arrivals()
}

/// Whether the selection at `position` has run often enough to leave out the targets that it never took.
pub fn is_settled(code: &Code, position: Position, effort: Effort) -> bool {
    code.targets(position).map(|target| arrivals(code, target)).fold(0, u32::saturating_add) >= effort.trust
}

/// Whether the instruction raises in a way that is left to the interpreter.
pub fn only_raises(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Fail { bif, .. } if bif.is_internal() || bif.name == "nif_error" || !instruction.has_run())
}

/// How many instructions would be translated.
pub fn size_in_use(code: &Code, effort: Effort) -> usize {
    let (mut is_seen, mut pending, mut size) = (vec![false; code.instructions.len()], vec![0], 0);
    while let Some(position) = pending.pop() {
        let instruction = &code.instructions[position as usize];
        if std::mem::replace(&mut is_seen[position as usize], true) || only_raises(instruction) {
            continue;
        }
        size += 1;
        if instruction.op.falls_through() && !never_passes(instruction, effort) {
            pending.push(position + 1);
        }
        let needs_arrivals = match instruction.op {
            Op::SelectValue { .. } | Op::SelectArity { .. } => is_settled(code, position, effort),
            op => matches!(op, Op::Try { .. }),
        };
        let is_taken = |&target: &Position| {
            !never_fails(instruction, effort) && (!needs_arrivals || arrivals(code, target) > 0)
        };
        pending.extend(code.targets(position).filter(is_taken));
    }
    size
}
