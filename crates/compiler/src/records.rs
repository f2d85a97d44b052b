//! The definitions of native records, for Core that comes from elsewhere.

use purlin_core::{Arena, Module, NativeRecord};
use purlin_syntax::ast::FormKind;
use purlin_syntax::{abstract_format, evaluate};
use purlin_term::{Atom, atom};

/// Core has them as attributes, in Erlang's abstract format.
pub fn from_attributes<'a>(arena: &'a Arena, module: &Module<'a>) -> Option<Vec<NativeRecord<'a>>> {
    let heap = &arena.heap;
    let values = |name: Atom| {
        module.attributes.iter().filter(move |it| it.name == name).flat_map(|it| it.value.cells())
    };
    let forms: Vec<_> = values(atom!("native_record"))
        .map(|value| (atom!("attribute"), 0, atom!("native_record"), value))
        .collect();
    let forms = abstract_format::forms_from_term(heap.make(forms)).ok()?;
    let definition = |kind: &FormKind| {
        let FormKind::Record(record) = kind else { return None };
        let fields = record.fields.iter().map(|field| {
            (field.name.atom, field.default.as_ref().and_then(|it| evaluate::constant(heap, it)))
        });
        let exported = values(atom!("export_record")).any(|name| name == record.name);
        Some(NativeRecord { name: record.name, exported, fields: fields.collect() })
    };
    forms.iter().map(|form| definition(&form.kind)).collect()
}
