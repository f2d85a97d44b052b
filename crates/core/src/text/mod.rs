//! The text of `.core` files. It stands for `cerl` records, so that it keeps annotations that mean nothing here.

mod parse;
mod print;
mod scan;

pub use parse::parse;
pub use print::print;
