//! A module's forms, and the functions that every module has.

use foldhash::HashSet;
use purlin_core::{
    Arena, At, Attribute, Expr, Fun, FunctionName, Module, NativeRecord, Pattern, Primop, generated_name,
};
use purlin_syntax::abstract_format;
use purlin_syntax::ast::{self, Form, FormKind};
use purlin_term::{Atom, Term, atom};

use super::Lowerer;
use super::records::RecordKind;
use crate::Options;
use crate::warnings::Finding;

pub(super) fn function_name(name: ast::FunctionName) -> FunctionName {
    FunctionName { name: name.name, arity: name.arity }
}

fn function_names(list: Term<'_>) -> impl Iterator<Item = FunctionName> {
    list.cells().filter_map(Term::decode).map(|(name, arity)| FunctionName { name, arity })
}

/// The forms have passed lint.
pub fn lower<'a>(arena: &'a Arena, forms: &[Form], options: &Options) -> (Module<'a>, Vec<Finding<'a>>) {
    let mut it = Lowerer {
        arena,
        names: Default::default(),
        module: atom::UNDEFINED,
        file: 0,
        defined: Default::default(),
        imports: Default::default(),
        records: Default::default(),
        checks_records: !options.no_strict_record_tests,
        calls_load_nif: false,
        scope: Default::default(),
        steps: Vec::new(),
        numbered: Vec::new(),
        relocated: None,
        findings: Vec::new(),
    };
    let (mut exports, mut exported_records, mut callbacks) =
        (Vec::new(), HashSet::<Atom>::default(), Vec::new());
    for form in forms {
        match &form.kind {
            FormKind::Module(name) => it.module = *name,
            FormKind::Export(names) => exports.extend(names.iter().copied().map(function_name)),
            FormKind::ExportRecord(names) => exported_records.extend(names),
            FormKind::Import(module, names) => {
                it.imports.extend(names.iter().map(|&name| (function_name(name), *module)))
            }
            FormKind::ImportRecord(module, names) => {
                it.records.extend(names.iter().map(|&name| (name, RecordKind::Imported(*module))))
            }
            FormKind::Record(record) if record.native => {
                _ = it.records.insert(record.name, RecordKind::Native)
            }
            FormKind::Record(record) => _ = it.records.insert(record.name, RecordKind::Tuple(record)),
            FormKind::Spec(spec) if spec.callback => callbacks.push(function_name(spec.function)),
            FormKind::Function(function) => _ = it.defined.insert(function_name(function.name)),
            _ => {}
        }
    }
    let (mut files, mut attributes, mut records, mut functions) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for form in forms {
        match &form.kind {
            FormKind::File(file, _) => {
                let known = files.iter().position(|other| other == file).unwrap_or(files.len());
                files.extend((known == files.len()).then(|| file.clone()));
                it.file = known.min(u16::MAX.into()) as u16;
            }
            FormKind::Record(record) if record.native => {
                let fields = record.fields.iter().map(|field| {
                    (field.name.atom, field.default.as_ref().and_then(|value| it.constant(value)))
                });
                records.push(NativeRecord {
                    name: record.name,
                    exported: exported_records.contains(&record.name),
                    fields: fields.collect(),
                });
            }
            FormKind::Function(function) => {
                functions.push((function_name(function.name), it.function(function)))
            }
            _ => {}
        }
        attributes.extend(it.attribute(form, options));
    }
    if files.is_empty() {
        files.push(format!("{}.erl", it.module.text()));
    }
    let values =
        |name| attributes.iter().filter(move |it: &&Attribute<'a>| it.name == name).map(|it| it.value);
    let optional: Vec<_> = values(atom!("optional_callbacks")).flat_map(function_names).collect();
    let predefined = it.predefined(&callbacks, &optional);
    exports.extend(
        predefined.iter().chain(functions.iter().filter(|_| options.export_all)).map(|&(name, _)| name),
    );
    exports.sort();
    exports.dedup();
    functions.extend(predefined);
    let nifs: HashSet<_> = values(atom!("nifs")).flat_map(function_names).collect();
    let are_all_nifs = it.calls_load_nif && values(atom!("nifs")).next().is_none();
    for (_, fun) in functions.iter_mut().filter(|(name, _)| are_all_nifs || nifs.contains(name)) {
        let body = arena.bind(&[], arena.primop(At::NOWHERE, Primop::NifStart, &[]), fun.body);
        *fun = arena.one(Fun { body, ..**fun });
    }
    attributes.retain(|attribute| attribute.name != atom!("nifs"));
    (Module { name: it.module, files, exports, attributes, records, functions, names: it.names }, it.findings)
}

impl<'a> Lowerer<'a, '_> {
    fn attribute(&self, form: &Form, options: &Options) -> Option<Attribute<'a>> {
        let heap = &self.arena.heap;
        let (name, value) = match &form.kind {
            FormKind::Attribute(name, _) if matches!(name.text(), "doc" | "moduledoc") => return None,
            FormKind::Attribute(name, value) => (*name, value.0.copy_to(heap)),
            FormKind::ImportRecord(module, names) => {
                (atom!("import_record"), heap.make((*module, names.clone())))
            }
            FormKind::File(..)
            | FormKind::Record(_)
            | FormKind::ExportRecord(_)
            | FormKind::Type(_)
            | FormKind::Spec(_)
                if options.source_attributes
                    || matches!(&form.kind, FormKind::Type(it) if it.visibility == ast::Visibility::Nominal) =>
            {
                let (_, _, name, value): (Term, Term, Atom, Term) =
                    abstract_format::form_to_term(heap, form).decode()?;
                (name, value)
            }
            _ => return None,
        };
        Some(Attribute {
            at: self.at(form.anno),
            name,
            value: if value.is_list() { value } else { heap.list([value]) },
        })
    }

    fn function(&mut self, function: &ast::Function) -> &'a Fun<'a> {
        let at = self.at(function.clauses.first().map(|clause| clause.anno).unwrap_or_default());
        let fun = self.fun(at, &function.clauses);
        let ast::FunctionName { name, arity } = function.name;
        for (number, (var, kind)) in self.numbered.drain(..).enumerate() {
            let name = match kind {
                "fun" => generated_name(&format!("-{}", name.text()), &format!("/{arity}-fun-{number}-")),
                _ => generated_name(kind, &format!("$^{number}")),
            };
            self.names.rename(var, name);
        }
        self.arena.one(fun)
    }

    fn predefined(
        &mut self,
        callbacks: &[FunctionName],
        optional: &[FunctionName],
    ) -> Vec<(FunctionName, &'a Fun<'a>)> {
        let (arena, at) = (self.arena, At::NOWHERE);
        let mut functions = Vec::new();
        let mut define = |name: Atom, params: &[_], body| {
            functions.push((FunctionName { name, arity: params.len() as u32 }, arena.fun(at, params, body)));
        };
        if !callbacks.is_empty() {
            let clause = |key: Atom, names: &[FunctionName]| {
                let list = arena.heap.list(names.iter().map(|it| (it.name, it.arity)));
                arena.clause(at, &[Pattern::Literal(key.term())], Expr::literal(at, list))
            };
            let (param, otherwise) = (self.names.fresh(), self.failing(at, atom!("function_clause")));
            let clauses = [
                clause(atom!("callbacks"), callbacks),
                clause(atom!("optional_callbacks"), optional),
                otherwise,
            ];
            define(atom!("behaviour_info"), &[param], arena.case(at, Expr::var(at, param), &clauses));
        }
        let item = self.names.fresh();
        let args = [Expr::atom(at, self.module), Expr::var(at, item)];
        define(atom!("module_info"), &[], arena.erlang(at, atom!("get_module_info"), &args[..1]));
        define(atom!("module_info"), &[item], arena.erlang(at, atom!("get_module_info"), &args));
        functions
    }
}
