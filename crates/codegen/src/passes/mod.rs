//! The optimizations, one a file.

mod contexts;
mod dead_code;
mod dominance;
mod infer;
pub mod liveness;
mod markers;
mod signatures;
mod simplify;
mod sink;

use purlin_core::Arena;
use purlin_ssa::Value;
use purlin_ssa::cfg::{Cfg, reverse_postorder};
use purlin_ssa::passes::{merge_blocks, redundant_params};

use self::simplify::Program;
use crate::fact::Fact;
use crate::ir::{Callee, Code, Op, Routine, RoutineId};

/// Each round can expose more, but few functions gain from a third.
const MAX_ROUNDS: usize = 3;

/// Optimizes what `roots` reach, and tells which routines those are.
pub fn optimize<'a>(arena: &'a Arena, routines: &mut [Routine<'a>], roots: &[RoutineId]) -> Vec<bool> {
    let arities = routines.iter().map(|routine| routine.name.arity - routine.captured).collect();
    let mut program = Program { arena, arities, results: vec![Fact::ANY; routines.len()] };
    routines.iter_mut().for_each(|routine| tidy(&mut routine.code));
    for id in callers_first(routines, roots).into_iter().rev() {
        improve(&mut program, id, &mut routines[id]);
    }
    let order = callers_first(routines, roots);
    signatures::infer_params(&program, routines, &order, roots);
    let earlier = program.results.clone();
    for &id in order.iter().rev() {
        let has_news = |callee: RoutineId| program.results[callee] != earlier[callee];
        if routines[id].params.iter().any(|&fact| fact != Fact::ANY)
            || callees(&routines[id].code).any(has_news)
        {
            improve(&mut program, id, &mut routines[id]);
        }
    }
    let mut is_used = vec![false; routines.len()];
    callers_first(routines, roots).into_iter().for_each(|id| is_used[id] = true);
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

fn improve<'a>(program: &mut Program<'a>, id: RoutineId, routine: &mut Routine<'a>) {
    for _ in 0..MAX_ROUNDS {
        let summary = simplify::run(program, id, routine);
        routine.result = Some(summary.result.for_signature())
            .filter(|it| !it.is_nothing() && !routine.is_nif)
            .unwrap_or(Fact::ANY);
        if summary.has_cut {
            tidy(&mut routine.code);
        }
        if !summary.has_thinned {
            break;
        }
    }
    program.results[id] = routine.result;
    dead_code::run(&mut routine.code);
}

/// The routines that this code calls or makes funs of.
fn callees<'c>(code: &'c Code<'_>) -> impl DoubleEndedIterator<Item = RoutineId> + 'c {
    instructions(code).filter_map(|value| match code[value].op {
        Op::Call(Callee::Local(id)) | Op::MakeFun(id) => Some(id),
        _ => None,
    })
}

/// What the roots reach, each before its callees except in a recursion.
fn callers_first(routines: &[Routine<'_>], roots: &[RoutineId]) -> Vec<RoutineId> {
    // Node 0 leads to the roots.
    let edges = |node: usize| -> Vec<_> {
        node.checked_sub(1).map_or_else(|| roots.to_vec(), |id| callees(&routines[id].code).collect())
    };
    let order = reverse_postorder(routines.len() + 1, |node| edges(node).into_iter().map(|id| id + 1));
    order[1..].iter().map(|node| node - 1).collect()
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

fn instructions<'c>(code: &'c Code<'_>) -> impl DoubleEndedIterator<Item = Value> + 'c {
    code.blocks.iter().flat_map(|block| &block.insts).copied()
}
