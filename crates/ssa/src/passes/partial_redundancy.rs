//! Where paths join and then do what some of them have just done, has only the others do it.
//!
//! After `case ... of true -> f(X rem N); false -> 0 end`, another `X rem N` is then computed once on each path.

use crate::cfg::Cfg;
use crate::{Block, Function, Inst, Op, Value};

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut replacement = vec![None; function.values.len()];
    for &block in &cfg.order {
        let sources = cfg.predecessors(block);
        if sources.len() < 2 || cfg.is_loop_header(block) {
            continue;
        }
        // Only what comes before any exit is sure to run, and safe to run, on every path.
        let insts = function[block].insts.iter().copied();
        let leading: Vec<_> = insts.take_while(|&value| !function[value].op.is_required()).collect();
        for (place, &value) in leading.iter().enumerate() {
            let inst = function[value].clone();
            let is_local = |arg: &Value| leading[..place].contains(arg);
            if !inst.op.is_repeatable() || inst.op.enters_runtime() || inst.args.iter().any(is_local) {
                continue;
            }
            let found: Vec<_> = sources
                .iter()
                .map(|&from| available(function, &cfg, from, &on_edge(function, from, &inst)))
                .collect();
            if !sources.iter().zip(&found).any(|(&from, found)| found.is_some() && !function[from].is_cold) {
                continue;
            }
            for (&from, found) in sources.iter().zip(found) {
                let own = on_edge(function, from, &inst);
                let result =
                    found.unwrap_or_else(|| function.insert_before_terminator(from, own.op, &own.args));
                let jump = function.terminator(from);
                function[jump].args.push(result);
            }
            replacement[value.index()] = Some(function.add_param(block, inst.repr));
            function[block].insts.retain(|&other| other != value);
        }
    }
    function.substitute(&replacement);
}

/// The instruction with what `from` passes in place of its successor's parameters.
fn on_edge(function: &Function, from: Block, inst: &Inst) -> Inst {
    let (params, passed) =
        (&function[function[from].successors[0]].params, &function[function.terminator(from)].args);
    let translate =
        |arg: &Value| params.iter().position(|param| param == arg).map_or(*arg, |index| passed[index]);
    Inst { args: inst.args.iter().map(translate).collect(), ..*inst }
}

/// The same instruction shortly before the end of `block`, with no call after it.
fn available(function: &Function, cfg: &Cfg, block: Block, wanted: &Inst) -> Option<Value> {
    const MOST_LOOKED_AT: usize = 32;
    let chain = std::iter::successors(Some(block), |&later| match *cfg.predecessors(later) {
        [only] => Some(only),
        _ => None,
    });
    let recent = chain.flat_map(|block| function[block].insts.iter().rev()).take(MOST_LOOKED_AT);
    recent
        .copied()
        .take_while(|&value| !matches!(function[value].op, Op::Call { .. }))
        .find(|&value| function[value] == *wanted)
}
