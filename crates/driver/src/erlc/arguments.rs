//! `erlc`'s command line, as the options of `compile:file/2`.

use std::ffi::OsString;

use purlin_syntax::ast::Constant;
use purlin_syntax::{Describe, parse_term};
use purlin_term::{Atom, atom};

use crate::Environment;

#[derive(Default)]
pub struct Arguments {
    pub options: Vec<Constant>,
    pub files: Vec<String>,
    pub path_front: Vec<String>,
    pub path_back: Vec<String>,
}

impl Arguments {
    /// `None` for anything but known flags and Erlang files, which is left to OTP's `erl_compile`.
    pub fn parse(words: &[OsString], environment: &Environment) -> Option<Arguments> {
        let mut words = words.iter().map(|word| word.to_str()).collect::<Option<Vec<_>>>()?.into_iter();
        let mut parsed = Arguments::default();
        let (mut general, mut includes, mut specific) = (Vec::new(), Vec::new(), Vec::new());
        let (mut outdir, mut is_verbose, mut warns) = (environment.absolute("."), false, true);
        while let Some(word) = words.next() {
            let mut value = |flag: &str| match word.strip_prefix(flag)? {
                "" => words.next().filter(|next| !next.starts_with(['-', '+'])),
                attached => Some(attached),
            };
            let flag = |name: &str| Constant::build(Atom::named(name));
            match word {
                "-v" => is_verbose = true,
                "-W" | "-Wall" => warns = true,
                "-Werror" => specific.insert(0, flag("warnings_as_errors")),
                "-S" => specific.push(flag("S")),
                "-M" => specific.extend([flag("makedep"), pair("makedep_output", atom!("standard_io"))]),
                "-MD" => specific.push(flag("makedep")),
                "-MMD" => specific.push(flag("makedep_side_effect")),
                "-MG" => specific.push(flag("makedep_add_missing")),
                "-MP" => specific.push(flag("makedep_phony")),
                "-server" | "-no-server" | "-smp" => {}
                "-enable-feature" | "-disable-feature" => {
                    let switch = Atom::named(word[1..].trim_end_matches("-feature"));
                    specific.push(Constant::build((
                        atom!("feature"),
                        Atom::new(words.next()?).ok()?,
                        switch,
                    )));
                }
                _ if word.starts_with("-MF") => {
                    specific.retain(|option: &Constant| {
                        option
                            .get()
                            .decode::<(Atom, Atom)>()
                            .is_none_or(|pair| pair.0 != atom!("makedep_output"))
                    });
                    specific.extend([flag("makedep"), pair("makedep_output", value("-MF")?)]);
                }
                _ if word.starts_with("-MT") => specific.push(pair("makedep_target", value("-MT")?)),
                _ if word.starts_with("-MQ") => {
                    specific.extend([pair("makedep_target", value("-MQ")?), flag("makedep_quote_target")])
                }
                _ if word.starts_with("-pa") => parsed.path_front.push(value("-pa")?.to_owned()),
                _ if word.starts_with("-pz") => parsed.path_back.push(value("-pz")?.to_owned()),
                _ if word.starts_with("-o") => outdir = environment.absolute(value("-o")?),
                _ if word.starts_with("-I") => includes.push(pair("i", environment.absolute(value("-I")?))),
                _ if word.starts_with("-D") => general.insert(0, definition(value("-D")?)?),
                _ if let Some(level) = word.strip_prefix("-W") => warns = level.parse::<i64>().ok()? != 0,
                _ if let Some(term) = word.strip_prefix('+') => specific.push(parse_term(term).ok()?),
                _ if word.starts_with('-') && word != "--" => return None,
                _ => parsed
                    .files
                    .extend((word != "--").then_some(word).into_iter().chain(&mut words).map(String::from)),
            }
        }
        let flags = [is_verbose.then_some(atom!("verbose")), warns.then_some(atom!("report_warnings"))];
        parsed.options.extend(flags.into_iter().flatten().map(Constant::build).chain(general));
        parsed.options.extend([
            Constant::build(atom!("report_errors")),
            pair("cwd", environment.absolute(".")),
            pair("outdir", outdir.as_str()),
        ]);
        parsed.options.extend(includes.into_iter().chain(specific));
        let is_usual =
            parsed.files.iter().all(|file| file.ends_with(".erl")) && environment.path(&outdir).is_dir();
        (is_usual && !parsed.files.is_empty()).then_some(parsed)
    }
}

fn pair(key: &str, value: impl Describe) -> Constant {
    Constant::build((Atom::named(key), value))
}

/// `NAME` or `NAME=Term`.
fn definition(text: &str) -> Option<Constant> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let name = Atom::new(name).ok()?;
    Some(if value.is_empty() {
        pair("d", name)
    } else {
        Constant::build((atom!("d"), name, &parse_term(value).ok()?))
    })
}
