//! The `records` module, for native records.

use purlin_term::layout::Kind;
use purlin_term::{Atom, Heap, Record, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::maps::as_map;
use crate::support::{OrBadarg, require, tagged_error};

fn as_record<'a>(heap: &'a Heap, term: Term<'a>) -> BifResult<'a, Record<'a>> {
    term.as_record().ok_or_else(|| tagged_error(heap, atom!("badrecord"), term))
}

fn bad_field<'a>(heap: &'a Heap, module: Atom, name: Atom, field: Term<'a>) -> Raise<'a> {
    tagged_error(heap, atom!("badfield"), heap.make(((module, name), field)))
}

#[bif("records:get/2", pure)]
fn get<'a>(field: Term<'a>, record: Record<'a>) -> BifResult<'a> {
    record.get(field).or_badarg()
}

#[bif("records:get_module/1", pure)]
fn get_module(record: Record<'_>) -> Atom {
    record.module()
}

#[bif("records:get_name/1", pure)]
fn get_name(record: Record<'_>) -> Atom {
    record.name()
}

#[bif("records:is_exported/1", pure)]
fn is_exported<'a>(cx: &'a Context, record: Term<'a>) -> BifResult<'a, bool> {
    as_record(cx, record).map(Record::is_exported)
}

#[bif("records:get_field_names/1", pure)]
fn get_field_names<'a>(cx: &'a Context, record: Term<'a>) -> BifResult<'a> {
    Ok(cx.list(as_record(cx, record)?.field_names().iter().copied()))
}

#[bif("records:get_definition/2", reads)]
fn get_definition(cx: &Context, module: Atom, name: Atom) -> BifResult<'_> {
    let found = purlin_vm::code::current(module).and_then(|module| module.record(name)).or_badarg()?;
    let record = Record { definition: found.definition, values: &[] };
    let fields = record.field_names().iter().zip(found.defaults).map(|(&field, default)| {
        default.decode::<(Term<'_>,)>().map_or(field, |(default,)| cx.tuple(&[field, default]))
    });
    let options = cx.map_from([(atom!("is_exported").term(), Term::bool(record.is_exported()))]);
    Ok(cx.make((options, cx.list(fields))))
}

#[bif("records:create/4", pure)]
fn create<'a>(
    cx: &'a Context,
    module: Term<'a>,
    name: Term<'a>,
    fields: Term<'a>,
    options: Term<'a>,
) -> BifResult<'a> {
    let (module, name) =
        module.as_atom().zip(name.as_atom()).ok_or_else(|| tagged_error(cx, atom!("badrecord"), name))?;
    let options = as_map(cx, options)?;
    let fields: Vec<(Term<'a>, Term<'a>)> = fields.decode().or_badarg()?;
    let exported = options.get(atom!("is_exported").term()).and_then(Term::as_bool).or_badarg()?;
    let names =
        fields.iter().map(|&(field, _)| field.as_atom().ok_or_else(|| bad_field(cx, module, name, field)));
    let names = names.collect::<Result<Vec<_>, _>>()?;
    require(options.len() == 1 && names.iter().collect::<foldhash::HashSet<_>>().len() == names.len())?;
    let values: Vec<_> = fields.iter().map(|field| field.1).collect();
    Ok(cx.record(cx.record_definition(module, name, exported, &names), &values))
}

#[bif("records:update/4", pure)]
fn update<'a>(
    cx: &'a Context,
    source: Term<'a>,
    module: Atom,
    name: Atom,
    changes: Term<'a>,
) -> BifResult<'a> {
    let record = as_record(cx, source)?;
    if (record.module(), record.name()) != (module, name) {
        return Err(tagged_error(cx, atom!("badrecord"), name.term()));
    }
    let mut values = record.values.to_vec();
    for (field, value) in as_map(cx, changes)?.iter() {
        values[record.position(field).ok_or_else(|| bad_field(cx, module, name, field))?] = value;
    }
    Ok(cx.object_joined(Kind::Record, [&[record.definition], &values]))
}
