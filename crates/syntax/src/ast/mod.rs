//! The syntax tree. It follows OTP's abstract format, except that a list is flat.
//!
//! Patterns and guards are [`Expr`]s, which lint restricts. No tree is deeper than [`MAX_DEPTH`], so a walk
//! may recurse if it runs on a stack of [`STACK_BYTES`].

mod expr;
mod form;
mod operator;
mod types;
mod walk;

pub use expr::*;
pub use form::*;
pub use operator::*;
use purlin_term::{OwnedTerm, Term};
pub use types::*;

/// How deeply expressions and types may nest. Each operator of a chain is a level; a list is only one.
pub const MAX_DEPTH: usize = 100_000;
/// The stack of a thread that compiles. Only the pages that it touches take memory.
pub const STACK_BYTES: usize = 1 << 30;

/// Where a piece of syntax is, within the file that the last [`FormKind::File`] names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Anno {
    pub line: u32,
    /// Counts characters from 1. It is 0 where only the line is known.
    pub column: u32,
    /// Made by a tool, so it earns no warnings.
    pub generated: bool,
}

impl Anno {
    pub const fn at(line: u32, column: u32) -> Anno {
        Anno { line, column, generated: false }
    }
}

/// A term that the tree owns.
#[derive(Clone)]
pub struct Constant(pub OwnedTerm);

impl Constant {
    pub fn new(term: Term<'_>) -> Constant {
        Constant(OwnedTerm::new(term))
    }

    pub fn get(&self) -> Term<'_> {
        self.0.get()
    }
}

impl std::fmt::Debug for Constant {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", self.get())
    }
}
