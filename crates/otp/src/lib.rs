//! Finds the Erlang/OTP whose libraries Purlin runs, and presents them in a root of Purlin's own.

mod cache;
mod error;
mod find;
mod installation;
mod root;

pub use cache::Cache;
pub use error::Error;
pub use find::find;
pub use installation::{Installation, RELEASE};
pub use root::{COMMANDS, Root};
