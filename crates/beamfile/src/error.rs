use std::fmt;

/// Why a file cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    NotBeam,
    Truncated,
    BadCompression,
    MissingChunk(&'static str),
    Corrupt { chunk: &'static str, cause: &'static str },
    RetiredInstruction(u8),
    UnknownInstruction(u8),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::NotBeam => write!(f, "not a BEAM file"),
            Error::Truncated => write!(f, "the file is truncated"),
            Error::BadCompression => write!(f, "the compressed data is corrupt or larger than 1 GiB"),
            Error::MissingChunk(id) => write!(f, "the {id} chunk is missing"),
            Error::Corrupt { chunk, cause } => write!(f, "corrupt {chunk} chunk: {cause}"),
            Error::RetiredInstruction(number) => write!(
                f,
                "instruction {number} is from an old compiler and is no longer supported; \
                 please recompile this module with Erlang/OTP 29"
            ),
            Error::UnknownInstruction(number) => write!(
                f,
                "unknown instruction {number}: the file is corrupt or from a later release; \
                 please recompile this module with Erlang/OTP 29"
            ),
        }
    }
}

impl std::error::Error for Error {}
