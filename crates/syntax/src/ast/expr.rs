//! Expressions, patterns and guards.

use purlin_term::Atom;

use super::{Anno, BinaryOp, Constant, UnaryOp};

#[derive(Clone, Debug)]
pub struct Expr {
    pub anno: Anno,
    pub kind: ExprKind,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Includes `_`.
    Var(Atom),
    Atom(Atom),
    /// Source has no negative literals, but forms from a tool may.
    Integer(i64),
    /// An integer that does not fit `i64`.
    BigInteger(Box<Constant>),
    Char(u32),
    Float(f64),
    String(String),
    Nil,
    /// `[A, B | Tail]`, with at least one element. The tail of a proper list is `Nil`.
    List(Vec<Expr>, Box<Expr>),
    Tuple(Vec<Expr>),
    /// `<<…>>`, and binary sigils.
    Bits(Vec<Segment>),
    /// `#{…}`, or `Base#{…}`.
    Map(Option<Box<Expr>>, Vec<MapField>),
    /// `#name{…}`, or `Base#name{…}`.
    Record(Option<Box<Expr>>, RecordName, Vec<RecordField>),
    /// `Base#name.field`.
    RecordAccess(Box<Expr>, RecordName, Name),
    /// `#name.field`.
    RecordIndex(Atom, Name),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `Pattern = Value`.
    Match(Box<Expr>, Box<Expr>),
    /// `Pattern ?= Value`, directly in the body of a `maybe`.
    MaybeMatch(Box<Expr>, Box<Expr>),
    /// The callee is an `Atom` for a local, imported or auto-imported function, a `Remote`, or a fun.
    Call(Box<Expr>, Vec<Expr>),
    /// `Module:Function`. Lint allows it only as a callee.
    Remote(Box<Expr>, Box<Expr>),
    Block(Vec<Expr>),
    /// Its clauses have no patterns.
    If(Vec<Clause>),
    Case(Box<Expr>, Vec<Clause>),
    Receive(Vec<Clause>, Option<Box<After>>),
    Try(Box<Try>),
    Catch(Box<Expr>),
    Maybe(Vec<Expr>, Option<Box<Else>>),
    /// `fun name/1`.
    LocalFun(Atom, u32),
    /// `fun Module:Name/Arity`.
    RemoteFun(Box<[Expr; 3]>),
    /// `fun (…) -> … end`, or `fun Name(…) -> … end`.
    Fun(Option<Atom>, Vec<Clause>),
    Comprehension(Box<Comprehension>),
}

/// An atom with its place.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub anno: Anno,
    pub atom: Atom,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub anno: Anno,
    pub patterns: Vec<Expr>,
    /// Alternatives (`;`), each of tests that must all hold (`,`). Empty with no `when`.
    pub guards: Vec<Vec<Expr>>,
    pub body: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct After {
    pub timeout: Expr,
    pub body: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Else {
    pub anno: Anno,
    pub clauses: Vec<Clause>,
}

/// A part that is not written is empty.
#[derive(Clone, Debug)]
pub struct Try {
    pub body: Vec<Expr>,
    pub clauses: Vec<Clause>,
    /// Each has one pattern, the `Tuple` of class, reason and stack trace.
    pub handlers: Vec<Clause>,
    pub after: Vec<Expr>,
}

/// `Value:Size/Specifiers`.
#[derive(Clone, Debug)]
pub struct Segment {
    pub anno: Anno,
    pub value: Expr,
    pub size: Option<Box<Expr>>,
    pub specifiers: Vec<Specifier>,
}

/// Such as `little`, or `unit:8`.
#[derive(Clone, Copy, Debug)]
pub struct Specifier {
    pub name: Atom,
    pub value: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct MapField {
    pub anno: Anno,
    /// `:=` rather than `=>`.
    pub exact: bool,
    pub key: Expr,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordName {
    /// A tuple record, or a native record that this module defines or imports.
    Local(Atom),
    /// `#module:name`, a native record.
    Remote(Atom, Atom),
    /// `#_`, any native record.
    Any,
}

/// `field = Value`.
#[derive(Clone, Debug)]
pub struct RecordField {
    pub anno: Anno,
    pub name: Name,
    /// The name is a variable. Lint allows only `_`, which stands for all other fields.
    pub is_variable: bool,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Comprehension {
    pub template: Template,
    pub qualifiers: Vec<Qualifier>,
}

/// What each round of a comprehension adds: one or more elements.
#[derive(Clone, Debug)]
pub enum Template {
    List(Vec<Expr>),
    Bits(Expr),
    Map(Vec<MapField>),
}

#[derive(Clone, Debug)]
pub enum Qualifier {
    Filter(Expr),
    Generator(Generator),
    /// `A && B`. Lint allows only generators in it.
    Zip(Anno, Vec<Qualifier>),
}

#[derive(Clone, Debug)]
pub struct Generator {
    pub anno: Anno,
    /// `<:-` or `<:=`, for which an element that does not match is an error.
    pub strict: bool,
    pub pattern: GeneratorPattern,
    pub source: Expr,
}

#[derive(Clone, Debug)]
pub enum GeneratorPattern {
    List(Expr),
    /// The expression is `Bits`.
    Bits(Expr),
    Map(MapField),
}

impl Expr {
    pub fn new(anno: Anno, kind: ExprKind) -> Expr {
        Expr { anno, kind }
    }

    pub fn as_atom(&self) -> Option<Atom> {
        if let ExprKind::Atom(atom) = self.kind { Some(atom) } else { None }
    }

    pub fn as_var(&self) -> Option<Atom> {
        if let ExprKind::Var(name) = self.kind { Some(name) } else { None }
    }
}
