//! Keeps floats unboxed across jumps, and boxes one only in the blocks that need it as a term.
//!
//! In `sum([X | T], Acc) -> sum(T, Acc + X)` the accumulator then stays in a register, and is boxed once.

use foldhash::HashMap;

use crate::cfg::Cfg;
use crate::{Block, Function, Op, Repr, Value};

pub fn run(function: &mut Function) {
    if !function.values.iter().any(|inst| inst.op == Op::Box) {
        return;
    }
    let cfg = Cfg::new(function);
    let unboxed = float_params(function, &cfg);
    // Each such parameter becomes a box around a new one.
    for &block in &cfg.order {
        for index in 0..function[block].params.len() {
            let param = function[block].params[index];
            if unboxed[param.index()] {
                let float = function.new_value(Op::Parameter, &[]);
                function[float].repr = Repr::Float;
                function[block].params[index] = float;
                function[param].op = Op::Box;
                function[param].args.push(float);
                function[block].insts.insert(0, param);
            }
        }
    }
    let mut replacement = vec![None; function.values.len()];
    for &block in &cfg.order {
        let jump = function.terminator(block);
        if function[jump].op == Op::Jump {
            for (index, param) in
                function[function[block].successors[0]].params.clone().into_iter().enumerate()
            {
                let arg = function[jump].args[index];
                if function[param].repr == Repr::Float && function[arg].repr == Repr::Term {
                    function[jump].args[index] = super::fold::to_value(function, Op::Unbox, &[arg])
                        .unwrap_or_else(|| {
                            let (unbox, last) =
                                (function.new_value(Op::Unbox, &[arg]), function[block].insts.len() - 1);
                            function[block].insts.insert(last, unbox);
                            unbox
                        });
                }
            }
        }
        for &value in
            function[block].insts.iter().filter(|value| value.index() < replacement.len()).collect::<Vec<_>>()
        {
            if function[value].op == Op::Unbox && function[function[value].args[0]].op == Op::Box {
                replacement[value.index()] = Some(function[function[value].args[0]].args[0]);
            }
        }
    }
    function.substitute(&replacement);
    box_where_needed(function, &cfg);
}

/// The parameters that always get a float, and get a new one from somewhere.
fn float_params(function: &Function, cfg: &Cfg) -> Vec<bool> {
    let mut is_float = vec![false; function.values.len()];
    let mut passed: Vec<(Value, Value)> = Vec::new();
    for &block in &cfg.order[1..] {
        for (index, &param) in function[block]
            .params
            .iter()
            .enumerate()
            .filter(|(_, param)| function[**param].repr == Repr::Term)
        {
            is_float[param.index()] = true;
            passed.extend(
                cfg.predecessors(block)
                    .iter()
                    .map(|&from| (param, function[function.terminator(from)].args[index])),
            );
        }
    }
    for &block in &cfg.order {
        let without_checkpoint =
            uses_with_checkpoints(function, block).filter(|(_, has_checkpoint)| !has_checkpoint);
        let real_args = without_checkpoint
            .filter(|(user, _)| function[*user].op != Op::Unbox)
            .flat_map(|(user, _)| function[user].split_args().0);
        real_args.for_each(|arg| is_float[arg.index()] = false);
    }
    let is_box = |value: Value| function[value].op == Op::Box;
    let is_literal = |value: Value| function.as_constant(value).is_some_and(|term| term.as_float().is_some());
    settle(&passed, &mut is_float, |marks, _, arg| {
        (!marks[arg.index()] && !is_box(arg) && !is_literal(arg)).then_some(false)
    });
    let mut is_new = vec![false; function.values.len()];
    settle(&passed, &mut is_new, |marks, param, arg| {
        (is_float[param.index()] && (is_box(arg) || marks[arg.index()])).then_some(true)
    });
    is_new
}

/// Marks parameters by a rule on each parameter and argument in `passed`, until nothing changes.
fn settle(
    passed: &[(Value, Value)],
    marks: &mut [bool],
    rule: impl Fn(&[bool], Value, Value) -> Option<bool>,
) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(param, arg) in passed {
            if let Some(mark) = rule(marks, param, arg) {
                changed |= std::mem::replace(&mut marks[param.index()], mark) != mark;
            }
        }
    }
}

/// The block's instructions, each with whether something could be allocated just before it.
fn uses_with_checkpoints(function: &Function, block: Block) -> impl Iterator<Item = (Value, bool)> {
    function[block].insts.iter().scan(false, |has_checkpoint, &value| {
        let (op, before) = (function[value].op, *has_checkpoint);
        *has_checkpoint = matches!(op, Op::Checkpoint { .. }) || before && !op.has_side_effect();
        Some((value, before))
    })
}

/// Gives each block a box of its own just before its first real use, leaving the original to checkpoints.
fn box_where_needed(function: &mut Function, cfg: &Cfg) {
    let mut copies = HashMap::default();
    for &block in &cfg.order {
        copies.clear();
        let insts: Vec<_> = uses_with_checkpoints(function, block).collect();
        function[block].insts.clear();
        for (value, has_checkpoint) in insts {
            for index in 0..function[value].args.len() {
                let arg = function[value].args[index];
                if function[arg].op != Op::Box {
                    continue;
                }
                if has_checkpoint
                    && index < function[value].split_args().0.len()
                    && !copies.contains_key(&arg)
                {
                    let float = function[arg].args[0];
                    copies.insert(arg, function.append(block, Op::Box, &[float]));
                }
                function[value].args[index] = copies.get(&arg).copied().unwrap_or(arg);
            }
            function[block].insts.push(value);
        }
    }
}
