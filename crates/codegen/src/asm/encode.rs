//! Assembly to a `.beam` file.

use std::hash::Hash;

use foldhash::HashMap;
use purlin_beamfile::write::{ChunkId, Module};
use purlin_beamfile::{Export, Import, Lambda, Opcode, Operand, RecordDefinition, RecordField, Type};
use purlin_core::At;
use purlin_term::external::{EncodeOptions, encode};
use purlin_term::{Atom, Heap, Term, atom};

use super::{Arg, Assembly, ENTRY, Function, Register};
use crate::ir::{Literal, RoutineId};

/// What a file holds besides the code.
#[derive(Clone, Copy, Default)]
pub struct Container<'c> {
    /// Such as `CInf`, `Dbgi`, `Docs` and `Meta`.
    pub chunks: &'c [(ChunkId, Vec<u8>)],
    /// Leaves out all that the loader can do without.
    pub slim: bool,
    pub no_line_info: bool,
    pub force_line_counters: bool,
}

/// Numbers things in the order that they are first seen.
struct Table<K>(HashMap<K, u32>);

impl<K> Default for Table<K> {
    fn default() -> Self {
        Table(HashMap::default())
    }
}

impl<K: Hash + Eq> Table<K> {
    fn index(&mut self, key: K, add: impl FnOnce(&K)) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(key).or_insert_with_key(|key| {
            add(key);
            next
        })
    }
}

struct Encoder<'a, 'e> {
    assembly: &'e Assembly<'a, 'e>,
    container: Container<'e>,
    out: Module<'static>,
    atoms: Table<Atom>,
    imports: Table<(Atom, Atom, u32)>,
    lambdas: Table<RoutineId>,
    literals: Table<Vec<u8>>,
    /// Saves encoding a large literal for each of its uses.
    seen_literals: HashMap<Literal<'a>, u32>,
    strings: HashMap<&'a [u8], usize>,
    files: Table<&'e str>,
    lines: Table<(u32, u32)>,
    types: Table<Type>,
}

fn external(term: Term<'_>) -> Vec<u8> {
    encode(term, EncodeOptions { deterministic: true, ..EncodeOptions::default() })
        .expect("a literal is under 4 GB")
}

impl Assembly<'_, '_> {
    pub fn to_beam(&self, container: Container<'_>) -> Vec<u8> {
        let default_file = format!("{}.erl", self.name.text());
        let mut it = Encoder {
            assembly: self,
            container,
            out: Module::default(),
            atoms: Table::default(),
            imports: Table::default(),
            lambdas: Table::default(),
            literals: Table::default(),
            seen_literals: HashMap::default(),
            strings: HashMap::default(),
            files: Table::default(),
            lines: Table::default(),
            types: Table::default(),
        };
        it.atom(self.name);
        it.file(&default_file);
        it.type_index(Type::ANY);
        it.out.lines.forces_line_counters = container.force_line_counters;
        for (id, function) in self.functions.iter().enumerate() {
            function.iter().for_each(|function| it.function(function, self.on_load == Some(id)));
        }
        it.records();
        it.out.to_bytes(|md5| self.attribute_chunk(md5), container.chunks, container.slim)
    }

    fn attribute_chunk(&self, md5: [u8; 16]) -> Vec<u8> {
        let heap = Heap::new();
        let md5 = u128::from_be_bytes(md5);
        let version =
            (atom!("vsn"), heap.list([heap.integer_from_words(false, &[md5 as u64, (md5 >> 64) as u64])]));
        let version = self.attributes.iter().all(|&(name, _)| name != version.0).then_some(version);
        let kept = self.attributes.iter().copied().filter(|&(name, _)| name != atom!("on_load"));
        external(
            heap.list(version.into_iter().chain(kept).map(|(name, value)| heap.tuple(&[name.term(), value]))),
        )
    }
}

impl<'a, 'e> Encoder<'a, 'e> {
    fn atom(&mut self, atom: Atom) -> u32 {
        1 + self.atoms.index(atom, |atom| self.out.atoms.push(atom.text()))
    }

    fn file(&mut self, file: &'e str) -> u32 {
        self.files.index(file, |&file| self.out.lines.files.push(file.into()))
    }

    fn type_index(&mut self, known: Type) -> u32 {
        self.types.index(known, |&known| self.out.types.push(known))
    }

    fn line(&mut self, at: At) -> u32 {
        let Some((file, line)) = self.assembly.location(at).filter(|_| !self.container.no_line_info) else {
            return 0;
        };
        let file = self.file(file);
        1 + self.lines.index((file, line), |&item| self.out.lines.items.push(item))
    }

    fn term(&mut self, term: Term<'a>) -> Operand {
        match term {
            _ if term.is_nil() => Operand::Nil,
            _ if let Some(atom) = term.as_atom() => Operand::Atom(self.atom(atom)),
            _ if let Some(value) = term.as_small() => Operand::Integer(value),
            _ => Operand::Literal(*self.seen_literals.entry(Literal(term)).or_insert_with(|| {
                self.literals.index(external(term), |bytes| self.out.literals.push(bytes.clone()))
            })),
        }
    }

    fn function(&mut self, function: &Function<'a>, is_on_load: bool) {
        let label = function.label_base + ENTRY;
        let entry = Export { name: self.atom(function.name.name), arity: function.name.arity, label };
        if function.is_exported {
            self.out.exports.push(entry)
        } else {
            self.out.locals.push(entry)
        }
        let mut line = None;
        for instruction in &function.code {
            // A line holds for all the code up to the next, whichever way that is reached.
            if let Some(&Arg::Line(at)) = instruction.args.first()
                && line.replace((at.file, at.line)) == Some((at.file, at.line))
                && instruction.opcode == Opcode::Line
            {
                continue;
            }
            self.out.code.opcode(instruction.opcode);
            self.out.lines.has_executable_lines |= instruction.opcode == Opcode::ExecutableLine;
            match instruction.args[..] {
                [Arg::Label(label)] if instruction.opcode == Opcode::Label => {
                    self.out.code.operand(&Operand::Unsigned((function.label_base + label).into()));
                    if is_on_load && label == ENTRY {
                        self.out.code.opcode(Opcode::OnLoad);
                    }
                }
                _ => instruction.args.iter().for_each(|arg| self.arg(arg, function.label_base)),
            }
        }
    }

    fn arg(&mut self, arg: &Arg<'a>, label_base: u32) {
        let register = |register, known| match register {
            Register::X(number) => Operand::X(number, known),
            Register::Y(number) => Operand::Y(number, known),
        };
        let index = |index: u32| Operand::Unsigned(index.into());
        let operand = match *arg {
            Arg::Unsigned(value) => Operand::Unsigned(value),
            Arg::Register(it) => register(it, None),
            Arg::Typed(it, known) => register(it, Some(self.type_index(known))),
            Arg::Float(number) => Operand::FloatRegister(number),
            Arg::Label(0) => Operand::Label(0),
            Arg::Label(label) => Operand::Label(label_base + label),
            Arg::Term(term) => self.term(term),
            Arg::Import(module, name, arity) => {
                let import = Import { module: self.atom(module), function: self.atom(name), arity };
                index(self.imports.index((module, name, arity), |_| self.out.imports.push(import)))
            }
            Arg::Entry(id) => Operand::Label(self.assembly.function(id).label_base + ENTRY),
            Arg::Lambda(id) => {
                let function = self.assembly.function(id);
                let lambda = Lambda {
                    name: self.atom(function.name.name),
                    arity: function.name.arity,
                    label: function.label_base + ENTRY,
                    index: self.out.lambdas.len() as u32,
                    free_count: function.captured,
                    old_uniq: 0,
                };
                index(self.lambdas.index(id, |_| self.out.lambdas.push(lambda)))
            }
            Arg::List(ref elements) => {
                self.out.code.list(elements.len());
                return elements.iter().for_each(|element| self.arg(element, label_base));
            }
            Arg::Alloc { words, floats: 0, funs: 0 } => index(words),
            Arg::Alloc { words, floats, funs } => Operand::Alloc { words, floats, funs },
            Arg::String(bytes) => Operand::Unsigned(*self.strings.entry(bytes).or_insert_with(|| {
                self.out.strings.extend(bytes);
                self.out.strings.len() - bytes.len()
            }) as u64),
            Arg::Line(at) => index(self.line(at)),
            Arg::Flags(flags) => {
                let bits = [(atom!("little"), 2), (atom!("signed"), 4), (atom!("native"), 16)];
                index(
                    bits.into_iter()
                        .filter(|&(name, _)| flags.cells().any(|flag| flag == name))
                        .map(|it| it.1)
                        .sum(),
                )
            }
            Arg::Frame(..) => unreachable!("frames have their sizes by now"),
        };
        self.out.code.operand(&operand);
    }

    fn records(&mut self) {
        for record in self.assembly.records {
            self.out.booleans = [atom::FALSE, atom::TRUE].map(|atom| self.atom(atom));
            let name = self.atom(record.name);
            let field = |&(name, default): &(Atom, Option<Term<'a>>)| RecordField {
                name: self.atom(name),
                default: default.map(|term| self.term(term)),
            };
            let fields = record.fields.iter().map(field).collect();
            self.out.records.push(RecordDefinition { name, exported: record.exported, fields });
        }
    }
}
