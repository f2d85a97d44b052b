//! The `Line` chunk: the source location of each `line` instruction.

use crate::Error;
use crate::operand::Token;
use crate::reader::Reader;

#[derive(Clone, Debug, Default)]
pub struct LineTable {
    /// The first is `MODULE.erl`.
    pub files: Vec<String>,
    /// File index and line. Item `n` belongs to `line n+1`, since index 0 means "no location".
    pub items: Vec<(u32, u32)>,
    /// The module has `executable_line` instructions.
    pub has_executable_lines: bool,
    /// The module was compiled with `force_line_counters`.
    pub forces_line_counters: bool,
}

impl LineTable {
    /// The file name and line for the operand of a `line` instruction.
    pub fn location(&self, index: u32) -> Option<(&str, u32)> {
        let &(file, line) = self.items.get(index.checked_sub(1)? as usize)?;
        Some((self.files.get(file as usize)?, line))
    }

    /// `None` if the chunk is of another version.
    pub(crate) fn read(mut chunk: Reader<'_>, module: &str) -> Result<Option<LineTable>, Error> {
        if chunk.u32()? != 0 {
            return Ok(None);
        }
        let (flags, _instructions) = (chunk.u32()?, chunk.u32()?);
        let (item_count, file_count) = (chunk.u32()?, chunk.u32()?);
        let mut file = 0;
        let items = chunk.items(item_count, |chunk| {
            loop {
                match chunk.token()? {
                    Token::Nil => file = 0,
                    Token::Atom(index) if index <= file_count => file = index,
                    Token::Integer(line) => return Ok((file, u32::try_from(line).unwrap_or(0))),
                    _ => return Err(chunk.corrupt("an item is neither a line nor a file")),
                }
            }
        })?;
        let mut files = chunk.items(file_count, |chunk| {
            let length = u16::from_be_bytes(chunk.array()?);
            chunk.text(length.into()).map(str::to_owned)
        })?;
        files.insert(0, format!("{module}.erl"));
        Ok(Some(LineTable {
            files,
            items,
            has_executable_lines: flags & 1 != 0,
            forces_line_counters: flags & 2 != 0,
        }))
    }
}
