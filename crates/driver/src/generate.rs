//! The second half of a job: from Core Erlang to its product.

use std::io::Write;

use purlin_compiler::{Arena, Container, Module, Warning, core_from_term, core_text, core_to_term};
use purlin_lint::Finding;
use purlin_syntax::Problem;
use purlin_syntax::ast::Constant;
use purlin_syntax::preprocess::Files;
use purlin_term::{Atom, Term, atom};

use crate::chunks::Subject;
use crate::options::Options;
use crate::pipeline::{Job, Stop, list};
use crate::{Input, Need, Product};

fn hand_over(cause: Atom) -> Stop {
    Stop::Need(Need::OtpCompiler(Constant::build(cause)))
}

/// OTP's compiler has the errors for bad Core that tools expect.
fn read_core<'a>(arena: &'a Arena, term: Term<'a>) -> Result<(Module<'a>, Vec<Warning>), Stop> {
    core_from_term(arena, term).map_err(|_| hand_over(atom!("unknown_core")))
}

fn has_core_transforms(options: &Options<'_>) -> bool {
    options.values::<Term>("core_transform").next().is_some()
}

impl Job<'_> {
    pub(crate) fn compile_forms(
        &mut self,
        subject: Subject<'_>,
        given: &Options<'_>,
        options: &Options<'_>,
    ) -> Result<Product, Stop> {
        let arena = Arena::default();
        let settings = purlin_compiler::Options {
            export_all: options.has("export_all"),
            no_strict_record_tests: options.has("no_strict_record_tests"),
            source_attributes: options.stops_at_core() || has_core_transforms(options),
        };
        let core = purlin_compiler::to_core(&arena, subject.forms, &settings);
        self.generate(&arena, core, subject, given, options)
    }

    pub(crate) fn compile_core(&mut self, input: &Input<'_>) -> Result<Product, Stop> {
        let (arena, options) = (Arena::default(), self.options.clone());
        let term = match *input {
            Input::Forms(core) => Some(Constant::new(core).0.move_to(&arena.heap)),
            _ => (self.path.as_deref().and_then(|path| self.environment.bytes(path)))
                .and_then(|bytes| core_text::parse(&arena.heap, str::from_utf8(&bytes).ok()?).ok()),
        };
        let core = read_core(&arena, term.ok_or_else(|| hand_over(atom!("unknown_core")))?)?;
        self.outcome.module = Some(core.0.name);
        self.outcome.fails_on_warnings = options.has("warnings_as_errors");
        let source = Some(self.source_name())
            .filter(|name| !name.is_empty())
            .map(|name| self.environment.absolute(&name));
        let features = options.features().unwrap_or_default();
        let subject = Subject {
            forms: &[],
            given_forms: None,
            features,
            source: source.as_deref(),
            documentation: None,
        };
        self.generate(&arena, core, subject, &options, &options)
    }

    fn generate<'a>(
        &mut self,
        arena: &'a Arena,
        (mut core, warnings): (Module<'a>, Vec<Warning>),
        subject: Subject<'_>,
        given: &Options<'_>,
        options: &Options<'_>,
    ) -> Result<Product, Stop> {
        let is_wanted = |problem: &Problem| {
            let kind = problem.description.get().as_tuple().and_then(|parts| parts.first()?.as_atom());
            !options.has("nowarn_opportunistic")
                && !kind.is_some_and(|kind| options.has(&format!("nowarn_{kind}")))
        };
        let warnings = warnings.into_iter().filter(|(_, problem)| is_wanted(problem));
        self.outcome.findings.extend(warnings.map(|(file, mut problem)| {
            problem.location.iter_mut().filter(|_| given.lines_only()).for_each(|place| place.column = 0);
            Finding { file, is_error: false, problem }
        }));
        self.check_findings()?;
        if has_core_transforms(options) && !options.has("to_core0") {
            let Some(transformed) = self.transformed_core else {
                let core = Constant::new(core_to_term(arena, &core));
                return Err(Stop::Need(Need::CoreTransforms { core, options: list(&options.0) }));
            };
            core = read_core(arena, Constant::new(transformed).0.move_to(&arena.heap))?.0;
        }
        if options.has("strong_validation") {
            return Ok(Product::Done);
        }
        if options.stops_at_core() {
            let term = core_to_term(arena, &core);
            return match self.output("core") {
                Some(file) => self.write(file, core_text::print(term).as_bytes()),
                None => Ok(Product::Core(Constant::new(term))),
            };
        }
        let assembly = purlin_compiler::generate(arena, &core).map_err(|error| {
            self.fail(self.source_name(), Problem::new(None, atom!("purlin_compile"), error.to_string()))
        })?;
        if options.has("S") {
            let file = self.output("S").ok_or_else(|| hand_over(atom!("S")))?;
            return self.write(file, assembly.to_string().as_bytes());
        }
        let beam = assembly.to_beam(Container {
            chunks: &subject.chunks(given, options, self.environment),
            slim: options.has("slim"),
            no_line_info: options.has("no_line_info") || options.has("slim"),
            force_line_counters: options.has("force_line_counters"),
        });
        self.deliver(beam, options)
    }

    fn deliver(&mut self, mut beam: Vec<u8>, options: &Options<'_>) -> Result<Product, Stop> {
        if options.has("compressed") {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            beam = gzip.write_all(&beam).and_then(|()| gzip.finish()).expect("memory takes every write");
        }
        let Some(file) = self.output("beam") else { return Ok(Product::Beam(beam)) };
        let stem = self.stem().unwrap_or_default().to_owned();
        match self
            .outcome
            .module
            .filter(|module| module.text() != stem && !options.has("no_error_module_mismatch"))
        {
            Some(module) => Err(self.fail_with(file, (atom!("module_name"), module, stem))),
            None => self.write(file, &beam),
        }
    }
}
