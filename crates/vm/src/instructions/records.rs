//! The instructions of native records.

use purlin_term::{Atom, Record, Term, atom};
use smallvec::SmallVec;

use super::errors::tagged;
use crate::{BifResult, Context, Raise, bif, code};

type Values<'a> = SmallVec<[Term<'a>; 16]>;

#[bif(pure)]
pub fn has_name(record: Record<'_>, module: Atom, name: Atom) -> BifResult<'static, bool> {
    (record.module() == module && record.name() == name).then_some(true).ok_or(Raise::BADARG)
}

/// `from` is the module that asks, or nil if it must be exported even to its own.
#[bif(pure)]
pub fn is_accessible(record: Record<'_>, from: Term<'_>) -> BifResult<'static, bool> {
    (record.is_exported() || from == record.module()).then_some(true).ok_or(Raise::BADARG)
}

#[bif(pure)]
pub fn field<'a>(cx: &'a Context, record: Record<'a>, name: Term<'a>) -> BifResult<'a> {
    record.get(name).ok_or_else(|| field_error(cx, atom!("badfield"), record, name))
}

/// `expected` is `_`, the name of a record of the module `from`, or `{Module, Name}`.
#[bif(pure)]
pub fn checked_field<'a>(
    cx: &'a Context,
    term: Term<'a>,
    name: Term<'a>,
    from: Atom,
    expected: Term<'a>,
) -> BifResult<'a> {
    let fits = |record: &Record<'_>| match expected.decode::<(Atom, Atom)>() {
        Some(remote) => record.is_exported() && remote == (record.module(), record.name()),
        None if expected == atom!("_") => record.is_exported() || record.module() == from,
        None => record.module() == from && expected == record.name(),
    };
    field(cx, term.as_record().filter(fits).ok_or_else(|| tagged(cx, atom!("badrecord"), term))?, name)
}

/// Takes the definition, the tuple of defaults, then field names and values in turn.
#[bif(pure, variadic)]
pub fn create_local<'a>(cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a> {
    let [definition, defaults, pairs @ ..] = arguments else { return Err(Raise::BADARG) };
    create(cx, *definition, defaults.as_tuple().unwrap_or_default(), pairs)
}

/// Takes `{Module, Name}`, then field names and values in turn.
#[bif(reads, variadic)]
pub fn create_remote<'a>(cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a> {
    let (&name, pairs) = arguments.split_first().ok_or(Raise::BADARG)?;
    let found = name.decode().and_then(|(module, name)| code::current(module)?.record(name));
    let exported = found.filter(|found| Record { definition: found.definition, values: &[] }.is_exported());
    let exported = exported.ok_or_else(|| tagged(cx, atom!("badrecord"), name))?;
    create(cx, exported.definition, exported.defaults, pairs)
}

/// Takes a record, then field names and values in turn.
#[bif(pure, variadic)]
pub fn update_fields<'a>(cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a> {
    let (&term, pairs) = arguments.split_first().ok_or(Raise::BADARG)?;
    let record = term.as_record().ok_or_else(|| tagged(cx, atom!("badrecord"), term))?;
    assign(cx, record, record.values.iter().copied().map(Some).collect(), pairs)
}

fn create<'a>(
    cx: &'a Context,
    definition: Term<'a>,
    defaults: &[Term<'a>],
    pairs: &[Term<'a>],
) -> BifResult<'a> {
    let values = defaults.iter().map(|default| default.decode::<(Term<'a>,)>().map(|default| default.0));
    assign(cx, Record { definition, values: &[] }, values.collect(), pairs)
}

fn assign<'a>(
    cx: &'a Context,
    like: Record<'a>,
    mut values: SmallVec<[Option<Term<'a>>; 16]>,
    pairs: &[Term<'a>],
) -> BifResult<'a> {
    for pair in pairs.chunks_exact(2) {
        let index =
            like.position(pair[0]).ok_or_else(|| field_error(cx, atom!("badfield"), like, pair[0]))?;
        values[index] = Some(pair[1]);
    }
    let named = values.into_iter().zip(like.field_names());
    let values =
        named.map(|(value, &name)| value.ok_or_else(|| field_error(cx, atom!("novalue"), like, name)));
    Ok(cx.record(like.definition, &values.collect::<BifResult<'a, Values<'a>>>()?))
}

fn field_error<'a>(cx: &'a Context, tag: Atom, record: Record<'a>, name: Term<'a>) -> Raise<'a> {
    tagged(cx, tag, cx.make(((record.module(), record.name()), name)))
}
