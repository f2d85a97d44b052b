//! The warnings that come after lint.

use purlin_core::{At, Module};
use purlin_syntax::Problem;
use purlin_syntax::ast::{Anno, Constant};
use purlin_term::{Atom, Term};

pub struct Finding<'a> {
    pub at: At,
    /// The module of OTP's compiler whose `format_error/1` knows the description.
    pub module: Atom,
    pub description: Term<'a>,
}

/// A warning, with the file that it is about.
pub type Warning = (String, Problem);

pub fn report(module: &Module<'_>, findings: &[Finding<'_>]) -> Vec<Warning> {
    let warning = |&Finding { at, module: reporter, description }: &Finding<'_>| {
        let location = (at.line > 0).then_some(Anno::at(at.line, at.column));
        let problem = Problem { location, module: reporter, description: Constant::new(description) };
        (module.files.get(usize::from(at.file)).cloned().unwrap_or_default(), problem)
    };
    findings.iter().filter(|finding| !finding.at.generated).map(warning).collect()
}
