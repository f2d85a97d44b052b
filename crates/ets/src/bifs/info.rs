//! `ets:info/1,2`.

use purlin_term::identifier::this_node;
use purlin_term::{Atom, Heap, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif, time};

use crate::store::{Kind, Store};
use crate::table::{Handle, State, badarg};

const SUMMARY: &str = "id decentralized_counters read_concurrency write_concurrency compressed memory owner \
    heir name size node named_table type keypos protection";

#[bif("ets:info/1,2", reads)]
fn info<'a>(cx: &'a Context, table: Term<'a>, item: Option<Term<'a>>) -> BifResult<'a> {
    if !table.is_atom() && table.as_resource().is_none() {
        return Err(badarg(atom!("type")));
    }
    let Ok(table) = Handle::find(cx, table) else { return Ok(atom::UNDEFINED.term()) };
    cx.charge(table.parts.len());
    let state = table.state.read();
    let describe = |item: &str| describe(cx, &table, &state, item);
    match item {
        _ if state.access.is_deleted => Ok(atom::UNDEFINED.term()),
        Some(item) => item.as_atom().and_then(|item| describe(item.text())).ok_or(Raise::BADARG),
        None => Ok(cx.list(SUMMARY.split(' ').filter_map(|item| Some((Atom::named(item), describe(item)?))))),
    }
}

fn describe<'a>(cx: &'a Context, table: &Handle<'_>, state: &State, item: &str) -> Option<Term<'a>> {
    Some(match item {
        "size" => Term::size(table.total(Store::len)),
        "memory" => Term::size(table.total(Store::words)),
        "binary" => {
            // Copies hold the same binaries, each once more than the table does.
            let mut found = Vec::new();
            for object in table.read_all().iter().flat_map(|part| part.store.held()) {
                let copy = Heap::new();
                object.copy_to(&copy);
                found.extend(copy.binaries().map(|binary| (binary.address, binary.bytes, binary.count - 1)));
            }
            cx.list(found)
        }
        "id" => table.identifier(cx),
        "name" => state.access.name.term(),
        "named_table" => Term::bool(table.is_named),
        "node" => this_node().0.term(),
        "owner" => state.access.owner.term(),
        "heir" => state.heir.as_ref().map_or(atom!("none").term(), |heir| heir.pid.term()),
        "keypos" => Term::size(table.key_index + 1),
        "compressed" => Term::bool(table.tuning.compressed),
        "read_concurrency" => Term::bool(table.tuning.read_concurrency),
        "write_concurrency" if let Some(count) = table.tuning.fixed_parts => {
            cx.make((atom!("debug_hash_fixed_number_of_locks"), count))
        }
        "write_concurrency" => table.tuning.write_concurrency.term(),
        "decentralized_counters" => Term::bool(table.tuning.decentralized_counters),
        "type" => table.kind.name().term(),
        "protection" => state.access.protection.name().term(),
        "fixed" => Term::bool(!state.fixers.is_empty()),
        "safe_fixed" | "safe_fixed_monotonic_time" if state.fixers.is_empty() => Term::bool(false),
        "safe_fixed_monotonic_time" => cx.make((state.fixed_at, state.fixers.clone())),
        "safe_fixed" => {
            const MILLION: i64 = 1_000_000;
            let micros = (state.fixed_at as i64 + time::offset()) / 1000;
            let timestamp = (micros / MILLION / MILLION, micros / MILLION % MILLION, micros % MILLION);
            cx.make((timestamp, state.fixers.clone()))
        }
        "stats" if table.kind == Kind::OrderedSet => Term::bool(false),
        "stats" => slot_statistics(cx, table),
        _ => return None,
    })
}

/// Stock's figures for its buckets, given for our slots, which have one key each.
fn slot_statistics<'a>(cx: &'a Context, table: &Handle<'_>) -> Term<'a> {
    let parts = table.read_all();
    let sizes =
        || parts.iter().flat_map(|part| (0..part.store.slot_count()).map(|slot| part.store.slot(slot).len()));
    // An empty slot holds the key of an object that was deleted while the table was fixed.
    let (slots, kept, lengths) =
        (sizes().count(), sizes().filter(|&size| size == 0).count(), || sizes().map(|size| size.max(1)));
    let mean_of = |figure: &dyn Fn(f64) -> f64| {
        lengths().map(|length| figure(length as f64)).fold(0.0, |a, b| a + b) / slots.max(1) as f64
    };
    let mean = mean_of(&|length| length);
    let deviation = mean_of(&|length| (length - mean).powi(2)).sqrt();
    let expected_deviation = (mean * (1.0 - 1.0 / slots.max(1) as f64)).sqrt();
    let [mean, deviation, expected_deviation] =
        [mean, deviation, expected_deviation].map(|figure| cx.float(figure));
    let [slots, shortest, longest, kept, locks] =
        [slots.max(1), lengths().min().unwrap_or(0), lengths().max().unwrap_or(0), kept, parts.len()]
            .map(Term::size);
    cx.tuple(&[slots, mean, deviation, expected_deviation, shortest, longest, kept, locks])
}
