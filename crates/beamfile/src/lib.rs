//! Reads and writes `.beam` files.
//!
//! [`BeamFile::parse`] checks the whole file in one pass and finds its functions.
//! [`BeamFile::decode`] turns one function into instructions when it is needed, and cannot fail.
//! [`write`] goes the other way.

mod check;
mod container;
mod error;
mod file;
mod lines;
mod opcode;
mod operand;
mod reader;
mod tables;
mod types;
pub mod write;

pub use container::{NATIVE_CODE, chunk, module_md5, uncompressed, with_chunk};
pub use error::Error;
pub use file::{BeamFile, FunctionInfo};
pub use lines::LineTable;
pub use opcode::Opcode;
pub use operand::{Instruction, Operand};
pub use tables::{Export, Import, Lambda, RecordDefinition, RecordField};
pub use types::{Kinds, Type};
