//! Lets a `receive` that only takes messages with a new reference skip those that are older than it.
//!
//! The mailbox is marked where the reference is made. The `receive` may be in a function that it is passed to.

use foldhash::HashSet;
use purlin_core::Builtin;
use purlin_ssa::cfg::Cfg;
use purlin_ssa::{Block, Value};
use purlin_term::atom;

use super::instructions;
use crate::ir::{Callee, Code, MarkerOp, Op, Routine, RoutineId, Test};

/// A loop over the mailbox that takes only messages with this value in them.
struct Receive {
    start: Block,
    reference: Value,
}

pub fn run(routines: &mut [Routine<'_>], is_used: &[bool]) {
    let used = || (0..is_used.len()).filter(|&id| is_used[id]);
    let mut awaited: HashSet<(RoutineId, Value)> = HashSet::default();
    for id in used() {
        let code = &mut routines[id].code;
        let found: Vec<_> =
            (0..code.blocks.len() as u32).filter_map(|block| selective(code, Block(block))).collect();
        for receive in found {
            awaited.insert((id, receive.reference));
            use_marker(code, &receive);
        }
    }
    if awaited.is_empty() {
        return;
    }
    let mut calls: Vec<Vec<(RoutineId, Value)>> = vec![Vec::new(); routines.len()];
    for (caller, code) in used().map(|id| (id, &routines[id].code)) {
        for call in instructions(code) {
            if let Op::Call(Callee::Local(callee)) = code[call].op {
                calls[callee].push((caller, call));
            }
        }
    }
    let mut pending: Vec<_> = awaited.iter().copied().collect();
    pending.sort_unstable();
    while let Some((id, reference)) = pending.pop() {
        match routines[id].code[Block::ENTRY].params.iter().position(|&param| param == reference) {
            Some(index) => {
                let passed =
                    calls[id].iter().map(|&(caller, call)| (caller, routines[caller].code[call].args[index]));
                pending.extend(passed.filter(|&arg| awaited.insert(arg)));
            }
            None => set_marker(&mut routines[id].code, reference),
        }
    }
}

/// The call that makes a reference.
fn maker(code: &Code<'_>, reference: Value) -> Option<Value> {
    let is_second = code[reference].op == Op::Element(1);
    let call = if is_second { code[reference].args[0] } else { reference };
    let Op::Call(Callee::Remote(module, name)) = code[call].op else { return None };
    let makes = match name.text() {
        "make_ref" | "monitor" | "alias" | "spawn_request" => !is_second,
        "spawn_monitor" => is_second,
        _ => false,
    };
    (makes && module == atom!("erlang")).then_some(call)
}

fn selective(code: &Code<'_>, start: Block) -> Option<Receive> {
    let message = *code[start].insts.last().filter(|&&last| code[last].op == Op::Peek)?;
    let in_message = |mut value: Value| {
        while code[value].op.is_load() || code[value].op == Op::MapGet {
            value = code[value].args[0];
        }
        value == message
    };
    let is_candidate = |value| code[Block::ENTRY].params.contains(&value) || maker(code, value).is_some();
    let (mut pending, mut seen, mut reference) = (vec![code[start].successors[0]], HashSet::default(), None);
    while let Some(block) = pending.pop() {
        let has = |op| code[block].insts.iter().any(|&value| code[value].op == op);
        if has(Op::RemoveMessage) {
            return None;
        } else if has(Op::NextMessage) || !seen.insert(block) {
            continue;
        }
        let last = &code[code.terminator(block)];
        let compared = match (last.op, &last.args[..]) {
            (Op::Test(Test::Is(Builtin::Exact)), &[a, b]) => {
                [(a, b), (b, a)].into_iter().find(|&(part, other)| in_message(part) && is_candidate(other))
            }
            _ => None,
        };
        let is_filter = compared.is_some_and(|(_, other)| *reference.get_or_insert(other) == other);
        pending.extend(&code[block].successors[usize::from(is_filter)..]);
    }
    reference.map(|reference| Receive { start, reference })
}

/// Uses the marker before the loop, and clears it on each way out.
fn use_marker(code: &mut Code<'_>, &Receive { start, reference }: &Receive) {
    let cfg = Cfg::new(code);
    let entries: Vec<_> =
        cfg.predecessors(start).iter().filter(|&&from| cfg.rank(from) < cfg.rank(start)).collect();
    let &[&before] = &entries[..] else { return };
    if !cfg.is_loop_header(start) || code[code.terminator(before)].op != Op::Jump {
        return;
    }
    code.insert_before_terminator(before, Op::Marker(MarkerOp::Use), &[reference]);
    let (mut pending, mut seen) = (code[start].successors.to_vec(), HashSet::from_iter([start]));
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            match code[block]
                .insts
                .iter()
                .position(|&value| matches!(code[value].op, Op::RemoveMessage | Op::Timeout))
            {
                Some(exit) => {
                    let clear = code.new_value(Op::Marker(MarkerOp::Clear), &[reference]);
                    code[block].insts.insert(exit + 1, clear);
                }
                None => pending.extend(&code[block].successors),
            }
        }
    }
}

fn set_marker(code: &mut Code<'_>, reference: Value) {
    let Some(call) = maker(code, reference) else { return };
    let marker = code.new_value(Op::Marker(MarkerOp::Reserve), &[]);
    let bind = code.new_value(Op::Marker(MarkerOp::Bind), &[marker, reference]);
    for (anchor, offset, value) in [(call, 0, marker), (reference, 1, bind)] {
        for block in &mut code.blocks {
            if let Some(place) = block.insts.iter().position(|&inst| inst == anchor) {
                block.insts.insert(place + offset, value);
            }
        }
    }
}
