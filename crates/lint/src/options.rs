//! The compiler options that bear on lint.

use foldhash::HashMap;
use purlin_syntax::ast::{Form, FormKind};
use purlin_term::{Atom, FromTerm, Term, atom};

const OFF_BY_DEFAULT: [&str; 9] = [
    "export_vars",
    "unused_import",
    "obsolete_bool_op",
    "untyped_record",
    "missing_spec",
    "missing_spec_documented",
    "missing_spec_all",
    "keywords",
    "possibly_unsafe_function",
];

pub(crate) struct Options<'m> {
    all: Vec<Term<'m>>,
    switches: HashMap<&'static str, bool>,
}

/// The term itself, or the leaves of a list of any depth.
pub fn flatten(term: Term<'_>) -> Vec<Term<'_>> {
    let (mut leaves, mut pending) = (Vec::new(), vec![term]);
    while let Some(next) = pending.pop() {
        match next.as_cons() {
            Some((head, tail)) => pending.extend([tail, head]),
            None => leaves.extend((!next.is_nil()).then_some(next)),
        }
    }
    leaves
}

/// The options in a module's `-compile` attributes.
pub fn compile_attributes(forms: &[Form]) -> impl Iterator<Item = Term<'_>> {
    forms.iter().flat_map(|form| match &form.kind {
        FormKind::Attribute(name, value) if *name == atom!("compile") => flatten(value.get()),
        _ => Vec::new(),
    })
}

impl<'m> Options<'m> {
    pub fn new(forms: &'m [Form], given: &[Term<'m>]) -> Options<'m> {
        let all: Vec<_> = given.iter().copied().chain(compile_attributes(forms)).collect();
        let switch = |option: &Term<'_>| {
            let text = option.as_atom()?.text();
            Some((text.strip_prefix("no").unwrap_or(text).strip_prefix("warn_")?, text.starts_with("warn_")))
        };
        Options { switches: all.iter().filter_map(switch).collect(), all }
    }

    pub fn warns(&self, kind: &str) -> bool {
        self.switches.get(kind).copied().unwrap_or_else(|| !OFF_BY_DEFAULT.contains(&kind))
    }

    pub fn has(&self, flag: Atom) -> bool {
        self.all.iter().any(|option| *option == flag)
    }

    /// What the `{Key, Values}` options list, as far as it has the type `T`.
    pub fn listed<T: FromTerm<'m>>(&self, key: Atom) -> impl Iterator<Item = T> {
        let pairs = self.all.iter().filter_map(|option| option.decode::<(Atom, Term<'m>)>());
        pairs.filter(move |pair| pair.0 == key).flat_map(|pair| flatten(pair.1)).filter_map(Term::decode)
    }

    pub fn lists<T: FromTerm<'m> + PartialEq>(&self, key: Atom, wanted: T) -> bool {
        self.listed::<T>(key).any(|value| value == wanted)
    }

    pub fn format_level(&self) -> i64 {
        let level = |option: &Term<'_>| match option.decode::<(Atom, i64)>() {
            Some((key, level)) => (key == atom!("warn_format")).then_some(level),
            None => [atom!("nowarn_format"), atom!("warn_format")]
                .iter()
                .position(|flag| option == flag)
                .map(|level| level as i64),
        };
        self.all.iter().rev().find_map(level).unwrap_or(1)
    }
}
