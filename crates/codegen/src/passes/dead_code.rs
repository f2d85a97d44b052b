//! Removes the instructions and block parameters that nothing needs.

use purlin_ssa::cfg::Cfg;
use purlin_ssa::passes::redundant_params::retain_params;

use crate::ir::{Code, Op};

pub fn run(code: &mut Code<'_>) {
    let cfg = Cfg::new(code);
    let mut passed = cfg.passed(code);
    passed.sort_unstable();
    let mut pending: Vec<_> =
        super::instructions(code).filter(|&value| !code[value].op.is_removable()).collect();
    let mut is_needed = vec![false; code.values.len()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_needed[value.index()], true) {
            continue;
        }
        match code[value].op {
            Op::Jump => {}
            Op::Parameter => {
                let incoming = &passed[passed.partition_point(|&(param, _)| param < value)..];
                pending
                    .extend(incoming.iter().take_while(|&&(param, _)| param == value).map(|&(_, arg)| arg));
            }
            _ => pending.extend(&code[value].args),
        }
    }
    retain_params(code, &cfg, |param| is_needed[param.index()]);
    code.blocks.iter_mut().for_each(|block| block.insts.retain(|value| is_needed[value.index()]));
}
