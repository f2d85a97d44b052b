//! The chunks of a .beam file that are for tools.

use purlin_syntax::abstract_format::form_to_term;
use purlin_syntax::ast::Form;
use purlin_syntax::preprocess::Features;
use purlin_term::external::{EncodeOptions, encode};
use purlin_term::{Atom, Binary, Heap, Term, atom};

use crate::Environment;
use crate::options::Options;

/// A module that has passed lint.
pub struct Subject<'a> {
    pub forms: &'a [Form],
    /// The terms that the forms were read from. They may carry more than the tree does.
    pub given_forms: Option<Term<'a>>,
    pub features: Features,
    pub source: Option<&'a str>,
    pub documentation: Option<Vec<u8>>,
}

pub fn external(term: Term<'_>, is_compressed: bool) -> Vec<u8> {
    // The lowest level is several times as fast as the default, for a few percent of a file's size.
    let options =
        EncodeOptions { compression: is_compressed.into(), deterministic: true, ..EncodeOptions::default() };
    encode(term, options).expect("a module's terms are far below 4 GB")
}

fn is_documentation(form: Term<'_>) -> bool {
    form.decode::<(Atom, Term, Atom, Term)>().is_some_and(|(tag, _, name, _)| {
        tag == atom!("attribute") && matches!(name.text(), "doc" | "moduledoc")
    })
}

impl Subject<'_> {
    /// `options` adds the module's own to those that were `given`.
    pub fn chunks(
        self,
        given: &Options<'_>,
        options: &Options<'_>,
        environment: &Environment,
    ) -> Vec<([u8; 4], Vec<u8>)> {
        let heap = Heap::new();
        let is_deterministic = options.has("deterministic");
        let mut features = self.features.enabled();
        features.reverse();
        let mut chunks =
            vec![(*b"Meta", external(heap.list([(atom!("enabled_features"), features)]), false))];

        let mut info = vec![heap.make((atom!("version"), environment.compiler_version()))];
        if !is_deterministic {
            let mut recorded = Options::without(given.recorded(), &["cwd"]);
            recorded.sort_by_key(|option| *option != atom!("debug_info"));
            info.push(heap.make((atom!("options"), recorded)));
            info.extend(self.source.map(|source| heap.make((atom!("source"), source))));
            info.push(heap.make((atom!("purlin"), env!("CARGO_PKG_VERSION"))));
        }
        info.extend(given.values::<Vec<Term>>("compile_info").flatten());
        chunks.push((*b"CInf", external(heap.list(info), false)));

        let (backend, data) = options.values::<(Atom, Term)>("debug_info").next().unwrap_or_else(|| {
            let forms = match self.given_forms {
                _ if !options.has("debug_info") => None,
                Some(forms) => Some(forms.cells().collect::<Vec<_>>()),
                None => Some(self.forms.iter().map(|form| form_to_term(&heap, form)).collect()),
            };
            let forms = forms.map_or(atom!("none").term(), |mut forms| {
                forms.retain(|&form| self.documentation.is_none() || !is_documentation(form));
                heap.list(forms)
            });
            let dropped: &[_] =
                if is_deterministic { &["parse_transform", "cwd", "i"] } else { &["parse_transform"] };
            let is_definition = |option: &Term<'_>| {
                option.decode::<(Atom, Term, Term)>().is_some_and(|three| three.0 == atom!("d"))
            };
            let kept = Options::without(given.recorded().filter(|option| !is_definition(option)), dropped);
            (atom!("erl_abstract_code"), heap.make((forms, kept)))
        });
        chunks.push((*b"Dbgi", external(heap.make((atom!("debug_info_v1"), backend, data)), true)));
        chunks.extend(self.documentation.map(|documentation| (*b"Docs", documentation)));

        let extra = given.values::<Vec<(Binary, Binary)>>("extra_chunks").flatten();
        chunks.extend(extra.filter_map(|(id, data)| Some((id[..].try_into().ok()?, data.to_vec()))));
        chunks
    }
}
