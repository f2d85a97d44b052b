//! Which version of each module is current and which is old, and what the callables lead to.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::RwLock;
use purlin_term::{Atom, Callable, Pid};

use super::{Function, Module};
use crate::process::{Signal, send_signal};
use crate::{native, scheduler};

#[derive(Clone, Default)]
pub struct Versions {
    pub current: Option<Arc<Module>>,
    pub old: Option<Arc<Module>>,
    /// Loaded, but not current until its `on_load` function has succeeded.
    pub awaiting_on_load: Option<Arc<Module>>,
    /// Those whose `on_load` function failed. Processes that it started may still run them.
    pub rejected: Vec<Arc<Module>>,
    pub preloaded: bool,
    /// The purge that is under way.
    pub purging: Option<Purge>,
    /// Those that called a fun of the module during the purge, and sleep until it ends.
    awaiting_purge: BTreeSet<Pid>,
}

/// Which code a purge removes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purge {
    Old,
    Rejected,
}

impl Versions {
    fn all(&self) -> impl Iterator<Item = &Arc<Module>> {
        [&self.old, &self.current, &self.awaiting_on_load].into_iter().flatten().chain(&self.rejected)
    }

    /// The code that a purge of this kind would remove.
    pub fn purgeable(&self, purge: Purge) -> &[Arc<Module>] {
        match purge {
            Purge::Old => self.old.as_slice(),
            Purge::Rejected => &self.rejected,
        }
    }

    /// Binds the funs of every version; the latest wins where two have the same code.
    fn bind_lambdas(&self) {
        let old = self.old.iter().filter(|_| self.purging != Some(Purge::Old));
        for module in old.chain(&self.current).chain(&self.awaiting_on_load) {
            module
                .lambdas
                .iter()
                .for_each(|&(callable, index)| bind(callable, Some(&module.functions[index])));
        }
    }

    fn make_current(&mut self, module: Arc<Module>) {
        module.exports.iter().for_each(|&(callable, index)| bind(callable, Some(&module.functions[index])));
        self.retire_current();
        self.current = Some(module);
        self.bind_lambdas();
    }

    fn retire_current(&mut self) {
        if let Some(module) = self.current.take() {
            unbind(&module, &module.exports);
            self.old = Some(module);
        }
    }
}

static TABLE: LazyLock<RwLock<HashMap<Atom, Versions>>> = LazyLock::new(Default::default);

/// The module still has old code.
#[derive(Debug)]
pub struct NotPurged(pub Atom);

fn bind(callable: &Callable, function: Option<&Function>) {
    callable.target.store(
        function.map_or(std::ptr::null_mut(), |function| std::ptr::from_ref(function) as *mut ()),
        Ordering::Release,
    );
    let entry = function.and_then(|function| function.tiering.entry_for(function, callable));
    callable.native.store(entry.unwrap_or(native::stubs().interpret_callable), Ordering::Release);
}

fn unbind(module: &Module, callables: &[(&'static Callable, usize)]) {
    for &(callable, index) in callables {
        if Function::bound_to(callable).is_some_and(|bound| std::ptr::eq(bound, &module.functions[index])) {
            bind(callable, None);
        }
    }
}

/// Makes the callables that lead to `function` follow a change of its native code.
pub(crate) fn rebind(function: &Function) {
    let (_table, module) = (TABLE.write(), function.module());
    for &(callable, index) in module.exports.iter().chain(&module.lambdas) {
        if index == function.index as usize
            && Function::bound_to(callable).is_some_and(|bound| std::ptr::eq(bound, function))
        {
            bind(callable, Some(function));
        }
    }
}

/// The module and the index of the function that `callable` leads to now.
pub fn resolve(callable: &Callable) -> Option<(Arc<Module>, usize)> {
    let _table = TABLE.read();
    Function::bound_to(callable).map(|function| (function.hold(), function.index as usize))
}

pub fn versions(name: Atom) -> Versions {
    TABLE.read().get(&name).cloned().unwrap_or_default()
}

pub fn current(name: Atom) -> Option<Arc<Module>> {
    TABLE.read().get(&name)?.current.clone()
}

pub fn all_versions() -> Vec<(Atom, Versions)> {
    TABLE.read().iter().map(|(&name, versions)| (name, versions.clone())).collect()
}

pub(super) fn all_modules() -> Vec<Arc<Module>> {
    TABLE.read().values().flat_map(Versions::all).cloned().collect()
}

pub(crate) fn find_version(name: Atom, has_serial: impl Fn(u32) -> bool) -> Option<Arc<Module>> {
    TABLE.read().get(&name)?.all().find(|module| has_serial(module.serial)).cloned()
}

pub fn load_preloaded(module: Arc<Module>) {
    let mut table = TABLE.write();
    let versions = table.entry(module.name).or_default();
    versions.preloaded = true;
    versions.make_current(module);
}

/// Loads all the modules or none. One with an `on_load` function waits for [`finish_on_load`].
pub fn load(modules: &[Arc<Module>]) -> Result<(), Vec<NotPurged>> {
    let mut table = TABLE.write();
    let is_blocked = |name: &Atom| {
        table.get(name).is_some_and(|versions| versions.current.is_some() && versions.old.is_some())
    };
    let blocked: Vec<_> =
        modules.iter().map(|module| module.name).filter(is_blocked).map(NotPurged).collect();
    if !blocked.is_empty() {
        return Err(blocked);
    }
    for module in modules {
        let versions = table.entry(module.name).or_default();
        if module.file.on_load.is_some() {
            versions.awaiting_on_load = Some(module.clone());
            versions.bind_lambdas();
        } else {
            versions.make_current(module.clone());
        }
    }
    Ok(())
}

/// Makes the module that awaits its `on_load` current, or leaves it to be purged. False if none awaits.
pub fn finish_on_load(name: Atom, keep: bool) -> bool {
    let mut table = TABLE.write();
    let Some(versions) = table.get_mut(&name) else { return false };
    let Some(module) = versions.awaiting_on_load.take() else { return false };
    if keep {
        versions.make_current(module);
    } else {
        unbind(&module, &module.lambdas);
        versions.bind_lambdas();
        versions.rejected.push(module);
    }
    true
}

/// Makes the current code old. Says whether there was any.
pub fn delete(name: Atom) -> Result<bool, NotPurged> {
    match TABLE.write().get_mut(&name) {
        Some(versions) if versions.old.is_some() => Err(NotPurged(name)),
        Some(versions) if versions.current.is_some() => {
            versions.retire_current();
            Ok(true)
        }
        _ => Ok(false),
    }
}

/// Stops processes from entering the code through funs. False if there is no such code.
pub fn begin_purge(name: Atom, purge: Purge) -> bool {
    let mut table = TABLE.write();
    let Some(versions) = table.get_mut(&name) else { return false };
    let modules = versions.purgeable(purge);
    modules.iter().for_each(|module| unbind(module, &module.lambdas));
    versions.purging = (!modules.is_empty()).then_some(purge);
    versions.purging.is_some()
}

/// Has the process woken when the purge of the module ends. False if none is under way.
pub(crate) fn await_purge(name: Atom, pid: Pid) -> bool {
    let mut table = TABLE.write();
    let purging = table.get_mut(&name).filter(|versions| versions.purging.is_some());
    purging.map(|versions| versions.awaiting_purge.insert(pid)).is_some()
}

/// Ends a purge. To `complete` it, every process must have been seen not to run the old code since it began.
pub fn end_purge(name: Atom, complete: bool) {
    struct Purged(Arc<Module>);
    impl Drop for Purged {
        fn drop(&mut self) {
            // Native code holds the modules that it inlined, which could otherwise hold each other.
            drop(self.0.native.lock().take());
        }
    }

    let mut table = TABLE.write();
    let Some(versions) = table.get_mut(&name) else { return };
    let purged = match versions.purging.take().filter(|_| complete) {
        Some(Purge::Old) => Vec::from_iter(versions.old.take()),
        Some(Purge::Rejected) => std::mem::take(&mut versions.rejected),
        None => Vec::new(),
    };
    versions.bind_lambdas();
    let sleepers = std::mem::take(&mut versions.awaiting_purge);
    drop(table);
    sleepers.into_iter().for_each(|pid| _ = send_signal(pid, Signal::Wake));
    purged.iter().for_each(|module| module.nifs.unload());
    purged.into_iter().for_each(|module| scheduler::retire(Box::new(Purged(module))));
}
