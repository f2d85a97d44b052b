//! Relocatable code as the compiler delivers it, and linking it into the running node.

use std::sync::Arc;

use purlin_term::callable::CallableName;
use purlin_term::{Callable, Term};

use super::{Effort, Executable, Layout, Site, SourceMap, StateTable};
use crate::Bif;
use crate::code::{Function, Module};

/// Something whose value differs from one run to the next.
#[derive(Clone, Copy)]
pub enum Symbol {
    /// An atom or a literal.
    Term(Term<'static>),
    Callable(&'static Callable),
    Function(&'static Function),
    Bif(&'static Bif),
    /// The machine code of a BIF.
    BifEntry(&'static Bif),
    /// See `atom::hash_table_address`.
    AtomHashes,
    /// One of the back end's stubs, by its number.
    Stub(u8),
}

impl Symbol {
    /// What it stands for in this run, given the addresses of the stubs.
    pub fn value(self, stubs: &[usize]) -> usize {
        match self {
            Symbol::Term(term) => term.word() as usize,
            Symbol::Callable(callable) => std::ptr::from_ref(callable) as usize,
            Symbol::Function(function) => std::ptr::from_ref(function) as usize,
            Symbol::Bif(bif) => std::ptr::from_ref(bif) as usize,
            Symbol::BifEntry(bif) => bif.entry as usize,
            Symbol::AtomHashes => purlin_term::atom::hash_table_address(),
            Symbol::Stub(number) => stubs[number as usize],
        }
    }
}

impl std::fmt::Debug for Symbol {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Symbol::Term(term) => write!(out, "{term}"),
            Symbol::Callable(Callable { module, name, arity, .. }) => match name {
                CallableName::Export(name) => write!(out, "{module}:{name}/{arity}"),
                CallableName::Lambda(lambda) => write!(out, "fun {} of {module}", lambda.index),
            },
            Symbol::Function(function) => write!(out, "{function}"),
            Symbol::Bif(bif) | Symbol::BifEntry(bif) if bif.is_internal() => out.write_str(bif.name),
            Symbol::Bif(bif) | Symbol::BifEntry(bif) => {
                write!(out, "{}:{}/{}", bif.module, bif.name, bif.arity)
            }
            Symbol::AtomHashes => out.write_str("atom hashes"),
            Symbol::Stub(number) => write!(out, "stub {number}"),
        }
    }
}

macro_rules! symbol_conversions {
    ($($variant:ident($type:ty))*) => {$(
        impl From<$type> for Symbol {
            fn from(value: $type) -> Symbol {
                Symbol::$variant(value)
            }
        }

        impl TryFrom<Symbol> for $type {
            type Error = ();

            fn try_from(symbol: Symbol) -> Result<$type, ()> {
                if let Symbol::$variant(value) = symbol { Ok(value) } else { Err(()) }
            }
        }
    )*};
}

symbol_conversions!(Term(Term<'static>) Callable(&'static Callable) Function(&'static Function) Bif(&'static Bif));

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum RelocationKind {
    Absolute64,
    Absolute32,
    /// From the end of the four bytes.
    Relative32,
}

pub struct Relocation {
    pub offset: usize,
    pub kind: RelocationKind,
    pub symbol: Symbol,
}

/// One compiled function.
pub struct Artifact {
    pub effort: Effort,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub entry: usize,
    /// The entry that takes a fun after the arguments, and unpacks it.
    pub fun_entry: usize,
    pub frame_words: usize,
    /// By the offset of the return address. No two are within eight bytes.
    pub sites: Vec<(usize, Site)>,
    pub states: StateTable,
    pub source: SourceMap,
    /// The other modules whose functions or literals the code refers to.
    pub inlined: Vec<Arc<Module>>,
}

/// A linked artifact. Dropping it frees the code.
pub(crate) struct NativeCode {
    pub entry: usize,
    pub fun_entry: usize,
    pub frame_words: usize,
    _memory: Executable,
    _layout: Box<Layout>,
    pub sites: Vec<(usize, Site)>,
    pub inlined: Vec<Arc<Module>>,
}

impl Artifact {
    /// `None` if the memory for code is used up.
    pub(crate) fn link(self, stubs: &[usize]) -> Option<NativeCode> {
        let Artifact {
            mut bytes,
            relocations,
            entry,
            fun_entry,
            frame_words,
            mut sites,
            states,
            inlined,
            source,
            effort,
        } = self;
        let states = Arc::new(states);
        sites.shrink_to_fit();
        sites.iter_mut().for_each(|(_, site)| site.state.link(&states));
        let memory = Executable::reserve(bytes.len()).ok()?;
        let start = memory.address();
        for Relocation { offset, kind, symbol } in relocations {
            let value = symbol.value(stubs);
            let (value, width) = match kind {
                RelocationKind::Absolute64 => (value, 8),
                RelocationKind::Absolute32 => (value, 4),
                RelocationKind::Relative32 => (value.wrapping_sub(start + offset + 4), 4),
            };
            bytes[offset..offset + width].copy_from_slice(&value.to_le_bytes()[..width]);
        }
        memory.write(&bytes).ok()?;
        sites.iter().for_each(|(offset, site)| memory.register(*offset, site));
        let layout = Box::new(Layout { start, frame_words, is_optimized: effort.speculate, source });
        memory.describe(&layout);
        Some(NativeCode {
            entry: start + entry,
            fun_entry: start + fun_entry,
            frame_words,
            _memory: memory,
            _layout: layout,
            sites,
            inlined,
        })
    }
}
