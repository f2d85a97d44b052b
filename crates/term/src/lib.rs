//! Erlang terms: their representation, the memory they live in, and the algorithms on them.
//!
//! A [`Term<'a>`] borrows the [`Heap`] that holds it, so it cannot be used after a collection.

pub mod atom;
pub mod bits;
pub mod callable;
pub mod convert;
pub mod depth;
mod display;
pub mod external;
pub mod hash;
pub mod identifier;
pub mod iodata;
pub mod layout;
pub mod list;
pub mod map;
pub mod memory;
pub mod number;
pub mod order;
pub mod record;
mod term;

pub use atom::Atom;
pub use bits::{Binary, BitSlice, Bits};
pub use callable::{Callable, Fun};
pub use convert::{FromTerm, IntoTerm};
pub use identifier::{External, Pid, Port, Reference};
pub use list::List;
pub use map::Map;
pub use memory::{Heap, LiteralArea, OwnedTerm, Resource};
pub use record::Record;
pub use term::{BigInt, Term, View};
