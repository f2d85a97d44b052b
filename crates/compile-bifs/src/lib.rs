//! Puts the source compiler behind OTP's `compile` module.
//!
//! `purlin_compile.erl` is compiled when a node starts. Its exports take the names of `compile`'s entry points,
//! and the originals get the prefix `otp_`. It runs whatever Erlang code a compilation needs.

use std::sync::atomic::{AtomicUsize, Ordering};

use purlin_driver::{Environment, Input, Need, Outcome, Product, on_compiler_stack};
use purlin_syntax::ast::Constant;
use purlin_syntax::preprocess::{Features, Settings, preprocess};
use purlin_syntax::{abstract_format, scan};
use purlin_term::{Atom, Heap, OwnedTerm, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif, code, scheduler};

const SOURCE: &str = include_str!("purlin_compile.erl");

fn is_entry_point(function: Atom, arity: u32) -> bool {
    matches!(
        (function.text(), arity),
        ("file" | "forms", 1 | 2) | ("noenv_file" | "noenv_forms", 2) | ("compile", 3)
    )
}

fn reroute(module: Atom, function: Atom, arity: u32) -> (Atom, Atom) {
    match module.text() {
        "compile" if is_entry_point(function, arity) => (module, Atom::named(&format!("otp_{function}"))),
        "purlin_compile" if is_entry_point(function, arity) => (atom!("compile"), function),
        _ => (module, function),
    }
}

/// Call it after the native back end is installed, and before the node boots.
pub fn install() -> Result<(), String> {
    let build = || {
        let (heap, environment) = (Heap::new(), Environment::default());
        let read =
            preprocess("purlin_compile.erl", &scan::scan_text(SOURCE), &Settings::default(), &environment)
                .ok()?;
        let forms = Input::Forms(abstract_format::forms_to_term(&heap, &read.forms));
        match purlin_driver::compile(forms, None, &[], &environment, &|_| false).ok()?.product {
            Product::Beam(beam) => Some(beam),
            _ => None,
        }
    };
    let beam = on_compiler_stack(build)
        .map_err(|error| error.to_string())?
        .ok_or("purlin_compile.erl does not compile")?;
    code::reroute_exports(reroute);
    code::load_preloaded(code::Module::prepare(&beam).map_err(|error| error.to_string())?);
    Ok(())
}

/// `request` is `{Input, Core, Options, CodePath, NameEncoding, Behaviours}`. The module's specs have the details.
#[bif("purlin_compile:run/1")]
fn run<'a>(cx: &'a Context, request: Term<'a>) -> BifResult<'a> {
    let request = OwnedTerm::new(request);
    let work = move || on_compiler_stack(|| serve(request.get()));
    Err(cx.run_dirty(&scheduler::DIRTY_CPU, work, |cx, answer| {
        Ok(answer.map_err(|_| Raise::SYSTEM_LIMIT)?.ok_or(Raise::BADARG)?.0.move_to(cx))
    }))
}

/// Counts a compilation that goes to OTP's compiler, and gives how many have.
#[bif("purlin_compile:count_hand_over/0", writes)]
fn count_hand_over() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed) + 1
}

type Request<'a> =
    (&'a [Term<'a>], Term<'a>, Vec<Term<'a>>, Vec<String>, Atom, Vec<(Atom, Term<'a>, Term<'a>)>);

fn serve(request: Term<'_>) -> Option<Constant> {
    let (input, core, options, code_path, encoding, behaviours): Request<'_> = request.decode()?;
    let mut environment = Environment::new(code_path);
    environment.latin1_names = encoding == atom!("latin1");
    environment.asks_for_behaviours = true;
    for (name, all, optional) in behaviours {
        environment.give_behaviour(
            name,
            [all, optional].map(|answer| Some(Constant::new(answer.decode::<(Atom, Term)>()?.1))),
        );
    }
    let file = input.get(1)?.decode::<String>();
    let input = match (input[0].as_atom()?.text(), &input[1..]) {
        ("file", [_]) => Input::File(file.as_deref()?),
        ("forms", &[forms]) => Input::Forms(forms),
        ("transformed", &[_, forms, enabled]) => {
            let mut features = Features { maybe_expr: false, compr_assign: false };
            enabled.decode::<Vec<Atom>>()?.into_iter().try_for_each(|name| features.set(name, true)).ok()?;
            Input::Transformed { forms, file: file.as_deref(), features }
        }
        _ => return None,
    };
    Some(
        match purlin_driver::compile(input, core.as_tuple().and(Some(core)), &options, &environment, &|_| {
            false
        }) {
            Ok(outcome) => Constant(OwnedTerm::build(|heap| finished(heap, &outcome))),
            Err(Need::OtpCompiler(cause)) => Constant::build((atom!("hand_over"), &cause)),
            Err(Need::CoreTransforms { core, options }) => {
                Constant::build((atom!("core_transform"), &core, &options))
            }
            Err(Need::Behaviours(names)) => Constant::build((atom!("behaviours"), names)),
            Err(Need::Transforms { forms, options, features }) => {
                Constant::build((atom!("transform"), &forms, &options, features.enabled()))
            }
        },
    )
}

fn finished<'a>(heap: &'a Heap, outcome: &Outcome) -> Term<'a> {
    let module = outcome.module.map_or(Term::NIL, Atom::term);
    let product = match &outcome.product {
        Product::Failed => atom::ERROR.term(),
        Product::Done => heap.make((atom::OK, module)),
        Product::Beam(beam) => heap.make((atom::OK, module, heap.binary(beam))),
        Product::Core(core) => heap.make((atom::OK, module, core)),
        Product::Rule(rule) => heap.make((atom!("rule"), module, heap.binary(rule.as_bytes()))),
    };
    let by_file = |is_error: bool| {
        let findings: Vec<_> =
            outcome.findings.iter().filter(|finding| finding.is_error == is_error).collect();
        let files = findings.chunk_by(|a, b| a.file == b.file);
        let files = files.map(|same| {
            heap.make((
                same[0].file.as_str(),
                same.iter().map(|finding| &finding.problem).collect::<Vec<_>>(),
            ))
        });
        files.collect::<Vec<_>>()
    };
    heap.make((atom!("done"), product, by_file(true), by_file(false), outcome.fails_on_warnings))
}
