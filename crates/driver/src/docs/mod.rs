//! The `Docs` chunk, in the format of EEP 48.

mod signature;

use std::ops::ControlFlow;

use foldhash::{HashMap, HashSet};
use purlin_lint::{Finding, flatten};
use purlin_syntax::ast::*;
use purlin_syntax::{Describe, Problem};
use purlin_term::map::Pair;
use purlin_term::{Atom, Heap, Term, atom};

use crate::chunks::external;
use crate::options::{Options, name_of};

/// What the `-doc` or `-moduledoc` attributes have said of one thing.
#[derive(Default)]
struct Notes<'a> {
    text: Option<(Anno, Text)>,
    /// The file that the text is in, if that is not the module's.
    file: Option<&'a str>,
    metadata: Vec<Pair<'a>>,
}

enum Text {
    Hidden,
    Written(String),
}

/// A function, type or callback.
struct Entry<'a> {
    kind: Atom,
    name: FunctionName,
    form: &'a Form,
    file: &'a str,
    notes: Notes<'a>,
}

#[derive(Default)]
struct Module<'a> {
    name: Option<(Atom, Anno)>,
    file: &'a str,
    notes: Notes<'a>,
    entries: Vec<Entry<'a>>,
    /// By kind and name.
    exported: HashSet<(Atom, FunctionName)>,
    specs: HashMap<FunctionName, &'a Spec>,
    records: HashMap<Atom, &'a RecordDefinition>,
    behaviours: Vec<Term<'a>>,
    /// By kind, name and arity, either of which may be `_`.
    deprecations: Vec<(Atom, &'a [Term<'a>])>,
    has_documentation: bool,
}

impl<'a> Notes<'a> {
    fn add(&mut self, anno: Anno, value: Term<'a>, file: Option<&'a str>) {
        match value.as_map() {
            Some(map) => self.metadata.extend(map.iter()),
            None if value == atom::TRUE => {}
            None => {
                let text = name_of(value).filter(|_| !value.is_atom());
                self.text =
                    Some((anno, text.map_or(Text::Hidden, |text| Text::Written(text.trim().to_owned()))));
                self.file = file;
            }
        }
    }

    fn is_hidden(&self) -> bool {
        matches!(self.text, Some((_, Text::Hidden)))
    }
}

impl<'a> Module<'a> {
    fn read(forms: &'a [Form]) -> Module<'a> {
        let (mut module, mut pending, mut file) = (Module::default(), Notes::default(), "");
        for form in forms {
            let mut add = |kind, name| {
                module.entries.push(Entry { kind, name, form, file, notes: std::mem::take(&mut pending) })
            };
            match &form.kind {
                FormKind::Function(function) => add(atom!("function"), function.name),
                FormKind::Spec(spec) if spec.callback => add(atom!("callback"), spec.function),
                FormKind::Type(definition) => add(
                    atom!("type"),
                    FunctionName { name: definition.name, arity: definition.parameters.len() as u32 },
                ),
                FormKind::Spec(spec) => _ = module.specs.insert(spec.function, spec),
                FormKind::Record(record) => _ = module.records.insert(record.name, record),
                FormKind::File(name, _) => file = name,
                FormKind::Module(name) => (module.name, module.file) = (Some((*name, form.anno)), file),
                FormKind::Export(names) => {
                    module.exported.extend(names.iter().map(|&name| (atom!("function"), name)))
                }
                FormKind::Attribute(name, value) => match name.text() {
                    tag @ ("doc" | "moduledoc") => {
                        module.has_documentation = true;
                        let other_file = Some(file).filter(|&file| file != module.file);
                        if tag == "doc" { &mut pending } else { &mut module.notes }.add(
                            form.anno,
                            value.get(),
                            other_file,
                        );
                    }
                    "export_type" => module
                        .exported
                        .extend(value.get().cells().filter_map(|name| Some((atom!("type"), name.decode()?)))),
                    "behaviour" | "behavior" => module.behaviours.push(value.get()),
                    tag if let Some(kind) = tag.strip_prefix("deprecated") => {
                        let kind = Atom::named(kind.strip_prefix('_').unwrap_or("function"));
                        module.deprecations.extend(
                            flatten(value.get())
                                .into_iter()
                                .filter_map(|item| Some((kind, item.as_tuple()?))),
                        );
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        module
    }

    fn types_in(&self, entry: &Entry<'a>) -> Vec<&'a Type> {
        match &entry.form.kind {
            FormKind::Type(definition) if definition.visibility != Visibility::Opaque => {
                vec![&definition.body]
            }
            FormKind::Spec(spec) => spec.signatures.iter().collect(),
            FormKind::Function(_) => {
                self.specs.get(&entry.name).into_iter().flat_map(|spec| &spec.signatures).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The types that a reader of the `public` entries meets.
    fn types_reached<'e>(&self, public: impl Iterator<Item = &'e Entry<'a>>) -> HashSet<FunctionName>
    where
        'a: 'e,
    {
        let types = self.entries.iter().filter(|entry| entry.kind == atom!("type"));
        let types: HashMap<_, _> = types.map(|entry| (entry.name, entry)).collect();
        let mut pending: Vec<_> = public.flat_map(|entry| self.types_in(entry)).collect();
        let (mut reached, mut records) = (HashSet::default(), HashSet::default());
        while let Some(next) = pending.pop() {
            _ = next.try_walk(&mut |part| {
                match &part.kind {
                    TypeKind::Builtin(name, parts) if *name == atom!("record") && !parts.is_empty() => {
                        if let TypeKind::Atom(record) = parts[0].kind
                            && records.insert(record)
                        {
                            let fields =
                                self.records.get(&record).into_iter().flat_map(|record| &record.fields);
                            pending.extend(fields.flat_map(|field| &field.declared_type));
                        }
                    }
                    TypeKind::User(name, parts) => {
                        let name = FunctionName { name: *name, arity: parts.len() as u32 };
                        if reached.insert(name) {
                            pending
                                .extend(types.get(&name).into_iter().flat_map(|entry| self.types_in(entry)));
                        }
                    }
                    _ => {}
                }
                ControlFlow::Continue(())
            });
        }
        reached
    }

    fn deprecation(&self, entry: &Entry<'_>) -> Option<String> {
        let fits = |given: Term<'_>, wanted: Term<'_>| given == atom!("_") || given.is(wanted);
        let FunctionName { name, arity } = entry.name;
        let (_, item) = self.deprecations.iter().rfind(|(kind, item)| {
            *kind == entry.kind
                && matches!(item, &&[a, b, ..] if fits(a, name.term()) && fits(b, Term::size(arity as usize)))
        })?;
        let tag = if entry.kind == atom!("function") {
            "deprecated".to_owned()
        } else {
            format!("deprecated_{}", entry.kind)
        };
        let advice = Constant::new(item.get(2).copied().unwrap_or(atom::UNDEFINED.term()));
        purlin_lint::messages::message(&Problem::new(
            None,
            atom!("erl_lint"),
            (Atom::named(&tag), (self.name?.0, name, arity), &advice),
        ))
    }
}

fn text_term<'a>(heap: &'a Heap, text: Option<&Text>) -> Term<'a> {
    match text {
        None => atom!("none").term(),
        Some(Text::Hidden) => atom!("hidden").term(),
        Some(Text::Written(text)) => heap.map_from([(heap.binary(b"en"), heap.binary(text.as_bytes()))]),
    }
}

/// Well-known keys have binaries as values.
fn normalized<'a>(heap: &'a Heap, (key, value): Pair<'a>) -> Pair<'a> {
    let binary = |text: Term<'a>| {
        name_of(text).filter(|_| !text.is_atom()).map_or(text, |text| heap.binary(text.as_bytes()))
    };
    let value = match key.as_atom().map(Atom::text) {
        Some("since" | "deprecated" | "group" | "format") => binary(value),
        Some("authors") => heap.list(value.cells().map(binary).collect::<Vec<_>>()),
        Some("equiv") => {
            signature::equivalent(value).map_or(binary(value), |text| heap.binary(text.as_bytes()))
        }
        _ => value,
    };
    (key, value)
}

/// The chunk, if the module has documentation. What is missing or hidden goes to `findings`.
pub fn chunk(
    forms: &[Form],
    source: &str,
    options: &Options<'_>,
    findings: &mut Vec<Finding>,
) -> Option<Vec<u8>> {
    let wants = |kinds: &str| {
        let said = |prefix: &str| {
            options.has(&format!("{prefix}_missing_doc"))
                || options.has(&format!("{prefix}_missing_doc_{kinds}s"))
        };
        said("warn") && !said("nowarn")
    };
    let wanted: HashSet<_> =
        ["function", "type", "callback"].into_iter().filter(|kind| wants(kind)).collect();
    let is_documentation = |form: &Form| matches!(&form.kind, FormKind::Attribute(name, _) if matches!(name.text(), "doc" | "moduledoc"));
    if options.has("no_docs") || wanted.is_empty() && !forms.iter().any(is_documentation) {
        return None;
    }
    let (heap, module) = (Heap::new(), Module::read(forms));
    let (_, module_anno) = module.name?;
    let is_exported = |entry: &Entry<'_>| {
        entry.kind == atom!("callback")
            || module.exported.contains(&(entry.kind, entry.name))
            || entry.kind == atom!("function") && options.has("export_all")
    };
    let reached = module.types_reached(module.entries.iter().filter(|entry| is_exported(entry)));
    let in_view = module
        .types_reached(module.entries.iter().filter(|entry| is_exported(entry) && !entry.notes.is_hidden()));
    let is_reached = |entry: &Entry<'_>| entry.kind == atom!("type") && reached.contains(&entry.name);
    let mut shown: Vec<_> =
        module.entries.iter().rev().filter(|entry| is_exported(entry) || is_reached(entry)).collect();
    shown.sort_by_key(|entry| {
        ["type", "callback", "function"].iter().position(|&kind| kind == entry.kind.text())
    });

    if !wanted.is_empty() && module.notes.text.is_none() {
        findings.push(warning(module.file, module_anno, atom!("missing_moduledoc")));
    }
    let excused: Vec<FunctionName> =
        options.values("nowarn_hidden_doc").flat_map(flatten).filter_map(Term::decode).collect();
    for entry in shown.iter().filter(|_| !module.notes.is_hidden()) {
        let has_equivalent = entry.notes.metadata.iter().any(|(key, _)| *key == atom!("equiv"));
        if entry.notes.text.is_none()
            && !has_equivalent
            && is_exported(entry)
            && wanted.contains(entry.kind.text())
        {
            findings.push(warning(
                entry.file,
                entry.form.anno,
                (atom!("missing_doc"), (entry.kind, entry.name.name, entry.name.arity)),
            ));
        }
        if entry.notes.is_hidden() && !options.has("nowarn_hidden_doc") && !excused.contains(&entry.name) {
            if is_reached(entry) && in_view.contains(&entry.name) {
                findings.push(warning(
                    entry.file,
                    entry.form.anno,
                    (atom!("hidden_type_used_in_exported_fun"), entry.name),
                ));
            } else if entry.kind == atom!("callback") {
                findings.push(warning(entry.file, entry.form.anno, (atom!("hidden_callback"), entry.name)));
            }
        }
    }
    if !module.has_documentation {
        return None;
    }

    let pair = |key: &str, value| (Atom::named(key).term(), value);
    let mut metadata =
        vec![pair("otp_doc_vsn", heap.make((1, 0, 0))), pair("source_anno", heap.make(module_anno))];
    metadata.push(pair("behaviours", heap.list(module.behaviours.clone())));
    metadata.extend((!options.has("deterministic")).then(|| pair("source_path", heap.string(source))));
    metadata.extend(module.notes.metadata.iter().map(|&pair| normalized(&heap, pair)));
    let find = |key: Atom| metadata.iter().copied().rfind(|pair| pair.0 == key);
    let entries = shown.into_iter().map(|entry| {
        let mut own = vec![pair("source_anno", heap.make(entry.form.anno))];
        own.extend(find(atom!("since")));
        own.extend((entry.kind == atom!("type")).then(|| pair("exported", Term::bool(is_exported(entry)))));
        own.extend(module.deprecation(entry).map(|text| pair("deprecated", heap.binary(text.as_bytes()))));
        own.extend(entry.notes.metadata.iter().map(|&pair| normalized(&heap, pair)));
        let (signature, rest) = signature::of(entry, module.specs.get(&entry.name).copied());
        let text = text_term(&heap, rest.as_ref().or(entry.notes.text.as_ref().map(|(_, text)| text)));
        let key = (entry.kind, entry.name.name, entry.name.arity);
        heap.make((
            key,
            place(&heap, &entry.notes, entry.form.anno),
            vec![heap.binary(signature.as_bytes())],
            text,
            heap.map_from(own),
        ))
    });
    let entries = heap.list(entries.collect::<Vec<_>>());
    let format = find(atom!("format")).map_or(heap.binary(b"text/markdown"), |pair| pair.1);
    let text = text_term(&heap, module.notes.text.as_ref().map(|(_, text)| text));
    let (tag, anno) = (atom!("docs_v1").term(), place(&heap, &module.notes, Anno::default()));
    Some(external(
        heap.tuple(&[tag, anno, atom!("erlang").term(), format, text, heap.map_from(metadata), entries]),
        true,
    ))
}

fn warning(file: &str, anno: Anno, description: impl Describe) -> Finding {
    Finding {
        file: file.to_owned(),
        is_error: false,
        problem: Problem::new(anno, atom!("beam_doc"), description),
    }
}

fn place<'a>(heap: &'a Heap, notes: &Notes<'_>, otherwise: Anno) -> Term<'a> {
    let location = heap.make(notes.text.as_ref().map_or(otherwise, |(anno, _)| *anno));
    notes.file.map_or(location, |file| {
        heap.list([heap.make((atom!("file"), file)), heap.make((atom!("location"), location))])
    })
}
