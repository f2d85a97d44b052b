//! Moves allocations into the blocks that need them, and leaves the original to checkpoints.
//!
//! A tuple that only a slow path takes whole is then built on that path alone.

use foldhash::HashMap;

use crate::cfg::Cfg;
use crate::{Block, Function, Op, Value};

/// Sinks what only cold blocks need.
pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let (mut must_stay, mut is_sunk) = (always_built(function, &cfg), vec![false; function.values.len()]);
    for &block in cfg.order.iter().rev() {
        let is_cold = function[block].is_cold;
        for (value, has_checkpoint) in with_checkpoints(function, block).into_iter().rev() {
            let inst = &function[value];
            if inst.op.can_be_rebuilt() && !must_stay[value.index()] && !is_cold {
                is_sunk[value.index()] = true;
            } else if !is_cold || !has_checkpoint {
                inst.split_args().0.iter().for_each(|arg| must_stay[arg.index()] = true);
            }
        }
    }
    let cold: Vec<_> = cfg.order.iter().copied().filter(|&block| function[block].is_cold).collect();
    copy_to_uses(function, &cold, &is_sunk);
}

/// The objects that an exit must not be left to build: updates that outlive a call, and every so many in a
/// chain, each of whose checkpoints would otherwise describe it all.
pub(super) fn always_built(function: &Function, cfg: &Cfg) -> Vec<bool> {
    let (mut are_built, mut outlive) = (nested_too_deeply(function, cfg), vec![false; function.values.len()]);
    for &value in cfg.order.iter().flat_map(|&block| &function[block].insts).rev() {
        let inst = &function[value];
        let held = match inst.op {
            Op::Call { .. } => inst.split_args().1,
            op if op.can_be_rebuilt() && outlive[value.index()] => &inst.args[..],
            _ => &[],
        };
        held.iter().for_each(|arg| outlive[arg.index()] = true);
        are_built[value.index()] |= inst.op.is_update() && outlive[value.index()];
    }
    are_built
}

fn nested_too_deeply(function: &Function, cfg: &Cfg) -> Vec<bool> {
    const DEEPEST: u8 = 16;
    let (mut depths, mut are_too_deep) =
        (vec![0u8; function.values.len()], vec![false; function.values.len()]);
    for (value, has_checkpoint) in cfg.order.iter().flat_map(|&block| with_checkpoints(function, block)) {
        if function[value].op.can_be_rebuilt() {
            let below = function[value].args.iter().map(|arg| depths[arg.index()]).max().unwrap_or(0);
            are_too_deep[value.index()] = has_checkpoint && below >= DEEPEST;
            depths[value.index()] = if are_too_deep[value.index()] { 0 } else { below.saturating_add(1) };
        }
    }
    are_too_deep
}

/// The block's instructions, each with whether something could be allocated just before it.
pub(super) fn with_checkpoints(function: &Function, block: Block) -> Vec<(Value, bool)> {
    let mut has_checkpoint = false;
    let each = function[block].insts.iter().map(|&value| {
        let (op, before) = (function[value].op, has_checkpoint);
        has_checkpoint = matches!(op, Op::Checkpoint { .. }) || before && !op.has_side_effect();
        (value, before)
    });
    each.collect()
}

/// Gives each of the blocks its own copy of these objects, just before its first real use of one.
pub(super) fn copy_to_uses(function: &mut Function, blocks: &[Block], is_sunk: &[bool]) {
    let mut copies = HashMap::default();
    for &block in blocks {
        copies.clear();
        let insts = with_checkpoints(function, block);
        function[block].insts.clear();
        for (value, has_checkpoint) in insts {
            let is_real = has_checkpoint && is_sunk.get(value.index()) != Some(&true);
            for index in 0..function[value].args.len() {
                let arg = function[value].args[index];
                function[value].args[index] = if is_real && index < function[value].split_args().0.len() {
                    copy(function, block, arg, is_sunk, &mut copies)
                } else {
                    copies.get(&arg).copied().unwrap_or(arg)
                };
            }
            function[block].insts.push(value);
        }
    }
}

fn copy(
    function: &mut Function,
    block: Block,
    value: Value,
    is_sunk: &[bool],
    copies: &mut HashMap<Value, Value>,
) -> Value {
    if is_sunk.get(value.index()) != Some(&true) {
        return value;
    }
    copies.get(&value).copied().unwrap_or_else(|| {
        let mut inst = function[value].clone();
        inst.args.iter_mut().for_each(|arg| *arg = copy(function, block, *arg, is_sunk, copies));
        let made = function.append(block, inst.op, &inst.args);
        copies.insert(value, made);
        made
    })
}
