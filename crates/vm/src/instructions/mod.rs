//! The instructions that are implemented as BIFs. The interpreter always calls these; native code
//! has the common cases inline and calls them for the rest.

pub mod apply;
pub mod bit_building;
pub mod bit_matching;
pub mod errors;
pub mod maps;
pub mod records;
