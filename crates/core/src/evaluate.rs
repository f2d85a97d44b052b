//! Applies builtins to constants.

use purlin_term::atom::{BADARG, BADARITH, SYSTEM_LIMIT};
use purlin_term::number::{self, ArithError};
use purlin_term::order::{compare, equal_exact};
use purlin_term::{Atom, Callable, Heap, Term, atom};

use crate::Builtin;

/// A larger integer, in bits, or a longer copy of a list, is left for the program to make.
const MAX_RESULT_SIZE: usize = 1 << 14;

impl Builtin {
    /// The result, or the error's reason (without its details). None if only a running program can tell.
    pub fn evaluate<'a>(self, heap: &'a Heap, args: &[Term<'a>]) -> Option<Result<Term<'a>, Atom>> {
        use Builtin::*;
        let arg = |index: usize| args.get(index).copied().unwrap_or(Term::NIL);
        let (a, b, c) = (arg(0), arg(1), arg(2));
        let bits = |term: Term<'_>| term.as_integer().map_or(0, |integer| integer.bit_length());
        let logic = |operate: fn(bool, bool) -> bool| Some(Term::bool(operate(a.as_bool()?, b.as_bool()?)));
        let whole = |round: fn(f64) -> f64| match a.as_float() {
            Some(float) => Some(number::float_to_integer(heap, round(float))),
            None => a.is_integer().then_some(a),
        };
        let arithmetic = |result: Result<Term<'a>, ArithError>| {
            Some(result.map_err(|error| if error == ArithError::Badarith { BADARITH } else { SYSTEM_LIMIT }))
        };
        let index =
            |tuple: &[Term<'a>]| a.decode::<usize>()?.checked_sub(1).filter(|&index| index < tuple.len());
        let result = match self {
            Node | NodeOf | OwnPid | Get | BinaryPart | BinaryPartAt | IsRecordOf => return None,
            Multiply if bits(a) + bits(b) > MAX_RESULT_SIZE => return None,
            Bsl | Bsr if bits(a) > MAX_RESULT_SIZE || bits(b) > 13 => return None,
            Append if a.cells().nth(MAX_RESULT_SIZE).is_some() => return None,
            Add => return arithmetic(number::add(heap, a, b)),
            Subtract => return arithmetic(number::subtract(heap, a, b)),
            Multiply => return arithmetic(number::multiply(heap, a, b)),
            Divide => return arithmetic(number::divide(heap, a, b)),
            Div => return arithmetic(number::int_div(heap, a, b)),
            Rem => return arithmetic(number::remainder(heap, a, b)),
            Band => return arithmetic(number::band(heap, a, b)),
            Bor => return arithmetic(number::bor(heap, a, b)),
            Bxor => return arithmetic(number::bxor(heap, a, b)),
            Bsl => return arithmetic(number::bsl(heap, a, b)),
            Bsr => return arithmetic(number::bsr(heap, a, b)),
            Bnot => return arithmetic(number::bnot(heap, a)),
            Negate => return arithmetic(number::negate(heap, a)),
            Plus => return Some(if a.is_number() { Ok(a) } else { Err(BADARITH) }),
            MapGet | IsMapKey | MapSize if !args.last()?.is_map() => return Some(Err(atom!("badmap"))),
            MapGet => return Some(b.as_map()?.get(a).ok_or(atom!("badkey"))),
            IsMapKey => Some(Term::bool(b.as_map()?.get(a).is_some())),
            MapSize => Some(Term::size(a.as_map()?.len())),
            And => logic(|a, b| a & b),
            Or => logic(|a, b| a | b),
            Xor => logic(|a, b| a ^ b),
            Not => a.as_bool().map(|value| Term::bool(!value)),
            Element => b.as_tuple().and_then(|tuple| Some(tuple[index(tuple)?])),
            SetElement => b.as_tuple().and_then(|tuple| {
                let mut changed = tuple.to_vec();
                changed[index(tuple)?] = c;
                Some(heap.tuple(&changed))
            }),
            Hd => a.as_cons().map(|cell| cell.0),
            Tl => a.as_cons().map(|cell| cell.1),
            TupleSize => a.as_tuple().map(|tuple| Term::size(tuple.len())),
            Min => Some(if compare(a, b).is_le() { a } else { b }),
            Max => Some(if compare(a, b).is_ge() { a } else { b }),
            IsFunctionOf => (b.is_integer() && compare(b, Term::int(0)).is_ge())
                .then(|| Term::bool(a.as_fun().is_some_and(|fun| b.decode() == Some(fun.callable.arity)))),
            IsIntegerIn => (b.is_integer() && c.is_integer())
                .then(|| Term::bool(a.is_integer() && compare(b, a).is_le() && compare(a, c).is_le())),
            Abs => number::abs(heap, a).ok(),
            Float => number::to_float(a).map(|float| heap.float(float)),
            Round => whole(f64::round),
            Trunc => whole(f64::trunc),
            Ceil => whole(f64::ceil),
            Floor => whole(f64::floor),
            Length => a.list_length().map(Term::size),
            Size => a.as_tuple().map(<[_]>::len).or(a.as_bits().map(|bits| bits.len() / 8)).map(Term::size),
            BitSize => a.as_bits().map(|bits| Term::size(bits.len())),
            ByteSize => a.as_bits().map(|bits| Term::size(bits.len().div_ceil(8))),
            Append => a.as_list().map(|list| heap.list_with_tail(list, b)),
            MakeFun => a
                .as_atom()
                .zip(b.as_atom())
                .zip(c.decode::<u8>())
                .map(|((module, name), arity)| heap.fun(Callable::export(module, name, arity.into()), [])),
            AtomToList => a.as_atom().map(|atom| heap.string(atom.text())),
            AtomToBinary => a.as_atom().map(|atom| heap.binary(atom.text().as_bytes())),
            IntegerToList => a.is_integer().then(|| heap.string(&a.to_string())),
            TupleToList => a.as_tuple().map(|tuple| heap.list(tuple.iter().copied())),
            ListToTuple => a.as_list().map(|list| heap.tuple(&list.collect::<Vec<_>>())),
            _ => Some(Term::bool(self.holds(a, b)?)),
        };
        Some(result.ok_or(BADARG))
    }

    /// The result of a predicate. One that takes one argument ignores `b`.
    pub fn holds(self, a: Term<'_>, b: Term<'_>) -> Option<bool> {
        use Builtin::*;
        Some(match self {
            IsAtom => a.is_atom(),
            IsBinary => a.is_binary(),
            IsBitstring => a.is_bitstring(),
            IsBoolean => a.as_bool().is_some(),
            IsFloat => a.as_float().is_some(),
            IsFunction => a.as_fun().is_some(),
            IsInteger => a.is_integer(),
            IsList => a.is_list(),
            IsMap => a.is_map(),
            IsNumber => a.is_number(),
            IsPid => a.is_pid(),
            IsPort => a.is_port(),
            IsReference => a.is_reference(),
            IsTuple => a.as_tuple().is_some(),
            IsAnyRecord => a.as_record().is_some(),
            Exact => equal_exact(a, b),
            NotExact => !equal_exact(a, b),
            Equal => compare(a, b).is_eq(),
            NotEqual => compare(a, b).is_ne(),
            Less => compare(a, b).is_lt(),
            AtMost => compare(a, b).is_le(),
            Greater => compare(a, b).is_gt(),
            AtLeast => compare(a, b).is_ge(),
            _ => return None,
        })
    }
}
