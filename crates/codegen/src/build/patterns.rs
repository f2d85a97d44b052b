//! Pattern matching.
//!
//! Each clause is a row of goals. The longest run of rows that all ask something of one value is split by a
//! single look at that value, and falls back on the rows after it. No row is copied, so the code is linear
//! in the size of the patterns.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;
use purlin_core::{At, Builtin, Clause, Expr, Key, Pattern, RecordName, Var};
use purlin_ssa::{Block, Value, Values};
use purlin_term::order::equal_exact;
use purlin_term::{Atom, Term, View, atom};
use smallvec::SmallVec;

use super::bit_patterns::{Cursor, Piece};
use super::{Builder, Dest};
use crate::ir::{Exception, Literal, Op, Test};

/// How many of the first row's goals compete to be next.
const CANDIDATES: usize = 4;
/// More kinds of tagged tuple than this are told apart by their arities first.
const MAX_TAG_TESTS: usize = 3;

#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    /// Neither a variable nor a pair of patterns.
    Match(Pattern<'a>),
    /// The rest are for a value whose type has been tested.
    Equals(Term<'a>),
    Key(&'a Expr<'a>, Pattern<'a>),
    Record(RecordName, &'a [(Atom, Pattern<'a>)]),
    /// Its subject is a position in this context.
    Bits(Value, &'a [Piece<'a>]),
}

/// What a variable stands for. The rest of a bitstring is made only where it is needed.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Value(Value),
    Rest(Cursor),
}

#[derive(Clone)]
pub(super) struct Row<'a> {
    clause: usize,
    /// The last comes first.
    pub goals: Vec<(Value, Goal<'a>)>,
    pub bound: Vec<(Var, Bound)>,
}

pub(super) type Rows<'a> = VecDeque<Row<'a>>;

/// The clauses, and for each the blocks that reach its body.
pub(super) struct Matching<'a, 'c> {
    clauses: &'c [Clause<'a>],
    leaves: Vec<SmallVec<[Leaf; 1]>>,
}

type Leaf = (Block, Vec<(Var, Bound)>);

/// The kinds of pattern that no term matches two of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class<'a> {
    Cons,
    Tuple,
    Map,
    Binary,
    Record,
    Atom,
    Small,
    Other(Key<'a>),
}

impl<'a> Class<'a> {
    fn of(pattern: Pattern<'a>) -> Class<'a> {
        match pattern {
            Pattern::Cons(_) => Class::Cons,
            Pattern::Tuple(_) => Class::Tuple,
            Pattern::Map(_) => Class::Map,
            Pattern::Binary(_) => Class::Binary,
            Pattern::Record(_) => Class::Record,
            Pattern::Literal(term) => match term.view() {
                View::Cons(..) => Class::Cons,
                View::Tuple(_) => Class::Tuple,
                View::Map => Class::Map,
                View::Bits(_) => Class::Binary,
                View::Atom(_) => Class::Atom,
                View::Small(_) => Class::Small,
                _ => Class::Other(Key(term)),
            },
            Pattern::Any | Pattern::Var(_) | Pattern::Both(_) => unreachable!("these never become goals"),
        }
    }
}

impl<'a> Row<'a> {
    pub fn expect(&mut self, subject: Value, pattern: Pattern<'a>) {
        match pattern {
            Pattern::Any => {}
            Pattern::Var(var) => self.bound.push((var, Bound::Value(subject))),
            Pattern::Both(both) => both.iter().rev().for_each(|&pattern| self.expect(subject, pattern)),
            _ => self.goals.push((subject, Goal::Match(pattern))),
        }
    }

    pub fn find(&self, test: impl Fn(Value, Goal<'a>) -> bool) -> Option<usize> {
        self.goals.iter().rposition(|&(subject, goal)| test(subject, goal))
    }
}

type Group<'a> = Vec<(Pattern<'a>, Row<'a>)>;

/// Keeps the order of the groups, and of the items in each.
fn grouped<K: Copy + Eq + Hash, T>(items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<(K, Vec<T>)> {
    if let [first, rest @ ..] = &items[..]
        && rest.iter().all(|item| key(item) == key(first))
    {
        return vec![(key(first), items)];
    }
    let (mut groups, mut places) = (Vec::<(K, Vec<T>)>::new(), HashMap::default());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        if place == groups.len() {
            groups.push((key(&item), Vec::new()));
        }
        groups[place].1.push(item);
    }
    groups
}

fn as_literal(pattern: Pattern<'_>) -> Option<Term<'_>> {
    if let Pattern::Literal(term) = pattern { Some(term) } else { None }
}

/// How many elements a tuple or a list cell has.
fn width(pattern: Pattern<'_>) -> usize {
    match pattern {
        Pattern::Tuple(elements) => elements.len(),
        _ => as_literal(pattern).and_then(Term::as_tuple).map_or(2, <[_]>::len),
    }
}

fn part(pattern: Pattern<'_>, index: usize) -> Pattern<'_> {
    match pattern {
        Pattern::Tuple(elements) => elements[index],
        Pattern::Cons(cell) => cell[index],
        Pattern::Literal(term)
            if let Some(parts) = term.as_tuple().or(term.as_cell().map(|cell| &cell[..])) =>
        {
            Pattern::Literal(parts[index])
        }
        _ => Pattern::Any,
    }
}

fn rows_of(group: Group<'_>) -> Rows<'_> {
    group.into_iter().map(|(_, row)| row).collect()
}

impl<'a> Builder<'a, '_> {
    pub(super) fn match_clauses(&mut self, subjects: &[Value], clauses: &[Clause<'a>], dest: Dest) {
        let row = |(index, clause): (usize, &Clause<'a>)| {
            let mut row = Row { clause: index, goals: Vec::new(), bound: Vec::new() };
            subjects
                .iter()
                .zip(clause.patterns)
                .rev()
                .for_each(|(&subject, &pattern)| row.expect(subject, pattern));
            row
        };
        let mut matching = Matching { clauses, leaves: vec![SmallVec::new(); clauses.len()] };
        let unmatched = self.block(0);
        let rows =
            self.split_off_context(&mut matching, clauses.iter().enumerate().map(row).collect(), unmatched);
        self.match_rows(&mut matching, rows, unmatched);
        if self.enter(unmatched) {
            self.raise(At::NOWHERE, Exception::IfClause, &[]);
        }
        for (clause, mut leaves) in clauses.iter().zip(matching.leaves) {
            if let [(block, bound)] = &leaves[..] {
                self.enter(*block);
                self.bind_row(bound);
            } else if let Some((_, bound)) = leaves.first() {
                let join = self.block(bound.len());
                let mut vars = Vec::new();
                for (block, bound) in &mut leaves {
                    self.enter(*block);
                    bound.sort_by_key(|&(var, _)| var);
                    let values: Values = bound.iter().map(|&(_, bound)| self.realize(bound)).collect();
                    self.jump(join, &values);
                    vars = bound.iter().map(|&(var, _)| var).collect();
                }
                self.enter(join);
                self.bind(&vars, &self.params(join));
            } else {
                continue;
            }
            self.deliver(&clause.body, dest);
        }
    }

    pub(super) fn realize(&mut self, bound: Bound) -> Value {
        match bound {
            Bound::Value(value) => value,
            Bound::Rest(Cursor { context, position }) => {
                self.add(Op::Rest { shared: false }, &[context, position])
            }
        }
    }

    fn bind_row(&mut self, bound: &[(Var, Bound)]) {
        for &(var, bound) in bound {
            let value = self.realize(bound);
            self.bind(&[var], &[value]);
        }
    }

    /// The value of a size or a key, if it takes no code.
    pub(super) fn simple_operand(&mut self, row: &Row<'a>, expr: &Expr<'a>) -> Option<Value> {
        let Some(var) = expr.as_var() else { return expr.as_literal().map(|term| self.constant(term)) };
        match row.bound.iter().rfind(|bound| bound.0 == var) {
            Some((_, Bound::Value(value))) => Some(*value),
            Some((_, Bound::Rest(_))) => None,
            None => Some(self.variable(var)),
        }
    }

    pub(super) fn operand(&mut self, row: &Row<'a>, expr: &Expr<'a>, fail: Block) -> Value {
        self.simple_operand(row, expr).unwrap_or_else(|| {
            self.bind_row(&row.bound);
            self.guarded(fail, |builder| builder.value(expr))
        })
    }

    /// Ends the block.
    pub(super) fn match_rows(&mut self, matching: &mut Matching<'a, '_>, mut rows: Rows<'a>, fail: Block) {
        while let Some(first) = rows.front() {
            let next = self.block(0);
            let longest = first.goals.iter().rev().take(CANDIDATES).rev();
            let longest =
                longest.map(|&goal| (goal, self.run(&rows, goal))).max_by_key(|(_, places)| places.len());
            let count = longest.as_ref().map_or(1, |(_, places)| places.len());
            let next = if count == rows.len() { fail } else { next };
            let mut run = rows.drain(..count);
            match longest {
                Some(((subject, _), places)) => {
                    let run =
                        run.zip(places).map(|(mut row, place)| (row.goals.remove(place).1, row)).collect();
                    self.match_run(matching, subject, run, next);
                }
                None => run.by_ref().for_each(|row| self.leaf(matching, row, next)),
            }
            if next == fail || !self.enter(next) {
                return;
            }
        }
        self.jump(fail, &[]);
    }

    /// For each of the first rows that one step can serve, where its goal is.
    fn run(&mut self, rows: &Rows<'a>, (subject, lead): (Value, Goal<'a>)) -> SmallVec<[usize; 4]> {
        let mut places = SmallVec::new();
        for row in rows {
            let is_first = places.is_empty();
            let mut serves = |&(other, goal): &(Value, Goal<'a>)| {
                other == subject
                    && match (lead, goal) {
                        (Goal::Match(_), Goal::Match(_)) => true,
                        (Goal::Key(a, _), Goal::Key(b, _)) => {
                            std::ptr::eq(a, b) || self.same_operand((&rows[0], a), (row, b))
                        }
                        (Goal::Bits(_, a), Goal::Bits(_, b)) => {
                            is_first || self.same_step((&rows[0], a), (row, b))
                        }
                        (Goal::Equals(_), Goal::Equals(_)) | (Goal::Record(..), Goal::Record(..)) => is_first,
                        _ => false,
                    }
            };
            let Some(place) = row.goals.iter().rposition(&mut serves) else { break };
            places.push(place);
        }
        places
    }

    pub(super) fn same_operand(&mut self, a: (&Row<'a>, &Expr<'a>), b: (&Row<'a>, &Expr<'a>)) -> bool {
        match a.1.as_literal().zip(b.1.as_literal()) {
            Some((a, b)) => equal_exact(a, b),
            None => self.simple_operand(a.0, a.1).is_some_and(|a| Some(a) == self.simple_operand(b.0, b.1)),
        }
    }

    fn leaf(&mut self, matching: &mut Matching<'a, '_>, row: Row<'a>, fail: Block) {
        if let Some(guard) = matching.clauses[row.clause].guard {
            let yes = self.block(0);
            self.bind_row(&row.bound);
            self.guarded(fail, |builder| builder.deliver(guard, Dest::Branch { yes, no: fail, other: fail }));
            self.enter(yes);
        }
        if self.body.reached[self.body.block.index()] {
            matching.leaves[row.clause].push((self.body.block, row.bound));
        }
    }

    fn match_run(
        &mut self,
        matching: &mut Matching<'a, '_>,
        subject: Value,
        mut run: Vec<(Goal<'a>, Row<'a>)>,
        fail: Block,
    ) {
        match run[0].0 {
            Goal::Match(_) => {
                let pattern = |goal| if let Goal::Match(pattern) = goal { pattern } else { Pattern::Any };
                let group = run.into_iter().map(|(goal, row)| (pattern(goal), row)).collect();
                return self.match_classes(matching, subject, group, fail);
            }
            Goal::Equals(term) => self.test_equal(subject, term, fail),
            Goal::Key(key, _) => {
                let key = self.operand(&run[0].1, key, fail);
                let value = self.require(At::NOWHERE, Op::MapGet, &[subject, key], fail);
                for (goal, row) in &mut run {
                    // It goes under the other keys, so that one instruction fetches them all.
                    let others = row.goals.split_off(
                        row.goals.len() - row.goals.iter().rev().take_while(|it| it.0 == subject).count(),
                    );
                    if let Goal::Key(_, pattern) = *goal {
                        row.expect(value, pattern);
                    }
                    row.goals.extend(others);
                }
            }
            Goal::Record(name, fields) => self.match_record(subject, name, fields, &mut run[0].1, fail),
            Goal::Bits(context, _) => self.match_piece(Cursor { context, position: subject }, &mut run, fail),
        }
        self.match_rows(matching, run.into_iter().map(|(_, row)| row).collect(), fail);
    }

    fn match_record(
        &mut self,
        subject: Value,
        name: RecordName,
        fields: &[(Atom, Pattern<'a>)],
        row: &mut Row<'a>,
        fail: Block,
    ) {
        let (named, scope) = match name {
            RecordName::Local(name) => (Some(Test::Named(self.module.name, name)), None),
            RecordName::Remote(module, name) => (Some(Test::Named(module, name)), Some(atom!("external"))),
            RecordName::Any => (None, Some(atom!("auto_local"))),
        };
        for test in named.into_iter().chain(scope.filter(|_| !fields.is_empty()).map(Test::Accessible)) {
            self.test(test, &[subject], fail);
        }
        for &(field, pattern) in fields {
            let field = self.constant(field.term());
            row.expect(self.require(At::NOWHERE, Op::RecordGet, &[subject, field], fail), pattern);
        }
    }

    fn test_equal(&mut self, subject: Value, term: Term<'a>, fail: Block) {
        let term = self.constant(term);
        self.test(Test::Is(Builtin::Exact), &[subject, term], fail);
    }

    fn match_classes(
        &mut self,
        matching: &mut Matching<'a, '_>,
        subject: Value,
        group: Group<'a>,
        fail: Block,
    ) {
        let mut classes = grouped(group, |&(pattern, _)| Class::of(pattern));
        // A loop over a list goes round more often than it ends.
        classes.sort_by_key(|(class, _)| *class != Class::Cons);
        let mut classes = classes.into_iter().peekable();
        while let Some((class, mut group)) = classes.next() {
            let other = if classes.peek().is_some() { self.block(0) } else { fail };
            let first = as_literal(group[0].0);
            let only = first.filter(|&first| {
                group.iter().all(|it| as_literal(it.0).is_some_and(|it| equal_exact(it, first)))
            });
            // Comparing the parts leaves the whole unused.
            let is_built_here = matches!(
                (class, self.body.code[subject].op),
                (Class::Tuple, Op::Tuple) | (Class::Cons, Op::Cons)
            );
            match class {
                _ if let Some(only) = only.filter(|_| !is_built_here) => {
                    self.test_equal(subject, only, other)
                }
                Class::Atom | Class::Small | Class::Other(_) => {
                    let cases =
                        grouped(group, |&(pattern, _)| Literal(as_literal(pattern).unwrap_or(Term::NIL)));
                    let op = Op::Switch(self.arena.collect(cases.iter().map(|case| case.0)));
                    for (block, (_, group)) in
                        self.switch(op, subject, cases.len(), other).into_iter().zip(cases)
                    {
                        self.enter(block);
                        self.match_rows(matching, rows_of(group), fail);
                    }
                    self.enter(other);
                    continue;
                }
                Class::Tuple => {
                    self.match_tuples(matching, subject, group, other, fail);
                    self.enter(other);
                    continue;
                }
                Class::Cons => {
                    self.test(Test::Cons, &[subject], other);
                    self.take_apart(subject, &mut group, 0, |index| [Op::Head, Op::Tail][index]);
                }
                Class::Map | Class::Record => {
                    let test = if class == Class::Map { Builtin::IsMap } else { Builtin::IsAnyRecord };
                    self.test(Test::Is(test), &[subject], other);
                    group.iter_mut().for_each(|(pattern, row)| match *pattern {
                        Pattern::Map(pairs) => row
                            .goals
                            .extend(pairs.iter().rev().map(|(key, it)| (subject, Goal::Key(key, *it)))),
                        Pattern::Record(&(name, fields)) => {
                            row.goals.push((subject, Goal::Record(name, fields)))
                        }
                        _ => row.goals.extend(as_literal(*pattern).map(|term| (subject, Goal::Equals(term)))),
                    });
                }
                Class::Binary => {
                    let cursor = self.start_match(subject, other);
                    group.iter_mut().for_each(|(pattern, row)| self.expect_bits(row, cursor, *pattern));
                }
            }
            self.match_rows(matching, rows_of(group), fail);
            self.enter(other);
        }
    }

    fn switch(&mut self, op: Op<'a>, subject: Value, cases: usize, other: Block) -> Vec<Block> {
        let targets: Vec<_> = (0..cases).map(|_| self.block(0)).chain([other]).collect();
        self.end(At::NOWHERE, op, &[subject], &targets);
        targets
    }

    fn match_tuples(
        &mut self,
        matching: &mut Matching<'a, '_>,
        subject: Value,
        group: Group<'a>,
        other: Block,
        fail: Block,
    ) {
        let tag = |pattern| (width(pattern) > 0).then(|| as_literal(part(pattern, 0))?.as_atom()).flatten();
        let mut arities = grouped(group, |&(pattern, _)| width(pattern) as u32);
        let only_tag = |group: &Group<'a>| {
            tag(group[0].0).filter(|&first| group.iter().all(|it| tag(it.0) == Some(first)))
        };
        let tags = arities
            .iter()
            .map(|(arity, group)| Some(Test::Tagged(*arity, only_tag(group)?)))
            .collect::<Option<Vec<_>>>();
        let tags = tags.filter(|tags| tags.len() <= MAX_TAG_TESTS);
        let done = usize::from(tags.is_some());
        let blocks = match &arities[..] {
            _ if let Some(tags) = tags => {
                let mut blocks = Vec::new();
                for (index, &test) in tags.iter().enumerate() {
                    let next = if index + 1 == tags.len() { other } else { self.block(0) };
                    self.test(test, &[subject], next);
                    blocks.push(self.body.block);
                    self.enter(next);
                }
                blocks
            }
            [(arity, _)] => {
                self.test(Test::Is(Builtin::IsTuple), &[subject], other);
                self.test(Test::Arity(*arity), &[subject], fail);
                vec![self.body.block]
            }
            _ => {
                self.test(Test::Is(Builtin::IsTuple), &[subject], other);
                self.switch(
                    Op::SwitchArity(self.arena.collect(arities.iter().map(|it| it.0))),
                    subject,
                    arities.len(),
                    fail,
                )
            }
        };
        for (block, (_, mut group)) in blocks.into_iter().zip(arities.drain(..)) {
            self.enter(block);
            self.take_apart(subject, &mut group, done, |index| Op::Element(index as u32));
            self.match_rows(matching, rows_of(group), fail);
        }
    }

    /// Loads the parts from `start` on that some row needs.
    fn take_apart(
        &mut self,
        subject: Value,
        group: &mut Group<'a>,
        start: usize,
        load: impl Fn(usize) -> Op<'a>,
    ) {
        let is_needed = |&index: &usize| group.iter().any(|it| !matches!(part(it.0, index), Pattern::Any));
        let parts: SmallVec<[_; 8]> = (start..width(group[0].0))
            .filter(is_needed)
            .map(|index| (index, self.add(load(index), &[subject])))
            .collect();
        for (pattern, row) in group {
            parts.iter().rev().for_each(|&(index, value)| row.expect(value, part(*pattern, index)));
        }
    }
}
