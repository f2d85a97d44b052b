//! What is known of a term.
//!
//! The kinds, arities and tags are those that `beam_validator` tracks, since it must agree that each access
//! is safe. The native compiler's lattice is about representations, which a `.beam` file cannot name.

use purlin_beamfile::{Kinds, Type};
use purlin_core::Builtin;
use purlin_term::{Atom, Term, View};

use crate::ir::Test;

/// Bounds beyond this count as infinite, so all others are small integers on any 64-bit runtime.
const MAX_BOUND: i128 = (1 << 59) - 1;
/// Stands for infinity in calculations.
const HUGE: i128 = i64::MAX as i128;

pub const NUMBER: Kinds = Kinds(Kinds::INTEGER.0 | Kinds::FLOAT.0);
pub const LIST: Kinds = Kinds(Kinds::CONS.0 | Kinds::NIL.0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atoms {
    One(Atom),
    Booleans,
    Any,
}

/// Each detail holds if the term is of the kind that it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fact {
    pub kinds: Kinds,
    pub min: i64,
    pub max: i64,
    pub atoms: Atoms,
    pub arity: Option<u32>,
    /// The atom that a tuple starts with.
    pub tag: Option<Atom>,
    pub fun_arity: Option<u8>,
    /// A bitstring has whole bytes.
    pub is_binary: bool,
}

impl Atoms {
    fn within(self, other: Atoms) -> bool {
        match (self, other) {
            (_, Atoms::Any) => true,
            (Atoms::One(atom), Atoms::Booleans) => atom.term().as_bool().is_some(),
            _ => self == other,
        }
    }
}

impl Fact {
    pub const ANY: Fact = Fact::of(Kinds::ANY);
    pub const NOTHING: Fact = Fact::of(Kinds(0));
    pub const INTEGER: Fact = Fact::of(Kinds::INTEGER);
    pub const FLOAT: Fact = Fact::of(Kinds::FLOAT);
    pub const NUMBER: Fact = Fact::of(NUMBER);
    pub const BOOLEAN: Fact = Fact { atoms: Atoms::Booleans, ..Fact::of(Kinds::ATOM) };
    pub const BINARY: Fact = Fact { is_binary: true, ..Fact::of(Kinds::BITSTRING) };

    pub const fn of(kinds: Kinds) -> Fact {
        let (min, max) = (-i64::MAX, i64::MAX);
        Fact { kinds, min, max, atoms: Atoms::Any, arity: None, tag: None, fun_arity: None, is_binary: false }
    }

    pub fn range(min: i128, max: i128) -> Fact {
        let min = if min < -MAX_BOUND { -HUGE } else { min.min(MAX_BOUND) };
        let max = if max > MAX_BOUND { HUGE } else { max.max(-MAX_BOUND) };
        Fact { min: min as i64, max: max as i64, ..Fact::INTEGER }
    }

    pub fn at_least(min: i128) -> Fact {
        Fact::range(min, HUGE)
    }

    pub fn at_most(max: i128) -> Fact {
        Fact::range(-HUGE, max)
    }

    pub fn tuple(arity: u32, tag: Option<Atom>) -> Fact {
        Fact { arity: Some(arity), tag, ..Fact::of(Kinds::TUPLE) }
    }

    pub fn function(arity: u32) -> Fact {
        Fact { fun_arity: u8::try_from(arity).ok(), ..Fact::of(Kinds::FUN) }
    }

    pub fn of_constant(term: Term<'_>) -> Fact {
        match term.view() {
            View::Small(value) => Fact::range(value.into(), value.into()),
            View::Big(_) => Fact::INTEGER,
            View::Float(_) => Fact::FLOAT,
            View::Atom(atom) => Fact { atoms: Atoms::One(atom), ..Fact::of(Kinds::ATOM) },
            View::Tuple(elements) => {
                Fact::tuple(elements.len() as u32, elements.first().and_then(|it| it.as_atom()))
            }
            View::Nil => Fact::of(Kinds::NIL),
            View::Cons(..) => Fact::of(Kinds::CONS),
            View::Map => Fact::of(Kinds::MAP),
            View::Fun(fun) => Fact::function(fun.callable.arity),
            View::Bits(_) => Fact { is_binary: term.is_binary(), ..Fact::of(Kinds::BITSTRING) },
            _ => Fact::ANY,
        }
    }

    /// The terms that pass a test of one argument.
    pub fn of_test(test: Test) -> Option<Fact> {
        use Builtin::*;
        Some(Fact::of(match test {
            Test::Cons => Kinds::CONS,
            Test::Arity(arity) => return Some(Fact::tuple(arity, None)),
            Test::Tagged(arity, tag) => return Some(Fact::tuple(arity, Some(tag))),
            Test::Function(arity) => return Some(Fact::function(arity.into())),
            Test::Is(IsBoolean) => return Some(Fact::BOOLEAN),
            Test::Is(IsBinary) => return Some(Fact::BINARY),
            Test::Is(IsAtom) => Kinds::ATOM,
            Test::Is(IsBitstring) => Kinds::BITSTRING,
            Test::Is(IsFloat) => Kinds::FLOAT,
            Test::Is(IsFunction) => Kinds::FUN,
            Test::Is(IsInteger) => Kinds::INTEGER,
            Test::Is(IsList) => LIST,
            Test::Is(IsMap) => Kinds::MAP,
            Test::Is(IsNumber) => NUMBER,
            Test::Is(IsPid) => Kinds::PID,
            Test::Is(IsPort) => Kinds::PORT,
            Test::Is(IsReference) => Kinds::REFERENCE,
            Test::Is(IsTuple) => Kinds::TUPLE,
            Test::Is(IsAnyRecord) => Kinds::RECORD,
            Test::Is(_) | Test::Named(..) | Test::Accessible(_) => return None,
        }))
    }

    pub fn is_nothing(self) -> bool {
        self.kinds.0 == 0
    }

    pub fn may_be(self, kinds: Kinds) -> bool {
        self.kinds.0 & kinds.0 != 0
    }

    pub fn is(self, kinds: Kinds) -> bool {
        !self.is_nothing() && kinds.contains(self.kinds)
    }

    pub fn within(self, other: Fact) -> bool {
        self.meet(other) == self
    }

    /// The bounds that it has if it is an integer.
    pub fn bounds(self) -> (Option<i128>, Option<i128>) {
        let finite = |bound: i64| Some(i128::from(bound)).filter(|bound| bound.abs() < HUGE);
        (finite(self.min), finite(self.max))
    }

    pub fn only_term(self) -> Option<Term<'static>> {
        match (self.kinds, self.atoms) {
            (Kinds::INTEGER, _) if self.min == self.max => Term::small(self.min),
            (Kinds::ATOM, Atoms::One(atom)) => Some(atom.term()),
            (Kinds::NIL, _) => Some(Term::NIL),
            _ => None,
        }
    }

    /// Keeps only these kinds, and the details that are about them.
    fn keeping(self, kinds: u16) -> Fact {
        let blank = Fact::of(Kinds(self.kinds.0 & kinds));
        let from = |kind| if blank.may_be(kind) { self } else { blank };
        Fact {
            kinds: blank.kinds,
            min: from(Kinds::INTEGER).min,
            max: from(Kinds::INTEGER).max,
            atoms: from(Kinds::ATOM).atoms,
            arity: from(Kinds::TUPLE).arity,
            tag: from(Kinds::TUPLE).tag,
            fun_arity: from(Kinds::FUN).fun_arity,
            is_binary: from(Kinds::BITSTRING).is_binary,
        }
    }

    pub fn meet(self, other: Fact) -> Fact {
        fn clash<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.zip(b).is_some_and(|(a, b)| a != b)
        }
        let both = Fact {
            kinds: Kinds(self.kinds.0 & other.kinds.0),
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            atoms: if self.atoms.within(other.atoms) { self.atoms } else { other.atoms },
            arity: self.arity.or(other.arity),
            tag: self.tag.or(other.tag),
            fun_arity: self.fun_arity.or(other.fun_arity),
            is_binary: self.is_binary || other.is_binary,
        };
        let empty = [
            (both.min > both.max, Kinds::INTEGER),
            (!both.atoms.within(self.atoms), Kinds::ATOM),
            (clash(self.arity, other.arity) || clash(self.tag, other.tag), Kinds::TUPLE),
            (clash(self.fun_arity, other.fun_arity), Kinds::FUN),
        ];
        both.keeping(empty.iter().filter(|it| it.0).fold(!0, |kinds, it| kinds & !it.1.0))
    }

    pub fn join(self, other: Fact) -> Fact {
        let pick = |kind| match (self.may_be(kind), other.may_be(kind)) {
            (true, false) => (self, self),
            (false, true) => (other, other),
            _ => (self, other),
        };
        let [integers, atoms, tuples, funs, bits] =
            [Kinds::INTEGER, Kinds::ATOM, Kinds::TUPLE, Kinds::FUN, Kinds::BITSTRING].map(pick);
        let covers = |&all: &Atoms| atoms.0.atoms.within(all) && atoms.1.atoms.within(all);
        let arity = tuples.0.arity.filter(|_| tuples.0.arity == tuples.1.arity);
        Fact {
            kinds: self.kinds | other.kinds,
            min: integers.0.min.min(integers.1.min),
            max: integers.0.max.max(integers.1.max),
            atoms: [atoms.0.atoms, Atoms::Booleans].into_iter().find(covers).unwrap_or(Atoms::Any),
            arity,
            tag: tuples.0.tag.filter(|_| arity.is_some() && tuples.0.tag == tuples.1.tag),
            fun_arity: funs.0.fun_arity.filter(|_| funs.0.fun_arity == funs.1.fun_arity),
            is_binary: bits.0.is_binary && bits.1.is_binary,
        }
    }

    /// A join that stops changing after a few repetitions.
    pub fn widen(self, other: Fact) -> Fact {
        let mut wider = self.join(other);
        if self.may_be(Kinds::INTEGER) {
            if wider.min < self.min {
                wider.min = if wider.min >= 0 { 0 } else { -i64::MAX };
            }
            if wider.max > self.max {
                wider.max = if wider.max <= u32::MAX.into() { u32::MAX.into() } else { i64::MAX };
            }
        }
        wider
    }

    /// What is left when the terms of `other` are ruled out.
    pub fn without(self, other: Fact) -> Fact {
        match (self.atoms, other.only_term().and_then(Term::as_bool)) {
            (Atoms::Booleans, Some(value)) => {
                self.keeping(!Kinds::ATOM.0).join(Fact::of_constant(Term::bool(!value)))
            }
            _ if other.kinds == Kinds::INTEGER && other.min == other.max && self.min < self.max => Fact {
                min: self.min + i64::from(self.min == other.min),
                max: self.max - i64::from(self.max == other.max),
                ..self
            },
            _ if other == Fact::of(other.kinds) => self.keeping(!other.kinds.0),
            _ => self,
        }
    }

    /// What is left when any integer is within `range`.
    pub fn with_integers_in(self, range: Fact) -> Fact {
        Some(self.meet(Fact { kinds: Kinds::ANY, ..range }))
            .filter(|narrower| narrower.kinds == self.kinds)
            .unwrap_or(self)
    }

    /// What can be declared of an argument or a result. A bitstring may be passed as a match context.
    pub fn for_signature(self) -> Fact {
        if self.is_nothing() || self.as_type().is_some() && !self.may_be(Kinds::BITSTRING) {
            self
        } else {
            Fact::ANY
        }
    }

    /// For the `Type` chunk, if it says something that a runtime can use.
    pub fn as_type(self) -> Option<Type> {
        let is_simple = self.kinds.0.is_power_of_two() || self.kinds == NUMBER || self.kinds == LIST;
        let (min, max) = if self.kinds == Kinds::INTEGER { self.bounds() } else { (None, None) };
        let (min, max) = (min.map(|min| min as i64), max.map(|max| max as i64));
        is_simple.then_some(Type { kinds: self.kinds, min, max, unit: if self.is_binary { 8 } else { 1 } })
    }
}
