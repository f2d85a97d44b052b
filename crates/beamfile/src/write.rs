//! Writes `.beam` files.

use crate::container::{Chunks, joined_chunk};
use crate::operand::{ATOM, INTEGER, LABEL, UNSIGNED, X, Y};
use crate::types::{HAS_MAX, HAS_MIN, HAS_UNIT, VERSION};
use crate::{Export, Import, Lambda, LineTable, Opcode, Operand, RecordDefinition, Type};

const EXTENDED: u8 = 7;

pub type ChunkId = [u8; 4];

/// Encoded instructions.
#[derive(Default)]
pub struct Code {
    bytes: Vec<u8>,
    highest_opcode: u8,
    functions: u32,
    labels: u32,
    lines: u32,
}

impl Code {
    /// Starts an instruction. Labels are numbered from 1 without gaps.
    pub fn opcode(&mut self, opcode: Opcode) {
        self.bytes.push(opcode as u8);
        self.highest_opcode = self.highest_opcode.max(opcode as u8);
        match opcode {
            Opcode::FuncInfo => self.functions += 1,
            Opcode::Label => self.labels += 1,
            Opcode::Line | Opcode::ExecutableLine => self.lines += 1,
            _ => {}
        }
    }

    /// Starts a list, whose elements are the next operands.
    pub fn list(&mut self, length: usize) {
        self.tagged(EXTENDED, 1);
        self.tagged(UNSIGNED, length as u64);
    }

    pub fn operand(&mut self, operand: &Operand) {
        match *operand {
            Operand::Unsigned(value) => self.tagged(UNSIGNED, value),
            Operand::Integer(value @ 0..) => self.tagged(INTEGER, value as u64),
            Operand::Integer(value) => self.long(INTEGER, &value.to_be_bytes()),
            Operand::BigInteger(ref bytes) => self.long(INTEGER, bytes),
            Operand::Atom(index) => self.tagged(ATOM, index.into()),
            Operand::Nil => self.tagged(ATOM, 0),
            Operand::X(register, type_index) => self.register(X, register, type_index),
            Operand::Y(register, type_index) => self.register(Y, register, type_index),
            Operand::Label(label) => self.tagged(LABEL, label.into()),
            Operand::FloatRegister(register) => self.extended(2, &[register]),
            Operand::List(ref elements) => {
                self.list(elements.len());
                elements.iter().for_each(|element| self.operand(element));
            }
            Operand::Alloc { words, floats, funs } => self.extended(3, &[3, 0, words, 1, floats, 2, funs]),
            Operand::Literal(index) => self.extended(4, &[index]),
        }
    }

    fn register(&mut self, tag: u8, register: u32, type_index: Option<u32>) {
        let Some(type_index) = type_index else { return self.tagged(tag, register.into()) };
        self.tagged(EXTENDED, 5);
        self.tagged(tag, register.into());
        self.tagged(UNSIGNED, type_index.into());
    }

    fn extended(&mut self, kind: u64, values: &[u32]) {
        self.tagged(EXTENDED, kind);
        values.iter().for_each(|&value| self.tagged(UNSIGNED, value.into()));
    }

    fn tagged(&mut self, tag: u8, value: u64) {
        match value {
            0..16 => self.bytes.push((value as u8) << 4 | tag),
            16..0x800 => self.bytes.extend([(value >> 8 << 5) as u8 | 0x08 | tag, value as u8]),
            _ => self.long(tag, &u128::from(value).to_be_bytes()),
        }
    }

    /// `bytes` are two's complement, and at least two.
    fn long(&mut self, tag: u8, mut bytes: &[u8]) {
        while let [0, 0..0x80, _, ..] | [0xff, 0x80..=0xff, _, ..] = bytes {
            bytes = &bytes[1..];
        }
        self.bytes.push(((bytes.len() - 2).min(7) as u8) << 5 | 0x18 | tag);
        if let Some(more) = bytes.len().checked_sub(9) {
            self.tagged(UNSIGNED, more as u64);
        }
        self.bytes.extend(bytes);
    }
}

/// A module's code and the tables that it refers to.
#[derive(Default)]
pub struct Module<'a> {
    /// From index 1, which is the module's name.
    pub atoms: Vec<&'a str>,
    /// Without the final `int_code_end`.
    pub code: Code,
    pub imports: Vec<Import>,
    pub exports: Vec<Export>,
    pub locals: Vec<Export>,
    /// Their `old_uniq` is ignored, since it comes from the MD5.
    pub lambdas: Vec<Lambda>,
    /// Each in the external term format.
    pub literals: Vec<Vec<u8>>,
    pub strings: Vec<u8>,
    pub lines: LineTable,
    /// The first is [`Type::ANY`].
    pub types: Vec<Type>,
    pub records: Vec<RecordDefinition>,
    /// The indices of the atoms `false` and `true`, if there are records.
    pub booleans: [u32; 2],
}

impl Module<'_> {
    /// The file. `attributes` makes the `Attr` chunk from the module's MD5. A `slim` file has only what the
    /// loader needs.
    pub fn to_bytes(
        mut self,
        attributes: impl FnOnce([u8; 16]) -> Vec<u8>,
        extra: &[(ChunkId, Vec<u8>)],
        slim: bool,
    ) -> Vec<u8> {
        let (meta, extra): (Vec<_>, Vec<_>) = extra.iter().partition(|(id, _)| id == b"Meta");
        self.code.opcode(Opcode::IntCodeEnd);
        let mut chunks = vec![
            (b"AtU8", self.atom_chunk()),
            (b"Code", self.code_chunk()),
            (b"StrT", std::mem::take(&mut self.strings)),
            (b"ImpT", table(&self.imports, |import| [import.module, import.function, import.arity])),
            (b"ExpT", function_table(&self.exports)),
        ];
        chunks.extend((!self.literals.is_empty()).then(|| (b"LitT", self.literal_chunk())));
        chunks.extend(meta.into_iter().map(|(id, data)| (id, data.clone())));
        chunks.extend((!self.records.is_empty()).then(|| (b"Recs", self.record_chunk())));
        let lambdas = |uniq| {
            let row = |it: &Lambda| [it.name, it.arity, it.label, it.index, it.free_count, uniq];
            (!self.lambdas.is_empty()).then(|| (b"FunT", table(&self.lambdas, row)))
        };
        let unsealed = lambdas(0);
        let md5 =
            Chunks(chunks.iter().chain(&unsealed).map(|(id, data)| (&id[..], &data[..])).collect()).md5();
        chunks.extend(lambdas((u128::from_be_bytes(md5) >> 101) as u32));
        chunks.extend((!slim).then(|| (b"LocT", function_table(&self.locals))));
        chunks.push((b"Attr", attributes(md5)));
        if !slim {
            chunks.extend(extra.into_iter().map(|(id, data)| (id, data.clone())));
            chunks.push((b"Line", self.line_chunk()));
        }
        chunks.push((b"Type", self.type_chunk()));
        let mut form = b"BEAM".to_vec();
        chunks.iter().for_each(|(id, data)| form.extend(joined_chunk(*id, data)));
        joined_chunk(b"FOR1", &form)
    }

    fn atom_chunk(&self) -> Vec<u8> {
        let mut out = starting_with(&[(self.atoms.len() as u32).wrapping_neg()]);
        for atom in &self.atoms {
            out.tagged(UNSIGNED, atom.len() as u64);
            out.bytes.extend(atom.as_bytes());
        }
        out.bytes
    }

    fn code_chunk(&self) -> Vec<u8> {
        // Naming an instruction of OTP 26 makes older releases, which would misread the file, refuse it.
        let highest = self.code.highest_opcode.max(Opcode::UpdateRecord as u8);
        let header = words(&[16, 0, highest.into(), self.code.labels + 1, self.code.functions]);
        [&header[..], &self.code.bytes].concat()
    }

    fn literal_chunk(&self) -> Vec<u8> {
        let mut out = words(&[0, self.literals.len() as u32]);
        for literal in &self.literals {
            out.extend((literal.len() as u32).to_be_bytes());
            out.extend(literal);
        }
        out
    }

    fn record_chunk(&self) -> Vec<u8> {
        let fields: usize = self.records.iter().map(|record| record.fields.len()).sum();
        let mut out = starting_with(&[0, self.records.len() as u32, fields as u32]);
        for record in &self.records {
            out.opcode(Opcode::CallLast);
            out.operand(&Operand::Atom(record.name));
            out.operand(&Operand::Atom(self.booleans[usize::from(record.exported)]));
            out.list(2 * record.fields.len());
            for field in &record.fields {
                out.operand(&Operand::Atom(field.name));
                out.operand(field.default.as_ref().unwrap_or(&Operand::Unsigned(0)));
            }
        }
        out.bytes
    }

    fn line_chunk(&self) -> Vec<u8> {
        let LineTable { files, items, has_executable_lines, forces_line_counters } = &self.lines;
        let flags =
            u32::from(has_executable_lines | forces_line_counters) | u32::from(*forces_line_counters) << 1;
        let named = files.get(1..).unwrap_or_default();
        let mut out = starting_with(&[0, flags, self.code.lines, items.len() as u32, named.len() as u32]);
        let mut current = 0;
        for &(file, line) in items {
            if std::mem::replace(&mut current, file) != file {
                out.tagged(ATOM, file.into());
            }
            out.tagged(INTEGER, line.into());
        }
        for file in named {
            let file = &file[..file.floor_char_boundary(u16::MAX.into())];
            out.bytes.extend((file.len() as u16).to_be_bytes());
            out.bytes.extend(file.as_bytes());
        }
        out.bytes
    }

    fn type_chunk(&self) -> Vec<u8> {
        let mut out = words(&[VERSION, self.types.len() as u32]);
        for &Type { kinds, min, max, unit } in &self.types {
            let flag = |is_set: bool, flag: u16| if is_set { flag } else { 0 };
            let flags =
                flag(min.is_some(), HAS_MIN) | flag(max.is_some(), HAS_MAX) | flag(unit > 1, HAS_UNIT);
            out.extend((kinds.0 | flags).to_be_bytes());
            out.extend([min, max].into_iter().flatten().flat_map(i64::to_be_bytes));
            out.extend((unit > 1).then(|| (unit - 1) as u8));
        }
        out
    }
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

fn starting_with(header: &[u32]) -> Code {
    Code { bytes: words(header), ..Code::default() }
}

fn table<T, const N: usize>(rows: &[T], row: impl Fn(&T) -> [u32; N]) -> Vec<u8> {
    [rows.len() as u32].into_iter().chain(rows.iter().flat_map(row)).flat_map(u32::to_be_bytes).collect()
}

fn function_table(functions: &[Export]) -> Vec<u8> {
    table(functions, |function| [function.name, function.arity, function.label])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::Reader;

    #[test]
    fn operands_read_back_as_they_were_written() {
        let edges = (0..63).flat_map(|bit| [(1i64 << bit) - 1, 1 << bit, -(1 << bit), -(1 << bit) - 1]);
        let mut operands: Vec<_> = edges.map(Operand::Integer).collect();
        operands.extend([
            Operand::Unsigned(u64::MAX),
            Operand::BigInteger(vec![1; 12]),
            Operand::X(1000, Some(17)),
            Operand::Y(3, None),
            Operand::Alloc { words: 5000, floats: 1, funs: 2 },
            Operand::Literal(70_000),
        ]);
        let operands = vec![Operand::X(0, None), Operand::List(operands)];
        let mut code = Code::default();
        code.opcode(Opcode::PutTuple2);
        operands.iter().for_each(|operand| code.operand(operand));
        assert_eq!(Reader::new("Code", &code.bytes).instruction(true).unwrap().operands, operands);
    }
}
