//! The source compiler after lint. This crate does no I/O.
//!
//! ```text
//! forms ─ to_core ─ Core ─ generate ─ Assembly ─┬─ to_beam
//!                                               └─ to_string (a .S file)
//! ```
//!
//! Everything here needs a stack of [`purlin_syntax::ast::STACK_BYTES`].

mod lower;
mod warnings;

pub use purlin_codegen::{Assembly, Container, Error, generate};
pub use purlin_core::{Arena, Module};
use purlin_syntax::ast::Form;
pub use warnings::Warning;

/// The caller merges what `-compile` attributes say into these.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub export_all: bool,
    pub no_strict_record_tests: bool,
    /// Keeps `-file`, `-record`, `-type` and `-spec` among Core's attributes, for whoever reads the Core.
    pub source_attributes: bool,
}

/// The forms have passed lint.
pub fn to_core<'a>(arena: &'a Arena, forms: &[Form], options: &Options) -> (Module<'a>, Vec<Warning>) {
    let (module, findings) = lower::lower(arena, forms, options);
    let warnings = warnings::report(&module, &findings);
    (module, warnings)
}
