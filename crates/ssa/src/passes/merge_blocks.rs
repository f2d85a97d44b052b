//! Joins a block to its only predecessor when that jumps straight to it, so that they share a heap check.

use crate::cfg::Cfg;
use crate::{Function, Operation};

pub fn run<O: Operation>(function: &mut Function<O>) {
    let cfg = Cfg::new(function);
    for &block in &cfg.order {
        while let [next] = function[block].successors[..]
            && function[function.terminator(block)].op == O::JUMP
            && cfg.predecessors(next).len() == 1
            && function[next].params.is_empty()
        {
            let absorbed = std::mem::take(&mut function[next]);
            let data = &mut function[block];
            data.insts.pop();
            data.insts.extend(absorbed.insts);
            data.successors = absorbed.successors;
        }
    }
}
