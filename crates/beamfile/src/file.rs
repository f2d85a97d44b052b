use std::ops::Range;

use crate::container::{Chunks, NATIVE_CODE, uncompressed};
use crate::reader::Reader;
use crate::{Error, Export, Import, Instruction, Lambda, LineTable, RecordDefinition, Type};
use crate::{check, tables, types};

/// A module that has been checked.
///
/// Every index in its tables and code is in range, and every operand is of the kind that its instruction
/// takes. Jumps stay within their function; calls, exports and lambdas name entry labels of the right arity.
/// The bytes of literals, attributes and compile information are not examined.
#[derive(Clone, Debug, Default)]
pub struct BeamFile {
    /// By index in the file: 0 is unused and 1 is the module's name.
    pub atoms: Vec<String>,
    pub imports: Vec<Import>,
    pub exports: Vec<Export>,
    pub lambdas: Vec<Lambda>,
    /// Each in the external term format, with its version byte.
    pub literals: Vec<Vec<u8>>,
    pub strings: Vec<u8>,
    pub lines: LineTable,
    /// Empty if the file has none of OTP 29's version; decoded registers then carry no type index.
    pub types: Vec<Type>,
    pub records: Vec<RecordDefinition>,
    /// In the external term format, or empty if the chunk was stripped.
    pub attributes: Vec<u8>,
    /// In the external term format, or empty if the chunk was stripped.
    pub compile_info: Vec<u8>,
    pub md5: [u8; 16],
    /// The [`NATIVE_CODE`] chunk, if there is one.
    pub native_code: Vec<u8>,
    /// An index into `functions`.
    pub on_load: Option<usize>,
    pub functions: Vec<FunctionInfo>,
    /// The encoded instructions.
    pub code: Vec<u8>,
    /// For each label, the index of its function; `u32::MAX` if the label is not defined.
    pub(crate) label_owners: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionInfo {
    /// An index into the file's atoms.
    pub name: u32,
    pub arity: u32,
    pub entry_label: u32,
    /// Covers every label that the function defines.
    pub labels: Range<u32>,
    /// Its bytes in the file's `code`, from the label and line before `func_info`.
    pub code: Range<usize>,
    /// The function has a `nif_start` instruction, from `-nifs`.
    pub is_nif: bool,
}

impl BeamFile {
    /// Reads and checks a file, which may be gzipped.
    pub fn parse(bytes: &[u8]) -> Result<BeamFile, Error> {
        let bytes = uncompressed(bytes)?;
        let chunks = Chunks::split(&bytes)?;
        let atoms = tables::atoms(&chunks)?;
        let literals = chunks.optional("LitT").map(tables::literals).transpose()?.unwrap_or_default();
        let lambdas = chunks.optional("FunT").map(|chunk| tables::lambdas(chunk, &atoms)).transpose()?;
        let records = chunks.optional("Recs").map(|chunk| tables::records(chunk, &atoms, literals.len()));
        let lines = chunks.optional("Line").map(|chunk| LineTable::read(chunk, &atoms[1])).transpose()?;
        let mut file = BeamFile {
            imports: tables::imports(chunks.required("ImpT")?, &atoms)?,
            exports: tables::exports(chunks.required("ExpT")?, &atoms)?,
            lambdas: lambdas.unwrap_or_default(),
            records: records.transpose()?.unwrap_or_default(),
            strings: chunks.required("StrT")?.rest.to_vec(),
            lines: lines.flatten().unwrap_or_default(),
            types: chunks.optional("Type").map(types::read).transpose()?.unwrap_or_default(),
            attributes: chunks.get(b"Attr").unwrap_or_default().to_vec(),
            compile_info: chunks.get(b"CInf").unwrap_or_default().to_vec(),
            md5: chunks.md5(),
            native_code: chunks.get(NATIVE_CODE).unwrap_or_default().to_vec(),
            atoms,
            literals,
            ..BeamFile::default()
        };
        check::code(chunks.required("Code")?, &mut file)?;
        Ok(file)
    }

    pub fn module_name(&self) -> &str {
        &self.atoms[1]
    }

    /// The file name and line for the operand of a `line` instruction.
    pub fn location(&self, index: u32) -> Option<(&str, u32)> {
        self.lines.location(index)
    }

    /// The index of the function that defines `label`.
    pub fn function_of_label(&self, label: u32) -> Option<usize> {
        let owner = *self.label_owners.get(label as usize)? as usize;
        (owner < self.functions.len()).then_some(owner)
    }

    /// The instructions of one of this file's functions, labels and `func_info` included.
    pub fn decode(&self, function: &FunctionInfo) -> Vec<Instruction> {
        let mut code = Reader::new("Code", &self.code[function.code.clone()]);
        let mut instructions = Vec::with_capacity(function.code.len() / 3);
        while !code.rest.is_empty() {
            instructions.push(code.instruction(!self.types.is_empty()).expect("parse checked this code"));
        }
        instructions
    }
}
