//! The optimizations, one a file.

mod contexts;
mod dead_code;
mod dominance;
mod infer;
pub mod liveness;
mod markers;
mod simplify;
mod sink;

use purlin_core::Arena;
use purlin_ssa::cfg::Cfg;
use purlin_ssa::passes::{merge_blocks, redundant_params};
use purlin_ssa::Value;

use crate::ir::{Callee, Code, Op, Routine, RoutineId};

/// Each round can expose more, but few functions gain from a third.
const MAX_ROUNDS: usize = 3;

/// Optimizes what `roots` reach, and tells which routines those are.
pub fn optimize<'a>(arena: &'a Arena, routines: &mut [Routine<'a>], roots: &[RoutineId]) -> Vec<bool> {
    let arities: Vec<_> = routines.iter().map(|routine| routine.name.arity - routine.captured).collect();
    let (mut is_used, mut pending) = (vec![false; routines.len()], roots.to_vec());
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut is_used[id], true) {
            continue;
        }
        let routine = &mut routines[id];
        for _ in 0..MAX_ROUNDS {
            tidy(&mut routine.code);
            if !simplify::run(arena, routine, &arities) {
                break;
            }
        }
        tidy(&mut routine.code);
        dead_code::run(&mut routine.code);
        pending.extend(instructions(&routine.code).filter_map(|value| match routine.code[value].op {
            Op::Call(Callee::Local(id)) | Op::MakeFun(id) => Some(id),
            _ => None,
        }));
    }
    let used = || (0..is_used.len()).filter(|&id| is_used[id]);
    let mut accepted = vec![None; routines.len()];
    used().for_each(|id| accepted[id] = contexts::accepted(&routines[id]));
    markers::run(routines, &is_used);
    for id in used() {
        routines[id].accepts_context = accepted[id];
        contexts::share(&mut routines[id].code, &accepted);
        sink::run(&mut routines[id].code);
    }
    is_used
}

/// Leaves the blocks that nothing reaches empty, so that other passes can go through all blocks.
fn tidy(code: &mut Code<'_>) {
    if code.blocks.len() > 1 {
        redundant_params::run(code);
        merge_blocks::run(code);
        let cfg = Cfg::new(code);
        for (block, data) in code.blocks.iter_mut().enumerate().skip(1) {
            if cfg.predecessors(purlin_ssa::Block(block as u32)).is_empty() {
                *data = Default::default();
            }
        }
    }
}

fn instructions<'c>(code: &'c Code<'_>) -> impl Iterator<Item = Value> + 'c {
    code.blocks.iter().flat_map(|block| &block.insts).copied()
}
