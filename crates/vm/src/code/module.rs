//! One version of a module.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use purlin_beamfile::{BeamFile, Operand};
use purlin_term::atom::AtomError;
use purlin_term::callable::Lambda;
use purlin_term::{Atom, Callable, Heap, LiteralArea, Term, external};

use super::Function;
use super::nif::Nifs;
use super::reroute;
use crate::native::{NativeCode, ShelfSlot};

#[derive(Debug)]
pub enum LoadError {
    File(purlin_beamfile::Error),
    CorruptLiteral,
    /// The atom table or the literal area is full.
    SystemLimit,
}

impl fmt::Display for LoadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            LoadError::File(error) => error.fmt(out),
            LoadError::CorruptLiteral => out.write_str("corrupt LitT chunk: a literal is not a valid term"),
            LoadError::SystemLimit => out.write_str("there is no room for the module's atoms or literals"),
        }
    }
}

impl std::error::Error for LoadError {}

impl From<AtomError> for LoadError {
    fn from(_: AtomError) -> Self {
        LoadError::SystemLimit
    }
}

/// A native record that a module defines.
#[derive(Clone, Copy)]
pub struct RecordType {
    /// What its values share: `{Module, Name, IsExported, Field...}`.
    pub definition: Term<'static>,
    /// For each field, `{Default}` or nil.
    pub defaults: &'static [Term<'static>],
}

pub struct Module {
    pub name: Atom,
    /// Tells versions apart in raw stack traces, which may outlive them.
    pub(crate) serial: u32,
    pub file: BeamFile,
    /// By index in the file.
    pub atoms: Vec<Atom>,
    pub functions: Vec<Function>,
    /// Each with an index into `functions`.
    pub exports: Vec<(&'static Callable, usize)>,
    /// By index in the file, each with an index into `functions`.
    pub lambdas: Vec<(&'static Callable, usize)>,
    pub nifs: Nifs,
    /// `{Literals, Records, Files}`, all tuples.
    literals: LiteralArea,
    /// Kept until the module is purged, because frames of superseded code may be on stacks.
    /// Nothing is added after that, when this is `None`.
    pub(crate) native: Mutex<Option<Vec<NativeCode>>>,
    pub(crate) shelf: ShelfSlot,
    pub(super) this: Weak<Module>,
}

impl Module {
    /// Checks a .beam file and makes it ready to be loaded.
    pub fn prepare(bytes: &[u8]) -> Result<Arc<Module>, LoadError> {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let mut file = BeamFile::parse(bytes).map_err(LoadError::File)?;
        let atoms = file.atoms.iter().map(|text| Atom::new(text)).collect::<Result<Vec<_>, _>>()?;
        let name = atoms[1];
        let literals = literal_area(&file, &atoms)?;
        file.literals = Vec::new();
        let is_term = |bytes: &[u8]| {
            bytes.is_empty() || external::decode(&Heap::new(), bytes, Default::default()).is_ok()
        };
        if !is_term(&file.attributes) {
            let (chunk, cause) = ("Attr", "it is not a valid term");
            return Err(LoadError::File(purlin_beamfile::Error::Corrupt { chunk, cause }));
        }

        let function_at = |label| file.function_of_label(label).expect("the file's labels were checked");
        let exports = (file.exports.iter())
            .map(|export| {
                (reroute::export(name, atoms[export.name as usize], export.arity), function_at(export.label))
            })
            .collect();
        let lambdas: Vec<_> = (file.lambdas.iter())
            .map(|lambda| {
                let (index, old_uniq, captured) = (lambda.index, lambda.old_uniq, lambda.free_count);
                let identity = Lambda { module_md5: file.md5, index, old_uniq, captured };
                (Callable::lambda(name, identity, lambda.arity - captured), function_at(lambda.label))
            })
            .collect();

        Ok(Arc::new_cyclic(|this: &Weak<Module>| {
            let mut functions: Vec<_> = (file.functions.iter().zip(0..))
                .map(|(info, index)| {
                    Function::new(this.as_ptr(), index, atoms[info.name as usize], info.arity)
                })
                .collect();
            for &(callable, index) in &lambdas {
                functions[index].captured = Some(callable.captured() as u32);
            }
            let (serial, native) = (SERIAL.fetch_add(1, Ordering::Relaxed), Mutex::new(Some(Vec::new())));
            Module {
                name,
                serial,
                nifs: Nifs::new(&file),
                file,
                atoms,
                functions,
                exports,
                lambdas,
                literals,
                native,
                shelf: ShelfSlot::default(),
                this: this.clone(),
            }
        }))
    }

    fn table(&self, index: usize) -> &'static [Term<'static>] {
        self.literals.get().as_tuple().and_then(|tables| tables[index].as_tuple()).unwrap_or_default()
    }

    /// The value of an operand that is a literal, a number, an atom or nil.
    pub fn constant<'a>(&self, heap: &'a Heap, operand: &Operand) -> Term<'a> {
        match operand {
            Operand::Literal(index) => self.table(0)[*index as usize],
            other => plain_constant(heap, &self.atoms, other),
        }
    }

    /// `{file, Name}` and the line, for the operand of a `line` instruction. Only a process may hold the term.
    pub(crate) fn place(&self, index: u32) -> Option<(Term<'static>, u32)> {
        let &(file, line) = self.file.lines.items.get(index.checked_sub(1)? as usize)?;
        Some((*self.table(2).get(file as usize)?, line))
    }

    pub fn record(&self, name: Atom) -> Option<RecordType> {
        let index = self.file.records.iter().position(|record| self.atoms[record.name as usize] == name)?;
        let (definition, defaults) = self.table(1)[index].decode()?;
        Some(RecordType { definition, defaults })
    }

    /// The literals of the module, or with a function those that its translation has added.
    pub fn literal_area(&self, function: Option<u32>) -> Option<&LiteralArea> {
        function.map_or(Some(&self.literals), |index| {
            self.functions.get(index as usize)?.code().own_literals.as_ref()
        })
    }

    /// The function that a fun of this module runs.
    pub fn function_of_lambda(&self, callable: &Callable) -> Option<&Function> {
        self.lambdas
            .iter()
            .find(|lambda| std::ptr::eq(lambda.0, callable))
            .map(|lambda| &self.functions[lambda.1])
    }
}

fn literal_area(file: &BeamFile, atoms: &[Atom]) -> Result<LiteralArea, LoadError> {
    let heap = Heap::with_capacity(file.literals.iter().map(Vec::len).sum());
    let decode =
        |bytes: &Vec<u8>| external::decode(&heap, bytes, Default::default()).ok().map(|decoded| decoded.0);
    let literals =
        file.literals.iter().map(decode).collect::<Option<Vec<_>>>().ok_or(LoadError::CorruptLiteral)?;
    let records = file.records.iter().map(|record| {
        let fields: Vec<_> = record.fields.iter().map(|field| atoms[field.name as usize]).collect();
        let defaults = record.fields.iter().map(|field| match &field.default {
            None => Term::NIL,
            Some(Operand::Literal(index)) => heap.tuple(&[literals[*index as usize]]),
            Some(other) => heap.tuple(&[plain_constant(&heap, atoms, other)]),
        });
        let defaults = heap.tuple_from(fields.len(), defaults);
        heap.make((
            heap.record_definition(atoms[1], atoms[record.name as usize], record.exported, &fields),
            defaults,
        ))
    });
    let files = file.lines.files.iter().map(|name| heap.make((purlin_term::atom!("file"), &name[..])));
    let files = heap.tuple_from(file.lines.files.len(), files);
    let tables = (heap.tuple(&literals), heap.tuple_from(file.records.len(), records), files);
    LiteralArea::new(heap.make(tables)).ok_or(LoadError::SystemLimit)
}

/// The value of an operand that is a number, an atom or nil.
fn plain_constant<'a>(heap: &'a Heap, atoms: &[Atom], operand: &Operand) -> Term<'a> {
    match operand {
        Operand::Unsigned(value) => heap.make(*value),
        Operand::Integer(value) => heap.make(*value),
        Operand::BigInteger(bytes) => {
            purlin_term::bits::segment::read_integer(heap, bytes[..].into(), true, false)
        }
        Operand::Atom(index) => atoms[*index as usize].term(),
        _ => Term::NIL,
    }
}
