//! `persistent_term`. Values are literals, so reading one copies nothing. Each scheduler keeps the entries
//! that it has read until any is replaced or erased, so reading takes no lock either.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hashbrown::HashTable;
use parking_lot::RwLock;
use purlin_term::order::equal_exact;
use purlin_term::{Atom, LiteralArea, OwnedTerm, Term, atom, hash};
use purlin_vm::{BifResult, Context, Raise, bif};

#[derive(Clone)]
struct Entry {
    hash: u64,
    key: Arc<OwnedTerm>,
    value: Term<'static>,
}

impl Entry {
    #[inline]
    fn has(&self, key: Term<'_>) -> bool {
        equal_exact(self.key.get(), key)
    }
}

/// An immediate has no area, so replacing it does not make every process collect.
static TERMS: RwLock<HashTable<(Entry, Option<LiteralArea>)>> = RwLock::new(HashTable::new());
/// It changes, under the write lock, before a value goes.
static GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CACHE: RefCell<(u64, HashTable<Entry>)> = const { RefCell::new((0, HashTable::new())) };
}

#[inline]
fn find(key: Term<'_>) -> Option<Term<'static>> {
    let hash = hash::internal(key);
    CACHE.with_borrow_mut(|(generation, cache)| {
        let current = GENERATION.load(Ordering::Acquire);
        if *generation != current {
            (*generation, *cache) = (current, HashTable::new());
        }
        if let Some(entry) = cache.find(hash, |entry| entry.has(key)) {
            return Some(entry.value);
        }
        let entry = TERMS.read().find(hash, |(entry, _)| entry.has(key))?.0.clone();
        Some(cache.insert_unique(hash, entry, |entry| entry.hash).get().value)
    })
}

fn store(key: Term<'_>, value: Term<'_>, may_replace: bool) -> BifResult<'static, Atom> {
    if find(key).is_some_and(|old| equal_exact(old, value)) {
        return Ok(atom::OK);
    }
    let (value, area) = match value.as_immediate() {
        Some(value) => (value, None),
        None => LiteralArea::new(value).map(|area| (area.get(), Some(area))).ok_or(Raise::SYSTEM_LIMIT)?,
    };
    let hash = hash::internal(key);
    let new = (Entry { hash, key: Arc::new(OwnedTerm::new(key)), value }, area);
    let mut terms = TERMS.write();
    match terms.find_mut(hash, |(entry, _)| entry.has(key)) {
        None => _ = terms.insert_unique(hash, new, |(entry, _)| entry.hash),
        Some((old, _)) if equal_exact(old.value, value) => {}
        Some(_) if !may_replace => return Err(Raise::BADARG),
        Some(old) => {
            GENERATION.fetch_add(1, Ordering::SeqCst);
            *old = new;
        }
    }
    Ok(atom::OK)
}

#[bif("persistent_term:get/1,2", reads)]
fn get<'a>(key: Term<'a>, default: Option<Term<'a>>) -> BifResult<'a> {
    find(key).or(default).ok_or(Raise::BADARG)
}

#[bif("persistent_term:get/0", reads)]
fn get_all(cx: &Context) -> Term<'_> {
    cx.list(TERMS.read().iter().map(|(entry, _)| (entry.key.copy_to(cx), entry.value)))
}

/// Shows `visit` each key and value.
pub fn each_persistent_term(mut visit: impl FnMut(Term<'_>, Term<'_>)) {
    TERMS.read().iter().for_each(|(entry, _)| visit(entry.key.get(), entry.value));
}

#[bif("persistent_term:put/2", writes)]
fn put(key: Term<'_>, value: Term<'_>) -> BifResult<'static, Atom> {
    store(key, value, true)
}

#[bif("persistent_term:put_new/2", writes)]
fn put_new(key: Term<'_>, value: Term<'_>) -> BifResult<'static, Atom> {
    store(key, value, false)
}

#[bif("persistent_term:erase/1", writes)]
fn erase(key: Term<'_>) -> bool {
    let mut terms = TERMS.write();
    let Ok(found) = terms.find_entry(hash::internal(key), |(entry, _)| entry.has(key)) else { return false };
    GENERATION.fetch_add(1, Ordering::SeqCst);
    found.remove();
    true
}

#[bif("erts_internal:erase_persistent_terms/0", writes)]
fn erase_all() -> bool {
    let mut terms = TERMS.write();
    GENERATION.fetch_add(1, Ordering::SeqCst);
    terms.clear();
    true
}

#[bif("persistent_term:info/0", reads)]
fn info(cx: &Context) -> Term<'_> {
    let terms = TERMS.read();
    let sizes = terms.iter().map(|(entry, area)| {
        size_of::<Entry>() + 8 * entry.key.words() + area.as_ref().map_or(0, LiteralArea::bytes)
    });
    cx.map_from([
        (atom!("count").term(), Term::size(terms.len())),
        (atom!("memory").term(), Term::size(sizes.sum())),
    ])
}
