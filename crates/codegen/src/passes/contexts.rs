//! Hands a match context on, where the rest of a bitstring would be made only to be matched again.
//!
//! `sum(<<Byte, Rest/binary>>, Sum) -> sum(Rest, Sum + Byte)` then allocates nothing.

use foldhash::HashSet;
use purlin_ssa::cfg::Cfg;
use purlin_ssa::{Block, Value};

use super::liveness::live_in;
use crate::ir::{Callee, Code, Op, Routine};

/// The parameter that a routine starts to match at once and, if that succeeds, never looks at again.
pub fn accepted(routine: &Routine<'_>) -> Option<usize> {
    let (code, entry) = (&routine.code, &routine.code[Block::ENTRY]);
    let &[start] = &entry.insts[..] else { return None };
    if code[start].op != Op::StartMatch || routine.is_nif {
        return None;
    }
    let subject = code[start].args[0];
    let is_used = live_in(code, &Cfg::new(code))[entry.successors[0].index()].contains(&subject);
    entry.params.iter().position(|&param| param == subject && !is_used)
}

/// Makes such a rest anew at each of its uses, so that only the paths that need a bitstring pay for one.
pub fn share(code: &mut Code<'_>, accepted: &[Option<usize>]) {
    let taken = |code: &Code<'_>, user: Value| match code[user].op {
        Op::Call(Callee::Local(id)) => accepted[id],
        Op::StartMatch => Some(0),
        _ => None,
    };
    let rests: HashSet<Value> = super::instructions(code)
        .filter_map(|user| Some(code[user].args[taken(code, user)?]))
        .filter(|&arg| matches!(code[arg].op, Op::Rest { .. }))
        .collect();
    if rests.is_empty() {
        return;
    }
    for block in 0..code.blocks.len() {
        for user in std::mem::take(&mut code.blocks[block].insts) {
            // The shared one is made last, when nothing else needs the context.
            let last = taken(code, user);
            for index in (0..code[user].args.len()).filter(|&index| Some(index) != last).chain(last) {
                let rest = code[user].args[index];
                if rests.contains(&rest) {
                    let cursor = code[rest].args.clone();
                    code[user].args[index] =
                        code.append(Block(block as u32), Op::Rest { shared: Some(index) == last }, &cursor);
                }
            }
            code.blocks[block].insts.extend((!rests.contains(&user)).then_some(user));
        }
    }
}
