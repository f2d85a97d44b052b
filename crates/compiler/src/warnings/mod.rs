//! The warnings that come after lint.

mod clauses;
mod inspect;

use purlin_core::{At, Key, Module};
use purlin_syntax::Problem;
use purlin_syntax::ast::{Anno, Constant};
use purlin_term::{Atom, Term};

pub use self::inspect::inspect;

pub struct Finding<'a> {
    pub at: At,
    /// The module of OTP's compiler whose `format_error/1` knows the description.
    pub module: Atom,
    pub description: Term<'a>,
}

/// A warning, with the file that it is about.
pub type Warning = (String, Problem);

pub fn report<'a>(module: &Module<'_>, findings: &[Finding<'a>]) -> Vec<Warning> {
    let warning = |&Finding { at, module: reporter, description }: &Finding<'_>| {
        let location = (at.line > 0).then_some(Anno::at(at.line, at.column));
        let problem = Problem { location, module: reporter, description: Constant::new(description) };
        (module.files.get(usize::from(at.file)).cloned().unwrap_or_default(), problem)
    };
    // The two copies of an `after` section would each earn their own.
    let mut seen = foldhash::HashSet::default();
    let is_new = |it: &&Finding<'a>| seen.insert((it.at.file, it.at.line, it.at.column, Key(it.description)));
    findings.iter().filter(|finding| !finding.at.generated).filter(is_new).map(warning).collect()
}
