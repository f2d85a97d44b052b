//! Checks what every pass must keep true:
//!
//! - a block ends in its only terminator, which has the successors and arguments that it needs;
//! - where a block has several successors, each has no parameters and no other predecessor;
//! - a value's definition dominates its uses, and it is held in the way that they expect;
//! - whatever may leave follows a checkpoint in its block, with no side effect between them.

use crate::cfg::Cfg;
use crate::{Block, Function, Op, Repr, Test, Value};

/// Describes the first rule that the function breaks.
pub fn verify(function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let dominators = cfg.dominators();
    let mut homes = vec![None; function.values.len()];
    let mut really_used = vec![false; function.values.len()];
    for &value in cfg.order.iter().flat_map(|&block| &function[block].insts).rev() {
        if really_used[value.index()] || !function[value].op.can_be_rebuilt() {
            function[value].split_args().0.iter().for_each(|arg| really_used[arg.index()] = true);
        }
    }
    for &block in &cfg.order {
        let data = &function[block];
        data.params.iter().for_each(|param| homes[param.index()] = Some(block));
        let mut can_exit = false;
        for (place, &value) in data.insts.iter().enumerate() {
            let inst = &function[value];
            let require = |holds: bool, rule: &str| {
                holds.then_some(()).ok_or_else(|| format!("b{} v{}: {rule}", block.0, value.0))
            };
            require(
                inst.op.is_terminator() == (place + 1 == data.insts.len()),
                "a block ends in its only terminator",
            )?;
            for (index, &arg) in inst.args.iter().enumerate() {
                let mut above = std::iter::successors(Some(block), |&lower| {
                    dominators[lower.index()].filter(|_| lower != Block::ENTRY)
                });
                let is_recipe = homes[arg.index()].is_none()
                    && function[arg].op.can_be_rebuilt()
                    && index >= inst.split_args().0.len();
                require(
                    function.is_constant(arg)
                        || is_recipe
                        || above.any(|block| homes[arg.index()] == Some(block)),
                    "a use is not dominated",
                )?;
                require(
                    expected_repr(function, block, value, index)
                        .is_none_or(|repr| repr == function[arg].repr),
                    "wrong representation",
                )?;
            }
            // A helper that fails has changed nothing.
            let tests_helper = matches!(inst.op, Op::Guard { test: Test::Succeeded, .. });
            let is_recipe = inst.op.can_be_rebuilt() && !really_used[value.index()];
            require(
                can_exit || tests_helper || is_recipe || !(inst.op.may_exit() || inst.op.allocates()),
                "no checkpoint to leave to",
            )?;
            can_exit = matches!(inst.op, Op::Checkpoint { .. }) || can_exit && !inst.op.has_side_effect();
            homes[value.index()] = Some(block);
        }
        let last =
            data.insts.last().map(|&last| &function[last]).ok_or_else(|| format!("b{} is empty", block.0))?;
        let is_private =
            |next: &Block| function[*next].params.is_empty() && cfg.predecessors(*next) == [block];
        let fits = match (last.op, &data.successors[..]) {
            (Op::Jump, &[next]) => function[next].params.len() == last.args.len(),
            (Op::Branch { .. }, all @ [_, _]) | (Op::Switch { .. }, all @ [_, ..]) => {
                all.iter().all(is_private)
            }
            (op, all) => matches!(op, Op::Return | Op::TailCall { .. } | Op::Exit { .. }) && all.is_empty(),
        };
        if !fits {
            return Err(format!("b{}: the successors do not fit the terminator", block.0));
        }
    }
    Ok(())
}

fn expected_repr(function: &Function, block: Block, user: Value, index: usize) -> Option<Repr> {
    match function[user].op {
        Op::Jump => function[*function[block].successors.first()?]
            .params
            .get(index)
            .map(|&param| function[param].repr),
        Op::Checkpoint { .. } | Op::Call { .. } => None,
        Op::WriteFloat { .. } if index == 2 => Some(Repr::Float),
        Op::Float { .. } | Op::Box | Op::Truncate => Some(Repr::Float),
        Op::Guard { test, .. } | Op::Branch { test }
            if matches!(test, Test::FloatLess | Test::FloatEqual | Test::Finite) =>
        {
            Some(Repr::Float)
        }
        Op::Word { .. } | Op::BoxWord | Op::WordToSmall => Some(Repr::Word),
        Op::Guard { test: Test::WordLess | Test::WordEqual, .. }
        | Op::Branch { test: Test::WordLess | Test::WordEqual } => Some(Repr::Word),
        _ => Some(Repr::Term),
    }
}
