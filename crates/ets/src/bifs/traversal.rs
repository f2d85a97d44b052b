//! Runs a match specification over a table, pausing between batches of objects.

use std::sync::Arc;

use parking_lot::Mutex;
use purlin_term::order::{compare, compare_exact};
use purlin_term::{OwnedTerm, Resource, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use super::end_of_table;
use crate::spec::{Reach, Spec};
use crate::store::{Kind, Position, Store};
use crate::table::Handle;

/// How many objects are tried under one hold of the lock.
const BATCH: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    All,
    /// So many results, and a continuation.
    Chunk(usize),
    Count,
    Delete,
    Replace,
}

pub struct Traversal {
    pub spec: Arc<Resource>,
    pub goal: Goal,
    /// Whether an ordered table's results are wanted from its last key down.
    pub reverse: bool,
    pub position: Position,
    pub found: usize,
}

/// Keeps a table fixed between the batches of a traversal, even one that is never finished.
struct Fixation(Handle<'static>);

impl Fixation {
    fn new(table: &Handle<'_>) -> Fixation {
        let mut state = table.state.write();
        state.paused_traversals += 1;
        state.update_fixation();
        Fixation(table.share())
    }
}

impl Drop for Fixation {
    fn drop(&mut self) {
        let mut state = self.0.state.write();
        state.paused_traversals -= 1;
        state.update_fixation();
    }
}

type Paused = Mutex<Option<(Traversal, Fixation)>>;

/// An object to delete or replace: its key, its place among those with that key, and what replaces it.
type Edit<'a> = (Term<'a>, usize, Option<OwnedTerm>);

impl Traversal {
    /// `results` are those found so far, the latest first.
    pub fn run<'a>(mut self, cx: &'a Context, table: &Handle<'_>, mut results: Term<'a>) -> BifResult<'a> {
        if self.advance(cx, table, &mut results, false)? {
            return Ok(self.finish(cx, table, results));
        }
        let paused: Paused = Mutex::new(Some((self, Fixation::new(table))));
        Err(cx.continue_with(&CONTINUE_TRAVERSAL, &[cx.resource(Resource::new(paused, 0)), results]))
    }

    fn spec(&self) -> &Spec {
        self.spec.get().expect("a traversal is made with a specification")
    }

    fn wants_more(&self, found: usize) -> bool {
        !matches!(self.goal, Goal::Chunk(limit) if found >= limit)
    }

    /// Runs one batch, and says whether that was the last.
    fn advance<'a>(
        &mut self,
        cx: &'a Context,
        table: &Handle<'_>,
        results: &mut Term<'a>,
        is_fixed: bool,
    ) -> BifResult<'a, bool> {
        let mut edits = Vec::new();
        if matches!(self.goal, Goal::Delete | Goal::Replace) {
            let store = &mut table.write(cx)?.store;
            self.scan(cx, table, store, results, &mut edits, is_fixed);
            for group in edits.chunk_by_mut(|a, b| a.0.is(b.0)) {
                let key = group[0].0;
                if self.goal == Goal::Delete {
                    // The places descend.
                    store.remove(key, |place, _| group.binary_search_by(|edit| place.cmp(&edit.1)).is_ok());
                }
                for (_, place, replacement) in group {
                    replacement.take().and_then(|new| store.update(key, *place, |object| *object = new));
                }
            }
        } else {
            self.scan(cx, table, &table.read(cx)?.store, results, &mut edits, is_fixed);
        }
        Ok(matches!(self.position, Position::End) || !self.wants_more(self.found))
    }

    fn scan<'a>(
        &mut self,
        cx: &'a Context,
        table: &Handle<'_>,
        store: &Store,
        results: &mut Term<'a>,
        edits: &mut Vec<Edit<'a>>,
        is_fixed: bool,
    ) {
        // Results are put in front of the list, so all of them are sought from the far end.
        let is_chunk = matches!(self.goal, Goal::Chunk(_));
        let (spec, backward, is_ordered) =
            (self.spec(), self.reverse == is_chunk, table.kind == Kind::OrderedSet);
        let (mut found, mut tried) = (self.found, 0);
        let mut visit = |objects: &[OwnedTerm]| {
            let mut key = None;
            for (place, object) in objects.iter().enumerate().rev() {
                let Some(result) = spec.run(cx, object.get()) else { continue };
                let mut edit =
                    |new| edits.push((*key.get_or_insert_with(|| cx.copy(store.key(object))), place, new));
                match self.goal {
                    Goal::All | Goal::Chunk(_) => {
                        let copy = if result.is(object.get()) { object.copy_to(cx) } else { cx.copy(result) };
                        *results = cx.cons(copy, *results);
                    }
                    Goal::Replace => edit(Some(OwnedTerm::new(result))),
                    _ if result != atom::TRUE => continue,
                    Goal::Delete => edit(None),
                    Goal::Count => {}
                }
                found += 1;
            }
            tried += objects.len();
            tried < BATCH && self.wants_more(found)
        };
        let position = match spec.reach(table.key_index) {
            _ if matches!(self.position, Position::End) => Position::End,
            Reach::Keys(mut keys) => {
                let order = if is_ordered { compare } else { compare_exact };
                keys.sort_by(|&a, &b| if backward { order(b, a) } else { order(a, b) });
                keys.dedup_by(|a, b| order(*a, *b).is_eq());
                keys.into_iter().for_each(|key| _ = visit(store.get(key)));
                Position::End
            }
            // A hash table may be left only once it is fixed, and fixing it takes the write lock.
            _ if !is_ordered && !is_fixed && store.len() >= BATCH => return,
            Reach::Prefix(prefix) => store.scan(&self.position, Some(&prefix), backward, visit),
            Reach::Everywhere => store.scan(&self.position, None, backward, visit),
        };
        cx.charge(tried);
        (self.position, self.found) = (position, found);
    }

    fn finish<'a>(&self, cx: &'a Context, table: &Handle<'_>, results: Term<'a>) -> Term<'a> {
        let limit = match self.goal {
            Goal::All => return results,
            Goal::Chunk(_) if results.is_nil() => return end_of_table(),
            Goal::Chunk(limit) => limit,
            _ => return Term::size(self.found),
        };
        // Results beyond the limit wait in the continuation, in order.
        let (mut latest_first, reversed) = (results.cells(), |list, result| cx.cons(result, list));
        let surplus = latest_first.by_ref().take(self.found.saturating_sub(limit)).fold(Term::NIL, reversed);
        // A bag's newest objects come in the first chunk, but each chunk is in the order of insertion.
        let is_ordered = table.kind == Kind::OrderedSet;
        let chunk = if is_ordered { latest_first.fold(Term::NIL, reversed) } else { latest_first.rest() };
        cx.make((chunk, self.continuation(cx, table, limit, surplus)))
    }

    /// Its two shapes are those that `ets:repair_continuation/2` knows.
    pub fn continuation<'a>(
        &self,
        cx: &'a Context,
        table: &Handle<'_>,
        limit: usize,
        surplus: Term<'a>,
    ) -> Term<'a> {
        let at_end = matches!(self.position, Position::End);
        if at_end && surplus.is_nil() {
            return end_of_table();
        }
        let place = match &self.position {
            Position::After(key) => key.copy_to(cx),
            Position::Slots(slots) => Term::size(*slots),
            Position::Start | Position::End => Term::int(0),
        };
        // A name could come to mean another table.
        let identifier = table.identifier(cx);
        let (spec, limit) = (cx.resource(self.spec.clone()), Term::size(limit));
        let [reverse, at_end] = [self.reverse, at_end].map(|flag| Term::int(flag.into()));
        match table.kind {
            Kind::OrderedSet => {
                cx.tuple(&[identifier, place, Term::NIL, limit, spec, surplus, reverse, at_end])
            }
            _ => cx.tuple(&[identifier, place, limit, spec, surplus, at_end]),
        }
    }
}

#[bif]
fn continue_traversal<'a>(cx: &'a Context, token: Term<'a>, mut results: Term<'a>) -> BifResult<'a> {
    let paused = token.as_resource().and_then(Resource::get::<Paused>).ok_or(Raise::BADARG)?;
    let (mut traversal, fixation) = paused.lock().take().ok_or(Raise::BADARG)?;
    if traversal.advance(cx, &fixation.0, &mut results, true)? {
        return Ok(traversal.finish(cx, &fixation.0, results));
    }
    *paused.lock() = Some((traversal, fixation));
    Err(cx.continue_with(&CONTINUE_TRAVERSAL, &[token, results]))
}
