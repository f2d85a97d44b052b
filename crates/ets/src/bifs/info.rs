//! `ets:info/1,2`.

use purlin_term::identifier::this_node;
use purlin_term::{Atom, Heap, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif, time};

use crate::store::{Kind, Position};
use crate::table::{Handle, Protection, State, badarg};

const SUMMARY: &str = "id decentralized_counters read_concurrency write_concurrency compressed memory owner \
    heir name size node named_table type keypos protection";

#[bif("ets:info/1,2", reads)]
fn info<'a>(cx: &'a Context, table: Term<'a>, item: Option<Term<'a>>) -> BifResult<'a> {
    if !table.is_atom() && table.as_resource().is_none() {
        return Err(badarg(atom!("type")));
    }
    let Ok(table) = Handle::find(table) else { return Ok(atom::UNDEFINED.term()) };
    let state = table.state.read();
    let describe = |item: &str| describe(cx, &table, &state, item);
    match item {
        _ if state.is_deleted => Ok(atom::UNDEFINED.term()),
        Some(item) => item.as_atom().and_then(|item| describe(item.text())).ok_or(Raise::BADARG),
        None => Ok(cx.list(SUMMARY.split(' ').filter_map(|item| Some((Atom::named(item), describe(item)?))))),
    }
}

fn describe<'a>(cx: &'a Context, table: &Handle<'_>, state: &State, item: &str) -> Option<Term<'a>> {
    Some(match item {
        "size" => Term::size(state.store.len()),
        "memory" => Term::size(state.store.words()),
        "binary" => {
            // Copies hold the same binaries, each once more than the table does.
            let mut found = Vec::new();
            state.store.scan(&Position::Start, None, false, |objects| {
                let copies = Heap::new();
                objects.iter().for_each(|object| _ = object.copy_to(&copies));
                found
                    .extend(copies.binaries().map(|binary| (binary.address, binary.bytes, binary.count - 1)));
                true
            });
            cx.list(found)
        }
        "id" => table.identifier(cx),
        "name" => state.name.term(),
        "named_table" => Term::bool(table.is_named),
        "node" => this_node().0.term(),
        "owner" => state.owner.term(),
        "heir" => state.heir.as_ref().map_or(atom!("none").term(), |heir| heir.pid.term()),
        "keypos" => Term::size(table.key_index + 1),
        "compressed" => Term::bool(table.tuning.compressed),
        "read_concurrency" => Term::bool(table.tuning.read_concurrency),
        "write_concurrency" => table.tuning.write_concurrency.term(),
        "decentralized_counters" => Term::bool(table.tuning.decentralized_counters),
        "type" => cx.make(match table.kind {
            Kind::Set => atom!("set"),
            Kind::OrderedSet => atom!("ordered_set"),
            Kind::Bag => atom!("bag"),
            Kind::DuplicateBag => atom!("duplicate_bag"),
        }),
        "protection" => cx.make(match state.protection {
            Protection::Private => atom!("private"),
            Protection::Protected => atom!("protected"),
            Protection::Public => atom!("public"),
        }),
        "fixed" => Term::bool(!state.fixers.is_empty()),
        "safe_fixed" | "safe_fixed_monotonic_time" if state.fixers.is_empty() => Term::bool(false),
        "safe_fixed_monotonic_time" => cx.make((state.fixed_at, state.fixers.clone())),
        "safe_fixed" => {
            const MILLION: i64 = 1_000_000;
            let micros = (state.fixed_at as i64 + time::offset()) / 1000;
            let timestamp = (micros / MILLION / MILLION, micros / MILLION % MILLION, micros % MILLION);
            cx.make((timestamp, state.fixers.clone()))
        }
        // Stock's figures describe its own buckets and locks. We have no such things to count.
        "stats" => Term::bool(false),
        _ => return None,
    })
}
