//! Types, as `-type` and `-spec` write them.

use purlin_term::Atom;

use super::{Anno, BinaryOp, Constant, Name, UnaryOp};

#[derive(Clone, Debug)]
pub struct Type {
    pub anno: Anno,
    pub kind: TypeKind,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Var(Atom),
    Atom(Atom),
    Integer(Constant),
    Char(u32),
    Unary(UnaryOp, Box<Type>),
    Binary(BinaryOp, Box<Type>, Box<Type>),
    /// `Name :: Type`.
    Annotated(Name, Box<Type>),
    /// A built-in type, or syntax under the abstract format's name for it: `union`, `range`, `tuple`, `map`,
    /// `map_field_assoc`, `binary`, `fun`, `product`, `record`, `field_type` and so on.
    Builtin(Atom, Vec<Type>),
    /// `tuple()` or `map()`, by name.
    AnyOf(Atom),
    /// The `(...)` of a fun type.
    AnyArguments,
    User(Atom, Vec<Type>),
    Remote(Name, Name, Vec<Type>),
    /// The `module:name` of a native record's type.
    RecordName(Name, Name),
    /// `Signature when Constraints`.
    Bounded(Box<Type>, Vec<Constraint>),
}

/// `Variable :: Bound`.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub anno: Anno,
    pub variable: Type,
    pub bound: Type,
}
