//! What is left to do after lowering: dropping unused results, and finding the terms that outlive calls.

use regalloc2::VReg;

use super::{Function, Op};

/// Lowering emits some values only in case a later instruction prefers them.
pub fn remove_unused(function: &mut Function) {
    let mut is_used = vec![false; function.is_term.len()];
    let (blocks, states) = (&mut function.blocks, &function.states);
    // In reverse, every use of a result is seen before its definition.
    for block in blocks.iter_mut().rev() {
        block.insts.reverse();
        block.insts.retain(|inst| {
            let is_needed = inst.state.is_some()
                || matches!(inst.op, Op::Helper { .. })
                || inst.output.is_none_or(|output| is_used[output.vreg()]);
            let kept = inst.state.iter().flat_map(|state| &states[state.0 as usize].registers).copied();
            inst.input_registers()
                .chain(kept)
                .filter(|_| is_needed)
                .for_each(|register| is_used[register.vreg()] = true);
            is_needed
        });
        block.insts.reverse();
    }
}

/// Fills in `other_roots`. Optimization can keep a term alive that the interpreter would have dropped.
pub fn find_roots(function: &mut Function) {
    let is_call = |op: Op| matches!(op, Op::Call(_));
    if !function.blocks.iter().flat_map(|block| &block.insts).any(|inst| is_call(inst.op)) {
        return;
    }
    let mut live_in: Vec<Vec<VReg>> = vec![Vec::new(); function.blocks.len()];
    let mut live = LiveSet { places: vec![0; function.is_term.len()], members: Vec::new() };
    let has_loop = function
        .blocks
        .iter()
        .enumerate()
        .any(|(index, block)| block.successors.iter().any(|next| next.index() <= index));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in function.blocks.iter_mut().enumerate().rev() {
            live.members.clear();
            block
                .successors
                .iter()
                .flat_map(|next| &live_in[next.index()])
                .for_each(|&register| live.insert(register));
            for inst in block.insts.iter_mut().rev() {
                inst.output.into_iter().for_each(|output| live.remove(output));
                let state = inst.state.map_or(&[][..], |state| &function.states[state.0 as usize].registers);
                if is_call(inst.op) {
                    inst.other_roots =
                        live.members.iter().copied().filter(|root| !state.contains(root)).collect();
                }
                let used = inst.input_registers().chain(state.iter().copied());
                used.filter(|register| function.is_term[register.vreg()])
                    .for_each(|register| live.insert(register));
            }
            block.params.iter().for_each(|&param| live.remove(param));
            changed |= has_loop && live.members.len() != live_in[index].len();
            live_in[index].clone_from(&live.members);
        }
    }
}

/// A sparse set, which is cleared and walked in time proportional to its members.
struct LiveSet {
    places: Vec<u32>,
    members: Vec<VReg>,
}

impl LiveSet {
    fn place_of(&self, register: VReg) -> Option<usize> {
        Some(self.places[register.vreg()] as usize)
            .filter(|&place| self.members.get(place) == Some(&register))
    }

    fn insert(&mut self, register: VReg) {
        if self.place_of(register).is_none() {
            self.places[register.vreg()] = self.members.len() as u32;
            self.members.push(register);
        }
    }

    fn remove(&mut self, register: VReg) {
        if let Some(place) = self.place_of(register) {
            self.members.swap_remove(place);
            self.members.get(place).into_iter().for_each(|moved| self.places[moved.vreg()] = place as u32);
        }
    }
}
