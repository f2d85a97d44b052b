//! What types say: of an instruction's result, of a test's outcome, and of what a test proves.

use purlin_term::bits::MAX_BITS;
use purlin_term::layout::MAX_TUPLE_ARITY;

use crate::{IntOp, Kinds, Op, Overflow, Test, Type};

type Bounds = (i128, i128);

/// Bounds on the mathematical result, unless the operands are outside what the operation takes.
pub fn exact_bounds(op: IntOp, left: Bounds, right: Bounds) -> Option<Bounds> {
    let corners = |apply: fn(i128, i128) -> i128, right: Bounds| {
        let all =
            [apply(left.0, right.0), apply(left.0, right.1), apply(left.1, right.0), apply(left.1, right.1)];
        Some((all.into_iter().min()?, all.into_iter().max()?))
    };
    let magnitude = |bounds: Bounds| bounds.0.abs().max(bounds.1.abs());
    let mask = (magnitude(left).max(magnitude(right)) as u128 + 1).next_power_of_two() as i128 - 1;
    let is_constant = left.0 == left.1 && right.0 == right.1;
    let shift = (right.0.clamp(0, 59), right.1.clamp(0, 59));
    match op {
        IntOp::Add => Some((left.0 + right.0, left.1 + right.1)),
        IntOp::Subtract => Some((left.0 - right.1, left.1 - right.0)),
        IntOp::Min => corners(i128::min, right),
        IntOp::Max => corners(i128::max, right),
        IntOp::Multiply => corners(|left, right| left * right, right),
        IntOp::Divide | IntOp::Remainder if right == (0, 0) => None,
        IntOp::Divide if right.0 >= 0 => corners(|left, right| left / right, (right.0.max(1), right.1)),
        IntOp::Divide if is_constant => corners(|left, right| left / right, right),
        IntOp::Divide => Some((-magnitude(left), magnitude(left))),
        IntOp::Remainder if is_constant => corners(|left, right| left % right, right),
        IntOp::Remainder => {
            Some((left.0.min(0).max(1 - magnitude(right)), left.1.max(0).min(magnitude(right) - 1)))
        }
        IntOp::And if is_constant => corners(|left, right| left & right, right),
        IntOp::Or if is_constant => corners(|left, right| left | right, right),
        IntOp::Xor if is_constant => corners(|left, right| left ^ right, right),
        IntOp::And if left.0 >= 0 || right.0 >= 0 => {
            Some((0, [left, right].iter().filter(|side| side.0 >= 0).map(|side| side.1).min()?))
        }
        IntOp::Or | IntOp::Xor if left.0 >= 0 && right.0 >= 0 => Some((0, mask)),
        IntOp::And | IntOp::Or | IntOp::Xor => Some(Type::range(!mask, mask).bounds()),
        IntOp::ShiftLeft => corners(|left, right| left << right, shift),
        IntOp::ShiftRight => corners(|left, right| left >> right, shift),
    }
}

/// Whether every result of the operation is small.
pub fn cannot_overflow(op: IntOp, left: Type, right: Type) -> bool {
    exact_bounds(op, left.bounds(), right.bounds())
        .is_some_and(|(min, max)| Type::range(min, max).bounds() == (min, max))
}

/// The type of a result. `arg` gives the type of an argument, of which there are `count`.
pub fn result(op: Op, count: usize, arg: impl Fn(usize) -> Type) -> Type {
    let or_failure = |success: Type| Type { kinds: success.kinds | Kinds::FAILURE, ..success };
    match op {
        Op::Constant { term } => Type::of_constant(term.0),
        Op::Cons | Op::OpenCell => Type::of(Kinds::CONS),
        Op::Tuple => Type::tuple(count as u32),
        Op::UpdateTuple { arity } | Op::ReplaceElement { arity } => Type::tuple(arity),
        Op::WithKeys { keyed } | Op::UpdateFields { keyed, .. } => Type::of(keyed.kinds()),
        Op::Keys => Type::of(Kinds::TUPLE),
        Op::MakeFun { .. } => Type::of(Kinds::FUN),
        Op::Box => Type::of(Kinds::FLOAT),
        Op::BoxWord => Type::range(0, i128::MAX).join(Type::of(Kinds::BIG)),
        Op::Wide { .. } => Type::of(Kinds::SMALL | Kinds::BIG),
        Op::WordToSmall => Type::range(0, i128::MAX),
        Op::MapSize => Type::range(0, 1 << 40),
        Op::PeekBits => Type::range(0, (1 << 56) - 1),
        Op::NewCursor => Type::of(Kinds::CURSOR),
        Op::BlankBits { .. } | Op::CopiedBytes => Type::of(Kinds::HEAP_BITS),
        Op::Lengthen { .. } | Op::SharedBits => Type::of(Kinds::BITS & !Kinds::CURSOR),
        Op::Truncate => Type::of(Kinds::SMALL),
        Op::AtomHash { mask } => Type::range(0, mask.into()),
        Op::TupleSize => arg(0)
            .arity
            .map_or(Type::range(0, MAX_TUPLE_ARITY as i128), |arity| Type::range(arity.into(), arity.into())),
        Op::BitSize | Op::Position | Op::End | Op::Capacity => Type::range(0, 2 * MAX_BITS as i128),
        Op::ReadInteger { signed, .. } => {
            let values = 1 << arg(2).max.clamp(1, 56);
            if signed { Type::range(-values / 2, values / 2 - 1) } else { Type::range(0, values - 1) }
        }
        Op::Int { op, overflow } => {
            let small = exact_bounds(op, arg(0).bounds(), arg(1).bounds())
                .map_or(Type::NOTHING, |(min, max)| Type::range(min, max));
            match overflow {
                _ if cannot_overflow(op, arg(0), arg(1)) => small,
                Overflow::Wraps => Type::of(Kinds::SMALL),
                Overflow::Fails => or_failure(small),
                _ => small,
            }
        }
        Op::Helper { .. } | Op::MapSearch { .. } => or_failure(Type::ANY),
        _ => Type::ANY,
    }
}

/// The outcome of a test on arguments of these types, if it is sure.
pub fn outcome(test: Test, first: Type, second: Type) -> Option<bool> {
    let is_possible = |passed| {
        let (first, second) = refine(test, passed, first, second);
        first.kinds != Kinds::EMPTY && second.kinds != Kinds::EMPTY
    };
    match (is_possible(true), is_possible(false)) {
        (true, true) => None,
        (passes, _) => Some(passes),
    }
}

/// The types of a test's arguments once it has passed or failed.
pub fn refine(test: Test, passed: bool, first: Type, second: Type) -> (Type, Type) {
    let at_least = |min: i128| Type::range(min, i128::MAX);
    let at_most = |max: i128| Type::range(i128::MIN, max);
    match (test, passed) {
        (Test::Is { kinds, .. }, true) => (first.meet(Type::of(kinds)), second),
        (Test::Is { kinds, .. }, false) => (first.without(kinds), second),
        (Test::Arity { arity, .. }, true) => (first.meet(Type::tuple(arity)), second),
        (Test::Arity { arity, .. }, false) if first.arity == Some(arity) => {
            (first.without(Kinds::TUPLE), second)
        }
        (Test::Size { keyed, .. }, true) => (first.meet(Type::of(keyed.kinds())), second),
        (Test::Succeeded, true) => (first.without(Kinds::FAILURE), second),
        (Test::Succeeded, false) => (first.meet(Type::of(Kinds::FAILURE)), second),
        (Test::Same, true) => (first.meet(second), first.meet(second)),
        (Test::Same, false) => (excluding(first, second), excluding(second, first)),
        (Test::Less, true) => {
            (first.meet(at_most(second.bounds().1 - 1)), second.meet(at_least(first.bounds().0 + 1)))
        }
        (Test::Less, false) => {
            (first.meet(at_least(second.bounds().0)), second.meet(at_most(first.bounds().1)))
        }
        _ => (first, second),
    }
}

/// `all` without the one term of `other`, where the lattice can say that.
fn excluding(all: Type, other: Type) -> Type {
    match other.only_term().map(|term| term.as_small()) {
        Some(None) => all.without(Kinds::NIL),
        Some(Some(value)) if value == all.min => all.meet(Type { min: value + 1, ..Type::of(!Kinds::EMPTY) }),
        Some(Some(value)) if value == all.max => all.meet(Type { max: value - 1, ..Type::of(!Kinds::EMPTY) }),
        _ => all,
    }
}
