//! The BIFs that take patterns, match specifications and continuations.

use std::sync::Arc;

use purlin_term::{List, OwnedTerm, Resource, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use super::end_of_table;
use super::traversal::{Goal, Traversal};
use crate::spec::{Spec, SpecError};
use crate::store::{Kind, Position};
use crate::table::{Handle, badarg};

fn compile(source: Term<'_>) -> BifResult<'static, Spec> {
    Spec::compile(source)
        .map_err(|error| if error == SpecError::TooDeep { Raise::SYSTEM_LIMIT } else { Raise::BADARG })
}

fn shared(spec: Spec) -> Arc<Resource> {
    Resource::new(spec, 512)
}

fn compiled(term: Term<'_>) -> Option<&Spec> {
    term.as_resource()?.get()
}

fn start<'a>(
    cx: &'a Context,
    name: Term<'a>,
    source: Term<'a>,
    goal: Option<Goal>,
    reverse: bool,
) -> BifResult<'a> {
    let table = Handle::find(cx, name)?;
    // A fault of the table is reported before those of the other arguments.
    let refuse = |error| table.read_part(cx, 0).err().unwrap_or(error);
    let (spec, goal) = (compile(source).map_err(refuse)?, goal.ok_or_else(|| refuse(Raise::BADARG))?);
    if goal == Goal::Replace && table.kind == Kind::Bag {
        return Err(refuse(badarg(atom!("table_type"))));
    } else if goal == Goal::Replace && !spec.keeps_key(table.key_index) {
        return Err(refuse(Raise::BADARG));
    }
    Traversal { spec: shared(spec), goal, reverse, position: Position::Start, found: 0 }.run(
        cx,
        &table,
        Term::NIL,
    )
}

fn up_to(limit: Option<Term<'_>>) -> Option<Goal> {
    limit.map_or(Some(Goal::All), |limit| {
        usize::try_from(limit.as_small()?).ok().filter(|&limit| limit > 0).map(Goal::Chunk)
    })
}

#[bif("ets:select/2,3")]
fn select<'a>(cx: &'a Context, table: Term<'a>, spec: Term<'a>, limit: Option<Term<'a>>) -> BifResult<'a> {
    start(cx, table, spec, up_to(limit), false)
}

#[bif("ets:select_reverse/2,3")]
fn select_reverse<'a>(
    cx: &'a Context,
    table: Term<'a>,
    spec: Term<'a>,
    limit: Option<Term<'a>>,
) -> BifResult<'a> {
    start(cx, table, spec, up_to(limit), true)
}

#[bif("ets:match/2,3")]
fn match_variables<'a>(
    cx: &'a Context,
    table: Term<'a>,
    pattern: Term<'a>,
    limit: Option<Term<'a>>,
) -> BifResult<'a> {
    select(cx, table, Spec::source_for(cx, pattern, atom!("$$").term()), limit)
}

#[bif("ets:match_object/2,3")]
fn match_object<'a>(
    cx: &'a Context,
    table: Term<'a>,
    pattern: Term<'a>,
    limit: Option<Term<'a>>,
) -> BifResult<'a> {
    select(cx, table, Spec::source_for(cx, pattern, atom!("$_").term()), limit)
}

#[bif("ets:select_count/2")]
fn select_count<'a>(cx: &'a Context, table: Term<'a>, spec: Term<'a>) -> BifResult<'a> {
    start(cx, table, spec, Some(Goal::Count), false)
}

#[bif("ets:internal_select_delete/2")]
fn select_delete<'a>(cx: &'a Context, table: Term<'a>, spec: Term<'a>) -> BifResult<'a> {
    start(cx, table, spec, Some(Goal::Delete), false)
}

#[bif("ets:select_replace/2")]
fn select_replace<'a>(cx: &'a Context, table: Term<'a>, spec: Term<'a>) -> BifResult<'a> {
    start(cx, table, spec, Some(Goal::Replace), false)
}

#[bif("ets:select/1", "ets:select_reverse/1", "ets:match/1", "ets:match_object/1")]
fn select_more<'a>(cx: &'a Context, continuation: Term<'a>) -> BifResult<'a> {
    let (name, place, limit, spec, surplus, reverse, at_end) = match continuation.as_tuple() {
        Some(&[name, place, _, limit, spec, surplus, reverse, at_end]) => {
            (name, place, limit, spec, surplus, reverse, at_end)
        }
        Some(&[name, place, limit, spec, surplus, at_end]) => {
            (name, place, limit, spec, surplus, Term::int(0), at_end)
        }
        _ if continuation.is(end_of_table()) => return Ok(continuation),
        _ => return Err(Raise::BADARG),
    };
    let table = Handle::find(cx, name)?;
    let position = match table.kind {
        _ if at_end.is(Term::int(1)) => Position::End,
        Kind::OrderedSet => Position::After(OwnedTerm::new(place)),
        _ => Position::Slots(place.decode().ok_or(Raise::BADARG)?),
    };
    let (Some(goal @ Goal::Chunk(limit)), Some(spec)) =
        (up_to(Some(limit)), compiled(spec).and(spec.as_resource()))
    else {
        return Err(Raise::BADARG);
    };
    let mut surplus = surplus.cells();
    let mut ready: Vec<_> = surplus.by_ref().take(limit).collect();
    let traversal = Traversal {
        spec: spec.share(),
        goal,
        reverse: reverse.is(Term::int(1)),
        position,
        found: ready.len(),
    };
    if ready.len() == limit {
        if table.kind != Kind::OrderedSet {
            ready.reverse();
        }
        return Ok(cx.make((ready, traversal.continuation(cx, &table, limit, surplus.rest()))));
    }
    traversal.run(cx, &table, cx.list(ready.into_iter().rev()))
}

#[bif("ets:match_spec_compile/1", writes)]
fn match_spec_compile<'a>(cx: &'a Context, source: Term<'a>) -> BifResult<'a> {
    if source.is_nil() {
        return Err(Raise::BADARG);
    }
    Ok(cx.resource(shared(compile(source)?)))
}

#[bif("ets:is_compiled_ms/1", reads)]
fn is_compiled(term: Term<'_>) -> bool {
    compiled(term).is_some()
}

#[bif("ets:match_spec_run_r/3")]
fn match_spec_run<'a>(
    cx: &'a Context,
    objects: Term<'a>,
    spec: Term<'a>,
    mut results: Term<'a>,
) -> BifResult<'a> {
    let (program, mut objects): (_, List<'a>) = (compiled(spec).ok_or(Raise::BADARG)?, objects.cells());
    while let Some(object) = objects.next() {
        if let Some(result) = program.run(cx, object) {
            // Anything but the object may hold constants of the specification.
            results = cx.cons(if result.is(object) { object } else { cx.copy(result) }, results);
        }
        cx.charge(1);
        if cx.reductions_left() <= 0 {
            return Err(cx.tail_call(
                atom!("ets"),
                atom!("match_spec_run_r"),
                &[objects.rest(), spec, results],
            ));
        }
    }
    objects.rest().is_nil().then_some(results).ok_or(Raise::BADARG)
}
