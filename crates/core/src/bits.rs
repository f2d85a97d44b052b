//! Evaluates the constant segments of a bitstring.

use purlin_term::bits::segment::{read_float, write_float, write_integer};
use purlin_term::{BitSlice, Heap, Term, number};

use crate::{Endian, Format, SegmentKind};

/// A longer integer segment is left for the program to build, since it is mostly padding.
const MAX_PADDED_BITS: usize = 1024;

/// Why a segment is not a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SegmentFault {
    /// It is too large, or depends on the machine.
    Deferred,
    WrongType,
    TooShort,
    /// The size of a bitstring is not a multiple of the unit.
    Uneven,
    NotCharacter,
    FloatSize,
}

#[derive(Default)]
pub struct BitBuffer {
    bytes: Vec<u8>,
    len: usize,
}

impl BitBuffer {
    pub fn bits(&self) -> BitSlice<'_> {
        BitSlice::new(&self.bytes, 0, self.len)
    }

    /// Leaves the buffer empty.
    pub fn take<'a>(&mut self, heap: &'a Heap) -> Term<'a> {
        heap.bitstring(std::mem::take(self).bits())
    }

    fn grow(&mut self, len: usize, write: impl FnOnce(&mut [u8], usize)) {
        self.bytes.resize((self.len + len).div_ceil(8), 0);
        write(&mut self.bytes, self.len);
        self.len += len;
    }

    /// Adds a segment, or changes nothing.
    pub fn push(
        &mut self,
        value: Term<'_>,
        size: Option<Term<'_>>,
        format: Format,
    ) -> Result<(), SegmentFault> {
        use SegmentFault::*;
        let size = size.map(|size| match size.decode::<u32>() {
            Some(size) => Ok(size as usize * usize::from(format.unit)),
            None if size.as_integer().is_some_and(|size| !size.negative) => Err(Deferred),
            None => Err(WrongType),
        });
        let (size, little) = (size.transpose()?, format.endian == Endian::Little);
        let character =
            || if value.is_integer() { value.decode::<char>().ok_or(NotCharacter) } else { Err(WrongType) };
        let mut integer = |value, len| self.grow(len, |out, at| write_integer(value, len, little, out, at));
        match format.kind {
            _ if format.endian == Endian::Native => return Err(Deferred),
            SegmentKind::Integer => {
                let (needed, len) =
                    value.as_integer().map(|value| value.bit_length()).zip(size).ok_or(WrongType)?;
                if len > MAX_PADDED_BITS.max(2 * needed) {
                    return Err(Deferred);
                } else if len > 0 {
                    integer(value, len);
                }
            }
            SegmentKind::Utf8 => character()?
                .encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| integer(Term::int(byte.into()), 8)),
            SegmentKind::Utf16 => character()?
                .encode_utf16(&mut [0; 2])
                .iter()
                .for_each(|&unit| integer(Term::int(unit.into()), 16)),
            SegmentKind::Utf32 => integer(Term::int(character()? as i32), 32),
            SegmentKind::Float => {
                let float =
                    number::to_float(value).ok_or(if value.is_number() { Deferred } else { WrongType })?;
                let len = size.filter(|size| matches!(size, 16 | 32 | 64)).ok_or(FloatSize)?;
                let mut bytes = [0; 8];
                write_float(float, len, little, &mut bytes, 0);
                let bits = BitSlice::new(&bytes, 0, len);
                read_float(bits, little).ok_or(Deferred)?;
                self.grow(len, |out, at| bits.write_to(out, at));
            }
            SegmentKind::Binary => {
                let whole = value.as_bits().ok_or(WrongType)?;
                let len = size.unwrap_or(whole.len());
                if len > whole.len() {
                    return Err(TooShort);
                } else if !len.is_multiple_of(format.unit.max(1).into()) {
                    return Err(Uneven);
                } else if len > 0 {
                    self.grow(len, |out, at| whole.data().slice(0, len).write_to(out, at));
                }
            }
        }
        Ok(())
    }
}
