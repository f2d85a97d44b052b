//! A cursor over one chunk, whose errors name that chunk.

use crate::Error;

pub(crate) struct Reader<'a> {
    chunk: &'static str,
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn new(chunk: &'static str, bytes: &'a [u8]) -> Self {
        Reader { chunk, rest: bytes }
    }

    #[cold]
    pub fn corrupt(&self, cause: &'static str) -> Error {
        Error::Corrupt { chunk: self.chunk, cause }
    }

    #[inline]
    pub fn require(&self, condition: bool, cause: &'static str) -> Result<(), Error> {
        if condition { Ok(()) } else { Err(self.corrupt(cause)) }
    }

    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8], Error> {
        let (bytes, rest) = self.rest.split_at_checked(count).ok_or_else(|| self.corrupt("it ends early"))?;
        self.rest = rest;
        Ok(bytes)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(|| self.corrupt("it ends early"))?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Error> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, Error> {
        self.array().map(u32::from_be_bytes)
    }

    pub fn text(&mut self, length: usize) -> Result<&'a str, Error> {
        str::from_utf8(self.bytes(length)?).map_err(|_| self.corrupt("a name is not UTF-8"))
    }

    /// Reads `count` items. Each takes at least a byte, which bounds the allocation.
    pub fn items<T>(
        &mut self,
        count: u32,
        mut item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.require(count as usize <= self.rest.len(), "a count exceeds the chunk's size")?;
        let mut items = Vec::with_capacity((count as usize).min(1 << 16));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Reads a 32-bit count and that many items.
    pub fn table<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let count = self.u32()?;
        self.items(count, item)
    }
}
