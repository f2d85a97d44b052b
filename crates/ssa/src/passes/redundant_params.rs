//! Removes block parameters that always get the same value, such as the arguments that a loop passes on
//! unchanged. What was learned of that value before the loop then holds inside it.

use crate::cfg::Cfg;
use crate::{Block, Function, Operation, Value};

pub fn run<O: Operation>(function: &mut Function<O>) {
    let cfg = Cfg::new(function);
    let mut replacement: Vec<Option<Value>> = vec![None; function.values.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order[1..] {
            for (index, &param) in function[block].params.iter().enumerate() {
                let resolve = |value: Value| {
                    std::iter::successors(Some(value), |value| replacement[value.index()]).last()
                };
                let passed = |&from: &Block| resolve(function[function.terminator(from)].args[index]);
                let mut others =
                    cfg.predecessors(block).iter().filter_map(passed).filter(|&value| value != param);
                let only = others.next().filter(|&first| others.all(|other| other == first));
                if only.is_some() && replacement[param.index()].is_none() {
                    replacement[param.index()] = only;
                    changed = true;
                }
            }
        }
    }
    retain_params(function, &cfg, |param| replacement[param.index()].is_none());
    function.substitute(&replacement);
}

/// Drops the other parameters, with the arguments that jumps pass for them.
pub fn retain_params<O: Operation>(function: &mut Function<O>, cfg: &Cfg, keep: impl Fn(Value) -> bool) {
    for &block in &cfg.order[1..] {
        let mut params = std::mem::take(&mut function[block].params);
        if !params.iter().all(|&param| keep(param)) {
            for &from in cfg.predecessors(block) {
                let (jump, mut params) = (function.terminator(from), params.iter());
                function[jump].args.retain(|_| params.next().is_some_and(|&param| keep(param)));
            }
            params.retain(|&param| keep(param));
        }
        function[block].params = params;
    }
}
