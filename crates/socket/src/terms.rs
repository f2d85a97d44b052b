//! Small helpers for the maps and replies that `socket` uses.

use std::io;

use purlin_io::reply::posix;
use purlin_term::{Atom, FromTerm, Heap, Map, Term, atom};
use purlin_vm::{BifResult, Context, Raise};

/// Why an operation gave no result.
pub enum Failure {
    /// `{error, Reason}`.
    Error(Atom),
    /// `{invalid, What}`, which `prim_socket` turns into a fuller error.
    Invalid(Atom),
    /// The call makes no sense at this point.
    State,
    BadArgument,
}

pub type Outcome<'a, T = Term<'a>> = Result<T, Failure>;

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::Error(posix(&error))
    }
}

pub fn finish<'a>(cx: &'a Context, work: impl FnOnce() -> Outcome<'a>) -> BifResult<'a> {
    work().or_else(|failure| match failure {
        Failure::Error(reason) => Ok(cx.make((atom::ERROR, reason))),
        Failure::Invalid(what) => Ok(cx.make((atom!("invalid"), what))),
        Failure::State => Err(Raise::error(cx.make((atom!("invalid"), atom!("state"))))),
        Failure::BadArgument => Err(Raise::BADARG),
    })
}

pub fn map<'a>(heap: &'a Heap, fields: impl IntoIterator<Item = (&'static str, Term<'a>)>) -> Term<'a> {
    heap.map_from(fields.into_iter().map(|(key, value)| (Atom::named(key).term(), value)))
}

pub fn field<'a, T: FromTerm<'a>>(map: Map<'a>, key: &str) -> Option<T> {
    map.get(Atom::named(key).term())?.decode()
}

/// The bytes at an offset in a C structure, with zeros for those past its end.
pub fn at<const N: usize>(structure: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| structure.get(offset + index).copied().unwrap_or(0))
}

/// A C string that may lack its terminator.
pub fn text(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
