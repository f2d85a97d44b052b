//! Infers facts, folds what they decide, and reuses values.
//!
//! One walk of the dominator tree does all three. What a branch proves holds below it, and is undone on the
//! way back up.

use foldhash::HashMap;
use purlin_beamfile::Kinds;
use purlin_core::{Arena, Builtin, BuiltinKind};
use purlin_ssa::cfg::Cfg;
use purlin_ssa::{Block, Value, Values};
use purlin_term::{Term, atom};
use smallvec::SmallVec;

use super::dominance::Dominance;
use super::infer;
use crate::fact::{Fact, NUMBER};
use crate::ir::{Callee, Code, Literal, Op, Routine, RoutineId, Test, as_constant, constant};

/// What is known of the routines of a module, by their ids.
pub struct Program<'a> {
    pub arena: &'a Arena,
    /// The arity that a fun of each has.
    pub arities: Vec<u32>,
    pub results: Vec<Fact>,
}

pub struct Summary {
    pub result: Fact,
    /// The arguments of each local call.
    pub calls: Vec<(RoutineId, SmallVec<[Fact; 2]>)>,
    /// A branch has lost a successor.
    pub has_cut: bool,
    /// A block has lost one of several predecessors, so another round may learn more.
    pub has_thinned: bool,
}

enum Outcome {
    Stays,
    Becomes(Value),
    Fails,
}

struct Simplifier<'a, 'r> {
    program: &'r Program<'a>,
    id: RoutineId,
    code: &'r mut Code<'a>,
    operand_facts: &'r mut HashMap<Value, SmallVec<[Fact; 2]>>,
    dominance: Dominance,
    facts: Vec<Fact>,
    undo: Vec<(Value, Fact)>,
    replacement: Vec<Option<Value>>,
    /// The results of earlier instructions, each with the block from which it holds and its stretch.
    available: HashMap<(Op<'a>, Values), (Value, Block, u32)>,
    /// By block, whether it dominates the current one.
    is_open: Vec<bool>,
    /// By block, how many of its predecessors still lead to it, and the last of those.
    reached: Vec<(usize, Option<Block>)>,
    summary: Summary,
}

pub fn run<'a>(program: &Program<'a>, id: RoutineId, routine: &mut Routine<'a>) -> Summary {
    let code = &mut routine.code;
    let cfg = Cfg::new(code);
    routine.operand_facts.clear();
    let mut it = Simplifier {
        program,
        id,
        operand_facts: &mut routine.operand_facts,
        dominance: Dominance::new(code, &cfg),
        facts: vec![Fact::NOTHING; code.values.len()],
        undo: Vec::new(),
        replacement: vec![None; code.values.len()],
        available: HashMap::default(),
        is_open: vec![false; code.blocks.len()],
        reached: vec![(0, None); code.blocks.len()],
        summary: Summary { result: Fact::NOTHING, calls: Vec::new(), has_cut: false, has_thinned: false },
        code,
    };
    let mut children: Vec<SmallVec<[Block; 2]>> = vec![SmallVec::new(); it.is_open.len()];
    cfg.order[1..].iter().for_each(|&block| children[it.dominance.parent(block).index()].push(block));
    for (param, &fact) in it.code[Block::ENTRY].params.iter().zip(&routine.params) {
        it.facts[param.index()] = fact;
    }
    let mut path = vec![(Block::ENTRY, None)];
    while let Some((block, mark)) = path.pop() {
        if let Some(mark) = mark {
            it.undo.drain(mark..).rev().for_each(|(value, fact)| it.facts[value.index()] = fact);
            it.is_open[block.index()] = false;
        } else if block == Block::ENTRY || it.reached[block.index()].0 > 0 {
            path.push((block, Some(it.undo.len())));
            path.extend(children[block.index()].iter().rev().map(|&child| (child, None)));
            it.visit(block, &cfg);
        }
    }
    it.summary
}

impl<'a> Simplifier<'a, '_> {
    fn fact(&self, value: Value) -> Fact {
        as_constant(self.code, value).map_or_else(|| self.facts[value.index()], Fact::of_constant)
    }

    fn facts_of(&self, args: &[Value]) -> SmallVec<[Fact; 2]> {
        args.iter().map(|&arg| self.fact(arg)).collect()
    }

    fn known(&self, value: Value) -> Option<Term<'a>> {
        as_constant(self.code, value).or_else(|| self.facts[value.index()].only_term())
    }

    fn becomes(&mut self, term: Term<'a>) -> Outcome {
        Outcome::Becomes(constant(self.code, term))
    }

    /// A contradiction is ignored: it shows that the code will not run, which is not worth exploiting.
    fn learn(&mut self, value: Value, change: impl FnOnce(Fact) -> Fact) {
        if as_constant(self.code, value).is_none() {
            self.narrow(value, change(self.facts[value.index()]));
        }
    }

    fn narrow(&mut self, value: Value, new: Fact) {
        let old = self.facts[value.index()];
        if new != old && !new.is_nothing() {
            self.undo.push((value, old));
            self.facts[value.index()] = new;
            if let (Op::Element(0), Some(tag)) =
                (self.code[value].op, new.only_term().and_then(Term::as_atom))
            {
                self.learn(self.code[value].args[0], |tuple| Fact { tag: Some(tag), ..tuple });
            }
        }
    }

    fn visit(&mut self, block: Block, cfg: &Cfg) {
        self.is_open[block.index()] = true;
        if cfg.is_loop_header(block) {
            self.code[block].params.iter().for_each(|param| self.facts[param.index()] = Fact::ANY);
        }
        self.summary.has_thinned |=
            !cfg.is_loop_header(block) && self.reached[block.index()].0 < cfg.predecessors(block).len();
        if let &[from] = cfg.predecessors(block) {
            self.arrive(from, block);
        }
        let mut insts = std::mem::take(&mut self.code[block].insts);
        let Some(last) = insts.pop() else { return };
        insts.retain(|&value| match self.simplify(value) {
            Outcome::Becomes(other) => {
                self.replacement[value.index()] = Some(other);
                false
            }
            Outcome::Stays | Outcome::Fails => {
                self.use_float_registers(value);
                self.succeed(value, block);
                true
            }
        });
        self.code[block].insts = insts;
        self.end(block, last);
    }

    fn end(&mut self, block: Block, mut last: Value) {
        let outcome = self.simplify(last);
        let (op, args) = (self.code[last].op, self.code[last].args.clone());
        if op == Op::Return && !matches!(self.code[args[0]].op, Op::Call(Callee::Local(id)) if id == self.id)
        {
            self.summary.result = self.summary.result.join(self.fact(args[0]));
        }
        let taken = match (outcome, op) {
            (Outcome::Fails, _) => Some(1),
            (Outcome::Becomes(holds), Op::Test(_)) => {
                Some(usize::from(self.known(holds).and_then(Term::as_bool) != Some(true)))
            }
            (Outcome::Becomes(other), _) => {
                self.replacement[last.index()] = Some(other);
                Some(0)
            }
            (_, Op::Switch(cases)) => {
                let fits = |case: &Literal<'_>| Fact::of_constant(case.0).within(self.fact(args[0]));
                match self.known(args[0]) {
                    Some(term) => Some(cases.iter().position(|case| case.0.is(term)).unwrap_or(cases.len())),
                    None if self.fact(args[0]) == Fact::BOOLEAN
                        && cases.len() == 2
                        && cases.iter().all(fits) =>
                    {
                        self.code[last].op = Op::Test(Test::Is(Builtin::Exact));
                        let first = constant(self.code, cases[0].0);
                        self.code[last].args.push(first);
                        self.code[block].successors.pop();
                        None
                    }
                    None => (!cases.iter().any(fits)).then_some(cases.len()),
                }
            }
            (_, Op::SwitchArity(cases)) => self
                .fact(args[0])
                .arity
                .map(|arity| cases.iter().position(|&case| case == arity).unwrap_or(cases.len())),
            _ if op.is_removable() => {
                self.code[block].insts.push(last);
                self.succeed(last, block);
                Some(0)
            }
            _ => None,
        };
        if let Some(taken) = taken {
            let target = self.code[block].successors[taken];
            self.code[block].successors = SmallVec::from_slice(&[target]);
            last = self.code.new_value(Op::Jump, &[]);
            self.summary.has_cut = true;
        }
        self.code[block].insts.push(last);
        for &next in &self.code[block].successors {
            let (count, latest) = &mut self.reached[next.index()];
            *count += usize::from(latest.replace(block) != Some(block));
            for (param, &arg) in self.code[next].params.iter().zip(&args) {
                self.facts[param.index()] = self.facts[param.index()].join(self.fact(arg));
            }
        }
    }

    /// Learns from the only edge that leads to a block.
    fn arrive(&mut self, from: Block, block: Block) {
        let (last, successors) = (self.code.terminator(from), &self.code[from].successors);
        let (op, args) = (self.code[last].op, self.code[last].args.clone());
        // The successors of a switch are distinct, and it may have thousands.
        let edge = match successors[..] {
            [first, second] if first != second => usize::from(block == second),
            [_] | [_, _] => return,
            [first, ..] if successors.get(block.index().wrapping_sub(first.index())) == Some(&block) => {
                block.index() - first.index()
            }
            _ => successors.iter().position(|&next| next == block).unwrap_or(successors.len()),
        };
        match op {
            Op::Switch(cases) if edge < cases.len() => {
                self.learn(args[0], |old| old.meet(Fact::of_constant(cases[edge].0)))
            }
            Op::SwitchArity(cases) if edge < cases.len() => {
                self.learn(args[0], |old| old.meet(Fact::tuple(cases[edge], None)))
            }
            Op::Switch(_) | Op::SwitchArity(_) => {}
            Op::Test(test) => {
                self.assume(test, &args, edge == 0);
                if Fact::of_test(test).is_none()
                    && args.iter().all(|&arg| as_constant(self.code, arg).is_none())
                {
                    let holds = constant(self.code, Term::bool(edge == 0));
                    self.available
                        .insert((op, args), (holds, block, self.dominance.value_stretch[last.index()]));
                }
            }
            _ if edge == 0 => self.succeed(last, block),
            _ => {}
        }
    }

    fn assume(&mut self, test: Test, args: &[Value], holds: bool) {
        use Builtin::*;
        if let Some(filter) = Fact::of_test(test) {
            return self.learn(args[0], |old| if holds { old.meet(filter) } else { old.without(filter) });
        }
        let (Test::Is(bif), &[a, b]) = (test, args) else { return };
        let (low, high, gap) = match (bif, holds) {
            (Exact | NotExact, _) => {
                for (this, other) in [(a, self.fact(b)), (b, self.fact(a))] {
                    if holds == (bif == Exact) {
                        self.learn(this, |old| old.meet(other));
                    } else if other.only_term().is_some() {
                        self.learn(this, |old| old.without(other));
                    }
                }
                return;
            }
            (Less, true) | (AtLeast, false) => (a, b, 1),
            (AtMost, true) | (Greater, false) => (a, b, 0),
            (Greater, true) | (AtMost, false) => (b, a, 1),
            (AtLeast, true) | (Less, false) => (b, a, 0),
            _ => return,
        };
        let (below, above) = (self.fact(low), self.fact(high));
        if let Some(max) = above.bounds().1.filter(|_| above.is(Kinds::INTEGER)) {
            self.learn(low, |old| old.with_integers_in(Fact::at_most(max - gap)));
        }
        if let Some(min) = below.bounds().0.filter(|_| below.is(Kinds::INTEGER)) {
            self.learn(high, |old| old.with_integers_in(Fact::at_least(min + gap)));
        }
    }

    fn decide(&self, test: Test, args: &[Value]) -> Option<bool> {
        use Builtin::*;
        let left = self.fact(args[0]);
        if let Some(filter) = Fact::of_test(test) {
            return match left.meet(filter) {
                both if both.is_nothing() => Some(false),
                both if both == left => Some(true),
                _ => as_constant(self.code, args[0]).filter(|_| left != Fact::ANY).map(|_| false),
            };
        }
        let (Test::Is(bif), &[a, b]) = (test, args) else { return None };
        if let Some((a, b)) = self.known(a).zip(self.known(b)) {
            return bif.holds(a, b);
        } else if a == b {
            return bif.holds(Term::NIL, Term::NIL);
        }
        let right = self.fact(b);
        let is_below = |low: Fact, high: Fact, gap| {
            (low.kinds | high.kinds) == Kinds::INTEGER
                && low.bounds().1.zip(high.bounds().0).is_some_and(|(max, min)| max + gap <= min)
        };
        let less =
            |low, high| (is_below(low, high, 1) || is_below(high, low, 0)).then(|| is_below(low, high, 1));
        match bif {
            Exact | NotExact => left.meet(right).is_nothing().then_some(bif == NotExact),
            Less | AtLeast => less(left, right).map(|holds| holds == (bif == Less)),
            Greater | AtMost => less(right, left).map(|holds| holds == (bif == Greater)),
            _ => None,
        }
    }

    /// `==` is `=:=` unless an integer could meet a float.
    fn sharpen(&self, bif: Builtin, args: &[Value]) -> Builtin {
        let (Builtin::Equal | Builtin::NotEqual, &[a, b]) = (bif, args) else { return bif };
        let (a, b, plain) =
            (self.fact(a), self.fact(b), Kinds::ATOM | Kinds::NIL | Kinds::BITSTRING | Kinds::PID);
        match bif {
            _ if !(a.is(plain) || b.is(plain) || (a.kinds | b.kinds) == Kinds::INTEGER) => bif,
            Builtin::Equal => Builtin::Exact,
            _ => Builtin::NotExact,
        }
    }

    fn rewrite(&mut self, value: Value, op: Op<'a>, args: &[Value]) -> Outcome {
        (self.code[value].op, self.code[value].args) = (op, args.into());
        self.fold(value)
    }

    fn simplify(&mut self, value: Value) -> Outcome {
        for arg in &mut self.code.values[value.index()].args {
            *arg = self.replacement.get(arg.index()).copied().flatten().unwrap_or(*arg);
        }
        let outcome = self.fold(value);
        let inst = &self.code[value];
        if !matches!(outcome, Outcome::Stays) {
            return outcome;
        }
        if (is_repeatable(inst.op) || matches!(inst.op, Op::Test(_)))
            && let Some(&(earlier, block, stretch)) = self.available.get(&(inst.op, inst.args.clone()))
            && self.is_open[block.index()]
            && stretch == self.dominance.value_stretch[value.index()]
        {
            return Outcome::Becomes(earlier);
        }
        if matches!(
            inst.op,
            Op::Bif { .. }
                | Op::Float(_)
                | Op::Test(Test::Is(_))
                | Op::Switch(_)
                | Op::Binary { .. }
                | Op::Read { bits: None, .. }
        ) {
            let facts = self.facts_of(&inst.args);
            if facts.iter().any(|&fact| fact != Fact::ANY) {
                self.operand_facts.insert(value, facts);
            }
        }
        outcome
    }

    fn constants(&self, args: &[Value]) -> Option<SmallVec<[Term<'a>; 4]>> {
        args.iter().map(|&arg| self.known(arg)).collect()
    }

    fn fold(&mut self, value: Value) -> Outcome {
        let (op, args, heap) = (self.code[value].op, self.code[value].args.clone(), &self.program.arena.heap);
        let source = args.first().map(|&first| &self.code[first]);
        let constant = args.first().and_then(|&first| as_constant(self.code, first));
        match (op, source.map(|source| (source.op, &source.args[..]))) {
            (Op::Element(index), Some((Op::Tuple, elements)))
                if let Some(&element) = elements.get(index as usize) =>
            {
                Outcome::Becomes(element)
            }
            (Op::Element(index), Some((Op::UpdateRecord(_), [_, changes @ ..]))) => {
                let is_here =
                    |change: &&[Value]| self.known(change[0]).and_then(Term::decode) == Some(index + 1);
                changes.chunks(2).find(is_here).map_or(Outcome::Stays, |change| Outcome::Becomes(change[1]))
            }
            (Op::Head | Op::Tail, Some((Op::Cons, cell))) => {
                Outcome::Becomes(cell[usize::from(op == Op::Tail)])
            }
            (Op::Element(index), _)
                if let Some(&element) = constant.and_then(|it| it.as_tuple()?.get(index as usize)) =>
            {
                self.becomes(element)
            }
            (Op::Head | Op::Tail, _) if let Some(cell) = constant.and_then(Term::as_cell) => {
                self.becomes(cell[usize::from(op == Op::Tail)])
            }
            (Op::Tuple | Op::Cons, _) if let Some(parts) = self.constants(&args) => {
                self.becomes(if op == Op::Tuple { heap.tuple(&parts) } else { heap.cons(parts[0], parts[1]) })
            }
            (Op::Tuple | Op::Cons, _) if let Some(whole) = self.taken_apart(op, &args) => {
                Outcome::Becomes(whole)
            }
            (Op::MapGet, _)
                if let Some((map, key)) = constant.and_then(Term::as_map).zip(self.known(args[1])) =>
            {
                map.get(key).map_or(Outcome::Fails, |found| self.becomes(found))
            }
            (Op::PutMap { exact: false }, _)
                if let Some(map) = constant.and_then(Term::as_map)
                    && let Some(pairs) = self.constants(&args[1..]) =>
            {
                self.becomes(
                    pairs
                        .chunks(2)
                        .fold(map, |map, pair| map.put(heap, pair[0], pair[1]).as_map().unwrap_or(map))
                        .term(),
                )
            }
            (Op::StartMatch, _) if !self.fact(args[0]).may_be(Kinds::BITSTRING) => Outcome::Fails,
            (Op::Test(test), _) => {
                let test = if let Test::Is(bif) = test { Test::Is(self.sharpen(bif, &args)) } else { test };
                self.code[value].op = Op::Test(test);
                self.decide(test, &args).map_or(Outcome::Stays, |holds| self.becomes(Term::bool(holds)))
            }
            (Op::Bif { bif, can_fail }, _) => self.fold_bif(value, self.sharpen(bif, &args), can_fail, &args),
            (Op::Call(Callee::Remote(module, name)), _) => match Builtin::find(module, name, args.len()) {
                Some(bif)
                    if let Some(Ok(result)) =
                        self.constants(&args).and_then(|args| bif.evaluate(heap, &args)) =>
                {
                    self.becomes(result)
                }
                None if (module, name, args.len()) == (atom!("maps"), atom!("put"), 3)
                    && self.fact(args[2]).is(Kinds::MAP) =>
                {
                    self.rewrite(value, Op::PutMap { exact: false }, &[args[2], args[0], args[1]])
                }
                Some(Builtin::SetElement) => self.fold_update(value, &args),
                Some(Builtin::Append)
                    if let Some(cell) = source.filter(|cell| cell.op == Op::Cons)
                        && self.known(cell.args[1]).is_some_and(Term::is_nil) =>
                {
                    self.rewrite(value, Op::Cons, &[cell.args[0], args[1]])
                }
                _ => Outcome::Stays,
            },
            (Op::Call(Callee::Fun), _)
                if let [args @ .., fun] = &args[..]
                    && let Op::MakeFun(id) = self.code[*fun].op
                    && self.program.arities[id] as usize == args.len() =>
            {
                let args = [args, &self.code[*fun].args].concat();
                self.rewrite(value, Op::Call(Callee::Local(id)), &args)
            }
            _ => Outcome::Stays,
        }
    }

    /// The tuple or list cell that already has just these parts.
    fn taken_apart(&self, op: Op<'a>, parts: &[Value]) -> Option<Value> {
        let load = |index: usize| {
            if op == Op::Tuple { Op::Element(index as u32) } else { [Op::Head, Op::Tail][index] }
        };
        let (_, &part) =
            parts.iter().enumerate().find(|&(index, &part)| self.code[part].op == load(index))?;
        let whole = self.code[part].args[0];
        let is_same = |(index, &part): (usize, &Value)| match as_constant(self.code, part) {
            Some(term)
                if index == 0 && op == Op::Tuple && self.fact(whole).tag.is_some_and(|tag| term == tag) =>
            {
                true
            }
            Some(term) => self.available.get(&(load(index), Values::from_slice(&[whole]))).is_some_and(
                |&(loaded, block, _)| {
                    self.is_open[block.index()] && self.known(loaded).is_some_and(|known| known.is(term))
                },
            ),
            None => self.code[part].op == load(index) && self.code[part].args[0] == whole,
        };
        let has_size = op == Op::Cons || self.fact(whole).arity == Some(parts.len() as u32);
        (has_size && parts.iter().enumerate().all(is_same)).then_some(whole)
    }

    fn fold_bif(&mut self, value: Value, bif: Builtin, can_fail: bool, args: &[Value]) -> Outcome {
        use Builtin::*;
        match self.constants(args).and_then(|args| bif.evaluate(&self.program.arena.heap, &args)) {
            Some(Ok(result)) => return self.becomes(result),
            Some(Err(_)) => return Outcome::Fails,
            None => {}
        }
        let facts = self.facts_of(args);
        let index = |tuple: Fact| {
            self.known(args[0])?.decode::<u32>()?.checked_sub(1).filter(|&index| Some(index) < tuple.arity)
        };
        match bif {
            _ if bif.kind() == BuiltinKind::Predicate
                && let Some(holds) = self.decide(Test::Is(bif), args) =>
            {
                self.becomes(Term::bool(holds))
            }
            _ if facts
                .iter()
                .enumerate()
                .any(|(index, fact)| fact.meet(infer::required(bif, index)).is_nothing()) =>
            {
                Outcome::Fails
            }
            Element
                if facts[1].is(Kinds::TUPLE)
                    && let Some(index) = index(facts[1]) =>
            {
                self.rewrite(value, Op::Element(index), &args[1..])
            }
            Hd | Tl if facts[0].is(Kinds::CONS) => {
                self.rewrite(value, if bif == Hd { Op::Head } else { Op::Tail }, args)
            }
            TupleSize
                if facts[0].is(Kinds::TUPLE)
                    && let Some(arity) = facts[0].arity =>
            {
                self.becomes(Term::size(arity as usize))
            }
            Float if facts[0].is(Kinds::FLOAT) => Outcome::Becomes(args[0]),
            Plus if facts[0].is(NUMBER) => Outcome::Becomes(args[0]),
            _ => {
                self.code[value].op = Op::Bif { bif, can_fail: can_fail && !infer::is_safe(bif, &facts) };
                Outcome::Stays
            }
        }
    }

    /// `setelement` on a tuple of known size, joined with the update that made that tuple.
    fn fold_update(&mut self, value: Value, args: &[Value]) -> Outcome {
        let (tuple, position) = (self.fact(args[1]), |value| self.known(value).and_then(Term::decode::<u32>));
        let Some((arity, place)) = tuple.arity.filter(|_| tuple.is(Kinds::TUPLE)).zip(position(args[0]))
        else {
            return Outcome::Stays;
        };
        if !(1..=arity).contains(&place) {
            return Outcome::Stays;
        }
        let mut merged = self.code[args[1]].args.clone();
        match self.code[args[1]].op {
            Op::Tuple if arity <= 64 => {
                merged[place as usize - 1] = args[2];
                return self.rewrite(value, Op::Tuple, &merged);
            }
            Op::UpdateRecord(_) => {}
            _ => merged = Values::from_slice(&args[1..2]),
        }
        let at = 1 + 2 * merged[1..].chunks(2).take_while(|change| position(change[0]) < Some(place)).count();
        if merged.get(at).is_some_and(|&next| position(next) == Some(place)) {
            merged[at + 1] = args[2];
        } else {
            merged.insert_from_slice(at, &[constant(self.code, Term::size(place as usize)), args[2]]);
        }
        self.rewrite(value, Op::UpdateRecord(arity), &merged)
    }

    /// Records what holds from `block` on, now that an instruction has succeeded.
    fn succeed(&mut self, value: Value, block: Block) {
        let (op, args) = (self.code[value].op, self.code[value].args.clone());
        self.facts[value.index()] = self.result(op, &args);
        if is_repeatable(op) {
            self.available
                .insert((op, args.clone()), (value, block, self.dominance.value_stretch[value.index()]));
        }
        if let Op::Call(Callee::Local(id)) = op {
            self.summary.calls.push((id, self.facts_of(&args)));
        }
        if let Op::Bif { bif, .. } | Op::Float(bif) = op {
            args.iter()
                .enumerate()
                .for_each(|(index, &arg)| self.learn(arg, |old| old.meet(infer::required(bif, index))));
        }
    }

    /// Float instructions cannot branch, so this is not for guards.
    fn use_float_registers(&mut self, value: Value) {
        use Builtin::*;
        let args = &self.code[value].args;
        if let Op::Bif { bif: bif @ (Add | Subtract | Multiply | Divide | Negate), .. } = self.code[value].op
            && args.iter().any(|&arg| self.fact(arg).is(Kinds::FLOAT))
            && args.iter().all(|&arg| self.fact(arg).may_be(NUMBER))
        {
            self.code[value].op = Op::Float(bif);
        }
    }

    fn result(&self, op: Op<'a>, args: &[Value]) -> Fact {
        let tag = |value| self.known(value).and_then(Term::as_atom);
        match op {
            Op::Element(0) if let Some(tag) = self.fact(args[0]).tag => Fact::of_constant(tag.term()),
            Op::Cons => Fact::of(Kinds::CONS),
            Op::Tuple => Fact::tuple(args.len() as u32, args.first().and_then(|&first| tag(first))),
            Op::UpdateRecord(arity) if self.known(args[1]).and_then(Term::as_small) == Some(1) => {
                Fact::tuple(arity, tag(args[2]))
            }
            Op::UpdateRecord(arity) => Fact::tuple(arity, self.fact(args[0]).tag),
            Op::MakeFun(id) => Fact::function(self.program.arities[id]),
            Op::Bif { bif, .. } => infer::result(bif, &self.facts_of(args)),
            Op::Float(_) => Fact::FLOAT,
            Op::PutMap { .. } => Fact::of(Kinds::MAP),
            Op::PutRecord(_) => Fact::of(Kinds::RECORD),
            Op::Binary { .. } | Op::Rest { .. } => Fact::of(Kinds::BITSTRING),
            Op::Read { format, bits } => infer::read_result(format, bits),
            Op::Call(Callee::Local(id)) => self.program.results[id],
            Op::Call(Callee::Remote(module, name)) => infer::remote_result(module, name, args.len()),
            _ => Fact::ANY,
        }
    }
}

/// Doing it again gives the same result.
fn is_repeatable(op: Op<'_>) -> bool {
    match op {
        Op::Bif { bif, .. } => !bif.reads_state(),
        _ => op.is_load() || matches!(op, Op::Tuple | Op::Cons | Op::MapGet),
    }
}
