//! Moves arithmetic that a loop repeats unchanged to before the loop.
//!
//! Peeling does that for small loops, loads and guards included. This is for the rest, and for what the
//! first round did not reach. It may move an operation above the test that makes it meaningful, so it
//! takes only those that cannot trap, from loops with no call, where no collection sees the result.

use crate::cfg::Cfg;
use crate::{Function, IntOp, Op, Overflow, WordOp};

/// Each takes a register for the whole loop.
const MOST_HOISTED: usize = 4;

fn is_harmless(op: Op) -> bool {
    match op {
        Op::Int { op: IntOp::Divide | IntOp::Remainder, .. }
        | Op::Word { op: WordOp::Divide | WordOp::Remainder } => false,
        Op::Int { overflow, .. } => matches!(overflow, Overflow::Impossible | Overflow::Wraps),
        _ => matches!(op, Op::Word { .. } | Op::Float { .. } | Op::IntToFloat),
    }
}

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    for header in cfg.loop_headers().rev() {
        let body = cfg.loop_body(header);
        let mut entries = cfg.predecessors(header).iter().filter(|&&from| cfg.rank(from) < cfg.rank(header));
        let (Some(&entry), None) = (entries.next(), entries.next()) else { continue };
        let defined =
            body.iter().flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
        let mut inside: foldhash::HashSet<_> = defined.copied().collect();
        if inside.iter().any(|&value| matches!(function[value].op, Op::Call { .. })) {
            continue;
        }
        let mut hoisted = Vec::new();
        for block in body {
            let (data, values) = (&mut function.blocks[block.index()], &function.values);
            let is_cold = data.is_cold;
            data.insts.retain(|&value| {
                let inst = &values[value.index()];
                let moves = !is_cold
                    && hoisted.len() < MOST_HOISTED
                    && is_harmless(inst.op)
                    && !inst.args.iter().any(|arg| inside.contains(arg));
                if moves {
                    inside.remove(&value);
                    hoisted.push(value);
                }
                !moves
            });
        }
        let jump = function[entry].insts.len() - 1;
        function[entry].insts.splice(jump..jump, hoisted);
    }
}
