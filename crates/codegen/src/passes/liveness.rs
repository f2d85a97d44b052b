//! Which values each block needs from before it.

use purlin_ssa::Value;
use purlin_ssa::cfg::Cfg;

use crate::ir::{Code, Op};

/// By block, in ascending order. Constants and the block's own parameters are left out.
pub fn live_in(code: &Code<'_>, cfg: &Cfg) -> Vec<Vec<Value>> {
    let mut live: Vec<Vec<Value>> = vec![Vec::new(); code.blocks.len()];
    let has_loops = cfg.loop_headers().next().is_some();
    // By value, the last visit to a block that defined it or already counted it.
    let (mut handled, mut visit) = (vec![0; code.values.len()], 0u32);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in cfg.order.iter().rev() {
            let data = &code[block];
            visit += 1;
            data.params.iter().chain(&data.insts).for_each(|value| handled[value.index()] = visit);
            let later = data.successors.iter().flat_map(|next| &live[next.index()]);
            let mut needed: Vec<_> = later
                .chain(data.insts.iter().flat_map(|&value| &code[value].args))
                .copied()
                .filter(|&value| std::mem::replace(&mut handled[value.index()], visit) != visit)
                .filter(|&value| !matches!(code[value].op, Op::Constant(_)))
                .collect();
            needed.sort_unstable();
            changed |= has_loops && needed != live[block.index()];
            live[block.index()] = needed;
        }
    }
    live
}
