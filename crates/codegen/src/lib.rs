//! Compiles Core Erlang to BEAM code. This crate does no I/O.
//!
//! ```text
//! Core ─ build ─ SSA ─ passes ─ emit ─ asm ─┬─ .beam
//!                                           └─ .S
//! ```

mod asm;
mod build;
mod emit;
mod fact;
mod ir;
mod passes;

use std::fmt::{Display, Formatter};

use foldhash::{HashMap, HashSet};
use purlin_core::{Arena, FunctionName, Module};
use purlin_term::{Atom, Term, atom};

pub use asm::{Assembly, Container};

/// Attributes that are for the compiler and for tools that read source, so a loaded module does not have them.
const SOURCE_ATTRIBUTES: [&str; 11] = [
    "type",
    "opaque",
    "export_type",
    "spec",
    "callback",
    "optional_callbacks",
    "record",
    "native_record",
    "export_record",
    "file",
    "compile",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The Core of this function breaks a rule.
    Malformed(FunctionName, &'static str),
    /// A fun's arguments and free variables are more than 255.
    TooManyArguments(FunctionName),
    /// More than about a thousand values are needed at once.
    TooManyRegisters(FunctionName),
}

impl Display for Error {
    fn fmt(&self, out: &mut Formatter<'_>) -> std::fmt::Result {
        let (function, problem) = match *self {
            Error::Malformed(function, problem) => (function, problem),
            Error::TooManyArguments(function) => {
                (function, "it has more than 255 arguments and free variables")
            }
            Error::TooManyRegisters(function) => (function, "it needs more than 1023 values at once"),
        };
        write!(out, "cannot compile {}/{}: {problem}", function.name, function.arity)
    }
}

impl std::error::Error for Error {}

pub fn generate<'a, 'm>(arena: &'a Arena, module: &'m Module<'a>) -> Result<Assembly<'a, 'm>, Error> {
    let mut routines = build::routines(arena, module)?;
    let ids: HashMap<_, _> = module.functions.iter().enumerate().map(|(id, &(name, _))| (name, id)).collect();
    let find = |name| ids.get(&name).copied().ok_or(Error::Malformed(name, "it is not defined"));
    let exported: HashSet<_> = module.exports.iter().map(|&name| find(name)).collect::<Result<_, _>>()?;
    let on_load = module.attributes.iter().filter(|attribute| attribute.name == atom!("on_load"));
    let on_load = on_load.flat_map(|attribute| attribute.value.cells()).find_map(Term::decode::<(Atom, u32)>);
    let on_load = on_load.map(|(name, arity)| find(FunctionName { name, arity })).transpose()?;
    let is_root = |&id: &usize| exported.contains(&id) || on_load == Some(id) || routines[id].is_nif;
    let roots: Vec<_> = (0..routines.len()).filter(is_root).collect();
    let is_used = passes::optimize(arena, &mut routines, &roots);
    let (mut functions, mut labels) = (Vec::new(), 0);
    for (id, routine) in routines.into_iter().enumerate() {
        let emitted = is_used[id].then(|| emit::function(&arena.heap, module.name, &routine)).transpose()?;
        functions.push(emitted.map(|(code, count)| {
            labels += count;
            asm::Function {
                name: routine.name,
                captured: routine.captured,
                is_exported: exported.contains(&id),
                params: routine.params,
                result: routine.result,
                accepts_context: routine.accepts_context,
                code,
                label_base: labels - count,
            }
        }));
    }
    let kept =
        module.attributes.iter().filter(|attribute| !SOURCE_ATTRIBUTES.contains(&attribute.name.text()));
    let attributes = kept.map(|attribute| (attribute.name, attribute.value)).collect();
    Ok(Assembly {
        name: module.name,
        files: &module.files,
        functions,
        labels,
        on_load,
        attributes,
        records: &module.records,
    })
}
