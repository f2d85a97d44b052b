//! `erlc` without a VM: it compiles its files in parallel, and leaves those that need Erlang code to run.

mod arguments;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, thread};

use arguments::Arguments;
use purlin_syntax::ast::{Constant, STACK_BYTES};
use purlin_syntax::parse_term;
use purlin_syntax::preprocess::base_name;
use purlin_term::Atom;

use crate::options::Options;
use crate::{Environment, Input, Need, Outcome, Product, Style, compile, on_compiler_stack, report};

pub enum Ending {
    Succeeded,
    Failed,
    /// The command line of what is left for `erlc` on a VM.
    Continues(Vec<OsString>),
}

/// The `ebin` directories of the applications in `directory`, the latest version of each first.
fn applications(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut found: Vec<_> =
        entries.filter_map(|entry| entry.path().join("ebin").into_os_string().into_string().ok()).collect();
    let version = |path: &String| {
        path.split(|c: char| !c.is_ascii_digit())
            .filter_map(|number| number.parse().ok())
            .collect::<Vec<u64>>()
    };
    found.sort_by_cached_key(|path| std::cmp::Reverse(version(path)));
    found
}

/// `root` is OTP's.
pub fn run(words: &[OsString], root: &Path) -> io::Result<Ending> {
    on_compiler_stack(|| Ok(compile_all(words, root)?.unwrap_or_else(|| Ending::Continues(words.to_vec()))))?
}

fn compile_all(words: &[OsString], root: &Path) -> io::Result<Option<Ending>> {
    let sets_path =
        |name| env::var(name).is_ok_and(|flags| flags.contains("-p") || flags.contains("-args_file"));
    let from_environment = match env::var("ERL_COMPILER_OPTIONS") {
        Ok(text) if !text.is_empty() => parse_term(&text).ok(),
        _ => Some(Constant::build(Vec::<Atom>::new())),
    };
    let arguments = Arguments::parse(words, &Environment::default())
        .filter(|_| !["ERL_AFLAGS", "ERL_FLAGS", "ERL_ZFLAGS"].into_iter().any(sets_path));
    let (Some(Arguments { options, files, path_front, path_back }), Some(from_environment)) =
        (arguments, from_environment)
    else {
        return Ok(None);
    };
    let libraries = env::var_os("ERL_LIBS").unwrap_or_default();
    let libraries =
        env::split_paths(&libraries).chain([root.join("lib")]).flat_map(|directory| applications(&directory));
    let environment = Environment::new(path_front.into_iter().chain(libraries).chain(path_back).collect());

    let terms = || {
        options
            .iter()
            .map(Constant::get)
            .chain(purlin_lint::flatten(from_environment.get()))
            .collect::<Vec<_>>()
    };
    let here = format!("{}/", environment.absolute("."));
    let compile_file = |file: &str, postpones: &dyn Fn(Atom) -> bool| {
        let absolute = environment.absolute(file);
        compile(
            Input::File(absolute.strip_prefix(&here).unwrap_or(&absolute)),
            None,
            &terms(),
            &environment,
            postpones,
        )
    };
    let defines = |file: &str, module: Atom| base_name(file).strip_suffix(".erl") == Some(module.text());
    let results = in_parallel(&files, |file| {
        compile_file(file, &|behaviour| files.iter().any(|file| defines(file, behaviour)))
    })?;
    // Those that follow a behaviour from this same command wait for it.
    let for_vm = |result: &Result<Outcome, Need>| {
        matches!(result, Err(Need::OtpCompiler(_) | Need::Transforms { .. } | Need::CoreTransforms { .. }))
    };
    let mut left: Vec<_> =
        files.iter().zip(&results).filter(|(_, result)| for_vm(result)).map(|(file, _)| file).collect();
    let (options, mut has_failed) = (Options(terms()), false);
    for (file, result) in files.iter().zip(results).filter(|(_, result)| !for_vm(result)) {
        match result
            .or_else(|_| compile_file(file, &|behaviour| left.iter().any(|file| defines(file, behaviour))))
        {
            Ok(outcome) => has_failed |= !show(&outcome, &options, &environment)?,
            Err(_) => left.push(file),
        }
    }
    Ok(Some(if has_failed {
        Ending::Failed
    } else if left.is_empty() {
        Ending::Succeeded
    } else {
        let left = files.iter().filter(|file| left.contains(file)).map(OsString::from);
        Ending::Continues(words[..words.len() - files.len()].iter().cloned().chain(left).collect())
    }))
}

/// Prints what there is to say, and gives whether the module compiled.
fn show(outcome: &Outcome, options: &Options<'_>, environment: &Environment) -> io::Result<bool> {
    let style = match io::stderr().is_terminal() {
        _ if options.has("brief") => Style::Brief,
        true => Style::Terminal { has_color: env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) },
        false => Style::Plain,
    };
    let shows_warnings = options.has("report_warnings") || options.has("report");
    io::stderr().write_all(report(outcome, shows_warnings, style, environment).as_bytes())?;
    if let Product::Rule(rule) = &outcome.product {
        io::stdout().write_all(rule.as_bytes())?;
    }
    Ok(!matches!(outcome.product, Product::Failed))
}

/// Takes the largest files first, so that no thread is left with one at the end.
fn in_parallel<T: Send>(files: &[String], work: impl Fn(&str) -> T + Sync) -> io::Result<Vec<T>> {
    let mut order: Vec<_> = (0..files.len()).collect();
    order.sort_by_cached_key(|&index| {
        std::cmp::Reverse(fs::metadata(&files[index]).map_or(0, |found| found.len()))
    });
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
        turns.map(|&index| (index, work(&files[index]))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let helpers = (1..thread::available_parallelism().map_or(1, usize::from).min(files.len()))
            .map(|_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, take_turns))
            .collect::<io::Result<Vec<_>>>()?;
        let mut results = take_turns();
        results.extend(
            helpers
                .into_iter()
                .flat_map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        );
        io::Result::Ok(results)
    })?;
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
