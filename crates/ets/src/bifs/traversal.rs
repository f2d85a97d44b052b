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

/// How many objects are tried between two pauses, roughly.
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
        table.update_fixation(&mut state);
        Fixation(table.share())
    }
}

impl Drop for Fixation {
    fn drop(&mut self) {
        let mut state = self.0.state.write();
        state.paused_traversals -= 1;
        self.0.update_fixation(&mut state);
    }
}

type Paused = Mutex<Option<(Traversal, Fixation)>>;

/// An object to delete or replace: its key, its place among those with that key, and what replaces it.
type Edit<'a> = (Term<'a>, usize, Option<OwnedTerm>);

/// The work between two pauses.
struct Batch<'a, 'b> {
    cx: &'a Context,
    spec: &'b Spec,
    goal: Goal,
    found: usize,
    tried: usize,
    results: &'b mut Term<'a>,
    edits: Vec<Edit<'a>>,
}

impl Batch<'_, '_> {
    fn wants_more(&self) -> bool {
        !matches!(self.goal, Goal::Chunk(limit) if self.found >= limit)
    }

    /// Locks a part, lets `search` visit its objects, and makes the edits that this calls for.
    fn in_part<T>(
        &mut self,
        table: &Handle<'_>,
        index: usize,
        search: impl FnOnce(&mut Self, &Store) -> T,
    ) -> BifResult<'static, T> {
        if !matches!(self.goal, Goal::Delete | Goal::Replace) {
            return table.read_part(self.cx, index).map(|part| search(self, &part.store));
        }
        let store = &mut table.write_part(self.cx, index)?.store;
        let outcome = search(self, store);
        for group in self.edits.chunk_by_mut(|a, b| a.0.is(b.0)) {
            let key = group[0].0;
            if self.goal == Goal::Delete {
                // The places descend.
                store.remove(key, |place, _| group.binary_search_by(|edit| place.cmp(&edit.1)).is_ok());
            }
            for (_, place, replacement) in group {
                replacement.take().and_then(|new| store.update(key, *place, |object| *object = new));
            }
        }
        self.edits.clear();
        Ok(outcome)
    }

    /// Tries the objects of one key, and says whether more are wanted.
    #[inline]
    fn visit(&mut self, store: &Store, objects: &[OwnedTerm]) -> bool {
        let (cx, mut key) = (self.cx, None);
        for (place, object) in objects.iter().enumerate().rev() {
            let Some(result) = self.spec.run(cx, object.get()) else { continue };
            let mut edit =
                |new| self.edits.push((*key.get_or_insert_with(|| cx.copy(store.key(object))), place, new));
            match self.goal {
                Goal::All | Goal::Chunk(_) => {
                    let copy = if result.is(object.get()) { object.copy_to(cx) } else { cx.copy(result) };
                    *self.results = cx.cons(copy, *self.results);
                }
                Goal::Replace => edit(Some(OwnedTerm::new(result))),
                _ if result != atom::TRUE => continue,
                Goal::Delete => edit(None),
                Goal::Count => {}
            }
            self.found += 1;
        }
        self.tried += objects.len();
        self.wants_more()
    }

    /// Goes through the parts of a hash table. Its position is a part's index, plus the number of parts
    /// times the slots that are left in that part, where none stands for all.
    fn scan_hashed(
        &mut self,
        table: &Handle<'_>,
        from: &Position,
        is_fixed: bool,
    ) -> BifResult<'static, Position> {
        let (count, place) = (table.parts.len(), if let Position::Slots(place) = *from { place } else { 0 });
        let mut slots = place / count;
        for index in place % count..count {
            if self.tried >= BATCH || !self.wants_more() {
                return Ok(Position::Slots(index));
            }
            let start = if slots == 0 { Position::Start } else { Position::Slots(slots) };
            let limit = self.tried + BATCH;
            // A part may be left halfway only once it is fixed, and fixing it takes the write lock.
            let reached = self.in_part(table, index, |batch, store| {
                let visit = |objects| batch.visit(store, objects) && batch.tried < limit;
                (is_fixed || store.len() < BATCH).then(|| store.scan(&start, None, false, visit))
            })?;
            match reached {
                None => return Ok(Position::Slots(slots * count + index)),
                Some(Position::Slots(left)) => return Ok(Position::Slots(left * count + index)),
                Some(_) => slots = 0,
            }
        }
        Ok(Position::End)
    }
}

impl Traversal {
    /// `results` are those found so far, the latest first.
    pub fn run<'a>(mut self, cx: &'a Context, table: &Handle<'_>, mut results: Term<'a>) -> BifResult<'a> {
        if self.advance(cx, table, &mut results, false)? {
            return Ok(self.finish(cx, table, results));
        }
        let paused: Paused = Mutex::new(Some((self, Fixation::new(table))));
        Err(cx.continue_with(&CONTINUE_TRAVERSAL, &[cx.resource(Resource::new(paused, 0)), results]))
    }

    /// Runs one batch, and says whether that was the last.
    fn advance<'a>(
        &mut self,
        cx: &'a Context,
        table: &Handle<'_>,
        results: &mut Term<'a>,
        is_fixed: bool,
    ) -> BifResult<'a, bool> {
        let spec = self.spec.clone();
        let spec: &Spec = spec.get().expect("a traversal is made with a specification");
        // Results are put in front of the list, so all of them are sought from the far end.
        let backward = self.reverse == matches!(self.goal, Goal::Chunk(_));
        let mut batch =
            Batch { cx, spec, goal: self.goal, found: self.found, tried: 0, results, edits: Vec::new() };
        let position = std::mem::replace(&mut self.position, Position::End);
        match spec.reach(table.key_index) {
            _ if matches!(position, Position::End) => batch.in_part(table, 0, |_, _| ())?,
            Reach::Keys(mut keys) => {
                let order = if table.kind == Kind::OrderedSet { compare } else { compare_exact };
                keys.sort_by(|&a, &b| if backward { order(b, a) } else { order(a, b) });
                keys.dedup_by(|a, b| order(*a, *b).is_eq());
                if keys.is_empty() {
                    batch.in_part(table, 0, |_, _| ())?;
                }
                for key in keys {
                    batch.in_part(table, table.part_of(key), |batch, store| {
                        _ = batch.visit(store, store.get(key))
                    })?;
                }
            }
            reach if table.kind == Kind::OrderedSet => {
                let prefix = if let Reach::Prefix(prefix) = &reach { Some(prefix) } else { None };
                self.position = batch.in_part(table, 0, |batch, store| {
                    store.scan(&position, prefix, backward, |objects| {
                        batch.visit(store, objects) && batch.tried < BATCH
                    })
                })?;
            }
            _ => self.position = batch.scan_hashed(table, &position, is_fixed)?,
        }
        cx.charge(batch.tried);
        self.found = batch.found;
        Ok(matches!(self.position, Position::End) || !batch.wants_more())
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
