//! One module, from its source or forms to its product.

use std::io;

use purlin_lint::{Finding, Libraries, compile_attributes};
use purlin_syntax::abstract_format::{Malformed, forms_from_term, forms_to_term};
use purlin_syntax::ast::{Constant, Form, FormKind};
use purlin_syntax::preprocess::{Features, base_name, directory_of, join, preprocess};
use purlin_syntax::scan::scan;
use purlin_syntax::{Describe, Problem};
use purlin_term::{Atom, OwnedTerm, Term, atom};

use crate::chunks::Subject;
use crate::options::Options;
use crate::{Environment, docs, makedep};

pub enum Input<'a> {
    /// With or without `.erl`.
    File(&'a str),
    Forms(Term<'a>),
    /// What the parse transforms of a [`Need::Transforms`] have made, with the rest of that need.
    Transformed {
        forms: Term<'a>,
        file: Option<&'a str>,
        features: Features,
    },
}

/// What only a VM can do.
pub enum Need {
    /// Compiling with OTP's compiler, because of this option or form.
    OtpCompiler(Constant),
    /// Running the parse transforms among these options.
    Transforms { forms: Constant, options: Constant, features: Features },
    /// Running the Core transforms among these options.
    CoreTransforms { core: Constant, options: Constant },
    /// Asking these modules for their callbacks.
    Behaviours(Vec<Atom>),
}

#[derive(Default)]
pub enum Product {
    #[default]
    Failed,
    /// It has been written, or only checked.
    Done,
    Beam(Vec<u8>),
    /// A `c_module`.
    Core(Constant),
    /// A rule for `make` that the caller returns or prints.
    Rule(String),
}

#[derive(Default)]
pub struct Outcome {
    pub module: Option<Atom>,
    pub product: Product,
    /// In the order of their files and places.
    pub findings: Vec<Finding>,
    pub fails_on_warnings: bool,
}

/// Why a job ends early.
pub(crate) enum Stop {
    Failed,
    Need(Need),
}

pub(crate) struct Job<'a> {
    pub environment: &'a Environment,
    pub options: Options<'a>,
    /// The source file, which forms may lack.
    pub path: Option<String>,
    /// What the transforms of a [`Need::CoreTransforms`] have made.
    pub transformed_core: Option<Term<'a>>,
    pub outcome: Outcome,
}

/// Needs the stack of [`crate::on_compiler_stack`]. `postpones` picks behaviours that must not be looked up yet.
pub fn compile(
    input: Input<'_>,
    transformed_core: Option<Term<'_>>,
    options: &[Term<'_>],
    environment: &Environment,
    postpones: &dyn Fn(Atom) -> bool,
) -> Result<Outcome, Need> {
    let options = Options(options.to_vec());
    let extension = if options.has("from_core") { ".core" } else { ".erl" };
    let path = match input {
        Input::File(name) | Input::Transformed { file: Some(name), .. } => {
            let file =
                format!("{}{extension}", base_name(name).strip_suffix(extension).unwrap_or(base_name(name)));
            Some(if directory_of(name) == "." { file } else { join(directory_of(name), &file) })
        }
        _ => None,
    };
    let mut job = Job { environment, options, path, transformed_core, outcome: Outcome::default() };
    match job.run(input, postpones) {
        Ok(product) => job.outcome.product = product,
        Err(Stop::Need(need)) => return Err(need),
        // As on stock, so that nothing takes the old code for the new.
        Err(Stop::Failed) => job
            .output("beam")
            .into_iter()
            .for_each(|stale| _ = std::fs::remove_file(environment.path(&stale))),
    }
    let order = |finding: &Finding| finding.problem.location.map(|place| place.plain());
    job.outcome.findings.sort_by(|a, b| {
        let by_term =
            || purlin_term::order::compare(a.problem.description.get(), b.problem.description.get());
        (&a.file, order(a)).cmp(&(&b.file, order(b))).then_with(by_term)
    });
    Ok(job.outcome)
}

impl Libraries for Environment {
    fn status(&self, question: Atom, module: Atom, name: Atom, arity: u32) -> Option<Constant> {
        Environment::status(self, question, module, name, arity)
    }

    fn behaviour_info(&self, module: Atom, question: Atom) -> Option<Constant> {
        self.behaviour(module)?[usize::from(question != atom!("callbacks"))].take()
    }
}

/// The POSIX name of an error, as `file` has it.
fn posix(error: &io::Error) -> Atom {
    Atom::named(match error.kind() {
        io::ErrorKind::NotFound => "enoent",
        io::ErrorKind::PermissionDenied => "eacces",
        io::ErrorKind::IsADirectory => "eisdir",
        io::ErrorKind::NotADirectory => "enotdir",
        io::ErrorKind::StorageFull => "enospc",
        io::ErrorKind::ReadOnlyFilesystem => "erofs",
        io::ErrorKind::InvalidFilename => "enametoolong",
        _ => "eio",
    })
}

pub(crate) fn list(terms: &[Term<'_>]) -> Constant {
    let terms: Vec<_> = terms.iter().map(|&term| Constant::new(term)).collect();
    Constant::build(terms.iter().collect::<Vec<_>>())
}

fn refuse_foreign(options: &Options<'_>) -> Result<(), Stop> {
    options.foreign().map_or(Ok(()), |option| Err(Stop::Need(Need::OtpCompiler(Constant::new(option)))))
}

impl Job<'_> {
    pub fn source_name(&self) -> String {
        let name = self.options.name("source").or(self.path.clone()).unwrap_or_default();
        if self.options.has("absolute_source") { self.environment.absolute(&name) } else { name }
    }

    pub fn stem(&self) -> Option<&str> {
        Some(base_name(self.path.as_ref()?).rsplit_once('.')?.0)
    }

    /// The file to write, unless the product is to be returned.
    pub fn output(&self, extension: &str) -> Option<String> {
        let writes_no_code =
            ["basic_validation", "strong_validation", "S"].iter().any(|flag| self.options.has(flag))
                || self.only_makes_rule()
                || self.options.stops_at_core();
        let is_returned = self.options.has("binary") || extension == "beam" && writes_no_code;
        self.in_outdir(extension).filter(|_| !is_returned)
    }

    fn in_outdir(&self, extension: &str) -> Option<String> {
        let name = format!("{}.{extension}", self.stem()?);
        Some(self.options.name("outdir").map_or_else(|| name.clone(), |directory| join(&directory, &name)))
    }

    fn only_makes_rule(&self) -> bool {
        self.options.has("makedep") && !self.options.has("makedep_side_effect")
    }

    pub fn fail(&mut self, file: String, problem: Problem) -> Stop {
        self.outcome.findings.push(Finding { file, is_error: true, problem });
        Stop::Failed
    }

    pub fn fail_with(&mut self, file: String, description: impl Describe) -> Stop {
        self.fail(file, Problem::new(None, atom!("compile"), description))
    }

    pub fn check_findings(&self) -> Result<(), Stop> {
        let is_fatal = |finding: &Finding| finding.is_error || self.outcome.fails_on_warnings;
        if self.outcome.findings.iter().any(is_fatal) { Err(Stop::Failed) } else { Ok(()) }
    }

    pub fn write(&mut self, file: String, bytes: &[u8]) -> Result<Product, Stop> {
        let written = self.environment.write(&file, bytes);
        written
            .map(|()| Product::Done)
            .map_err(|error| self.fail_with(file, (atom!("write_error"), posix(&error))))
    }

    fn read(&mut self, input: &Input<'_>) -> Result<(Vec<Form>, Features), Stop> {
        let (forms, features) = match *input {
            Input::Transformed { forms, features, .. } => (forms, Ok(features)),
            Input::Forms(forms) => (forms, self.options.features()),
            Input::File(_) => {
                let path = self.path.clone().unwrap_or_default();
                let bytes = std::fs::read(self.environment.path(&path));
                let source = scan(
                    &bytes.map_err(|error| self.fail_with(path.clone(), (atom!("epp"), posix(&error))))?,
                );
                let settings = self.options.preprocessor(&path, self.source_name());
                let read =
                    settings.and_then(|settings| preprocess(&path, &source, &settings, self.environment));
                return read
                    .map(|read| (read.forms, read.features))
                    .map_err(|problem| self.fail(path, problem));
            }
        };
        let features = features.map_err(|problem| self.fail(self.source_name(), problem))?;
        // OTP's compiler has forms of its own, such as those of `cover`, and its own ways to fail on bad ones.
        let unknown = |Malformed(_)| Stop::Need(Need::OtpCompiler(Constant::build(atom!("unknown_form"))));
        Ok((forms_from_term(forms).map_err(unknown)?, features))
    }

    fn run(&mut self, input: Input<'_>, postpones: &dyn Fn(Atom) -> bool) -> Result<Product, Stop> {
        refuse_foreign(&self.options)?;
        if self.options.has("from_core") {
            return self.compile_core(&input);
        }
        let (forms, features) = self.read(&input)?;
        let given = self.options.clone();
        let options = Options(given.0.iter().copied().chain(compile_attributes(&forms)).collect());
        refuse_foreign(&options)?;
        self.outcome.fails_on_warnings = options.has("warnings_as_errors");
        self.outcome.module = forms
            .iter()
            .find_map(|form| if let FormKind::Module(name) = form.kind { Some(name) } else { None });

        if !matches!(input, Input::Transformed { .. }) {
            if self.options.has("makedep") || self.options.has("makedep_side_effect") {
                let rule = self.rule(&forms)?;
                if self.only_makes_rule() {
                    return Ok(rule);
                }
            }
            if options.values::<Term>("parse_transform").next().is_some() {
                let forms = match input {
                    Input::Forms(forms) => Constant::new(forms),
                    _ => Constant(OwnedTerm::build(|heap| forms_to_term(heap, &forms))),
                };
                return Err(Stop::Need(Need::Transforms { forms, options: list(&options.0), features }));
            }
        }
        let unknown = forms.iter().filter_map(|form| match &form.kind {
            FormKind::Attribute(name, value) if matches!(name.text(), "behaviour" | "behavior") => {
                value.get().as_atom()
            }
            _ => None,
        });
        let unknown: Vec<_> =
            unknown.filter(|&name| postpones(name) || self.environment.behaviour(name).is_none()).collect();
        if !unknown.is_empty() {
            return Err(Stop::Need(Need::Behaviours(unknown)));
        }

        let source = self.source_name();
        self.outcome.findings = purlin_lint::lint(&forms, &source, &given.0, features, self.environment);
        if self.options.lines_only() {
            let places = self.outcome.findings.iter_mut().flat_map(|finding| &mut finding.problem.location);
            places.for_each(|place| place.column = 0);
        }
        self.check_findings()?;
        let absolute_source = self.environment.absolute(&source);
        let documentation = docs::chunk(&forms, &absolute_source, &options, &mut self.outcome.findings);
        if self.options.has("basic_validation") {
            return self.check_findings().map(|()| Product::Done);
        }
        let given_forms = match input {
            Input::Forms(forms) | Input::Transformed { forms, .. } => Some(forms),
            Input::File(_) => None,
        };
        let source = (!source.is_empty()).then_some(&*absolute_source);
        let subject = Subject { forms: &forms, given_forms, features, source, documentation };
        self.compile_forms(subject, &given, &options)
    }

    fn rule(&mut self, forms: &[Form]) -> Result<Product, Stop> {
        let rule = makedep::rule(
            forms,
            &self.in_outdir("beam").unwrap_or_default(),
            &self.options,
            self.environment,
        );
        let destination = self.options.values::<Term>("makedep_output").next();
        match destination.map(|destination| destination.decode::<String>()) {
            _ if self.options.has("binary") && self.only_makes_rule() => Ok(Product::Rule(rule)),
            Some(None) if self.only_makes_rule() => Ok(Product::Rule(rule)),
            Some(None) => Err(Stop::Need(Need::OtpCompiler(Constant::build(atom!("makedep_output"))))),
            Some(Some(file)) => self.write(file, rule.as_bytes()),
            None => self.write(self.in_outdir("Pbeam").unwrap_or_default(), rule.as_bytes()),
        }
    }
}
