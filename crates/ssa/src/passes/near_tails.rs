//! Lets a short loop over a list run ahead of its loads.
//!
//! Such a loop does little but wait for each cell's tail. The collector and forward construction put the
//! cells of a flat list in order, so a predicted branch can supply the next address at once.

use crate::cfg::Cfg;
use crate::{Function, Op};

/// A longer loop hides the wait behind its own work.
const MOST_INSTRUCTIONS: usize = 8;

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    for header in cfg.loop_headers() {
        let body = cfg.loop_body(header).into_iter().filter(|&block| !function[block].is_cold);
        let insts = body.flat_map(|block| function[block].insts.clone());
        let work: Vec<_> =
            insts.filter(|&value| !matches!(function[value].op, Op::Checkpoint { .. })).collect();
        let is_heavy = |op: Op| op.enters_runtime() || op.has_side_effect() || op.allocates();
        if work.len() > MOST_INSTRUCTIONS || work.iter().any(|&value| is_heavy(function[value].op)) {
            continue;
        }
        for value in work {
            if function[value].op == Op::Tail && function[header].params.contains(&function[value].args[0]) {
                function[value].op = Op::NearTail;
            }
        }
    }
}
