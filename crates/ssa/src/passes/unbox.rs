//! Keeps floats and 64-bit integers unboxed across jumps, and boxes one only in the blocks that need a term.
//!
//! In `sum([X | T], Acc) -> sum(T, Acc + X)` the accumulator then stays in a register, and is boxed once.

use super::{fold, sink};
use crate::cfg::Cfg;
use crate::{Function, Op, Repr, Test, Value};

pub fn run(function: &mut Function) {
    for repr in [Repr::Float, Repr::Word] {
        if let Some((boxing, unboxing)) = repr.boxing()
            && function.values.iter().any(|inst| inst.op == boxing)
        {
            unbox(function, repr, boxing, unboxing);
        }
    }
}

fn unbox(function: &mut Function, repr: Repr, boxing: Op, unboxing: Op) {
    let cfg = Cfg::new(function);
    let unboxed = numeric_params(function, &cfg, boxing, unboxing);
    // Each such parameter becomes a box around a new one.
    for &block in &cfg.order {
        for index in 0..function[block].params.len() {
            let param = function[block].params[index];
            if unboxed[param.index()] {
                let number = function.new_value(Op::Parameter, &[]);
                function[number].repr = repr;
                function[block].params[index] = number;
                function[param].op = boxing;
                function[param].args.push(number);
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
                if function[param].repr == repr && function[arg].repr == Repr::Term {
                    function[jump].args[index] = fold::to_value(function, unboxing, &[arg])
                        .unwrap_or_else(|| function.insert_before_terminator(block, unboxing, &[arg]));
                }
            }
        }
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&value| {
            let inst = &function[value];
            let source = inst.args.first().map(|&arg| &function[arg]).filter(|source| source.op == boxing);
            if inst.op == unboxing && value.index() < replacement.len() {
                replacement[value.index()] = source.map(|source| source.args[0]);
            }
            source.is_none() || !only_looks(inst.op, unboxing)
        });
        function[block].insts = insts;
    }
    function.substitute(&replacement);
    let is_box: Vec<_> = function.values.iter().map(|inst| inst.op == boxing).collect();
    sink::copy_to_uses(function, &cfg.order, &is_box);
}

/// Whether the operation is needless on a box that is known.
fn only_looks(op: Op, unboxing: Op) -> bool {
    op == unboxing
        || unboxing == Op::UnboxWord && matches!(op, Op::Guard { test: Test::IsWord, expected: true, .. })
}

/// The parameters that always get such a number, and get a new one from somewhere.
fn numeric_params(function: &Function, cfg: &Cfg, boxing: Op, unboxing: Op) -> Vec<bool> {
    let passed = cfg.passed(function);
    let mut is_number = vec![false; function.values.len()];
    passed.iter().for_each(|&(param, _)| is_number[param.index()] = function[param].repr == Repr::Term);
    for &block in &cfg.order {
        for (user, has_checkpoint) in sink::with_checkpoints(function, block) {
            // With no checkpoint, an object is only a recipe.
            let op = function[user].op;
            if !has_checkpoint && op != unboxing && !op.can_be_rebuilt() {
                function[user].split_args().0.iter().for_each(|arg| is_number[arg.index()] = false);
            }
        }
    }
    let is_box = |value: Value| function[value].op == boxing;
    let fits = |value: Value| match (function.as_constant(value), boxing) {
        (Some(term), Op::Box) => term.as_float().is_some(),
        (Some(term), _) => term.decode::<u64>().is_some(),
        (None, _) => is_box(value),
    };
    settle(&passed, &mut is_number, |marks, _, arg| (!marks[arg.index()] && !fits(arg)).then_some(false));
    let mut is_new = vec![false; function.values.len()];
    settle(&passed, &mut is_new, |marks, param, arg| {
        (is_number[param.index()] && (is_box(arg) || marks[arg.index()])).then_some(true)
    });
    is_new
}

/// Marks parameters by a rule on each parameter and argument in `passed`, until nothing changes.
pub(super) fn settle<T: PartialEq>(
    passed: &[(Value, Value)],
    marks: &mut [T],
    rule: impl Fn(&[T], Value, Value) -> Option<T>,
) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(param, arg) in passed {
            if let Some(mark) = rule(marks, param, arg) {
                changed |= marks[param.index()] != mark;
                marks[param.index()] = mark;
            }
        }
    }
}
