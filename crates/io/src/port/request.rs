//! Reads the requests that OTP's code sends to its drivers.

use std::io;

use crate::reply::errno;

/// The rest of a request. Numbers are big-endian.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, count: usize) -> io::Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| errno(libc::EINVAL))
    }

    pub fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        self.bytes(N).map(|bytes| std::array::from_fn(|index| bytes[index]))
    }

    pub fn byte(&mut self) -> io::Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn short(&mut self) -> io::Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn int(&mut self) -> io::Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    /// Bytes that follow their length, which takes one byte.
    pub fn name(&mut self) -> io::Result<&'a [u8]> {
        self.byte().and_then(|length| self.bytes(length.into()))
    }

    /// Bytes that follow their length, which takes four.
    pub fn binary(&mut self) -> io::Result<&'a [u8]> {
        self.int().and_then(|length| self.bytes(length as usize))
    }
}
