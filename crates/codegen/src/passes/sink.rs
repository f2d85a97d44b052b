//! Moves a load or a constructor down to the paths that use it.
//!
//! `case {A, B} of` then builds its tuple only to report that no clause matched. Nothing passes a call, as
//! that would keep the operands alive for longer.

use purlin_ssa::cfg::Cfg;
use purlin_ssa::{Block, Value};

use super::dominance::Dominance;
use crate::ir::{Code, Op};

pub fn run(code: &mut Code<'_>) {
    let cfg = Cfg::new(code);
    if cfg.order.len() == 1 {
        return;
    }
    let dominance = Dominance::new(code, &cfg);
    let mut wanted_in: Vec<Option<Block>> = vec![None; code.values.len()];
    let mut moved: Vec<(Block, Value)> = Vec::new();
    for &block in cfg.order.iter().rev() {
        let mut insts = std::mem::take(&mut code[block].insts);
        insts.reverse();
        insts.retain(|&value| {
            let target = match wanted_in[value.index()] {
                Some(wanted) if code[value].op.is_movable() => dominance.climb(wanted, |above| {
                    dominance.depth(above) <= dominance.depth(block)
                        || dominance.block_stretch[above.index()] == dominance.value_stretch[value.index()]
                }),
                _ => block,
            };
            for arg in &code[value].args {
                let wanted = &mut wanted_in[arg.index()];
                if !matches!(code[*arg].op, Op::Constant(_) | Op::Parameter) {
                    *wanted = Some(wanted.map_or(target, |other| dominance.common(other, target)));
                }
            }
            moved.extend((target != block).then_some((target, value)));
            target == block
        });
        insts.reverse();
        code[block].insts = insts;
    }
    moved.reverse();
    moved.sort_by_key(|&(block, _)| block);
    for arrivals in moved.chunk_by(|a, b| a.0 == b.0) {
        let block = arrivals[0].0;
        let start = code[block].insts.iter().take_while(|&&value| code[value].op.is_pinned()).count();
        code[block].insts.splice(start..start, arrivals.iter().map(|&(_, value)| value));
    }
}
