//! The names of tables. Each scheduler keeps those that it has looked up until any table loses its name,
//! so finding a table writes to no memory that others read.

use std::cell::RefCell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::RwLock;
use purlin_term::{Atom, Resource};
use purlin_vm::{Context, scheduler};

type Names = HashMap<Atom, Arc<Resource>>;

static NAMES: LazyLock<RwLock<Names>> = LazyLock::new(Default::default);
/// It changes before a name's count on its table is retired.
static GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CACHE: RefCell<(u64, HashMap<Atom, NonNull<Resource>>)> = RefCell::default();
}

/// The table may lose the name before it is locked.
#[inline]
pub fn find(_running: &Context, name: Atom) -> Option<&Resource> {
    let table = CACHE.with_borrow_mut(|(generation, cache)| {
        let current = GENERATION.load(Ordering::Acquire);
        if *generation != current {
            (*generation, *cache) = (current, HashMap::default());
        }
        if let Some(&table) = cache.get(&name) {
            return Some(table);
        }
        let table = NonNull::new(Arc::as_ptr(NAMES.read().get(&name)?).cast_mut())?;
        cache.insert(name, table);
        Some(table)
    })?;
    // SAFETY: the name's count was not retired when this time slice began, so it lasts until the slice
    // ends, which takes the context exclusively.
    Some(unsafe { table.as_ref() })
}

/// Gives the table a name in place of its former one, unless the name is taken.
pub fn claim(name: Atom, former: Option<Atom>, table: &Resource) -> bool {
    let mut names = NAMES.write();
    if names.contains_key(&name) {
        return false;
    }
    former.inspect(|&former| remove(&mut names, former));
    names.insert(name, table.share());
    true
}

pub fn release(name: Atom) {
    remove(&mut NAMES.write(), name);
}

fn remove(names: &mut Names, name: Atom) {
    let table = names.remove(&name);
    GENERATION.fetch_add(1, Ordering::SeqCst);
    scheduler::retire(Box::new(table));
}
