//! The `Type` chunk: what the compiler knew of a register.

use std::ops::BitOr;

use crate::Error;
use crate::reader::Reader;

pub(crate) const VERSION: u32 = 4;
pub(crate) const HAS_MIN: u16 = 1 << 13;
pub(crate) const HAS_MAX: u16 = 1 << 14;
pub(crate) const HAS_UNIT: u16 = 1 << 15;

/// A set of kinds of term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kinds(pub u16);

impl Kinds {
    pub const ATOM: Kinds = Kinds(1 << 0);
    /// A bitstring or a match context.
    pub const BITSTRING: Kinds = Kinds(1 << 1);
    pub const CONS: Kinds = Kinds(1 << 2);
    pub const FLOAT: Kinds = Kinds(1 << 3);
    pub const FUN: Kinds = Kinds(1 << 4);
    pub const INTEGER: Kinds = Kinds(1 << 5);
    pub const MAP: Kinds = Kinds(1 << 6);
    pub const NIL: Kinds = Kinds(1 << 7);
    pub const PID: Kinds = Kinds(1 << 8);
    pub const PORT: Kinds = Kinds(1 << 9);
    pub const REFERENCE: Kinds = Kinds(1 << 10);
    pub const TUPLE: Kinds = Kinds(1 << 11);
    pub const RECORD: Kinds = Kinds(1 << 12);
    pub const ANY: Kinds = Kinds((1 << 13) - 1);

    pub fn contains(self, other: Kinds) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Kinds {
    type Output = Kinds;

    fn bitor(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kinds: Kinds,
    /// Inclusive bounds, if the term is a number.
    pub min: Option<i64>,
    pub max: Option<i64>,
    /// If the term is a bitstring, its size in bits is a multiple of this: 1 to 256.
    pub unit: u16,
}

impl Type {
    pub const ANY: Type = Type { kinds: Kinds::ANY, min: None, max: None, unit: 1 };
}

/// Empty if the chunk is of another version.
pub(crate) fn read(mut chunk: Reader<'_>) -> Result<Vec<Type>, Error> {
    if chunk.u32()? != VERSION {
        return Ok(Vec::new());
    }
    chunk.table(|chunk| {
        let bits = u16::from_be_bytes(chunk.array()?);
        let kinds = Kinds(bits & Kinds::ANY.0);
        chunk.require(kinds.0 != 0, "a type is empty")?;
        let mut bound = |flag| (bits & flag != 0).then(|| chunk.array().map(i64::from_be_bytes)).transpose();
        let (min, max) = (bound(HAS_MIN)?, bound(HAS_MAX)?);
        let unit = if bits & HAS_UNIT == 0 { 1 } else { u16::from(chunk.u8()?) + 1 };
        Ok(Type { kinds, min, max, unit })
    })
}
