//! The chunks that are plain tables. Names are indices into the file's atoms.

use flate2::read::ZlibDecoder;

use crate::container::{Chunks, inflate};
use crate::reader::Reader;
use crate::{Error, Opcode, Operand};

const MAX_ATOM_CHARACTERS: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Import {
    pub module: u32,
    pub function: u32,
    pub arity: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    pub name: u32,
    pub arity: u32,
    pub label: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lambda {
    pub name: u32,
    /// The arity of the function at `label`, free variables included.
    pub arity: u32,
    pub label: u32,
    pub index: u32,
    pub free_count: u32,
    pub old_uniq: u32,
}

/// A native record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordDefinition {
    pub name: u32,
    pub exported: bool,
    /// In the order of declaration.
    pub fields: Vec<RecordField>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordField {
    pub name: u32,
    /// An atom, an integer, nil or a literal.
    pub default: Option<Operand>,
}

pub(crate) fn atoms(chunks: &Chunks<'_>) -> Result<Vec<String>, Error> {
    let latin1 = chunks.optional("Atom");
    let is_latin1 = latin1.is_some();
    let mut chunk = latin1.map_or_else(|| chunks.required("AtU8"), Ok)?;
    // Since OTP 28 the count is negated, and lengths are encoded like operands.
    let count = chunk.u32()?.cast_signed();
    chunk.require(count != 0, "the module has no name")?;
    let mut atoms = chunk.items(count.unsigned_abs(), |chunk| {
        let length = if count < 0 { chunk.index()? as usize } else { chunk.u8()?.into() };
        let text: String = if is_latin1 {
            chunk.bytes(length)?.iter().copied().map(char::from).collect()
        } else {
            chunk.text(length)?.to_owned()
        };
        let fits = length <= MAX_ATOM_CHARACTERS || text.chars().count() <= MAX_ATOM_CHARACTERS;
        chunk.require(fits, "an atom is too long")?;
        Ok(text)
    })?;
    atoms.insert(0, String::new());
    Ok(atoms)
}

fn atom(chunk: &mut Reader<'_>, atoms: &[String]) -> Result<u32, Error> {
    let index = chunk.u32()?;
    chunk.require((1..atoms.len()).contains(&(index as usize)), "an atom index is out of range")?;
    Ok(index)
}

fn arity(chunk: &mut Reader<'_>) -> Result<u32, Error> {
    let arity = chunk.u32()?;
    chunk.require(arity <= 255, "an arity is above 255")?;
    Ok(arity)
}

pub(crate) fn imports(mut chunk: Reader<'_>, atoms: &[String]) -> Result<Vec<Import>, Error> {
    chunk.table(|chunk| {
        Ok(Import { module: atom(chunk, atoms)?, function: atom(chunk, atoms)?, arity: arity(chunk)? })
    })
}

pub(crate) fn exports(mut chunk: Reader<'_>, atoms: &[String]) -> Result<Vec<Export>, Error> {
    chunk.table(|chunk| Ok(Export { name: atom(chunk, atoms)?, arity: arity(chunk)?, label: chunk.u32()? }))
}

pub(crate) fn lambdas(mut chunk: Reader<'_>, atoms: &[String]) -> Result<Vec<Lambda>, Error> {
    chunk.table(|chunk| {
        let lambda = Lambda {
            name: atom(chunk, atoms)?,
            arity: arity(chunk)?,
            label: chunk.u32()?,
            index: chunk.u32()?,
            free_count: chunk.u32()?,
            old_uniq: chunk.u32()?,
        };
        chunk.require(lambda.free_count <= lambda.arity, "a fun has more free variables than arguments")?;
        Ok(lambda)
    })
}

pub(crate) fn literals(mut chunk: Reader<'_>) -> Result<Vec<Vec<u8>>, Error> {
    let inflated = match chunk.u32()? {
        0 => None,
        size => {
            let bytes = inflate(ZlibDecoder::new(chunk.rest))?;
            chunk.require(bytes.len() == size as usize, "the stated size is wrong")?;
            Some(bytes)
        }
    };
    Reader::new("LitT", inflated.as_deref().unwrap_or(chunk.rest)).table(|chunk| {
        let size = chunk.u32()?;
        chunk.bytes(size as usize).map(<[u8]>::to_vec)
    })
}

/// Each definition is stored as an instruction: `call_last Name Exported [Field, Default, ...]`.
pub(crate) fn records(
    mut chunk: Reader<'_>,
    atoms: &[String],
    literal_count: usize,
) -> Result<Vec<RecordDefinition>, Error> {
    let (version, count, _fields) = (chunk.u32()?, chunk.u32()?, chunk.u32()?);
    chunk.require(version == 0, "unknown version")?;
    let atom = |operand: &Operand| match *operand {
        Operand::Atom(index) if (index as usize) < atoms.len() => Some(index),
        _ => None,
    };
    let field = |[name, default]: &[Operand; 2]| {
        let default = match default {
            Operand::Unsigned(0) => None,
            Operand::Nil | Operand::Integer(_) | Operand::BigInteger(_) => Some(default.clone()),
            Operand::Literal(index) if (*index as usize) < literal_count => Some(default.clone()),
            _ => Some(Operand::Atom(atom(default)?)),
        };
        Some(RecordField { name: atom(name)?, default })
    };
    let definition = |opcode, operands: &[Operand]| {
        let (Opcode::CallLast, [name, exported, Operand::List(fields)]) = (opcode, operands) else {
            return None;
        };
        let (fields, []) = fields.as_chunks() else { return None };
        Some(RecordDefinition {
            name: atom(name)?,
            exported: atoms[atom(exported)? as usize].parse().ok()?,
            fields: fields.iter().map(field).collect::<Option<_>>()?,
        })
    };
    chunk.items(count, |chunk| {
        let stored = chunk.instruction(false)?;
        definition(stored.opcode, &stored.operands).ok_or_else(|| chunk.corrupt("a definition is malformed"))
    })
}
