//! Choosing among many constants.

use foldhash::HashMap;
use purlin_ssa::{Block, Kinds, Op, Reason, Test, Value};
use purlin_term::Term;
use purlin_vm::code::bytecode::{Operand, Position};

use super::control::Rare;
use super::{Builder, pruning};

/// Up to this many cases are tried one after another.
const LONGEST_CHAIN: usize = 5;

/// In place of a target that is left out.
const PRUNED: Position = Position::MAX;

type Case = (Term<'static>, Position);

impl Builder {
    pub(super) fn select_value(&mut self, src: Operand, cases: &[(u64, Position)], fail: Position) {
        let value = self.get(src);
        let (cases, fail) = self.likely_cases(cases, fail);
        // SAFETY: the cases of this instruction are the words of immediates.
        let cases: Vec<Case> =
            cases.iter().map(|&(word, target)| (unsafe { Term::from_word(word) }, target)).collect();
        let (integers, others): (Vec<Case>, Vec<Case>) = cases.iter().partition(|case| case.0.is_small());
        if integers.len() > LONGEST_CHAIN {
            let not_integer = self.fork(true, Test::is(Kinds::SMALL), &[value], Rare::Neither);
            self.search_integers(value, integers, fail);
            self.rejoin(not_integer);
            self.search_atoms(value, others, fail);
        } else {
            self.try_each(value, &integers);
            self.search_atoms(value, others, fail);
        }
    }

    pub(super) fn select_arity(&mut self, src: Operand, cases: &[(u64, Position)], fail: Position) {
        let tuple = self.get(src);
        let (cases, fail) = self.likely_cases(cases, fail);
        if cases.len() > LONGEST_CHAIN {
            self.jump_unless(true, Test::is(Kinds::TUPLE), &[tuple], fail);
            let arity = self.emit(Op::TupleSize, &[tuple]);
            return self.search_integers(
                arity,
                cases.iter().map(|case| (Term::size(case.0 as usize), case.1)).collect(),
                fail,
            );
        }
        for (arity, target) in cases {
            self.jump_unless(false, Test::Arity { arity: arity as u32, among: Kinds::ANY }, &[tuple], target);
        }
        self.select(fail);
    }

    /// The cases from the most frequent, without those that need not be told from the default.
    fn likely_cases(&self, cases: &[(u64, Position)], fail: Position) -> (Vec<(u64, Position)>, Position) {
        let code = self.now.code;
        let is_settled = pruning::is_settled(code, self.now.position, self.effort)
            && self.decided_successor(self.now.position).is_none();
        // Each count is read once, since the interpreter goes on changing it.
        let targets = cases.iter().map(|case| case.1).chain([fail]);
        let arrivals: foldhash::HashMap<_, _> = targets.map(|to| (to, pruning::arrivals(code, to))).collect();
        let target = |position| if is_settled && arrivals[&position] == 0 { PRUNED } else { position };
        let mut cases = cases.to_vec();
        cases.sort_by_key(|case| (std::cmp::Reverse(arrivals[&case.1]), case.1));
        (
            cases
                .into_iter()
                .map(|(key, to)| (key, target(to)))
                .filter(|case| case.1 != target(fail))
                .collect(),
            target(fail),
        )
    }

    fn select(&mut self, target: Position) {
        if target == PRUNED { self.exit(Reason::Guess) } else { self.goto(target) }
    }

    fn jump_unless(&mut self, expected: bool, test: Test, args: &[Value], target: Position) {
        if let Some(other) = self.fork(expected, test, args, Rare::Neither) {
            self.aside(other, |builder| builder.select(target));
        }
    }

    fn try_each(&mut self, value: Value, cases: &[Case]) {
        for &(constant, target) in cases {
            let args = [value, self.ssa.constant(constant)];
            self.jump_unless(false, Test::Same, &args, target);
        }
    }

    /// Atoms are numbered differently in each run, so a table goes by the hash of their text.
    fn search_atoms(&mut self, value: Value, cases: Vec<Case>, fail: Position) {
        if cases.len() <= 2 * LONGEST_CHAIN || !cases.iter().all(|case| case.0.is_atom()) {
            self.try_each(value, &cases);
            return self.select(fail);
        }
        self.jump_unless(true, Test::is(Kinds::ATOM), &[value], fail);
        let mask = (cases.len().next_power_of_two() * 2 - 1) as u32;
        let mut buckets = vec![Vec::new(); mask as usize + 1];
        cases.into_iter().for_each(|case| {
            buckets[(case.0.as_atom().map_or(0, |atom| atom.text_hash()) as u32 & mask) as usize].push(case)
        });
        let (hash, keys) = (
            self.emit(Op::AtomHash { mask }, &[value]),
            buckets.iter().enumerate().map(|(index, bucket)| (!bucket.is_empty()).then_some(index)),
        );
        for (bucket, block) in self.switch(hash, 0, keys.collect()) {
            self.aside(block, |builder| {
                builder.try_each(value, bucket.map_or(&[], |bucket| &buckets[bucket]));
                builder.select(fail);
            });
        }
    }

    /// `value` is a small integer.
    fn search_integers(&mut self, value: Value, mut cases: Vec<Case>, fail: Position) {
        let number = |case: &Case| case.0.as_small().unwrap_or(0);
        cases.sort_by_key(number);
        if cases.len() <= LONGEST_CHAIN / 2 + 1 {
            self.try_each(value, &cases);
            return self.select(fail);
        }
        let (first, last) = (number(&cases[0]), number(&cases[cases.len() - 1]));
        if last - first > 8 * cases.len() as i64 || cases.len() <= LONGEST_CHAIN {
            let upper = cases.split_off(cases.len() / 2);
            let args = [value, self.ssa.constant(upper[0].0)];
            let above = self.fork(true, Test::Less, &args, Rare::Neither);
            self.search_integers(value, cases, fail);
            self.rejoin(above);
            return self.search_integers(value, upper, fail);
        }
        let bounds = [self.ssa.small(first), self.ssa.small(last)];
        self.jump_unless(false, Test::Less, &[value, bounds[0]], fail);
        self.jump_unless(false, Test::Less, &[bounds[1], value], fail);
        let mut targets = vec![Some(fail as usize); (last - first) as usize + 1];
        cases.iter().for_each(|case| targets[(number(case) - first) as usize] = Some(case.1 as usize));
        for (target, block) in self.switch(value, first, targets) {
            self.aside(block, |builder| builder.select(target.unwrap_or(0) as Position));
        }
    }

    /// Ends the block with a table that has one block for each distinct key, and returns those.
    fn switch(&mut self, value: Value, first: i64, keys: Vec<Option<usize>>) -> Vec<(Option<usize>, Block)> {
        if !self.is_reachable {
            return Vec::new();
        }
        let (mut blocks, mut distinct) = (HashMap::default(), Vec::new());
        let mut block_for = |key| {
            *blocks.entry(key).or_insert_with(|| {
                distinct.push((key, self.new_block(false)));
                distinct[distinct.len() - 1].1
            })
        };
        let table: Vec<_> = keys.into_iter().map(&mut block_for).collect();
        self.terminate(Op::Switch { first }, &[value], &table);
        distinct
    }
}
