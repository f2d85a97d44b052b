//! Compiles the functions of a module `m` that exports `f` with any arity.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::sync::Arc;

use purlin_compiler::{Arena, Module, Options, Warning, to_core};
use purlin_syntax::ast::{Form, FormKind, STACK_BYTES};
use purlin_syntax::preprocess::{Files, Settings, preprocess};
use purlin_syntax::scan::{Scanned, scan};

struct NoFiles;

impl Files for NoFiles {
    fn scanned(&self, _: &str) -> Option<Arc<Scanned>> {
        None
    }

    fn bytes(&self, _: &str) -> Option<Vec<u8>> {
        None
    }

    fn library(&self, _: &str) -> Option<String> {
        None
    }

    fn environment(&self, _: &str) -> Option<String> {
        None
    }
}

fn forms(source: &str) -> Vec<Form> {
    let scanned = scan(format!("-module(m). {source}").as_bytes());
    let mut forms = preprocess("m.erl", &scanned, &Settings::default(), &NoFiles).unwrap().forms;
    assert!(!forms.iter().any(|form| matches!(form.kind, FormKind::Error(_))), "{forms:?}");
    let functions = forms
        .iter()
        .filter_map(|form| if let FormKind::Function(it) = &form.kind { Some(it.name) } else { None });
    let kind = FormKind::Export(functions.filter(|it| it.name.text() == "f").collect());
    forms.push(Form { anno: Default::default(), kind });
    forms
}

pub fn with_core<R: Send>(
    source: &str,
    then: impl for<'a> FnOnce(&'a Arena, Module<'a>, Vec<Warning>) -> R + Send,
) -> R {
    let compile = || {
        let arena = Arena::default();
        let (module, warnings) =
            to_core(&arena, &forms(source), &Options { source_attributes: true, ..Options::default() });
        then(&arena, module, warnings)
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, compile)
            .unwrap()
            .join()
            .unwrap()
    })
}

/// The names of the instructions, without those of `module_info`, labels, lines and headers.
pub fn instruction_names(assembly: &str) -> String {
    let own = assembly.split("\n{function, ").skip(1).filter(|function| !function.starts_with("module_info"));
    let name = |line: &str| {
        let mut words = line.split([' ', '{', '}', ',', '.', '\'']).filter(|word| !word.is_empty());
        words.find(|word| !matches!(*word, "test" | "bif" | "gc_bif")).map(str::to_owned)
    };
    let names = own.flat_map(|function| function.lines().skip(1)).filter_map(name);
    names
        .filter(|name| !matches!(&name[..], "label" | "line" | "func_info" | "%"))
        .collect::<Vec<_>>()
        .join(" ")
}
