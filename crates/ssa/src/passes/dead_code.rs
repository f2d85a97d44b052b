//! Removes what nothing uses, and objects that only checkpoints use.
//!
//! Such an object leaves its block but stays an argument of those checkpoints, as a recipe that an
//! exit follows. So a tuple that an inlined function returns and its caller takes apart is never built.

use super::redundant_params::retain_params;
use crate::cfg::Cfg;
use crate::{Function, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Unused,
    Described,
    Real,
}

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut checkpoint_of = vec![None; function.values.len()];
    let mut param_place = vec![None; function.values.len()];
    let mut pending = Vec::new();
    for &block in &cfg.order {
        function[block]
            .params
            .iter()
            .enumerate()
            .for_each(|(index, param)| param_place[param.index()] = Some((block, index)));
        let mut checkpoint = None;
        for &value in &function[block].insts {
            let op = function[value].op;
            if matches!(op, Op::Checkpoint { .. }) {
                checkpoint = Some(value);
            }
            checkpoint_of[value.index()] =
                checkpoint.filter(|_| op.may_exit() || op.allocates() || op.enters_runtime());
            pending.extend(op.is_required().then_some((value, Need::Real)));
        }
    }

    let are_built = super::sink::always_built(function, &cfg);
    let mut needs = vec![Need::Unused; function.values.len()];
    while let Some((value, need)) = pending.pop() {
        let inst = &function[value];
        let need = if inst.op.can_be_rebuilt() && !are_built[value.index()] { need } else { Need::Real };
        if needs[value.index()] >= need {
            continue;
        }
        needs[value.index()] = need;
        if let Some((block, index)) = param_place[value.index()] {
            pending.extend(
                cfg.predecessors(block)
                    .iter()
                    .map(|&from| (function[function.terminator(from)].args[index], Need::Real)),
            );
        } else if inst.op != Op::Jump {
            let (real, described) = inst.split_args();
            pending.extend(
                real.iter()
                    .map(|&arg| (arg, need))
                    .chain(described.iter().map(|&arg| (arg, Need::Described))),
            );
        }
        pending.extend(
            checkpoint_of[value.index()]
                .filter(|_| need == Need::Real)
                .map(|checkpoint| (checkpoint, Need::Real)),
        );
    }

    let is_real = |value: Value| needs[value.index()] == Need::Real;
    cfg.order.iter().for_each(|&block| function[block].insts.retain(|&value| is_real(value)));
    retain_params(function, &cfg, is_real);
}

/// By value: whether it is computed in some block, rather than being a constant or a recipe.
pub fn exists_at_run_time(function: &Function, cfg: &Cfg) -> Vec<bool> {
    let mut exists = vec![false; function.values.len()];
    let defined =
        cfg.order.iter().flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
    defined.for_each(|value| exists[value.index()] = true);
    exists
}
