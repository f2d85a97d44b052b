//! The order of forms, and the attributes whose values are plain terms.

use foldhash::{HashMap, HashSet};
use purlin_syntax::ast::*;
use purlin_term::{Atom, Term, atom};

use crate::functions::is_implicit;
use crate::options::flatten;
use crate::{Linter, Place, Site, closest};

#[derive(Default)]
pub(crate) struct Attributes<'m> {
    stage: Stage,
    /// Those that name functions, and so wait for the end.
    deferred: Vec<(Atom, Term<'m>, Place<'m>)>,
    has_on_load: bool,
    loads_nifs: bool,
    /// The line of the `-doc` or `-moduledoc` text that is in force, and whether that hides its subject.
    documentation: HashMap<Atom, (u32, bool)>,
    pub hidden: HashSet<FunctionName>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Start,
    Attributes,
    Functions,
}

const DIALYZER_OPTIONS: [&str; 27] = [
    "error_handling",
    "extra_return",
    "missing_return",
    "no_behaviours",
    "no_contracts",
    "no_extra_return",
    "no_fail_call",
    "no_fun_app",
    "no_improper_lists",
    "no_match",
    "no_missing_calls",
    "no_missing_return",
    "no_opaque",
    "no_opaque_union",
    "no_return",
    "no_undefined_callbacks",
    "no_underspecs",
    "no_unknown",
    "no_unused",
    "opaque_union",
    "overlapping_contract",
    "overspecs",
    "race_conditions",
    "specdiffs",
    "underspecs",
    "unknown",
    "unmatched_returns",
];

impl<'m> Linter<'m> {
    pub(crate) fn check_order(&mut self, form: &Form) {
        let (anno, stage) = (form.anno, self.attributes.stage);
        let name = match &form.kind {
            FormKind::Module(name) => {
                if stage == Stage::Start {
                    self.module = Some(*name);
                    self.check_module_name(anno, *name);
                }
                Some("module")
            }
            FormKind::Export(_) => Some("export"),
            FormKind::Import(..) => Some("import"),
            FormKind::ExportRecord(_) => Some("export_record"),
            FormKind::ImportRecord(..) => Some("import_record"),
            FormKind::Attribute(name, _) => Some(name.text()),
            _ => None,
        };
        match (stage, name) {
            (_, Some("module")) if matches!(form.kind, FormKind::Attribute(..)) => {
                self.error(anno, atom!("pmod_unsupported"))
            }
            (Stage::Start, Some("module")) => {}
            (Stage::Start, _) => self.error(anno, atom!("undefined_module")),
            (Stage::Attributes, Some("module")) if self.module.is_some() => {
                self.error(anno, atom!("redefine_module"))
            }
            (
                Stage::Functions,
                Some("doc" | "moduledoc" | "dialyzer" | "compile" | "export_type" | "import_record"),
            ) => {}
            (Stage::Functions, Some(name)) => self.error(anno, (atom!("attribute"), Atom::named(name))),
            _ => {}
        }
        let is_function = matches!(form.kind, FormKind::Function(_));
        self.attributes.stage =
            if is_function || stage == Stage::Functions { Stage::Functions } else { Stage::Attributes };
        if is_function || matches!(form.kind, FormKind::Type(_) | FormKind::Spec(Spec { callback: true, .. }))
        {
            let is_hidden =
                self.attributes.documentation.remove(&atom!("doc")).is_some_and(|(_, hides)| hides);
            if let (FormKind::Function(function), true) = (&form.kind, is_hidden) {
                self.attributes.hidden.insert(function.name);
            }
        }
    }

    pub(crate) fn check_module_name(&mut self, site: impl Site<'m>, name: Atom) {
        let text = name.text();
        let fault = if text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.is_empty() {
            return;
        } else if text.is_empty() {
            atom!("empty_module_name")
        } else if text.chars().any(|character| character > 'ÿ') {
            atom!("non_latin1_module_unsupported")
        } else if text.chars().any(char::is_control) {
            atom!("ctrl_chars_in_module_name")
        } else if text.chars().all(|character| matches!(character, ' ' | '\u{a0}' | '\u{ad}')) {
            atom!("blank_module_name")
        } else {
            return;
        };
        self.error(site, fault);
    }

    pub(crate) fn attribute(&mut self, anno: Anno, name: Atom, value: Term<'m>) {
        match name.text() {
            "behaviour" | "behavior" => self.behaviours.followed.push((value, self.place(anno))),
            "export_type" => self.export_types(anno, value),
            "export_record" => self.error(anno, atom!("bad_export_record")),
            "optional_callbacks" => self.optional_callbacks(anno, value),
            "on_load" => self.on_load(anno, value),
            "doc" | "moduledoc" if !value.is_map() => {
                let hides = value == atom::FALSE || value == atom!("hidden");
                let is_repeated = self.attributes.documentation.contains_key(&name);
                let (line, _) = *self.attributes.documentation.entry(name).or_insert((anno.line, hides));
                if is_repeated {
                    self.error(anno, (name, atom!("duplicate_doc_attribute"), line));
                }
            }
            "compile" | "nifs" | "deprecated" | "removed" | "unsafe" | "dialyzer" => {
                if name == atom!("nifs") {
                    self.functions
                        .entry_points
                        .extend(flatten(value).into_iter().filter_map(Term::decode::<FunctionName>));
                }
                self.attributes.deferred.push((name, value, self.place(anno)));
            }
            _ => {}
        }
    }

    fn on_load(&mut self, anno: Anno, value: Term<'m>) {
        let Some(function) = value.decode::<FunctionName>() else {
            return self.error(anno, (atom!("bad_on_load"), &Constant::new(value)));
        };
        self.functions.entry_points.push(function);
        if function.arity != 0 {
            return self.error(anno, (atom!("bad_on_load_arity"), function));
        }
        if std::mem::replace(&mut self.attributes.has_on_load, true) {
            self.error(anno, atom!("multiple_on_loads"));
        }
        if !self.functions.local.contains(&function) {
            match closest(
                function.name,
                self.functions.local.iter().filter(|local| local.arity == 0).map(|local| local.name),
            ) {
                Some(guess) => self.error(anno, (atom!("undefined_on_load"), function, guess)),
                None => self.error(anno, (atom!("undefined_on_load"), function)),
            }
        }
    }

    pub(crate) fn loads_nifs(&mut self, anno: Anno) {
        self.attributes.loads_nifs = true;
        if self.options.has(atom!("inline"))
            || self.attributes.deferred.iter().all(|(name, ..)| *name != atom!("nifs"))
                && self.options.listed::<Term>(atom!("inline")).next().is_some()
        {
            self.warn_of("nif_inline", anno, atom!("nif_inline"));
        }
    }

    pub(crate) fn finish_attributes(&mut self) {
        let deferred = std::mem::take(&mut self.attributes.deferred);
        if let Some(&(.., place)) =
            deferred.iter().find(|(name, ..)| *name == atom!("nifs") && !self.attributes.loads_nifs)
        {
            self.warn(place, atom!("no_load_nif"));
        }
        for (name, value, place) in deferred {
            for item in flatten(value) {
                match name.text() {
                    "compile" => self.compile_option(place, item),
                    "nifs" => self.require_function(place, atom!("undefined_nif"), item),
                    "dialyzer" => self.dialyzer_option(place, item),
                    kind => self.lifecycle(place, kind, item),
                }
            }
        }
    }

    fn require_function(&mut self, place: Place<'m>, tag: Atom, named: Term<'_>) {
        match named.decode() {
            Some(function) if self.is_own_function(function) || is_implicit(function) => {}
            Some(function) => self.report_undefined(place, tag, function),
            None if named.decode::<(Term, Term)>().is_some() => {
                self.error(place, (tag, &Constant::new(named)))
            }
            None => {}
        }
    }

    fn compile_option(&mut self, place: Place<'m>, option: Term<'_>) {
        if option == atom!("export_all") {
            self.warn_of("export_all", place, atom!("export_all"));
        } else if option == atom!("nowarn_bif_clash") {
            self.error(place, atom!("disallowed_nowarn_bif_clash"));
        } else if let Some((key, names)) = option.decode::<(Atom, Term)>()
            && matches!(key.text(), "inline" | "nowarn_unused_function" | "nowarn_bif_clash")
        {
            if key == atom!("nowarn_bif_clash") {
                self.error(place, atom!("disallowed_nowarn_bif_clash"));
            }
            let tag = Atom::named(&format!("bad_{key}"));
            flatten(names).into_iter().for_each(|name| self.require_function(place, tag, name));
        }
    }

    fn dialyzer_option(&mut self, place: Place<'m>, item: Term<'_>) {
        let (options, targets) = item.decode().unwrap_or((item, Term::NIL));
        let options: Option<Vec<Atom>> = flatten(options).into_iter().map(Term::as_atom).collect();
        let functions: Option<Vec<FunctionName>> = flatten(targets).into_iter().map(Term::decode).collect();
        let (Some(options), Some(functions)) = (options, functions) else {
            return self.error(place, (atom!("bad_dialyzer_attribute"), &Constant::new(item)));
        };
        for option in options {
            if !DIALYZER_OPTIONS.contains(&option.text())
                && (item.is_atom() || option != atom!("nowarn_function"))
            {
                self.error(place, (atom!("bad_dialyzer_option"), option));
            }
        }
        for function in functions {
            if !self.functions.local.contains(&function) {
                self.report_undefined(place, atom!("undefined_function"), function);
            }
        }
    }

    /// An item of `-deprecated`, `-removed` or `-unsafe`.
    fn lifecycle(&mut self, place: Place<'m>, kind: &str, item: Term<'_>) {
        let is_note = |note: Term<'_>| match note.as_atom().map(Atom::text) {
            Some("next_version" | "next_major_release" | "eventually") => kind == "deprecated",
            Some("possibly") => kind == "unsafe",
            _ => note.decode::<String>().is_some(),
        };
        let any = atom!("_").term();
        let target = match item.as_tuple() {
            Some(&[name, arity]) => Some((name, arity)),
            Some(&[name, arity, note]) if is_note(note) => Some((name, arity)),
            _ => (item == atom!("module")).then_some((any, any)),
        };
        let is_valid = |&(name, arity): &(Term, Term)| {
            name.is_atom() && (arity.is(any) || !name.is(any) && arity.decode::<u32>().is_some())
        };
        let Some((name, arity)) = target.filter(is_valid) else {
            return self.error(place, (Atom::named(&format!("invalid_{kind}")), &Constant::new(item)));
        };
        let matches = |function: &FunctionName| {
            (name.is(any) || name == function.name)
                && (arity.is(any) || arity.decode() == Some(function.arity))
        };
        let is_exported = self
            .functions
            .local
            .iter()
            .chain(self.functions.exported.keys())
            .any(|function| matches(function) && self.is_exported(*function));
        if if kind == "removed" { is_exported } else { !is_exported && !name.is(any) } {
            self.error(
                place,
                (Atom::named(&format!("bad_{kind}")), (&Constant::new(name), &Constant::new(arity))),
            );
        }
    }
}
