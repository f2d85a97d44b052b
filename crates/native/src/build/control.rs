//! Branches and merges.

use purlin_ssa::passes::fold;
use purlin_ssa::{Block, Op, Reason, Repr, Test, Type, Value};
use purlin_vm::code::bytecode::{self, Position, RAISE};

use super::state::Registers;
use super::{Builder, pruning};

/// A block that is not finished, and the registers at its end.
pub struct Edge {
    block: Block,
    registers: Registers,
}

/// Which outcome of a test is rare.
#[derive(Clone, Copy, PartialEq)]
pub enum Rare {
    Neither,
    Expected,
    Other,
}

impl Builder {
    /// Translates the current instance, from its entry until no path is left.
    pub(super) fn run_instance(&mut self) {
        loop {
            self.is_committed = false;
            self.translate();
            self.checkpoint_age = self.checkpoint_age.map(|age| age + 1);
            let next = self.now.position + 1;
            if self.is_reachable
                && !self.now.flow.is_merge[next as usize]
                && !self.now.pending.contains_key(&self.now.flow.rank[next as usize])
            {
                self.now.position = next;
                continue;
            }
            self.goto(next);
            if !self.enter_next_merge() {
                return;
            }
        }
    }

    pub(super) fn enter(&mut self, block: Block) {
        (self.block, self.is_reachable, self.checkpoint_age) = (block, true, None);
    }

    /// Stops adding to the current block, and returns it if it can be reached.
    pub(super) fn leave_block(&mut self) -> Option<Block> {
        if self.is_reachable && self.has_boxes {
            self.ensure_checkpoint();
        }
        let left = self.is_reachable.then_some(self.block);
        self.become_unreachable();
        left
    }

    /// What is emitted from now on goes into a block that nothing leads to.
    fn become_unreachable(&mut self) {
        (self.block, self.is_reachable, self.checkpoint_age) = (super::DEAD_END, false, Some(0));
    }

    pub(super) fn terminate(&mut self, op: Op, args: &[Value], successors: &[Block]) {
        if self.is_reachable {
            self.emit(op, args);
            self.ssa[self.block].successors = successors.into();
        }
        self.become_unreachable();
    }

    pub(super) fn exit(&mut self, reason: Reason) {
        self.ssa[self.block].is_cold = self.block != Block::ENTRY
            && (self.ssa[self.block].is_cold || self.ssa[self.block].insts.len() < 2);
        self.terminate(Op::Exit { reason }, &[], &[]);
    }

    pub(super) fn new_block(&mut self, is_rare: bool) -> Block {
        self.ssa.new_block(is_rare || self.ssa[self.block].is_cold)
    }

    /// Goes on where the test gives `expected`, and returns the block where it does not.
    pub(super) fn fork(&mut self, expected: bool, test: Test, args: &[Value], rare: Rare) -> Option<Block> {
        match self.outcome(test, args) {
            _ if !self.is_reachable => None,
            Some(outcome) if outcome == expected => None,
            Some(_) => self.leave_block(),
            None => {
                let (wanted, other) =
                    (self.new_block(rare == Rare::Expected), self.new_block(rare == Rare::Other));
                self.terminate(
                    Op::Branch { test },
                    args,
                    &if expected { [wanted, other] } else { [other, wanted] },
                );
                self.enter(wanted);
                Some(other)
            }
        }
    }

    /// What the profile says of passing the current instruction, which is the expected outcome.
    pub(super) fn rarity(&self) -> Rare {
        const RATIO: u32 = 64;
        match self.instruction().profile.counts() {
            (passed, failed) if failed.saturating_mul(RATIO) < passed && passed > 8 => Rare::Other,
            (passed, failed) if passed.saturating_mul(RATIO) < failed && failed > 8 => Rare::Expected,
            _ => Rare::Neither,
        }
    }

    /// The current instruction fails unless the test gives `expected`.
    pub(super) fn require(&mut self, expected: bool, test: Test, args: &[Value]) {
        let mut op = self.instruction().op;
        let Some(&mut fail) = op.target_mut() else { return self.guard(Reason::Error, expected, test, args) };
        let target = &self.now.code.instructions[fail as usize];
        if matches!(target.op, bytecode::Op::Fail { bif, .. } if bif.is_internal()) {
            return self.guard(Reason::Error, expected, test, args);
        }
        // Inlining may have settled the test in a way that the profile has never shown.
        if pruning::never_fails(self.instruction(), self.effort) && self.outcome(test, args).is_none() {
            return self.guard(Reason::Guess, expected, test, args);
        }
        let failed = self.fork(expected, test, args, self.rarity());
        self.failed.extend(failed);
    }

    /// The current instruction is left to its helper unless the test gives `expected`.
    pub(super) fn usually(&mut self, expected: bool, test: Test, args: &[Value]) {
        let unusual = self.fork(expected, test, args, Rare::Other);
        self.unusual.extend(unusual);
    }

    /// Like `usually`. With `is_unseen`, the profile would show the other case and does not. Then it is a guess instead,
    /// so that no slow path comes back to blur what is known.
    pub(super) fn usually_or_always(&mut self, is_unseen: bool, expected: bool, test: Test, args: &[Value]) {
        if is_unseen
            && self.instruction().profile.counts().0 >= self.effort.trust
            && self.outcome(test, args).is_none()
        {
            self.guard(Reason::Guess, expected, test, args)
        } else {
            self.usually(expected, test, args)
        }
    }

    /// Goes on from all these blocks as well as from the current one.
    pub(super) fn rejoin(&mut self, others: impl IntoIterator<Item = Block>) {
        let mut blocks: Vec<_> = others.into_iter().collect();
        if blocks.is_empty() {
            return;
        }
        blocks.extend(self.leave_block());
        let joined = if let [only] = blocks[..] {
            only
        } else {
            self.merge(blocks.iter().map(|&block| (block, Vec::new())).collect())
        };
        self.enter(joined);
    }

    /// A block that each of these jumps to, with those arguments.
    pub(super) fn merge(&mut self, jumps: Vec<(Block, Vec<Value>)>) -> Block {
        let merged = self.ssa.new_block(jumps.iter().all(|jump| self.ssa[jump.0].is_cold));
        for index in 0..jumps[0].1.len() {
            let param = self.ssa.add_param(merged, self.ssa[jumps[0].1[index]].repr);
            let known = jumps.iter().map(|jump| self.type_of(jump.1[index])).fold(Type::NOTHING, Type::join);
            self.set_type(param, known);
        }
        jumps.into_iter().for_each(|(block, args)| self.ssa.terminate(block, Op::Jump, &args, &[merged]));
        merged
    }

    /// Goes on from these blocks, with the value that each has.
    pub(super) fn merge_values(
        &mut self,
        arms: impl IntoIterator<Item = (Option<Block>, Value)>,
        repr: Repr,
    ) -> Value {
        let arms: Vec<_> =
            arms.into_iter().filter_map(|(block, value)| Some((block?, vec![value]))).collect();
        let (block, value) = match &arms[..] {
            [] if repr == Repr::Float => return self.ssa.float(0.0),
            [] if repr == Repr::Word => return self.ssa.word(0),
            [] => return self.small(0),
            [(block, value)] => (*block, value[0]),
            _ => {
                let merged = self.merge(arms);
                (merged, self.ssa[merged].params[0])
            }
        };
        self.enter(block);
        value
    }

    /// Goes on from these blocks, with the two small integers that each has.
    pub(super) fn merge_pairs(&mut self, arms: Vec<(Block, Vec<Value>)>) -> [Value; 2] {
        if arms.is_empty() {
            return [self.small(1); 2];
        }
        let merged = self.merge(arms);
        self.enter(merged);
        [0, 1].map(|index| self.ssa[merged].params[index])
    }

    /// Runs `work` in another block, and comes back to the current one as it was.
    pub(super) fn aside(&mut self, block: Block, work: impl FnOnce(&mut Self)) {
        let saved = (
            self.block,
            self.is_reachable,
            self.checkpoint_age,
            self.is_committed,
            self.now.registers.clone(),
        );
        self.enter(block);
        self.is_committed = false;
        work(self);
        (self.block, self.is_reachable, self.checkpoint_age, self.is_committed, self.now.registers) = saved;
    }

    /// Call this before the current instruction sets any register.
    pub(super) fn send_failures_to(&mut self, fail: Position) {
        let is_pruned = self.is_reachable && pruning::never_fails(self.instruction(), self.effort);
        for block in std::mem::take(&mut self.failed) {
            self.aside(block, |builder| {
                builder.now.registers.cursor = builder.cursor_before;
                match fail {
                    RAISE => builder.exit(Reason::Error),
                    _ if is_pruned => builder.exit(Reason::Guess),
                    _ => builder.goto(fail),
                }
            });
        }
    }

    /// Ends the current block with a jump to a position.
    pub(super) fn goto(&mut self, mut target: Position) {
        if !self.is_reachable {
            return;
        }
        let registers_before = self.now.registers.clone();
        while let Some(later) = self.skip_decided(target) {
            target = later;
        }
        let origin =
            (std::mem::replace(&mut self.now.position, target), std::mem::take(&mut self.is_committed));
        if let bytecode::Op::Fail { bif, arguments } = self.instruction().op
            && pruning::only_raises(self.instruction())
        {
            self.raise(bif, arguments);
        } else if let Some(block) = self.leave_block() {
            let mut registers = self.live_registers(target);
            if let Some(header) = self.now.headers.get_mut(&target) {
                let is_param = |slot: &&mut Option<Value>| {
                    slot.is_some_and(|value| self.ssa[header.block].params.contains(&value))
                };
                let passed =
                    header.registers.all_mut().zip(registers.all_mut()).filter(|pair| is_param(&pair.0));
                let args: Vec<_> = passed.filter_map(|(param, arg)| arg.or(*param)).collect();
                self.ssa.terminate(block, Op::Jump, &args, &[header.block]);
            } else {
                self.now
                    .pending
                    .entry(self.now.flow.rank[target as usize])
                    .or_default()
                    .push(Edge { block, registers });
            }
        }
        (self.now.position, self.is_committed) = origin;
        self.now.registers = registers_before;
    }

    /// Goes past a test whose outcome is known, and past the few moves that may come before it.
    fn skip_decided(&mut self, start: Position) -> Option<Position> {
        const MOST_MOVES: u32 = 4;
        let mut saved = None;
        for position in start..=start + MOST_MOVES {
            if self.now.flow.is_loop_header[position as usize] {
                break;
            }
            if let Some(later) = self.decided_successor(position) {
                return Some(later);
            }
            let op = self.now.code.instructions[position as usize].op;
            if !matches!(op, bytecode::Op::Move { .. } | bytecode::Op::GetElement { .. }) {
                break;
            }
            saved.get_or_insert_with(|| self.now.registers.clone());
            let (value, dst) = match op {
                bytecode::Op::Move { src, dst } => (Some(self.get(src)), dst),
                bytecode::Op::GetElement { src, index, dst } => {
                    let tuple = self.get(src);
                    (fold::to_value(&mut self.ssa, Op::Element { index }, &[tuple]), dst)
                }
                _ => break,
            };
            let Some(value) = value else { break };
            self.now.registers.set(dst, value);
        }
        saved.into_iter().for_each(|registers| self.now.registers = registers);
        None
    }

    /// Goes on at the earliest position that edges wait for. False if there is none.
    fn enter_next_merge(&mut self) -> bool {
        let Some((rank, edges)) = self.now.pending.pop_first() else { return false };
        // Code that only raises may be shared by frames of different shapes; each shape gets its own copy.
        let shape = |edge: &Edge| {
            (
                edge.registers.x.len(),
                edge.registers.floats.len(),
                edge.registers.y.iter().map(|&slot| self.handler_in(slot)).collect::<Vec<_>>(),
            )
        };
        let first = (edges.len() > 1).then(|| shape(&edges[0]));
        let (mut edges, others): (Vec<_>, Vec<_>) =
            edges.into_iter().partition(|edge| first.as_ref().is_none_or(|first| shape(edge) == *first));
        if !others.is_empty() {
            self.now.pending.insert(rank, others);
        }
        self.now.position = self.now.flow.order[rank as usize] as Position;
        let is_header = self.now.flow.is_loop_header[self.now.position as usize];
        if edges.len() == 1 && !is_header {
            let Edge { block, registers } = edges.swap_remove(0);
            self.now.registers = registers;
            self.enter(block);
            return true;
        }

        let mut registers = edges[0].registers.clone();
        registers.cursor = registers
            .cursor
            .filter(|&known| !is_header && edges.iter().all(|edge| edge.registers.cursor == Some(known)));
        let (first_float, nil, zero) = (
            registers.x.len() + registers.y.len(),
            self.ssa.constant(purlin_term::Term::NIL),
            self.ssa.float(0.0),
        );
        let rows: Vec<Vec<_>> =
            edges.iter_mut().map(|edge| edge.registers.all_mut().map(|slot| *slot).collect()).collect();
        let varies = |&index: &usize| match rows[0][index] {
            first if is_header => self.handler_in(first).is_none(),
            first => rows.iter().any(|row| row[index] != first),
        };
        let varying: Vec<_> = (0..rows[0].len()).filter(varies).collect();
        let args = |row: &Vec<Option<Value>>| {
            varying
                .iter()
                .map(|&index| row[index].unwrap_or(if index < first_float { nil } else { zero }))
                .collect()
        };
        let block = self.merge(edges.iter().zip(&rows).map(|(edge, row)| (edge.block, args(row))).collect());
        let mut params = self.ssa[block].params.clone().into_iter();
        for (_, slot) in
            registers.all_mut().enumerate().filter(|(index, _)| varying.binary_search(index).is_ok())
        {
            *slot = params.next();
            slot.filter(|_| is_header).into_iter().for_each(|param| self.set_type(param, Type::ANY));
        }
        if is_header {
            self.now.headers.insert(self.now.position, Edge { block, registers: registers.clone() });
        }
        self.now.registers = registers;
        self.enter(block);
        true
    }
}
