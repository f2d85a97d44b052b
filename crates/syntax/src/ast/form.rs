//! Forms: what a module is a sequence of.

use purlin_term::Atom;

use super::{Anno, Clause, Constant, Expr, Name, Type};

#[derive(Clone, Debug)]
pub struct Form {
    pub anno: Anno,
    pub kind: FormKind,
}

#[derive(Clone, Debug)]
pub enum FormKind {
    Module(Atom),
    /// The forms that follow come from this file, starting at this line.
    File(String, u32),
    Export(Vec<FunctionName>),
    Import(Atom, Vec<FunctionName>),
    /// `-export_record([name])`.
    ExportRecord(Vec<Atom>),
    /// `-import_record(module, [name])`.
    ImportRecord(Atom, Vec<Atom>),
    Record(RecordDefinition),
    Type(Box<TypeDefinition>),
    Spec(Spec),
    /// Any other attribute, such as `compile`, `on_load`, `nifs`, `export_type` or `doc`.
    /// In its value, `name/1` has become `{name, 1}`.
    Attribute(Atom, Constant),
    Function(Function),
    /// `{Location, Module, Description}` for a form that could not be read. Lint reports it.
    Error(Constant),
    /// The same for `-warning`.
    Warning(Constant),
    Eof,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionName {
    pub name: Atom,
    pub arity: u32,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: FunctionName,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub struct RecordDefinition {
    pub name: Atom,
    /// `-record #name{…}`, as opposed to a tuple record.
    pub native: bool,
    pub fields: Vec<FieldDefinition>,
}

#[derive(Clone, Debug)]
pub struct FieldDefinition {
    pub anno: Anno,
    pub name: Name,
    pub default: Option<Expr>,
    pub declared_type: Option<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Transparent,
    Opaque,
    Nominal,
}

/// `-type`, `-opaque` or `-nominal`.
#[derive(Clone, Debug)]
pub struct TypeDefinition {
    pub visibility: Visibility,
    pub name: Atom,
    pub parameters: Vec<Name>,
    pub body: Type,
}

/// `-spec` or `-callback`.
#[derive(Clone, Debug)]
pub struct Spec {
    pub callback: bool,
    pub module: Option<Atom>,
    pub function: FunctionName,
    pub signatures: Vec<Type>,
}
