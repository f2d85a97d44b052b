//! BEAM instructions whose operands are not yet indices into tables.

mod encode;
mod peephole;
mod text;

use purlin_beamfile::{Opcode, Type};
use purlin_core::{At, FunctionName, NativeRecord};
use purlin_term::{Atom, Term};

pub use encode::Container;
pub use peephole::tidy;

use crate::fact::Fact;
use crate::ir::RoutineId;

/// The labels of a function count from here. 0 is none.
pub const FUNC_INFO: u32 = 1;
pub const ENTRY: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    X(u32),
    Y(u32),
}

#[derive(Clone, Debug)]
pub enum Arg<'a> {
    Unsigned(u64),
    Register(Register),
    Typed(Register, Type),
    Float(u32),
    Label(u32),
    Term(Term<'a>),
    Import(Atom, Atom, u32),
    /// A routine's entry label.
    Entry(RoutineId),
    Lambda(RoutineId),
    List(Vec<Arg<'a>>),
    Alloc {
        words: u32,
        floats: u32,
        funs: u32,
    },
    String(&'a [u8]),
    Line(At),
    /// How to read a segment: a list of atoms.
    Flags(Term<'a>),
    /// Stands for something that depends on the size of a frame, until that is known.
    Frame(u32, FramePart),
}

#[derive(Clone, Debug)]
pub enum FramePart {
    Size,
    /// The slot for a `try` inside this many others.
    Tag(u32),
    /// All slots but these.
    Except(Vec<u32>),
}

#[derive(Clone, Debug)]
pub struct Instruction<'a> {
    pub opcode: Opcode,
    pub args: Vec<Arg<'a>>,
}

pub struct Function<'a> {
    pub name: FunctionName,
    pub captured: u32,
    pub is_exported: bool,
    pub params: Vec<Fact>,
    pub result: Fact,
    pub accepts_context: Option<usize>,
    /// Its labels are numbered without gaps.
    pub code: Vec<Instruction<'a>>,
    /// What to add to a label to number it within the module.
    pub label_base: u32,
}

/// A module as BEAM instructions.
pub struct Assembly<'a, 'm> {
    pub(crate) name: Atom,
    pub(crate) files: &'m [String],
    /// By routine. Those that nothing uses are missing.
    pub(crate) functions: Vec<Option<Function<'a>>>,
    pub(crate) labels: u32,
    pub(crate) on_load: Option<RoutineId>,
    /// As `module_info(attributes)` gives them, but with `on_load` and without the default `vsn`.
    pub(crate) attributes: Vec<(Atom, Term<'a>)>,
    pub(crate) records: &'m [NativeRecord<'a>],
}

impl<'a> Assembly<'a, '_> {
    fn function(&self, id: RoutineId) -> &Function<'a> {
        self.functions[id].as_ref().expect("what code refers to is kept")
    }

    /// The file and line, if there is one.
    fn location(&self, at: At) -> Option<(&str, u32)> {
        self.files.get(usize::from(at.file)).filter(|_| at.line > 0).map(|file| (&file[..], at.line))
    }
}

impl Arg<'_> {
    pub fn count(count: impl TryInto<u64>) -> Self {
        Arg::Unsigned(count.try_into().unwrap_or(0))
    }

    pub fn atom(atom: Atom) -> Self {
        Arg::Term(atom.term())
    }

    fn as_register(&self) -> Option<Register> {
        if let Arg::Register(register) | Arg::Typed(register, _) = *self { Some(register) } else { None }
    }

    fn as_label(&self) -> Option<u32> {
        if let Arg::Label(label) = *self { Some(label) } else { None }
    }
}

impl From<Register> for Arg<'_> {
    fn from(register: Register) -> Self {
        Arg::Register(register)
    }
}
