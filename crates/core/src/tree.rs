//! The syntax tree.

use purlin_term::{Atom, Term};

use crate::Names;

/// Where a node comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct At {
    /// An index into [`Module::files`].
    pub file: u16,
    /// Made by a compiler, so it earns no warnings.
    pub generated: bool,
    /// 0 if it is not known, as is the column.
    pub line: u32,
    pub column: u32,
}

impl At {
    pub const NOWHERE: At = At { file: 0, generated: true, line: 0, column: 0 };

    pub fn generated(self) -> At {
        At { generated: true, ..self }
    }
}

/// A variable, or a function of a `letrec`. Nothing shadows it: each binding in a module has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(pub u32);

impl Var {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionName {
    pub name: Atom,
    pub arity: u32,
}

pub struct Module<'a> {
    pub name: Atom,
    pub files: Vec<String>,
    pub exports: Vec<FunctionName>,
    pub attributes: Vec<Attribute<'a>>,
    pub records: Vec<NativeRecord<'a>>,
    pub functions: Vec<(FunctionName, &'a Fun<'a>)>,
    pub names: Names,
}

#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    pub at: At,
    pub name: Atom,
    /// A list.
    pub value: Term<'a>,
}

pub struct NativeRecord<'a> {
    pub name: Atom,
    pub exported: bool,
    /// With their defaults.
    pub fields: Vec<(Atom, Option<Term<'a>>)>,
}

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub at: At,
    pub kind: Kind<'a>,
}

/// The operands of a node are evaluated from left to right.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Var(Var),
    Literal(Term<'a>),
    /// A function of the module.
    Function(FunctionName),
    Values(&'a [Expr<'a>]),
    /// At least one element, and the tail.
    List(&'a [Expr<'a>], &'a Expr<'a>),
    Tuple(&'a [Expr<'a>]),
    /// The base is known to be a map.
    Map(&'a Expr<'a>, &'a [Pair<'a>]),
    Record(&'a Record<'a>),
    Binary {
        segments: &'a [Segment<'a, Expr<'a>>],
        /// Nothing else refers to the first segment, which came from [`Primop::InitWritable`].
        appends_in_place: bool,
    },
    Fun(&'a Fun<'a>),
    /// The value, and then the body. With no variables, the value is ignored.
    Let(&'a [Var], &'a [Expr<'a>; 2]),
    LetRec(&'a LetRec<'a>),
    /// Some clause always matches.
    Case(&'a Expr<'a>, &'a [Clause<'a>]),
    Apply(&'a Expr<'a>, &'a [Expr<'a>]),
    /// The module and the function, and the arguments.
    Call(&'a [Expr<'a>; 2], &'a [Expr<'a>]),
    Primop(Primop, &'a [Expr<'a>]),
    Try(&'a Try<'a>),
    Catch(&'a Expr<'a>),
}

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub at: At,
    /// The key must be there already.
    pub exact: bool,
    pub key: Expr<'a>,
    pub value: Expr<'a>,
}

/// Builds or updates a native record.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub base: Option<Expr<'a>>,
    pub name: RecordName,
    pub fields: &'a [(Atom, Expr<'a>)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecordName {
    Local(Atom),
    Remote(Atom, Atom),
    Any,
}

#[derive(Clone, Copy)]
pub struct Fun<'a> {
    pub at: At,
    /// What stack traces call an anonymous function.
    pub id: Option<Var>,
    pub params: &'a [Var],
    pub body: Expr<'a>,
}

#[derive(Clone, Copy)]
pub struct LetRec<'a> {
    pub functions: &'a [(Var, &'a Fun<'a>)],
    pub body: Expr<'a>,
    /// The functions are only labels: applying one continues there, and its value is that of the whole.
    pub is_goto: bool,
}

#[derive(Clone, Copy)]
pub struct Try<'a> {
    pub protected: Expr<'a>,
    pub results: &'a [Var],
    pub body: Expr<'a>,
    /// The class, the reason and, outside guards, the raw stack trace.
    pub caught: &'a [Var],
    pub handler: Expr<'a>,
}

#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub at: At,
    pub patterns: &'a [Pattern<'a>],
    pub guard: Option<&'a Expr<'a>>,
    pub body: Expr<'a>,
}

/// Sizes and keys are guard expressions, and may use what the pattern has bound before them.
#[derive(Clone, Copy)]
pub enum Pattern<'a> {
    Any,
    Var(Var),
    Literal(Term<'a>),
    Cons(&'a [Pattern<'a>; 2]),
    Tuple(&'a [Pattern<'a>]),
    Map(&'a [(Expr<'a>, Pattern<'a>)]),
    Record(&'a (RecordName, &'a [(Atom, Pattern<'a>)])),
    Binary(&'a [Segment<'a, Pattern<'a>>]),
    Both(&'a [Pattern<'a>; 2]),
}

#[derive(Clone, Copy)]
pub struct Segment<'a, V> {
    pub at: At,
    /// Its place in the source, from 1, for error messages. 0 if it has none.
    pub number: u32,
    pub value: V,
    /// None for all of a bitstring, and for a character.
    pub size: Option<&'a Expr<'a>>,
    pub format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub kind: SegmentKind,
    /// 0 for a character.
    pub unit: u16,
    pub signed: bool,
    pub endian: Endian,
}

impl Format {
    pub const INTEGER: Format =
        Format { kind: SegmentKind::Integer, unit: 1, signed: false, endian: Endian::Big };
    pub const BITS: Format = Format { kind: SegmentKind::Binary, ..Format::INTEGER };
}

/// An enum whose variants are atoms.
macro_rules! named {
    ($(pub enum $type:ident { $($(#[$doc:meta])* $variant:ident $text:literal,)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $type { $($(#[$doc])* $variant,)* }

        impl $type {
            pub fn atom(self) -> Atom {
                match self { $($type::$variant => purlin_term::atom!($text),)* }
            }

            pub fn from_atom(atom: Atom) -> Option<$type> {
                match atom.text() { $($text => Some($type::$variant),)* _ => None }
            }
        }
    )*};
}

named! {
    pub enum SegmentKind {
        Integer "integer", Float "float", Binary "binary", Utf8 "utf8", Utf16 "utf16", Utf32 "utf32",
    }

    pub enum Endian {
        Big "big", Little "little", Native "native",
    }

    pub enum Primop {
        /// Raises an error. `{function_clause, Argument…}` is that of the function that it is in.
        MatchFail "match_fail",
        /// Takes a raw stack trace and a reason.
        Raise "raise",
        /// Takes a class, a reason and a raw stack trace.
        RawRaise "raw_raise",
        BuildStacktrace "build_stacktrace",
        InitWritable "bs_init_writable",
        /// Gives whether there is a message, and the message.
        PeekMessage "recv_peek_message",
        NextMessage "recv_next",
        RemoveMessage "remove_message",
        /// Gives whether the time ran out before a message came.
        WaitTimeout "recv_wait_timeout",
        NifStart "nif_start",
        /// Takes a record, its name and a field.
        RecordField "record_field",
        IsNativeRecord "is_native_record",
        IsRecordAccessible "is_record_accessible",
        ExecutableLine "executable_line",
    }
}

impl SegmentKind {
    pub fn is_character(self) -> bool {
        matches!(self, SegmentKind::Utf8 | SegmentKind::Utf16 | SegmentKind::Utf32)
    }
}

impl RecordName {
    /// From `name`, `{module, name}` or `[]`.
    pub fn from_term(term: Term<'_>) -> Option<RecordName> {
        let remote = || term.decode().map(|(module, name)| RecordName::Remote(module, name));
        term.as_atom().map(RecordName::Local).or_else(remote).or(term.is_nil().then_some(RecordName::Any))
    }

    pub fn term(self, heap: &purlin_term::Heap) -> Term<'_> {
        match self {
            RecordName::Local(name) => name.term(),
            RecordName::Remote(module, name) => heap.tuple(&[module.term(), name.term()]),
            RecordName::Any => Term::NIL,
        }
    }
}

impl<'a> Expr<'a> {
    pub fn new(at: At, kind: Kind<'a>) -> Expr<'a> {
        Expr { at, kind }
    }

    pub fn var(at: At, var: Var) -> Expr<'a> {
        Expr { at, kind: Kind::Var(var) }
    }

    pub fn literal(at: At, term: Term<'a>) -> Expr<'a> {
        Expr { at, kind: Kind::Literal(term) }
    }

    pub fn atom(at: At, atom: Atom) -> Expr<'a> {
        Expr::literal(at, atom.term())
    }

    pub fn as_var(&self) -> Option<Var> {
        if let Kind::Var(var) = self.kind { Some(var) } else { None }
    }

    pub fn as_literal(&self) -> Option<Term<'a>> {
        if let Kind::Literal(term) = self.kind { Some(term) } else { None }
    }

    pub fn as_atom(&self) -> Option<Atom> {
        self.as_literal()?.as_atom()
    }

    /// The expressions of a value list, or just this one.
    pub fn as_values(&self) -> &[Expr<'a>] {
        if let Kind::Values(values) = self.kind { values } else { std::slice::from_ref(self) }
    }

    /// A call whose module and function are known.
    pub fn as_call(&self) -> Option<(Atom, Atom, &'a [Expr<'a>])> {
        let Kind::Call([module, name], args) = self.kind else { return None };
        Some((module.as_atom()?, name.as_atom()?, args))
    }
}

impl Pattern<'_> {
    pub fn always_matches(&self) -> bool {
        match self {
            Pattern::Any | Pattern::Var(_) => true,
            Pattern::Both(both) => both.iter().all(Pattern::always_matches),
            _ => false,
        }
    }
}
