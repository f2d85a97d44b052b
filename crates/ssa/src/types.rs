//! The type lattice.

use std::ops::{BitAnd, BitOr, Not};

use purlin_term::Term;
use purlin_term::layout::{Kind, MAX_SMALL, MIN_SMALL};

/// A set of the ways that a term can be represented. The low bits are the boxed [`Kind`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kinds(pub u32);

impl Kinds {
    pub const EMPTY: Kinds = Kinds(0);
    pub const BOXED: Kinds = Kinds::boxed(Kind::Tuple, Kind::Buffer);
    pub const TUPLE: Kinds = Kinds::only(Kind::Tuple);
    pub const RECORD: Kinds = Kinds::only(Kind::Record);
    pub const FLAT_MAP: Kinds = Kinds::only(Kind::FlatMap);
    pub const MAP: Kinds = Kinds::boxed(Kind::FlatMap, Kind::HashMap);
    pub const FUN: Kinds = Kinds::only(Kind::Fun);
    pub const BITS: Kinds = Kinds::boxed(Kind::HeapBits, Kind::Cursor);
    pub const HEAP_BITS: Kinds = Kinds::only(Kind::HeapBits);
    pub const CURSOR: Kinds = Kinds::only(Kind::Cursor);
    pub const FLOAT: Kinds = Kinds::only(Kind::Float);
    pub const BIG: Kinds = Kinds::boxed(Kind::PositiveBig, Kind::NegativeBig);
    pub const REFERENCE: Kinds = Kinds::boxed(Kind::Ref, Kind::ExternalRef);
    pub const EXTERNAL_PID: Kinds = Kinds::only(Kind::ExternalPid);
    pub const EXTERNAL_PORT: Kinds = Kinds::only(Kind::ExternalPort);
    pub const CONS: Kinds = Kinds(1 << 24);
    pub const SMALL: Kinds = Kinds(1 << 25);
    pub const ATOM: Kinds = Kinds(1 << 26);
    pub const NIL: Kinds = Kinds(1 << 27);
    pub const PID: Kinds = Kinds(1 << 28);
    pub const PORT: Kinds = Kinds(1 << 29);
    /// What a failed helper gives.
    pub const FAILURE: Kinds = Kinds(1 << 30);
    pub const POINTER: Kinds = Kinds(Kinds::BOXED.0 | Kinds::CONS.0);
    /// Every term.
    pub const ANY: Kinds = Kinds(Kinds::BOXED.0 | 0x3f << 24);

    const fn only(kind: Kind) -> Kinds {
        Kinds(1 << kind as u32)
    }

    const fn boxed(first: Kind, last: Kind) -> Kinds {
        Kinds((2 << last as u32) - (1 << first as u32))
    }

    pub fn within(self, other: Kinds) -> bool {
        self & !other == Kinds::EMPTY
    }

    pub fn overlaps(self, other: Kinds) -> bool {
        self & other != Kinds::EMPTY
    }
}

impl BitOr for Kinds {
    type Output = Kinds;

    fn bitor(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Kinds;

    fn bitand(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }
}

impl Not for Kinds {
    type Output = Kinds;

    fn not(self) -> Kinds {
        Kinds(!self.0)
    }
}

/// A set of terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kinds: Kinds,
    /// The bounds, if it is a small integer.
    pub min: i64,
    pub max: i64,
    /// The arity, if it is a tuple and that is known.
    pub arity: Option<u32>,
}

impl Type {
    pub const ANY: Type = Type::of(Kinds::ANY);
    pub const NOTHING: Type = Type::of(Kinds::EMPTY);

    pub const fn of(kinds: Kinds) -> Type {
        Type { kinds, min: MIN_SMALL, max: MAX_SMALL, arity: None }
    }

    /// The small integers within these bounds.
    pub fn range(min: i128, max: i128) -> Type {
        let (min, max) = (min.max(MIN_SMALL.into()), max.min(MAX_SMALL.into()));
        if min > max {
            Type::NOTHING
        } else {
            Type { kinds: Kinds::SMALL, min: min as i64, max: max as i64, arity: None }
        }
    }

    pub fn tuple(arity: u32) -> Type {
        Type { arity: Some(arity), ..Type::of(Kinds::TUPLE) }
    }

    pub fn of_constant(term: Term<'_>) -> Type {
        if let Some(value) = term.as_small() {
            return Type::range(value.into(), value.into());
        }
        if let Some(elements) = term.as_tuple() {
            return Type::tuple(elements.len() as u32);
        }
        Type::of(match term.kind() {
            Some(kind) => Kinds::only(kind),
            None if term.is_cons() => Kinds::CONS,
            None if term.is_nil() => Kinds::NIL,
            None if term.is_atom() => Kinds::ATOM,
            None => Kinds::PID | Kinds::PORT,
        })
    }

    pub fn bounds(self) -> (i128, i128) {
        (self.min.into(), self.max.into())
    }

    /// The one term of this type, if it is a small integer or nil.
    pub fn only_term(self) -> Option<Term<'static>> {
        match self.kinds {
            Kinds::SMALL if self.min == self.max => Term::small(self.min),
            Kinds::NIL => Some(Term::NIL),
            _ => None,
        }
    }

    pub fn without(self, kinds: Kinds) -> Type {
        self.meet(Type::of(!kinds))
    }

    pub fn join(self, other: Type) -> Type {
        let pick = |kinds: Kinds| match (self.kinds.overlaps(kinds), other.kinds.overlaps(kinds)) {
            (true, false) => (self, self),
            (false, true) => (other, other),
            _ => (self, other),
        };
        let (smalls, tuples) = (pick(Kinds::SMALL), pick(Kinds::TUPLE));
        Type {
            kinds: self.kinds | other.kinds,
            min: smalls.0.min.min(smalls.1.min),
            max: smalls.0.max.max(smalls.1.max),
            arity: tuples.0.arity.filter(|_| tuples.0.arity == tuples.1.arity),
        }
    }

    pub fn meet(self, other: Type) -> Type {
        let (min, max, arity) =
            (self.min.max(other.min), self.max.min(other.max), self.arity.or(other.arity));
        let mut both = Type { kinds: self.kinds & other.kinds, min, max, arity };
        if min > max || !both.kinds.overlaps(Kinds::SMALL) {
            both = Type { kinds: both.kinds & !Kinds::SMALL, min: MIN_SMALL, max: MAX_SMALL, arity };
        }
        if other.arity.is_some_and(|other| Some(other) != arity) || !both.kinds.overlaps(Kinds::TUPLE) {
            both = Type { kinds: both.kinds & !Kinds::TUPLE, arity: None, ..both };
        }
        both
    }

    /// A join that can be repeated only a few times before it stops changing.
    pub fn widen(self, other: Type) -> Type {
        let mut wider = self.join(other);
        if self.kinds.overlaps(Kinds::SMALL) {
            if wider.min < self.min {
                wider.min = if wider.min >= 0 { 0 } else { MIN_SMALL };
            }
            if wider.max > self.max {
                wider.max = if wider.max <= u32::MAX.into() { u32::MAX.into() } else { MAX_SMALL };
            }
        }
        wider
    }
}
