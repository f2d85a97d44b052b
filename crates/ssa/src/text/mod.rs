//! The text form:
//!
//! ```text
//! b0(v0):
//!   checkpoint.0 v0
//!   guard.guess.true.is.small.any v0
//!   v1 = int.add.checked v0, 1
//!   return v1
//! ```
//!
//! An operation's attributes follow its name after dots, and a terminator's successors follow `->`.
//! Parameters that are unboxed floats are written `f3`. Values and blocks are numbered as they appear.
//! An object that only an exit would build is printed in place, as `tuple('ok' v1)`, and cannot be read.

#[macro_use]
mod spelling;
mod parse;
mod print;

pub use parse::parse;
pub(crate) use spelling::Spelled;
