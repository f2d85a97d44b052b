//! Instructions, and the compact encoding of their operands.

use crate::opcode::HIGHEST;
use crate::reader::Reader;
use crate::{Error, Opcode};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Unsigned(u64),
    Integer(i64),
    /// An integer beyond 64 bits, as big-endian two's complement.
    BigInteger(Vec<u8>),
    /// An index into the file's atoms, never 0.
    Atom(u32),
    Nil,
    /// A register, and an index into the file's types if the file has usable ones.
    X(u32, Option<u32>),
    Y(u32, Option<u32>),
    /// Label 0 means "raise an exception" where an instruction can fail.
    Label(u32),
    FloatRegister(u32),
    List(Vec<Operand>),
    Alloc {
        words: u32,
        floats: u32,
        funs: u32,
    },
    Literal(u32),
}

/// An operand that owns nothing, so that checking a file does not allocate. A list's elements follow it.
#[derive(Clone, Copy)]
pub(crate) enum Token<'a> {
    Unsigned(u64),
    Integer(i64),
    BigInteger(&'a [u8]),
    Atom(u32),
    Nil,
    X(u32, Option<u32>),
    Y(u32, Option<u32>),
    Label(u32),
    FloatRegister(u32),
    List(u32),
    Alloc { words: u32, floats: u32, funs: u32 },
    Literal(u32),
}

const TAG_MASK: u8 = 7;
pub(crate) const UNSIGNED: u8 = 0;
pub(crate) const INTEGER: u8 = 1;
pub(crate) const ATOM: u8 = 2;
pub(crate) const X: u8 = 3;
pub(crate) const Y: u8 = 4;
pub(crate) const LABEL: u8 = 5;
const CHARACTER: u8 = 6;

impl<'a> Reader<'a> {
    #[inline]
    pub fn opcode(&mut self) -> Result<Opcode, Error> {
        let number = self.u8()?;
        Opcode::from_number(number).ok_or(match number {
            1..=HIGHEST => Error::RetiredInstruction(number),
            _ => Error::UnknownInstruction(number),
        })
    }

    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'a>, Error> {
        let first = self.u8()?;
        let value = match self.short_value(first)? {
            Some(value) => value,
            None => {
                let bytes = self.long_value(first)?;
                match first & TAG_MASK {
                    INTEGER => return Ok(signed(bytes)),
                    // A size in a pattern may have any length, and nothing is as large as either.
                    UNSIGNED => return Ok(Token::Unsigned(self.unsigned(bytes).unwrap_or(u64::MAX))),
                    _ => self.narrow(self.unsigned(bytes)?)?,
                }
            }
        };
        Ok(match first & TAG_MASK {
            UNSIGNED => Token::Unsigned(value.into()),
            INTEGER | CHARACTER => Token::Integer(value.into()),
            ATOM if value == 0 => Token::Nil,
            ATOM => Token::Atom(value),
            X => Token::X(value, None),
            Y => Token::Y(value, None),
            LABEL => Token::Label(value),
            _ => self.extended(value)?,
        })
    }

    /// The tag, the value and the length of the next operand, if it has one of the two short forms.
    #[inline(always)]
    pub fn peek_short(&self) -> Option<(u8, u32, usize)> {
        let &[first, second] = self.rest.first_chunk()?;
        let is_wide = first & 0x08 != 0;
        let value = std::hint::select_unpredictable(
            is_wide,
            u32::from(first >> 5) << 8 | u32::from(second),
            u32::from(first >> 4),
        );
        (first & 0x18 != 0x18).then_some((first & TAG_MASK, value, 1 + usize::from(is_wide)))
    }

    /// An operand that must be tagged as unsigned.
    pub fn index(&mut self) -> Result<u32, Error> {
        let first = self.u8()?;
        self.require(first & TAG_MASK == UNSIGNED, "expected an unsigned operand")?;
        self.small_value(first)
    }

    fn small_value(&mut self, first: u8) -> Result<u32, Error> {
        match self.short_value(first)? {
            Some(value) => Ok(value),
            None => {
                self.require(first >> 5 != 7, "an operand is too large")?;
                let bytes = self.bytes(usize::from(first >> 5) + 2)?;
                self.narrow(self.unsigned(bytes)?)
            }
        }
    }

    /// The value if it has one of the two short forms, of 4 and 11 bits.
    #[inline(always)]
    fn short_value(&mut self, first: u8) -> Result<Option<u32>, Error> {
        Ok(if first & 0x08 == 0 {
            Some(u32::from(first >> 4))
        } else if first & 0x10 == 0 {
            Some(u32::from(first >> 5) << 8 | u32::from(self.u8()?))
        } else {
            None
        })
    }

    fn long_value(&mut self, first: u8) -> Result<&'a [u8], Error> {
        let length = match first >> 5 {
            7 => self.index()? as usize + 9,
            short => usize::from(short) + 2,
        };
        self.bytes(length)
    }

    fn unsigned(&self, bytes: &[u8]) -> Result<u64, Error> {
        bytes
            .iter()
            .try_fold(0u64, |value, &byte| Some(value.checked_mul(256)? | u64::from(byte)))
            .ok_or_else(|| self.corrupt("an operand is too large"))
    }

    fn narrow(&self, value: u64) -> Result<u32, Error> {
        u32::try_from(value).map_err(|_| self.corrupt("an operand is too large"))
    }

    fn extended(&mut self, kind: u32) -> Result<Token<'a>, Error> {
        match kind {
            1 => self.index().map(Token::List),
            2 => self.index().map(Token::FloatRegister),
            3 => {
                let mut amounts = [0; 3];
                for _ in 0..self.index()? {
                    let slot = amounts.get_mut(self.index()? as usize);
                    *slot.ok_or_else(|| self.corrupt("unknown kind of allocation"))? = self.index()?;
                }
                let [words, floats, funs] = amounts;
                Ok(Token::Alloc { words, floats, funs })
            }
            4 => self.index().map(Token::Literal),
            5 => {
                let first = self.u8()?;
                let (register, type_index) = (self.small_value(first)?, Some(self.index()?));
                match first & TAG_MASK {
                    X => Ok(Token::X(register, type_index)),
                    Y => Ok(Token::Y(register, type_index)),
                    _ => Err(self.corrupt("a type is attached to something other than a register")),
                }
            }
            _ => Err(self.corrupt("unknown kind of operand")),
        }
    }

    /// Reads an instruction that has been checked. Without `typed`, registers lose their types.
    pub fn instruction(&mut self, typed: bool) -> Result<Instruction, Error> {
        let opcode = self.opcode()?;
        let operands = self.items(opcode.arity() as u32, |reader| reader.operand(typed))?;
        Ok(Instruction { opcode, operands })
    }

    fn operand(&mut self, typed: bool) -> Result<Operand, Error> {
        Ok(match self.token()? {
            Token::List(length) => Operand::List(self.items(length, |reader| reader.element(typed))?),
            token => self.scalar(token, typed)?,
        })
    }

    fn element(&mut self, typed: bool) -> Result<Operand, Error> {
        let token = self.token()?;
        self.scalar(token, typed)
    }

    pub fn scalar(&self, token: Token<'_>, typed: bool) -> Result<Operand, Error> {
        Ok(match token {
            Token::Unsigned(value) => Operand::Unsigned(value),
            Token::Integer(value) => Operand::Integer(value),
            Token::BigInteger(bytes) => Operand::BigInteger(bytes.to_vec()),
            Token::Atom(index) => Operand::Atom(index),
            Token::Nil => Operand::Nil,
            Token::X(register, type_index) => Operand::X(register, type_index.filter(|_| typed)),
            Token::Y(register, type_index) => Operand::Y(register, type_index.filter(|_| typed)),
            Token::Label(label) => Operand::Label(label),
            Token::FloatRegister(register) => Operand::FloatRegister(register),
            Token::Alloc { words, floats, funs } => Operand::Alloc { words, floats, funs },
            Token::Literal(index) => Operand::Literal(index),
            Token::List(_) => return Err(self.corrupt("a list is nested in a list")),
        })
    }
}

fn signed(bytes: &[u8]) -> Token<'_> {
    let sign = bytes.first().map_or(0, |&byte| i64::from(byte.cast_signed()) >> 7);
    bytes
        .iter()
        .try_fold(sign, |value, &byte| Some(value.checked_mul(256)? | i64::from(byte)))
        .map_or(Token::BigInteger(bytes), Token::Integer)
}
