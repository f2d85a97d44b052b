//! Tests, heap checks, and the states that exits restore.

use std::mem::offset_of;

use purlin_ssa::{self as ssa, Kinds, Repr, Test, Value};
use purlin_term::Callable;
use purlin_term::layout::{self, Kind};
use purlin_vm::native::{Recipe, SiteKind, Symbol};
use smallvec::{SmallVec, smallvec};

use super::objects::{field, kind_of};
use super::{Lowering, at};
use crate::lir::*;

impl Lowering<'_> {
    /// A condition, the outcome of it for which the test holds, and its inputs.
    pub(super) fn condition(
        &mut self,
        test: Test,
        args: &[Value],
    ) -> (Condition, bool, SmallVec<[Input; 4]>) {
        let (condition, holds_if) = match test {
            Test::Is { kinds, among } => kind_test(kinds, among),
            Test::Arity { arity, among } => (
                Condition::Header {
                    word: Kind::Tuple.header(arity as usize),
                    is_boxed: among.within(Kinds::BOXED),
                },
                true,
            ),
            Test::Size { keyed, size, among } => (
                Condition::Header {
                    word: kind_of(keyed).header(1 + size as usize),
                    is_boxed: among.within(Kinds::BOXED),
                },
                true,
            ),
            Test::Writable => (
                Condition::HeaderByte {
                    first: Kind::WritableBits.byte(),
                    last: Kind::WritableBits.byte(),
                    is_boxed: true,
                },
                true,
            ),
            Test::IsWord => (Condition::IsWord, true),
            Test::WordLess | Test::WordEqual => {
                let condition = if test == Test::WordLess { Condition::Below } else { Condition::Equal };
                return (condition, true, smallvec![self.register(args[0]).into(), self.input(args[1])]);
            }
            Test::FloatLess => (Condition::FloatLess, true),
            Test::FloatEqual => (Condition::FloatEqual, true),
            Test::Finite => (Condition::Finite, true),
            Test::Young => (Condition::InNursery, true),
            Test::HasTime => (Condition::HasTime, true),
            Test::Succeeded => {
                return (
                    Condition::Equal,
                    false,
                    smallvec![self.register(args[0]).into(), Input::Immediate(0)],
                );
            }
            Test::Same | Test::Less => {
                let is_swapped = self.ssa.is_constant(args[0]);
                let (left, right) = if is_swapped { (args[1], args[0]) } else { (args[0], args[1]) };
                let order = if is_swapped { Condition::Greater } else { Condition::Less };
                return (
                    if test == Test::Same { Condition::Equal } else { order },
                    true,
                    smallvec![self.register(left).into(), self.input(right)],
                );
            }
            Test::FunArity { arity } => {
                let callable = self.field(args[0], 1);
                let actual = self.compute(
                    Op::Load(at(offset_of!(Callable, arity) as i32), Width::Half),
                    &[callable.into()],
                );
                return (Condition::Equal, true, smallvec![actual.into(), Input::Immediate(arity as i32)]);
            }
            Test::FunIs { callable } => {
                let fun = self.register(args[0]);
                return (
                    Condition::Equal,
                    true,
                    smallvec![self.load(fun, field(1)).into(), self.symbol(callable).into()],
                );
            }
            Test::Bound { callable, function } => {
                let callable = self.symbol(callable);
                let target = self.load(callable, offset_of!(Callable, target) as i32);
                return (Condition::Equal, true, smallvec![target.into(), self.symbol(function).into()]);
            }
        };
        (condition, holds_if, self.all_in_registers(args))
    }

    pub(super) fn symbol(&mut self, symbol: ssa::Symbol) -> regalloc2::VReg {
        self.compute(Op::Symbol(self.symbols[symbol as usize]), &[])
    }

    /// Before the first of `rest`, checks once for all that is allocated up to the next side effect or call.
    pub(super) fn check_heap(&mut self, rest: &[Value]) {
        let first = self.ssa[rest[0]].op;
        if self.has_room || !self.can_exit || !(first.allocates() || first.enters_runtime()) {
            return;
        }
        let ends_run =
            |value: &Value| self.ssa[*value].op.enters_runtime() || self.ssa[*value].op.has_side_effect();
        let run = &rest[..rest.iter().position(ends_run).map_or(rest.len(), |last| last + 1)];
        let words = run.iter().map(|&value| self.words_of(value)).sum::<usize>() as u32;
        let state = self.exit_state(SiteKind::NeedsHeap(words));
        self.push(Op::Guard(Condition::HeapHasRoom(words), true), None, &[], state);
        self.has_room = true;
    }

    pub(super) fn exit_state(&mut self, kind: SiteKind) -> Option<(u32, SiteKind)> {
        let (checkpoint, known) = self.checkpoint.expect("an exit follows a checkpoint");
        let ssa::Inst { op: ssa::Op::Checkpoint { shape }, args, .. } = &self.ssa[checkpoint] else {
            return None;
        };
        let state = known.unwrap_or_else(|| self.state(*shape, args));
        self.checkpoint = Some((checkpoint, Some(state)));
        Some((state, kind))
    }

    pub(super) fn state(&mut self, shape: u32, values: &[Value]) -> u32 {
        let (mut state, mut described) =
            (State { shape, registers: Vec::new(), parts: Vec::new(), values: Vec::new() }, Vec::new());
        state.values = values.iter().map(|&value| self.part(value, &mut state, &mut described)).collect();
        self.lir.states.push(state);
        self.lir.states.len() as u32 - 1
    }

    /// `described` has the value of each part so far.
    fn part(&self, value: Value, state: &mut State, described: &mut Vec<Value>) -> u32 {
        if let Some(index) = described.iter().position(|&known| known == value) {
            return index as u32;
        }
        let inst = &self.ssa[value];
        let mut fields =
            || inst.args.iter().map(|&arg| self.part(arg, state, described)).collect::<Box<[u32]>>();
        let part = match inst.op {
            _ if self.exists[value.index()] => {
                state
                    .registers
                    .push(self.registers[value.index()].expect("a definition comes before its uses"));
                let recipe = match inst.repr {
                    Repr::Float => Recipe::Float,
                    Repr::Word => Recipe::Word,
                    _ => Recipe::Term,
                };
                recipe(state.registers.len() - 1)
            }
            ssa::Op::Constant { term } => Recipe::Constant(term.0),
            ssa::Op::FloatConstant { bits } => Recipe::FloatConstant(f64::from_bits(bits)),
            ssa::Op::WordConstant { bits } => Recipe::WordConstant(bits),
            ssa::Op::Box | ssa::Op::BoxWord => return fields()[0],
            ssa::Op::Tuple => Recipe::Object(Kind::Tuple, fields()),
            ssa::Op::WithKeys { keyed } => Recipe::Object(kind_of(keyed), fields()),
            ssa::Op::UpdateTuple { .. } | ssa::Op::UpdateFields { .. } => {
                let (parts, first) = (fields(), u32::from(matches!(inst.op, ssa::Op::UpdateFields { .. })));
                let change =
                    |at: usize| (first + self.ssa.as_small(inst.args[at]).unwrap_or(0) as u32, parts[at + 1]);
                Recipe::Updated(parts[0], (1..parts.len()).step_by(2).map(change).collect())
            }
            ssa::Op::Cons if let [head, tail] = *fields() => Recipe::Cons(head, tail),
            ssa::Op::MakeFun { callable }
                if let Symbol::Callable(callable) = self.symbols[callable as usize] =>
            {
                Recipe::Fun(callable, fields())
            }
            ssa::Op::Wide { bif }
                if let (Symbol::Bif(bif), &[left, right]) = (self.symbols[bif as usize], &*fields()) =>
            {
                Recipe::Computed(bif, left, right)
            }
            _ => unreachable!("what is not computed can be rebuilt"),
        };
        state.parts.push(part);
        described.push(value);
        described.len() as u32 - 1
    }
}

/// The cheapest way to tell `wanted` from the rest of `among`. It is one kind, or a range of boxed ones.
fn kind_test(wanted: Kinds, among: Kinds) -> (Condition, bool) {
    let by_tag = [
        (Kinds::SMALL, layout::SMALL),
        (Kinds::CONS, layout::CONS),
        (Kinds::BOXED, layout::BOXED),
        (Kinds::POINTER, layout::POINTER),
    ];
    for (kinds, bits) in by_tag {
        if kinds & among == wanted & among || !kinds & among == wanted & among {
            return (Condition::AnyBit(bits as u8), kinds & among == wanted & among);
        }
    }
    let by_byte = [
        (Kinds::ATOM, layout::ATOM),
        (Kinds::NIL, layout::NIL),
        (Kinds::PID, layout::PID),
        (Kinds::PORT, layout::PORT),
    ];
    if let Some((_, byte)) = by_byte.into_iter().find(|kinds| kinds.0 == wanted) {
        return (Condition::LowByte(byte as u8), true);
    }
    let byte = |kind: u32| (kind << layout::TAG_BITS | layout::HEADER as u32) as u8;
    (
        Condition::HeaderByte {
            first: byte(wanted.0.trailing_zeros()),
            last: byte(wanted.0.ilog2()),
            is_boxed: among.within(Kinds::BOXED),
        },
        true,
    )
}
