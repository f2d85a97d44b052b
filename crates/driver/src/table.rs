//! Calls a function of a .beam file without a VM, if all it does is match its arguments and give a constant.
//! That serves `behaviour_info/1` and OTP's list of deprecations.

use foldhash::HashMap;
use purlin_beamfile::{BeamFile, Instruction, Opcode, Operand};
use purlin_syntax::ast::Constant;
use purlin_term::external::{DecodeOptions, decode};
use purlin_term::{Atom, Heap, Term, order};

pub struct Table {
    code: Vec<Instruction>,
    labels: HashMap<u32, usize>,
    entry: u32,
    atoms: Vec<Atom>,
    literals: HashMap<u32, Constant>,
}

/// The function does more than a table can.
pub struct NeedsVm;

impl Table {
    /// `None` if the function is not exported.
    pub fn new(file: &BeamFile, name: &str, arity: u32) -> Option<Table> {
        let export = file
            .exports
            .iter()
            .find(|export| file.atoms[export.name as usize] == name && export.arity == arity)?;
        let code = file.decode(&file.functions[file.function_of_label(export.label)?]);
        let (mut labels, mut literals) = (HashMap::default(), HashMap::default());
        for (position, instruction) in code.iter().enumerate() {
            match (instruction.opcode, instruction.operands.first()) {
                (Opcode::Label, Some(&Operand::Unsigned(label))) => _ = labels.insert(label as u32, position),
                (Opcode::Move, Some(&Operand::Literal(index))) => {
                    let heap = Heap::new();
                    let literal =
                        decode(&heap, &file.literals[index as usize], DecodeOptions::default()).ok()?;
                    literals.insert(index, Constant::new(literal.0));
                }
                _ => {}
            }
        }
        let atoms = file.atoms.iter().map(|text| Atom::new(text).ok()).collect::<Option<_>>()?;
        Some(Table { code, labels, entry: export.label, atoms, literals })
    }

    /// The result, or `None` if no clause matches.
    pub fn call<'a>(&'a self, arguments: &[Term<'a>]) -> Result<Option<Term<'a>>, NeedsVm> {
        let mut registers = arguments.to_vec();
        let target = |label: &Operand| match label {
            Operand::Label(label) => self.labels.get(label).copied().ok_or(NeedsVm),
            _ => Err(NeedsVm),
        };
        let mut position = target(&Operand::Label(self.entry))?;
        // Code with no loop runs each instruction at most once.
        for _ in 0..self.code.len() {
            let instruction = self.code.get(position).ok_or(NeedsVm)?;
            position += 1;
            let value = |operand: &Operand| {
                let value = match *operand {
                    Operand::X(number, _) => registers.get(number as usize).copied(),
                    Operand::Atom(index) => Some(self.atoms[index as usize].term()),
                    Operand::Integer(value) => Term::small(value),
                    Operand::Nil => Some(Term::NIL),
                    Operand::Literal(index) => self.literals.get(&index).map(Constant::get),
                    _ => None,
                };
                value.ok_or(NeedsVm)
            };
            match (instruction.opcode, &instruction.operands[..]) {
                (Opcode::Label | Opcode::Line, _) => {}
                (Opcode::FuncInfo, _) => return Ok(None),
                (Opcode::Return, _) => return Ok(registers.first().copied()),
                (Opcode::Jump, [label]) => position = target(label)?,
                (Opcode::Move, [source, Operand::X(0, _)]) => registers[0] = value(source)?,
                (test @ (Opcode::IsEqExact | Opcode::IsNeExact), [label, left, right]) => {
                    if order::equal_exact(value(left)?, value(right)?) != (test == Opcode::IsEqExact) {
                        position = target(label)?;
                    }
                }
                (Opcode::SelectVal, [subject, otherwise, Operand::List(cases)]) => {
                    let subject = value(subject)?;
                    let case =
                        cases.chunks_exact(2).find(|case| value(&case[0]).is_ok_and(|key| key.is(subject)));
                    position = target(case.map_or(otherwise, |case| &case[1]))?;
                }
                _ => break,
            }
        }
        Err(NeedsVm)
    }
}
