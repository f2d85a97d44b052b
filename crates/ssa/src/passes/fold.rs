//! Rewrites that need to look only at how an instruction's arguments were made: taking apart what was
//! just built, and computing with constants.

use crate::{Function, IntOp, Keyed, Op, Overflow, Test, Value, Values};

/// A value that the instruction is sure to give.
pub fn to_value(function: &mut Function, op: Op, args: &[Value]) -> Option<Value> {
    let source = &function[*args.first()?];
    let constant = function.as_constant(args[0]);
    let known = match (op, source.op) {
        (Op::UnboxWord, Op::BoxWord)
        | (Op::BoxWord, Op::UnboxWord)
        | (Op::SmallToWord | Op::UnboxWord, Op::WordToSmall)
        | (Op::Head, Op::Cons)
        | (Op::Unbox, Op::Box)
        | (Op::Box, Op::Unbox)
        | (Op::Keys, Op::WithKeys { .. }) => {
            return Some(source.args[0]);
        }
        (Op::Tail, Op::Cons) => return Some(source.args[1]),
        (Op::Element { index }, Op::Tuple) | (Op::Captured { index }, Op::MakeFun { .. }) => {
            return source.args.get(index as usize).copied();
        }
        (Op::Field { index }, Op::WithKeys { .. }) => return source.args.get(1 + index as usize).copied(),
        (Op::Element { index }, Op::UpdateTuple { .. }) | (Op::Field { index }, Op::UpdateFields { .. }) => {
            let update = source.args[1..]
                .chunks_exact(2)
                .rfind(|pair| function.as_small(pair[0]) == Some(index.into()));
            return update.map(|pair| pair[1]);
        }
        (Op::Int { op, overflow }, _) => return integer(function, op, overflow, args[0], args[1]),
        (Op::UnboxWord, _) => return Some(function.word(constant?.decode()?)),
        (Op::SmallToWord, _) => return Some(function.word(constant?.as_small()? as u64)),
        (Op::MapSize, Op::WithKeys { .. }) => purlin_term::Term::size(source.args.len() - 1),
        (Op::Field { index }, _) => *constant?.fields_of(constant?.kind()?)?.get(1 + index as usize)?,
        (Op::Keys, _) => *constant?.fields_of(constant?.kind()?)?.first()?,
        (Op::Unbox, _) => return Some(function.float(constant?.as_float()?)),
        (Op::IntToFloat, _) => return Some(function.float(constant?.as_small()? as f64)),
        (Op::Head, _) => constant?.as_cons()?.0,
        (Op::Tail, _) => constant?.as_cons()?.1,
        (Op::Element { index }, _) => *constant?.as_tuple()?.get(index as usize)?,
        (Op::Captured { index }, _) => *constant?.as_fun()?.captured.get(index as usize)?,
        (Op::PeekBits, _) => {
            let (bits, [at, size]) =
                (constant?.as_bits()?, [1, 2].map(|index| function.as_small(args[index])));
            let (at, size) =
                (usize::try_from(at?).ok()?, size.filter(|size| (1..=56).contains(size))? as usize);
            purlin_term::Term::size((at + size <= bits.len()).then(|| bits.data().read(at, size))? as usize)
        }
        (Op::BitSize, _) => purlin_term::Term::size(constant?.as_bits()?.len()),
        _ => return None,
    };
    Some(function.constant(known))
}

/// An instruction that gives the same result without the object that its first argument made.
pub fn past_source(function: &Function, op: Op, args: &[Value]) -> Option<(Op, Values)> {
    let source = &function[*args.first()?];
    let mut new_args = source.args.clone();
    match (op, source.op) {
        (Op::Element { .. }, Op::UpdateTuple { .. })
        | (Op::Field { .. } | Op::Keys, Op::UpdateFields { .. }) => {
            return Some((op, Values::from_slice(&source.args[..1])));
        }
        (Op::UpdateTuple { .. }, Op::Tuple) | (Op::UpdateFields { .. }, Op::WithKeys { .. }) => {
            for pair in args[1..].chunks_exact(2) {
                let index = function.as_small(pair[0])? as usize + usize::from(source.op != Op::Tuple);
                *new_args.get_mut(index)? = pair[1];
            }
        }
        (Op::UpdateTuple { .. } | Op::UpdateFields { .. }, _) if op == source.op => {
            for pair in args[1..].chunks_exact(2) {
                match new_args[1..].chunks_exact_mut(2).find(|earlier| earlier[0] == pair[0]) {
                    Some(earlier) => earlier[1] = pair[1],
                    None => new_args.extend_from_slice(pair),
                }
            }
        }
        _ => return None,
    }
    Some((source.op, new_args))
}

fn integer(
    function: &mut Function,
    op: IntOp,
    overflow: Overflow,
    left: Value,
    right: Value,
) -> Option<Value> {
    use IntOp::*;
    match (op, function.as_small(left), function.as_small(right)) {
        (_, Some(left), Some(right)) => {
            let (exact, _) =
                super::infer::exact_bounds(op, (left.into(), left.into()), (right.into(), right.into()))
                    .filter(|(min, max)| min == max)?;
            let exact =
                if overflow == Overflow::Wraps { (exact as i64) << 3 >> 3 } else { exact.try_into().ok()? };
            Some(function.constant(purlin_term::Term::small(exact)?))
        }
        (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, _, Some(0))
        | (Multiply | Divide, _, Some(1)) => Some(left),
        (Add | Or | Xor, Some(0), _) | (Multiply, Some(1), _) => Some(right),
        _ => None,
    }
}

/// The outcome of a test, if it is sure.
pub fn to_outcome(function: &Function, test: Test, args: &[Value]) -> Option<bool> {
    let constant = |index: usize| function.as_constant(args[index]);
    match test {
        Test::Same if args[0] == args[1] => Some(true),
        Test::Less if args[0] == args[1] => Some(false),
        Test::Same => Some(constant(0)?.is(constant(1)?)),
        Test::Size { keyed, size, .. } => match function[args[0]].op {
            Op::WithKeys { keyed: made } => {
                Some((made, function[args[0]].args.len()) == (keyed, 1 + size as usize))
            }
            Op::UpdateFields { keyed: made, size: fields } => Some((made, fields) == (keyed, size)),
            _ => {
                let size_of = |term: purlin_term::Term<'_>| Some(term.as_map()?.flat()?.0.len() as u32);
                (keyed == Keyed::Map).then_some(size_of(constant(0)?) == Some(size))
            }
        },
        Test::IsWord if matches!(function[args[0]].op, Op::BoxWord | Op::WordToSmall) => Some(true),
        Test::IsWord => Some(constant(0)?.decode::<u64>().is_some()),
        Test::WordLess => Some(function.as_word(args[0])? < function.as_word(args[1])?),
        Test::WordEqual => Some(function.as_word(args[0])? == function.as_word(args[1])?),
        Test::FunArity { arity } => Some(constant(0)?.as_fun()?.callable.arity == arity),
        Test::Finite => matches!(function[args[0]].op, Op::Unbox | Op::IntToFloat).then_some(true),
        _ => None,
    }
}
