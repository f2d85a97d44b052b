//! Checks a module's forms, and reports what OTP's `erl_lint` would, as the same terms. It does no I/O.
//!
//! One pass goes through the forms in order and collects facts. What needs the whole module is checked at the
//! end. Each file has one subject, and adds its methods to [`Linter`].

mod attributes;
mod behaviours;
mod bits;
mod calls;
mod expressions;
mod format_strings;
mod functions;
mod guards;
pub mod messages;
mod options;
mod patterns;
mod records;
mod types;
mod variables;

use purlin_syntax::ast::{Anno, Constant, Form, FormKind};
use purlin_syntax::preprocess::Features;
use purlin_syntax::{Describe, Problem};
use purlin_term::{Atom, Term, atom};

pub use options::{compile_attributes, flatten};

/// What lint needs to know of other modules.
pub trait Libraries {
    /// What `otp_internal` answers when `question` (`obsolete`, `obsolete_type` or `obsolete_callback`) is
    /// asked about this name.
    fn status(&self, question: Atom, module: Atom, name: Atom, arity: u32) -> Option<Constant>;
    /// What `Module:behaviour_info(Question)` gives, unless it fails.
    fn behaviour_info(&self, module: Atom, question: Atom) -> Option<Constant>;
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub file: String,
    pub is_error: bool,
    pub problem: Problem,
}

/// `file` names the forms that come before any `-file`. The `-compile` attributes are added to `options`.
pub fn lint(
    forms: &[Form],
    file: &str,
    options: &[Term<'_>],
    features: Features,
    libraries: &dyn Libraries,
) -> Vec<Finding> {
    let mut linter = Linter {
        options: options::Options::new(forms, options),
        features,
        libraries,
        source: None,
        file,
        module: None,
        has_qlc_header: false,
        findings: Vec::new(),
        functions: Default::default(),
        variables: Default::default(),
        records: Default::default(),
        types: Default::default(),
        behaviours: Default::default(),
        attributes: Default::default(),
    };
    linter.survey(forms);
    forms.iter().for_each(|form| linter.form(form));
    linter.finish_attributes();
    linter.finish_functions();
    linter.finish_records();
    linter.finish_types();
    linter.finish_behaviours();
    linter.findings
}

struct Linter<'m> {
    options: options::Options<'m>,
    features: Features,
    libraries: &'m dyn Libraries,
    /// The module's own file, as opposed to a header.
    source: Option<&'m str>,
    file: &'m str,
    module: Option<Atom>,
    has_qlc_header: bool,
    findings: Vec<Finding>,
    functions: functions::Functions<'m>,
    variables: variables::Variables,
    records: records::Records<'m>,
    types: types::Types<'m>,
    behaviours: behaviours::Behaviours<'m>,
    attributes: attributes::Attributes<'m>,
}

/// A place that is reported on after its file has been left.
#[derive(Clone, Copy)]
struct Place<'m> {
    file: &'m str,
    anno: Anno,
}

/// Where a finding goes: a [`Place`], or an [`Anno`] in the present file.
trait Site<'m> {
    fn within(self, file: &'m str) -> Place<'m>;
}

impl<'m> Site<'m> for Anno {
    fn within(self, file: &'m str) -> Place<'m> {
        Place { file, anno: self }
    }
}

impl<'m> Site<'m> for Place<'m> {
    fn within(self, _: &'m str) -> Place<'m> {
        self
    }
}

/// The candidate most like `name`, if one is close.
fn closest(name: Atom, candidates: impl IntoIterator<Item = Atom>) -> Option<Atom> {
    let scored =
        candidates.into_iter().map(|candidate| (strsim::jaro(name.text(), candidate.text()), candidate));
    let best =
        scored.filter(|&(score, _)| score > 0.66).max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    best.map(|(_, candidate)| candidate)
}

impl<'m> Linter<'m> {
    fn place(&self, anno: Anno) -> Place<'m> {
        anno.within(self.file)
    }

    fn report(&mut self, is_error: bool, site: impl Site<'m>, description: impl Describe) {
        let Place { file, anno } = site.within(self.file);
        let problem = Problem::new(anno.plain(), atom!("erl_lint"), description);
        self.findings.push(Finding { file: file.to_owned(), is_error, problem });
    }

    fn error(&mut self, site: impl Site<'m>, description: impl Describe) {
        self.report(true, site, description);
    }

    fn warn(&mut self, site: impl Site<'m>, description: impl Describe) {
        self.report(false, site, description);
    }

    /// Warns unless `warn_KIND` is off.
    fn warn_of(&mut self, kind: &str, site: impl Site<'m>, description: impl Describe) {
        if self.options.warns(kind) {
            self.warn(site, description);
        }
    }

    /// Looking for a similar name takes a pass over all names, which is not worth it among many errors.
    fn offers_guesses(&self) -> bool {
        self.findings.len() < 1000
    }

    fn form(&mut self, form: &'m Form) {
        let anno = form.anno;
        match &form.kind {
            FormKind::File(name, _) => {
                self.file = name;
                self.source.get_or_insert(name);
                self.has_qlc_header |= name.ends_with("qlc.hrl");
                return;
            }
            FormKind::Error(problem) | FormKind::Warning(problem) => {
                let (file, is_error) = (self.file.to_owned(), matches!(form.kind, FormKind::Error(_)));
                self.findings.extend(Problem::from_term(problem.get()).map(|problem| Finding {
                    file,
                    is_error,
                    problem,
                }));
                return;
            }
            _ => self.check_order(form),
        }
        match &form.kind {
            FormKind::Function(function) => self.function(anno, function),
            FormKind::Export(names) => self.export(anno, names),
            FormKind::Import(module, names) => self.import(anno, *module, names),
            FormKind::ExportRecord(names) => self.export_records(anno, names),
            FormKind::ImportRecord(module, names) => self.import_records(anno, *module, names),
            FormKind::Record(record) => self.record_definition(anno, record),
            FormKind::Type(definition) => self.type_definition(anno, definition),
            FormKind::Spec(spec) => self.spec(anno, spec),
            FormKind::Attribute(name, value) => self.attribute(anno, *name, value.get()),
            _ => {}
        }
    }
}
