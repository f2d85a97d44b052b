//! Equality and order of terms.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use smallvec::SmallVec;

use crate::callable::{Callable, CallableName};
use crate::identifier::this_node;
use crate::layout::Kind;
use crate::{Map, Term, View, number};

type Terms<'a> = &'a [Term<'a>];

/// `=:=`.
#[inline(always)]
pub fn equal_exact(a: Term<'_>, b: Term<'_>) -> bool {
    a.is(b) || (are_alike(a, b) && equal_flatly(a, b))
}

/// The order of `<` and `==`, in which numbers go by value.
#[inline(always)]
pub fn compare(a: Term<'_>, b: Term<'_>) -> Ordering {
    compare_quickly(a, b).unwrap_or_else(|| compare_flatly(a, b, false))
}

/// The order of map keys, in which integers come before floats and only `=:=` terms are equal.
#[inline(always)]
pub fn compare_exact(a: Term<'_>, b: Term<'_>) -> Ordering {
    compare_quickly(a, b).unwrap_or_else(|| compare_flatly(a, b, true))
}

/// Most terms nest less deeply than this, and recursion is quicker to start than a stack of our own.
const SHALLOW: u32 = 16;

/// The same as `equal_shallowly`. It settles the usual keys without saving any register.
#[inline(never)]
fn equal_flatly<'a>(mut a: Term<'a>, mut b: Term<'a>) -> bool {
    if let (Some(left), Some(right)) = (a.as_tuple(), b.as_tuple()) {
        return left.len() == right.len()
            && match left.iter().zip(right).find(|(x, y)| !x.is(**y)) {
                Some((&x, &y)) => are_alike(x, y) && equal_shallowly(a, b, SHALLOW),
                None => true,
            };
    }
    while let (Some((x, left_tail)), Some((y, right_tail))) = (a.as_cons(), b.as_cons()) {
        if !x.is(y) {
            return are_alike(x, y) && equal_shallowly(a, b, SHALLOW);
        }
        (a, b) = (left_tail, right_tail);
        if a.is(b) || !are_alike(a, b) {
            return a.is(b);
        }
    }
    if a.is_bitstring() { equal_bits(a, b) } else { equal_shallowly(a, b, SHALLOW) }
}

#[inline(never)]
fn equal_bits(a: Term<'_>, b: Term<'_>) -> bool {
    a.as_bits().zip(b.as_bits()).is_some_and(|(a, b)| a.len() == b.len() && a.data() == b.data())
}

/// Both are list cells, or both are boxed.
fn equal_shallowly<'a>(mut a: Term<'a>, mut b: Term<'a>, depth: u32) -> bool {
    if depth == 0 {
        return equal_objects(a, b);
    }
    let equal = |x: Term<'a>, y: Term<'a>| x.is(y) || are_alike(x, y) && equal_shallowly(x, y, depth - 1);
    loop {
        (a, b) = if let (Some((x, left_tail)), Some((y, right_tail))) = (a.as_cons(), b.as_cons()) {
            if !equal(x, y) {
                return false;
            }
            (left_tail, right_tail)
        } else {
            let Some(kind) = a.kind() else { return false };
            if kind > Kind::Fun {
                return equal_leaves(kind, a, b);
            }
            match (a.fields_of(kind), b.fields_of(kind)) {
                (Some([left @ .., x]), Some([right @ .., y]))
                    if left.len() == right.len() && left.iter().zip(right).all(|(&x, &y)| equal(x, y)) =>
                {
                    (*x, *y)
                }
                (left, right) => return matches!((left, right), (Some([]), Some([]))),
            }
        };
        if a.is(b) || !are_alike(a, b) {
            return a.is(b);
        }
    }
}

/// Whether both are list cells, or both are boxed.
#[inline(always)]
fn are_alike(a: Term<'_>, b: Term<'_>) -> bool {
    a.word() & b.word() & crate::layout::POINTER != 0
}

/// The same as `compare_shallowly`. It settles the usual keys without saving any register.
#[inline(never)]
fn compare_flatly<'a>(mut a: Term<'a>, mut b: Term<'a>, exact: bool) -> Ordering {
    let of_smalls = |x: Term<'_>, y: Term<'_>| {
        (x.is_small() && y.is_small()).then(|| (x.word() as i64).cmp(&(y.word() as i64)))
    };
    if let (Some(left), Some(right)) = (a.as_tuple(), b.as_tuple()) {
        if left.len() != right.len() {
            return left.len().cmp(&right.len());
        }
        let Some((&x, &y)) = left.iter().zip(right).find(|(x, y)| !x.is(**y)) else { return Equal };
        return of_smalls(x, y).unwrap_or_else(|| compare_shallowly(a, b, exact, SHALLOW));
    }
    while let (Some((x, left_tail)), Some((y, right_tail))) = (a.as_cons(), b.as_cons()) {
        if !x.is(y) || !left_tail.is_cons() {
            return of_smalls(x, y)
                .filter(|order| order.is_ne())
                .unwrap_or_else(|| compare_shallowly(a, b, exact, SHALLOW));
        }
        (a, b) = (left_tail, right_tail);
    }
    compare_unlike(a, b, exact)
}

/// For terms that `compare_quickly` cannot tell, and that are not both tuples or both list cells.
#[inline(never)]
fn compare_unlike<'a>(a: Term<'a>, b: Term<'a>, exact: bool) -> Ordering {
    if let Some(order @ (Less | Greater)) =
        a.as_float().zip(b.as_float()).and_then(|(a, b)| a.partial_cmp(&b))
    {
        return order;
    }
    match (a.as_bits(), b.as_bits()) {
        (Some(left), Some(right)) => left.data().cmp(&right.data()),
        _ => rank(a).cmp(&rank(b)).then_with(|| compare_deeply(a, b, exact)),
    }
}

/// For terms that `compare_quickly` cannot tell.
fn compare_shallowly<'a>(mut a: Term<'a>, mut b: Term<'a>, exact: bool, depth: u32) -> Ordering {
    loop {
        let (left, right): (Terms<'a>, Terms<'a>) =
            match (a.as_tuple(), b.as_tuple(), a.as_cell(), b.as_cell()) {
                (Some(left), Some(right), ..) if left.len() != right.len() => {
                    return left.len().cmp(&right.len());
                }
                (Some(left), Some(right), ..) if depth > 0 => (left, right),
                (.., Some(left), Some(right)) if depth > 0 => (left, right),
                _ => return compare_unlike(a, b, exact),
            };
        let Some(last) = left.len().checked_sub(1) else { return Equal };
        for (&x, &y) in left[..last].iter().zip(right).filter(|(x, y)| !x.is(**y)) {
            if let order @ (Less | Greater) =
                compare_quickly(x, y).unwrap_or_else(|| compare_shallowly(x, y, exact, depth - 1))
            {
                return order;
            }
        }
        (a, b) = (left[last], right[last]);
        if let Some(order) = compare_quickly(a, b) {
            return order;
        }
    }
}

#[inline(never)]
fn equal_objects<'a>(mut a: Term<'a>, mut b: Term<'a>) -> bool {
    let mut pending = SmallVec::<[(Terms<'a>, Terms<'a>); 16]>::new();
    loop {
        let (mut left, mut right): (Terms<'a>, Terms<'a>) = match (a.as_cell(), b.as_cell()) {
            (Some(left), Some(right)) => (left, right),
            _ => match a.kind() {
                // Tries are canonical, so equal maps have the same shape.
                Some(kind) if kind <= Kind::Fun => match (a.fields_of(kind), b.fields_of(kind)) {
                    (Some(left), Some(right)) if left.len() == right.len() => (left, right),
                    _ => return false,
                },
                Some(kind) if equal_leaves(kind, a, b) => (&[], &[]),
                _ => return false,
            },
        };
        loop {
            let ([x, left_rest @ ..], [y, right_rest @ ..]) = (left, right) else {
                let Some(next) = pending.pop() else { return true };
                (left, right) = next;
                continue;
            };
            (left, right) = (left_rest, right_rest);
            if !x.is(*y) {
                (a, b) = (*x, *y);
                break;
            }
        }
        if a.is_immediate() || b.is_immediate() {
            return false;
        }
        if !left.is_empty() {
            pending.push((left, right));
        }
    }
}

#[inline]
fn equal_leaves(kind: Kind, a: Term<'_>, b: Term<'_>) -> bool {
    if a.is_bitstring() {
        return equal_bits(a, b);
    }
    match kind {
        Kind::Ref | Kind::Resource => a.as_reference().map(|a| a.id) == b.as_reference().map(|b| b.id),
        Kind::ExternalRef => b.kind() == Some(kind) && compare_identifiers(a, b).is_eq(),
        _ => a.words_of(kind) == b.words_of(kind),
    }
}

#[inline(always)]
fn compare_quickly(a: Term<'_>, b: Term<'_>) -> Option<Ordering> {
    if a.is_small() && b.is_small() {
        Some((a.word() as i64).cmp(&(b.word() as i64)))
    } else if a.is(b) {
        Some(Equal)
    } else {
        Some(a.as_atom()?.cmp(&b.as_atom()?))
    }
}

/// The types, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Number,
    Atom,
    Reference,
    Fun,
    Port,
    Pid,
    Tuple,
    Record,
    Map,
    Nil,
    Cons,
    Bits,
}

#[inline(always)]
fn rank(term: Term<'_>) -> Rank {
    match term.kind() {
        None if term.is_small() => Rank::Number,
        None if term.is_cons() => Rank::Cons,
        None if term.is_atom() => Rank::Atom,
        None if term.is_nil() => Rank::Nil,
        None if term.as_pid().is_some() => Rank::Pid,
        None | Some(Kind::ExternalPort) => Rank::Port,
        Some(Kind::Tuple) => Rank::Tuple,
        Some(Kind::Record) => Rank::Record,
        Some(Kind::FlatMap | Kind::HashMap | Kind::MapNode) => Rank::Map,
        Some(Kind::Fun) => Rank::Fun,
        Some(Kind::Float | Kind::PositiveBig | Kind::NegativeBig) => Rank::Number,
        Some(Kind::Ref | Kind::Resource | Kind::ExternalRef) => Rank::Reference,
        Some(Kind::ExternalPid) => Rank::Pid,
        Some(Kind::HeapBits | Kind::SharedBits | Kind::WritableBits | Kind::Cursor | Kind::Buffer) => {
            Rank::Bits
        }
    }
}

/// A number, never 0, that decides most comparisons: of two terms, the one with the lesser summary is less.
#[inline]
pub fn summary(term: Term<'_>) -> u64 {
    summary_in(term, u64::BITS)
}

/// The rank, then as much of the start of the term as fits in `width` bits.
fn summary_in(term: Term<'_>, width: u32) -> u64 {
    const FIELD: u32 = 4;
    let Some(width) = width.checked_sub(FIELD).filter(|&width| width > FIELD) else { return 0 };
    let centred =
        |number: i64| (number.clamp(-1 << (width - 1), (1 << (width - 1)) - 1) + (1 << (width - 1))) as u64;
    let start = match term.view() {
        View::Small(small) => centred(small),
        View::Float(float) => centred(float.floor() as i64),
        View::Big(big) => centred(if big.negative { i64::MIN } else { i64::MAX }),
        View::Atom(atom) => atom.prefix() >> (u64::BITS - width),
        View::Cons(head, _) => summary_in(head, width),
        View::Tuple(elements @ [first, ..]) if elements.len() < 15 => {
            (elements.len() as u64) << (width - FIELD) | summary_in(*first, width - FIELD)
        }
        View::Tuple([_, ..]) => 15 << (width - FIELD),
        View::Bits(bits) => {
            let length = bits.len().min(width as usize);
            bits.data().read(0, length) << (width as usize - length)
        }
        _ => 0,
    };
    (rank(term) as u64 + 1) << width | start
}

/// Runs of equal length that are yet to be compared, and whether exactly.
type Run<'a> = (Terms<'a>, Terms<'a>, bool);

#[inline(never)]
fn compare_deeply<'a>(mut a: Term<'a>, mut b: Term<'a>, mut exact: bool) -> Ordering {
    let mut pending = SmallVec::<[Run<'a>; 16]>::new();
    loop {
        let (mut left, mut right): (Terms<'a>, Terms<'a>) = (&[], &[]);
        if let (Some(x), Some(y)) = (a.as_tuple(), b.as_tuple()) {
            if x.len() != y.len() {
                return x.len().cmp(&y.len());
            }
            (left, right) = (x, y);
        } else if let (Some(x), Some(y)) = (a.as_cell(), b.as_cell()) {
            (left, right) = (x, y);
        } else if let order @ (Less | Greater) = compare_others(a, b, exact, &mut pending) {
            return order;
        }
        loop {
            let ([x, left_rest @ ..], [y, right_rest @ ..]) = (left, right) else {
                let Some(next) = pending.pop() else { return Equal };
                (left, right, exact) = next;
                continue;
            };
            (a, b, left, right) = (*x, *y, left_rest, right_rest);
            match compare_quickly(a, b) {
                Some(Equal) => (),
                Some(order) => return order,
                None => break,
            }
        }
        if !left.is_empty() {
            pending.push((left, right, exact));
        }
    }
}

/// Compares all but the terms inside `a` and `b`, which it leaves in `pending`.
#[inline]
fn compare_others<'a>(
    a: Term<'a>,
    b: Term<'a>,
    exact: bool,
    pending: &mut SmallVec<[Run<'a>; 16]>,
) -> Ordering {
    let common = rank(a);
    if common != rank(b) {
        return common.cmp(&rank(b));
    }
    if common == Rank::Number {
        return number::compare(a, b, exact);
    }
    if let (Some(a), Some(b)) = (a.as_bits(), b.as_bits()) {
        a.data().cmp(&b.data())
    } else if let (Some(a), Some(b)) = (a.as_map(), b.as_map()) {
        a.len().cmp(&b.len()).then_with(|| match (a.flat(), b.flat()) {
            (Some((a_keys, a_values)), Some((b_keys, b_values))) => {
                pending.push((a_values, b_values, exact));
                if !std::ptr::eq(a_keys, b_keys) {
                    pending.push((a_keys, b_keys, true));
                }
                Equal
            }
            // The one recursion: it continues on a new stack when this one runs low.
            _ => crate::depth::with_room(|| compare_tries(a, b, exact)),
        })
    } else if let (Some(a), Some(b)) = (a.as_record(), b.as_record()) {
        pending.push((a.values, b.values, exact));
        pending.push((a.field_names(), b.field_names(), true));
        let key = |record: crate::Record<'_>| {
            (record.module(), record.name(), record.is_exported(), record.values.len())
        };
        key(a).cmp(&key(b))
    } else if let (Some(a), Some(b)) = (a.as_fun(), b.as_fun()) {
        pending.push((a.captured, b.captured, exact));
        compare_callables(a.callable, b.callable)
    } else {
        compare_identifiers(a, b)
    }
}

/// Of two maps of one size, the least key that tells them apart decides.
fn compare_tries<'a>(a: Map<'a>, b: Map<'a>, exact: bool) -> Ordering {
    if !a.iter().zip(b.iter()).all(|((a, _), (b, _))| equal_exact(a, b)) {
        let least_own = |map: Map<'a>, other: Map<'a>| {
            let own = map.iter().map(|(key, _)| key).filter(|&key| other.get(key).is_none());
            own.min_by(|&a, &b| compare_exact(a, b)).unwrap_or(Term::NIL)
        };
        return compare_exact(least_own(a, b), least_own(b, a));
    }
    let (mut least, mut result) = (None, Equal);
    for ((key, a), (_, b)) in a.iter().zip(b.iter()) {
        if !a.is(b) && least.is_none_or(|least| compare_exact(key, least).is_lt()) {
            let order = if exact { compare_exact(a, b) } else { compare(a, b) };
            if order.is_ne() {
                (least, result) = (Some(key), order);
            }
        }
    }
    result
}

fn compare_callables(a: &Callable, b: &Callable) -> Ordering {
    match (a.name, b.name) {
        (CallableName::Export(x), CallableName::Export(y)) => {
            (a.module, x, a.arity).cmp(&(b.module, y, b.arity))
        }
        (CallableName::Lambda(x), CallableName::Lambda(y)) => (
            a.module,
            x.index,
            x.old_uniq,
            x.captured,
            x.module_md5,
            a.arity,
        )
            .cmp(&(b.module, y.index, y.old_uniq, y.captured, y.module_md5, b.arity)),
        (CallableName::Lambda(_), CallableName::Export(_)) => Less,
        (CallableName::Export(_), CallableName::Lambda(_)) => Greater,
    }
}

fn compare_identifiers(a: Term<'_>, b: Term<'_>) -> Ordering {
    if a.is_immediate() && b.is_immediate() {
        return a.word().cmp(&b.word());
    }
    if let (Some(a), Some(b)) = (a.as_reference(), b.as_reference()) {
        return a.id.cmp(&b.id);
    }
    let (Some(a), Some(b)) = (a.identity(), b.identity()) else { return Equal };
    // Only the last step separates a local term from a foreign one that bears this node's name.
    let nodes = a.node.unwrap_or_else(this_node).cmp(&b.node.unwrap_or_else(this_node));
    let numbers = number::compare_magnitudes(number::trimmed(&a.numbers), number::trimmed(&b.numbers));
    if a.kind == Kind::ExternalPid { numbers.then(nodes) } else { nodes.then(numbers) }
        .then(a.node.cmp(&b.node))
}
