//! The source compiler after lint. This crate does no I/O.
//!
//! ```text
//!         forms ─ to_core ─┐         ┌─ generate ─ Assembly ─┬─ to_beam
//!                          ├─ Core ──┤                       └─ to_string (a .S file)
//! records ─ core_from_term ┘         └─ core_to_term ─ records
//! ```
//!
//! [`core_text`] turns those `cerl` records into `.core` text and back. Everything here needs a stack of
//! [`purlin_syntax::ast::STACK_BYTES`].

mod lower;
mod records;
mod warnings;

pub use purlin_codegen::{Assembly, Container, Error, generate};
pub use purlin_core::{Arena, Malformed, Module, module_to_term as core_to_term, text as core_text};
use purlin_syntax::ast::Form;
use purlin_term::Term;
pub use warnings::Warning;

/// The caller merges what `-compile` attributes say into these.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub export_all: bool,
    pub no_strict_record_tests: bool,
    /// Keeps `-file`, `-record`, `-type` and `-spec` among Core's attributes, for whoever reads the Core.
    pub source_attributes: bool,
}

/// The forms have passed lint. The warnings are all those that come after it.
pub fn to_core<'a>(arena: &'a Arena, forms: &[Form], options: &Options) -> (Module<'a>, Vec<Warning>) {
    let (module, mut findings) = lower::lower(arena, forms, options);
    findings.extend(warnings::inspect(arena, &module));
    let warnings = warnings::report(&module, &findings);
    (module, warnings)
}

/// Reads a `c_module`, which may come from OTP's compiler.
pub fn core_from_term<'a>(arena: &'a Arena, term: Term<'a>) -> Result<(Module<'a>, Vec<Warning>), Malformed> {
    let mut module = purlin_core::module_from_term(arena, term)?;
    let problem = || Malformed { line: 0, problem: "a native record's definition is malformed".into() };
    module.records = records::from_attributes(arena, &module).ok_or_else(problem)?;
    let warnings = warnings::report(&module, &warnings::inspect(arena, &module));
    Ok((module, warnings))
}
