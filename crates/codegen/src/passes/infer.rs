//! What operations give, and what their success says of their arguments.

use purlin_beamfile::Kinds;
use purlin_core::{Builtin, BuiltinKind, Format, SegmentKind};
use purlin_term::{Atom, atom};

use crate::fact::{Fact, LIST};

/// No size of a term that fits in memory is larger.
const MAX_SIZE: i128 = (1 << 58) - 1;
const MAX_ARITY: i128 = (1 << 24) - 1;

/// What an argument must be for the call to succeed.
pub fn required(bif: Builtin, index: usize) -> Fact {
    use Builtin::*;
    match (bif, index) {
        (
            Add | Subtract | Multiply | Divide | Plus | Negate | Abs | Float | Round | Trunc | Ceil | Floor,
            _,
        ) => Fact::NUMBER,
        (Div | Rem | Band | Bor | Bxor | Bsl | Bsr | Bnot, _) | (Element, 0) => Fact::INTEGER,
        (And | Or | Xor | Not, _) => Fact::BOOLEAN,
        (Element, 1) | (TupleSize, _) => Fact::of(Kinds::TUPLE),
        (Hd | Tl, _) => Fact::of(Kinds::CONS),
        (MapGet | IsMapKey, 1) | (MapSize, _) => Fact::of(Kinds::MAP),
        (Length, _) => Fact::of(LIST),
        _ => Fact::ANY,
    }
}

pub fn is_safe(bif: Builtin, args: &[Fact]) -> bool {
    use Builtin::*;
    let is_small = |arg: &Fact| arg.is(Kinds::INTEGER) && matches!(arg.bounds(), (Some(_), Some(_)));
    match bif {
        Add | Subtract | Multiply | Negate | Plus => args.iter().all(is_small),
        Div | Rem => args.iter().all(is_small) && args[1].bounds().0 > Some(0),
        Bsr => args.iter().all(is_small) && args[1].bounds().0 >= Some(0),
        BitSize | ByteSize => args[0].is(Kinds::BITSTRING),
        And | Or | Xor | Not | Band | Bor | Bxor | TupleSize | Hd | Tl | IsMapKey | MapSize => {
            args.iter().enumerate().all(|(index, arg)| arg.within(required(bif, index)))
        }
        _ => bif.never_fails(),
    }
}

/// The integers that an operator gives for integers.
fn integer_result(bif: Builtin, args: &[Fact]) -> Fact {
    use Builtin::*;
    const FAR: i128 = i64::MAX as i128;
    let bounds = |index: usize| args.get(index).map_or((None, None), |arg| arg.bounds());
    let ((a, b), (c, d)) = (bounds(0), bounds(1));
    let both = |x: Option<i128>, y: Option<i128>, operate: fn(i128, i128) -> i128| Some(operate(x?, y?));
    let (left_natural, right_natural) = (a >= Some(0), c >= Some(0));
    let (min, max) = match bif {
        Add => (both(a, c, |a, c| a + c), both(b, d, |b, d| b + d)),
        Subtract => (both(a, d, |a, d| a - d), both(b, c, |b, c| b - c)),
        Negate => (b.map(|b| -b), a.map(|a| -a)),
        Plus => (a, b),
        Abs => (Some(0), both(a, b, |a, b| a.abs().max(b.abs()))),
        Multiply if left_natural && right_natural => (both(a, c, |a, c| a * c), both(b, d, |b, d| b * d)),
        Multiply if let (Some(a), Some(b), Some(c), Some(d)) = (a, b, c, d) => {
            let corners = [a * c, a * d, b * c, b * d].into_iter();
            (corners.clone().min(), corners.max())
        }
        Div if right_natural => (a.map(|a| a.min(0)), both(b, c, |b, c| b.max(0) / c.max(1))),
        Rem if right_natural => {
            (if left_natural { Some(0) } else { d.map(|d| -d) }, d.map(|d| (d - 1).max(0)))
        }
        Band if left_natural || right_natural => {
            (Some(0), [b.filter(|_| left_natural), d.filter(|_| right_natural)].into_iter().flatten().min())
        }
        Bor | Bxor if left_natural && right_natural => {
            (Some(0), both(b, d, |b, d| ((b | d) as u128 + 1).next_power_of_two() as i128 - 1))
        }
        Bsr if right_natural => (a.map(|a| a.min(0)), both(b, c, |b, c| b.max(0) >> c.min(100))),
        Bsl if left_natural && right_natural => (a, both(b, d.filter(|&d| d < 60), |b, d| b << d)),
        _ => (None, None),
    };
    Fact::range(min.unwrap_or(-FAR), max.unwrap_or(FAR))
}

pub fn result(bif: Builtin, args: &[Fact]) -> Fact {
    use Builtin::*;
    match bif {
        _ if bif.kind() == BuiltinKind::Predicate => Fact::BOOLEAN,
        And | Or | Xor | Not | IsMapKey | IsFunctionOf | IsIntegerIn => Fact::BOOLEAN,
        Add | Subtract | Multiply | Plus | Negate | Abs => match args {
            _ if args.iter().any(|arg| arg.is(Kinds::FLOAT)) => Fact::FLOAT,
            _ if args.iter().all(|arg| arg.is(Kinds::INTEGER)) => integer_result(bif, args),
            _ => integer_result(bif, args).join(Fact::FLOAT),
        },
        Div | Rem | Band | Bor | Bxor | Bsl | Bsr | Bnot => integer_result(bif, args),
        Divide | Float => Fact::FLOAT,
        Round | Trunc | Ceil | Floor => Fact::INTEGER,
        Length | Size | BitSize | ByteSize | MapSize => Fact::range(0, MAX_SIZE),
        TupleSize => Fact::range(0, MAX_ARITY),
        Min | Max if args.iter().all(|arg| arg.is(Kinds::INTEGER)) => args[0].join(args[1]),
        BinaryPart | BinaryPartAt => Fact::BINARY,
        Node | NodeOf => Fact::of(Kinds::ATOM),
        OwnPid => Fact::of(Kinds::PID),
        _ => Fact::ANY,
    }
}

pub fn remote_result(module: Atom, name: Atom, arity: usize) -> Fact {
    match (name.text(), arity) {
        ("sqrt" | "sin" | "cos" | "tan" | "exp" | "log" | "log2" | "log10", 1) | ("pow" | "atan2", 2)
            if module == atom!("math") =>
        {
            Fact::FLOAT
        }
        _ if module != atom!("erlang") => Fact::ANY,
        ("iolist_to_binary" | "list_to_binary" | "term_to_binary" | "atom_to_binary", 1) => Fact::BINARY,
        ("iolist_size" | "list_to_integer" | "binary_to_integer", 1) => Fact::INTEGER,
        ("phash2", 1 | 2) => Fact::range(0, u32::MAX.into()),
        ("list_to_tuple", 1) => Fact::of(Kinds::TUPLE),
        ("make_ref", 0) | ("monitor", 2 | 3) => Fact::of(Kinds::REFERENCE),
        _ => Fact::ANY,
    }
}

pub fn read_result(format: Format, bits: Option<u32>) -> Fact {
    match (format.kind, bits) {
        (SegmentKind::Integer, Some(bits @ 1..60)) if format.signed => {
            Fact::range(-1 << (bits - 1), (1 << (bits - 1)) - 1)
        }
        (SegmentKind::Integer, Some(bits @ ..60)) => Fact::range(0, (1 << bits) - 1),
        (SegmentKind::Integer, _) if format.signed => Fact::INTEGER,
        (SegmentKind::Integer, _) => Fact::at_least(0),
        (SegmentKind::Float, _) => Fact::FLOAT,
        (SegmentKind::Binary, _) if bits.unwrap_or(format.unit.into()).is_multiple_of(8) => Fact::BINARY,
        (SegmentKind::Binary, _) => Fact::of(Kinds::BITSTRING),
        _ => Fact::range(0, char::MAX as i128),
    }
}

#[cfg(test)]
mod tests {
    use purlin_term::{Heap, Term};

    use super::*;

    #[test]
    fn inferred_bounds_hold_every_result() {
        use Builtin::*;
        const EDGES: [i64; 10] = [-(1 << 59), -9, -2, -1, 0, 1, 2, 7, 59, 1 << 58];
        let ranges =
            || (0..EDGES.len()).flat_map(|low| (low..EDGES.len()).map(move |high| &EDGES[low..=high]));
        let fact = |range: &[i64]| Fact::range(range[0].into(), range[range.len() - 1].into());
        for bif in [Add, Subtract, Multiply, Div, Rem, Band, Bor, Bxor, Bsl, Bsr, Negate, Abs, Min, Max] {
            for (left, right) in ranges().flat_map(|left| ranges().map(move |right| (left, right))) {
                let (facts, heap) = ([fact(left), fact(right)], Heap::new());
                let (min, max) = result(bif, &facts).bounds();
                for args in left
                    .iter()
                    .flat_map(|&a| right.iter().map(move |&b| [a, b].map(|it| Term::small(it).unwrap())))
                {
                    match bif.evaluate(&heap, &args) {
                        Some(Ok(value)) if let Some(value) = value.as_i128() => {
                            assert!(
                                min <= Some(value) && max.is_none_or(|max| value <= max),
                                "{bif:?} {args:?}"
                            );
                        }
                        Some(Err(_)) => assert!(!is_safe(bif, &facts), "{bif:?} {args:?}"),
                        _ => {}
                    }
                }
            }
        }
    }
}
