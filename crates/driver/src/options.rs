//! The options of `compile:file/2`.

use purlin_syntax::Problem;
use purlin_syntax::ast::Constant;
use purlin_syntax::preprocess::{Features, Settings, directory_of};
use purlin_term::{Atom, FromTerm, Term, atom};

#[derive(Clone)]
pub struct Options<'a>(pub Vec<Term<'a>>);

/// Those that only OTP's compiler can honour, besides the listings that [`is_foreign`] knows by prefix.
const FOREIGN: [&str; 25] = [
    "P",
    "E",
    "beam_debug_info",
    "bin_opt_info",
    "check_ssa",
    "debug_info_key",
    "encrypt_debug_info",
    "eprof",
    "call_time",
    "call_memory",
    "line_coverage",
    "recv_opt_info",
    "ssa_checks",
    "time",
    "tuple_calls",
    "asm",
    "core",
    "dialyzer",
    "no_lint",
    "diffable",
    "dabstr",
    "dasm",
    "dcore",
    "dexp",
    "dpp",
];
/// Listings of OTP's passes.
const LISTINGS: [&str; 20] = [
    "dblk",
    "dbool",
    "dcbsm",
    "dcg",
    "dclean",
    "dcopt",
    "ddead",
    "dflat",
    "dinline",
    "djmp",
    "doldinline",
    "dopt",
    "dprecg",
    "dssa",
    "dssabsm",
    "dssaopt",
    "dssashare",
    "dtrim",
    "dz",
    "dalias",
];

fn key(option: Term<'_>) -> &'static str {
    option.as_tuple().and_then(<[_]>::first).unwrap_or(&option).as_atom().map_or("", Atom::text)
}

fn is_foreign(option: Term<'_>) -> bool {
    let key = key(option);
    let is_old_release = key.strip_prefix('r').is_some_and(|release| release.parse::<u8>().is_ok());
    (key.starts_with("to_") || key.starts_with("from_"))
        && !matches!(key, "to_core" | "to_core0" | "from_core")
        || is_old_release
        || FOREIGN.contains(&key)
        || LISTINGS.contains(&key)
}

/// A file's name, which may be a string, an atom or a binary.
pub fn name_of(term: Term<'_>) -> Option<String> {
    let pieces = purlin_lint::flatten(term).into_iter().map(|piece| {
        let from_binary = || String::from_utf8(piece.as_binary()?.to_vec()).ok();
        piece
            .decode::<char>()
            .map(String::from)
            .or_else(|| Some(piece.as_atom()?.text().to_owned()))
            .or_else(from_binary)
    });
    pieces.collect()
}

impl<'a> Options<'a> {
    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|option| option.as_atom().is_some_and(|option| option.text() == flag))
    }

    /// The values of the options `{Key, Value}`.
    pub fn values<T: FromTerm<'a>>(&self, wanted: &str) -> impl Iterator<Item = T> {
        self.0
            .iter()
            .filter(move |&&option| key(option) == wanted)
            .filter_map(|option| Some(option.decode::<(Atom, T)>()?.1))
    }

    pub fn name(&self, key: &str) -> Option<String> {
        self.values(key).find_map(name_of)
    }

    pub fn foreign(&self) -> Option<Term<'a>> {
        self.0.iter().copied().find(|&option| is_foreign(option))
    }

    pub fn stops_at_core(&self) -> bool {
        self.has("to_core") || self.has("to_core0")
    }

    pub fn lines_only(&self) -> bool {
        self.values::<Atom>("error_location").next() == Some(atom!("line"))
    }

    pub fn features(&self) -> Result<Features, Problem> {
        let mut features = Features::default();
        let switches = self.0.iter().filter_map(|option| option.decode::<(Atom, Atom, Atom)>());
        for (_, name, switch) in switches.filter(|switch| switch.0 == atom!("feature")) {
            let names = if name == atom!("all") { Features::ALL.enabled() } else { vec![name] };
            names.into_iter().try_for_each(|name| features.set(name, switch == atom!("enable")))?;
        }
        Ok(features)
    }

    pub fn preprocessor(&self, path: &str, source_name: String) -> Result<Settings, Problem> {
        let definition = |option: &Term<'_>| match *option.as_tuple().filter(|_| key(*option) == "d")? {
            [_, name] => Some((name.as_atom()?, Constant::build(true))),
            [_, name, value] => Some((name.as_atom()?, Constant::new(value))),
            _ => None,
        };
        let own = [".", directory_of(path)].map(String::from);
        Ok(Settings {
            include_path: own.into_iter().chain(self.values("i").filter_map(name_of)).collect(),
            macros: self.0.iter().filter_map(definition).collect(),
            features: self.features()?,
            source_name: Some(source_name),
            deterministic: self.has("deterministic"),
            lines_only: self.lines_only(),
        })
    }

    /// Those that bear on the code, which a .beam file records.
    pub fn recorded(&self) -> impl Iterator<Item = Term<'a>> {
        let is_incidental = |key: &str| {
            matches!(key, "binary" | "verbose" | "outdir" | "extra_chunks" | "compile_info" | "source")
                || matches!(
                    key,
                    "report"
                        | "report_errors"
                        | "report_warnings"
                        | "return"
                        | "return_errors"
                        | "return_warnings"
                )
        };
        self.0.iter().copied().filter(move |&option| {
            !is_incidental(key(option)) && (key(option) != "debug_info" || option.is_atom())
        })
    }

    pub fn without(options: impl Iterator<Item = Term<'a>>, keys: &[&str]) -> Vec<Term<'a>> {
        options.filter(|&option| !keys.contains(&key(option))).collect()
    }
}
