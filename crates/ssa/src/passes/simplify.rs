//! Infers types and ranges, and with them removes tests, overflow checks and repeated computations.
//!
//! It walks the dominator tree, so what a test proves holds wherever that test dominates. Loops are
//! first walked without rewriting until the types of their parameters stop growing.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{fold, infer};
use crate::cfg::Cfg;
use crate::{Block, Function, Inst, IntOp, Kinds, Op, Overflow, Repr, Test, Type, Value, Values};

pub fn run(function: &mut Function) {
    walk(function, true);
}

/// By value, what is known of each block parameter. It changes nothing.
pub(super) fn parameter_types(function: &mut Function) -> Vec<Type> {
    walk(function, false)
}

fn walk(function: &mut Function, rewrite: bool) -> Vec<Type> {
    let cfg = Cfg::new(function);
    let mut children = vec![SmallVec::<[Block; 2]>::new(); function.blocks.len()];
    let dominators = cfg.dominators();
    for &block in &cfg.order[1..] {
        children[dominators[block.index()].unwrap_or(Block::ENTRY).index()].push(block);
    }
    let has_calls = |block: &Block| {
        function[*block].insts.iter().any(|&value| matches!(function[value].op, Op::Call { .. }))
    };
    let mut walk = Walk {
        has_calls: cfg.order.iter().any(|block| !function[*block].is_cold && has_calls(block)),
        types: function
            .values
            .iter()
            .map(
                |inst| {
                    if inst.args.is_empty() { infer::result(inst.op, 0, |_| Type::ANY) } else { Type::ANY }
                },
            )
            .collect(),
        incoming: vec![Type::NOTHING; function.values.len()],
        replacement: vec![None; function.values.len()],
        entered_in: vec![None; function.blocks.len()],
        born_in: vec![0; function.values.len()],
        function,
        cfg: &cfg,
        undo: Vec::new(),
        available: HashMap::default(),
        outcomes: HashMap::default(),
        era: 0,
        eras: 0,
        rewrite: false,
        loops_changed: !rewrite || cfg.order.iter().any(|&block| cfg.is_loop_header(block)),
    };
    while std::mem::take(&mut walk.loops_changed) {
        walk.tree(&children);
    }
    if rewrite {
        walk.rewrite = true;
        walk.tree(&children);
    }
    walk.incoming
}

enum Undo {
    Type(Value, Type),
    Available(Inst),
    Outcome((Test, Values)),
}

/// A stretch of code with no call in it. Reusing a value from an earlier one would cost a stack slot.
type Era = u32;

struct Walk<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    has_calls: bool,
    /// As known at the current instruction.
    types: Vec<Type>,
    /// For each block parameter, the join of what has been passed to it.
    incoming: Vec<Type>,
    replacement: Vec<Option<Value>>,
    /// For each block that can be reached, the era that it starts in.
    entered_in: Vec<Option<Era>>,
    born_in: Vec<Era>,
    available: HashMap<Inst, (Value, Era)>,
    outcomes: HashMap<(Test, Values), (bool, Era)>,
    undo: Vec<Undo>,
    era: Era,
    eras: Era,
    rewrite: bool,
    loops_changed: bool,
}

impl Walk<'_> {
    fn tree(&mut self, children: &[SmallVec<[Block; 2]>]) {
        self.entered_in.fill(None);
        self.entered_in[0] = Some(self.new_era());
        let mut pending = vec![(Block::ENTRY, 0)];
        while let Some((block, depth)) = pending.pop() {
            self.unwind(depth);
            let Some(era) = self.entered_in[block.index()] else { continue };
            self.era = if self.has_calls && self.cfg.is_loop_header(block) { self.new_era() } else { era };
            self.block(block);
            pending.extend(children[block.index()].iter().rev().map(|&child| (child, self.undo.len())));
        }
        self.unwind(0);
    }

    fn new_era(&mut self) -> Era {
        self.eras += 1;
        self.eras
    }

    fn unwind(&mut self, depth: usize) {
        for undo in self.undo.drain(depth..).rev() {
            match undo {
                Undo::Type(value, former) => self.types[value.index()] = former,
                Undo::Available(inst) => _ = self.available.remove(&inst),
                Undo::Outcome(test) => _ = self.outcomes.remove(&test),
            }
        }
    }

    fn type_of(&self, value: Value) -> Type {
        match self.function[value].op {
            Op::Constant { term } => Type::of_constant(term.0),
            _ => self.types.get(value.index()).copied().unwrap_or(Type::ANY),
        }
    }

    fn narrow(&mut self, value: Value, known: Type) {
        if !self.function.is_constant(value) && known != self.types[value.index()] {
            self.undo.push(Undo::Type(value, std::mem::replace(&mut self.types[value.index()], known)));
        }
    }

    fn tested_types(&self, args: &[Value]) -> (Type, Type) {
        let nth = |index: usize| args.get(index).map_or(Type::ANY, |&arg| self.type_of(arg));
        (nth(0), nth(1))
    }

    fn outcome(&self, test: Test, args: &Values) -> Option<bool> {
        let (first, second) = self.tested_types(args);
        let sure =
            fold::to_outcome(self.function, test, args).or_else(|| infer::outcome(test, first, second));
        sure.or_else(|| {
            let &(passed, era) = self.outcomes.get(&(test, args.clone())).filter(|_| is_remembered(test))?;
            (era == self.era || !matches!(test, Test::Bound { .. })).then_some(passed)
        })
    }

    fn learn(&mut self, test: Test, args: &Values, passed: bool) {
        let (first, second) = self.tested_types(args);
        let (first, second) = infer::refine(test, passed, first, second);
        args.iter().zip([first, second]).for_each(|(&arg, known)| self.narrow(arg, known));
        if self.rewrite && is_remembered(test) {
            self.outcomes.insert((test, args.clone()), (passed, self.era));
            self.undo.push(Undo::Outcome((test, args.clone())));
        }
    }

    /// The test with what is known beforehand, which may save it a step.
    fn informed(&self, mut test: Test, args: &[Value]) -> Test {
        if let Test::Is { among, .. } | Test::Arity { among, .. } | Test::Size { among, .. } = &mut test {
            *among = self.type_of(args[0]).kinds;
        }
        test
    }

    fn block(&mut self, block: Block) {
        if block != Block::ENTRY {
            self.function[block]
                .params
                .iter()
                .for_each(|param| self.types[param.index()] = self.incoming[param.index()]);
        }
        if let [from] = *self.cfg.predecessors(block)
            && let Inst { op: Op::Branch { test }, args, .. } =
                self.function[self.function.terminator(from)].clone()
        {
            self.learn(test, &args, self.function[from].successors[0] == block);
        }
        let mut insts = std::mem::take(&mut self.function[block].insts);
        let mut is_reachable = true;
        insts.retain(|&value| {
            let stays = is_reachable && self.instruction(block, value);
            is_reachable &= !(stays && self.function[value].op.is_terminator()
                || !self.rewrite && self.always_exits(value));
            stays || !self.rewrite
        });
        self.function[block].insts = insts;
    }

    fn always_exits(&self, value: Value) -> bool {
        matches!(self.function[value].op, Op::Guard { .. }) && self.types[value.index()] == Type::NOTHING
    }

    /// Says whether the instruction is still needed.
    fn instruction(&mut self, block: Block, value: Value) -> bool {
        if self.rewrite {
            let replacement = &self.replacement;
            self.function[value]
                .args
                .iter_mut()
                .for_each(|arg| *arg = replacement.get(arg.index()).copied().flatten().unwrap_or(*arg));
        }
        if let Op::Checkpoint { .. } = self.function[value].op {
            return true;
        }
        let Inst { op, args, .. } = self.function[value].clone();
        match op {
            Op::Assume { known } => {
                self.narrow(args[0], self.type_of(args[0]).meet(known));
                return false;
            }
            Op::Guard { reason, expected, test } => {
                let outcome = self.outcome(test, &args);
                let always_exits = outcome == Some(!expected);
                self.types[value.index()] = if always_exits { Type::NOTHING } else { Type::ANY };
                if self.rewrite && always_exits {
                    self.replace_terminator(block, value, Op::Exit { reason }, None);
                } else if outcome == Some(expected) {
                    return false;
                } else if self.rewrite {
                    self.function[value].op =
                        Op::Guard { reason, expected, test: self.informed(test, &args) };
                }
                self.learn(test, &args, expected);
            }
            Op::Branch { test } => {
                let taken = self.outcome(test, &args).map(|passed| usize::from(!passed));
                if self.rewrite {
                    self.function[value].op = Op::Branch { test: self.informed(test, &args) };
                }
                self.choose(block, value, taken);
            }
            Op::Switch { first } => {
                let known = self
                    .type_of(args[0])
                    .only_term()
                    .and_then(|term| usize::try_from(term.as_small()? - first).ok());
                self.choose(
                    block,
                    value,
                    known.filter(|&index| index < self.function[block].successors.len()),
                );
            }
            Op::Jump => self.jump(block, &args),
            Op::Call { .. } => self.era = self.new_era(),
            _ if op.repr() == Repr::Nothing => (),
            _ => return self.computation(value, op, &args),
        }
        true
    }

    fn replace_terminator(&mut self, block: Block, value: Value, op: Op, successor: Option<Block>) {
        self.function[value] = Inst { op, args: Values::new(), repr: Repr::Nothing };
        self.function[block].successors = successor.into_iter().collect();
    }

    fn choose(&mut self, block: Block, terminator: Value, taken: Option<usize>) {
        let successors = &self.function[block].successors;
        let taken = taken.map(|index| successors[index]);
        successors
            .iter()
            .filter(|&&next| taken.is_none_or(|taken| taken == next))
            .for_each(|next| self.entered_in[next.index()] = Some(self.era));
        if let Some(next) = taken.filter(|_| self.rewrite) {
            self.function[next].is_cold = self.function[block].is_cold;
            self.replace_terminator(block, terminator, Op::Jump, taken);
        }
    }

    fn jump(&mut self, block: Block, args: &[Value]) {
        let next = self.function[block].successors[0];
        let goes_back = self.cfg.rank(next) <= self.cfg.rank(block);
        for (&param, &arg) in self.function[next].params.iter().zip(args) {
            let (former, passed) = (self.incoming[param.index()], self.type_of(arg));
            self.incoming[param.index()] = if goes_back { former.widen(passed) } else { former.join(passed) };
            self.loops_changed |= goes_back && self.incoming[param.index()] != former;
        }
        let agrees = self.entered_in[next.index()].is_none_or(|era| era == self.era);
        self.entered_in[next.index()] = Some(if agrees { self.era } else { self.new_era() });
    }

    fn computation(&mut self, value: Value, op: Op, args: &[Value]) -> bool {
        let result = infer::result(op, args.len(), |index| self.type_of(args[index]));
        self.types[value.index()] = result;
        if !self.rewrite {
            return true;
        }
        if let Op::Int { op, overflow } = op {
            self.strengthen(value, op, overflow, args);
        }
        let mut inst = self.function[value].clone();
        self.born_in[value.index()] = self.era;
        while inst.args.first().is_some_and(|&source| {
            !self.function[source].op.is_update() || self.born_in[source.index()] == self.era
        }) && fold::to_value(self.function, inst.op, &inst.args).is_none()
            && let Some((op, args)) = fold::past_source(self.function, inst.op, &inst.args)
        {
            (inst.op, inst.args) = (op, args);
            self.function[value] = inst.clone();
        }
        let same = (result
            .only_term()
            .filter(|_| !inst.op.is_required())
            .map(|term| self.function.constant(term)))
        .or_else(|| fold::to_value(self.function, inst.op, &inst.args))
        .or_else(|| self.unmasked(&inst))
        .or_else(|| self.available.get(&inst).filter(|known| known.1 == self.era).map(|known| known.0));
        self.replacement[value.index()] = same;
        if same.is_none() && inst.op.is_repeatable() {
            self.available.insert(inst.clone(), (value, self.era));
            self.undo.push(Undo::Available(inst));
        }
        same.is_none()
    }

    /// Drops a needless overflow check, and picks a cheaper operation where the ranges allow one.
    fn strengthen(&mut self, value: Value, op: IntOp, overflow: Overflow, args: &[Value]) {
        let (left, right) = self.tested_types(args);
        let overflow = if infer::cannot_overflow(op, left, right) { Overflow::Impossible } else { overflow };
        let power = self
            .function
            .as_small(args[1])
            .filter(|&divisor| left.min >= 0 && divisor > 0 && divisor.count_ones() == 1);
        let (op, right) = match (op, power) {
            (IntOp::Divide, Some(power)) => (IntOp::ShiftRight, self.function.small(power.ilog2().into())),
            (IntOp::Remainder, Some(power)) => (IntOp::And, self.function.small(power - 1)),
            _ => (op, args[1]),
        };
        self.function[value].op = Op::Int { op, overflow };
        self.function[value].args[1] = right;
    }

    /// The operand of a mask that cannot change it.
    fn unmasked(&self, inst: &Inst) -> Option<Value> {
        let Op::Int { op: IntOp::And, .. } = inst.op else { return None };
        let (operand, mask) = (self.type_of(inst.args[0]), self.function.as_small(inst.args[1])?);
        (operand.kinds == Kinds::SMALL
            && operand.min >= 0
            && operand.max <= mask
            && (mask + 1).count_ones() == 1)
            .then_some(inst.args[0])
    }
}

/// Whether a repeat of the test has the same outcome, and types do not already record it.
fn is_remembered(test: Test) -> bool {
    !matches!(
        test,
        Test::Is { .. } | Test::Arity { .. } | Test::Succeeded | Test::HasTime | Test::Writable | Test::Young
    )
}
