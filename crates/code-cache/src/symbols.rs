//! Names for what differs from one run to the next.

use std::collections::HashMap;
use std::sync::Arc;

use purlin_term::callable::{CallableName, Lambda};
use purlin_term::{Atom, Callable, Term};
use purlin_vm::Bif;
use purlin_vm::code::{Function, Module};
use purlin_vm::native::Symbol;
use serde::{Deserialize, Serialize};

/// Modules go by their index in an entry's list, which starts with the function's own.
#[derive(Serialize, Deserialize)]
pub enum Name<'a> {
    Atom(&'a str),
    Immediate(u64),
    Literal {
        module: usize,
        function: Option<u32>,
        offset: usize,
    },
    Export {
        module: &'a str,
        name: &'a str,
        arity: u32,
    },
    Lambda {
        module: &'a str,
        md5: [u8; 16],
        index: u32,
        old_uniq: u32,
        captured: u32,
        arity: u32,
    },
    Function {
        module: usize,
        index: u32,
    },
    /// By its distance from the table of BIFs, which is fixed within a build.
    Bif {
        distance: isize,
        is_entry: bool,
    },
    AtomHashes,
    Stub(u8),
}

fn bif_table() -> isize {
    Bif::all().as_ptr() as isize
}

/// Gives each symbol of an entry an index.
pub struct Namer<'a> {
    modules: &'a [Arc<Module>],
    indexes: HashMap<(std::mem::Discriminant<Symbol>, usize), u32>,
    pub names: Vec<Name<'static>>,
}

impl<'a> Namer<'a> {
    pub fn new(modules: &'a [Arc<Module>]) -> Namer<'a> {
        Namer { modules, indexes: HashMap::new(), names: Vec::new() }
    }

    pub fn index(&mut self, symbol: Symbol) -> Option<u32> {
        let value = match symbol {
            Symbol::Stub(number) => number.into(),
            _ => symbol.value(&[]),
        };
        let key = (std::mem::discriminant(&symbol), value);
        if !self.indexes.contains_key(&key) {
            self.names.push(self.name(symbol)?);
        }
        Some(*self.indexes.entry(key).or_insert(self.names.len() as u32 - 1))
    }

    fn name(&self, symbol: Symbol) -> Option<Name<'static>> {
        let distance = |bif: &Bif| std::ptr::from_ref(bif) as isize - bif_table();
        Some(match symbol {
            Symbol::Term(term) if let Some(atom) = term.as_atom() => Name::Atom(atom.text()),
            Symbol::Term(term) if term.is_immediate() => Name::Immediate(term.word()),
            Symbol::Term(term) => self.literal(term)?,
            Symbol::Callable(&Callable { module, arity, name, .. }) => match (module.text(), name) {
                (module, CallableName::Export(name)) => Name::Export { module, name: name.text(), arity },
                (module, CallableName::Lambda(Lambda { module_md5: md5, index, old_uniq, captured })) => {
                    Name::Lambda { module, md5, index, old_uniq, captured, arity }
                }
            },
            Symbol::Function(function) => {
                let module =
                    self.modules.iter().position(|module| std::ptr::eq(&**module, function.module()))?;
                Name::Function { module, index: function.index }
            }
            Symbol::Bif(bif) => Name::Bif { distance: distance(bif), is_entry: false },
            Symbol::BifEntry(bif) => Name::Bif { distance: distance(bif), is_entry: true },
            Symbol::AtomHashes => Name::AtomHashes,
            Symbol::Stub(number) => Name::Stub(number),
        })
    }

    fn literal(&self, term: Term<'_>) -> Option<Name<'static>> {
        self.modules.iter().enumerate().find_map(|(module, owner)| {
            let translated = owner.functions.iter().filter(|function| function.has_code());
            [None].into_iter().chain(translated.map(|function| Some(function.index))).find_map(|function| {
                Some(Name::Literal {
                    module,
                    function,
                    offset: owner.literal_area(function)?.offset_of(term)?,
                })
            })
        })
    }
}

impl Name<'_> {
    /// `None` if the atom table is full.
    ///
    /// # Safety
    /// This build gave the name, with modules of the same keys. The symbol is used only while they are held.
    pub unsafe fn resolve(&self, modules: &[Arc<Module>]) -> Option<Symbol> {
        let atom = |text: &str| Atom::new(text).ok();
        // SAFETY: the caller's promise.
        Some(unsafe {
            match *self {
                Name::Atom(text) => Symbol::Term(atom(text)?.term()),
                Name::Immediate(word) => Symbol::Term(Term::from_word(word)),
                Name::Literal { module, function, offset } => {
                    Symbol::Term(modules[module].literal_area(function)?.at(offset)?)
                }
                Name::Export { module, name, arity } => {
                    Symbol::Callable(Callable::export(atom(module)?, atom(name)?, arity))
                }
                Name::Lambda { module, md5, index, old_uniq, captured, arity } => {
                    let lambda = Lambda { module_md5: md5, index, old_uniq, captured };
                    Symbol::Callable(Callable::lambda(atom(module)?, lambda, arity))
                }
                Name::Function { module, index } => Symbol::Function(&*std::ptr::from_ref::<Function>(
                    &modules[module].functions[index as usize],
                )),
                Name::Bif { distance, is_entry } => {
                    let bif = &*((bif_table() + distance) as *const Bif);
                    if is_entry { Symbol::BifEntry(bif) } else { Symbol::Bif(bif) }
                }
                Name::AtomHashes => Symbol::AtomHashes,
                Name::Stub(number) => Symbol::Stub(number),
            }
        })
    }
}
