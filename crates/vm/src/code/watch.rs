//! Functions whose calls are observed. They, and the callers of such a BIF, stay in the interpreter.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use foldhash::HashSet;
use parking_lot::Mutex;
use purlin_term::{Atom, Callable};

use super::bytecode::Position;
use super::{Function, Module};
use crate::Bif;

/// Whose calls of a function are observed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Watch {
    Nobody,
    /// Those of the processes that are observed for calls.
    Observed,
    Everybody,
}

static WATCHED: AtomicUsize = AtomicUsize::new(0);
static WATCHED_BIFS: AtomicUsize = AtomicUsize::new(0);
/// Counts the times that native code was withdrawn. Code and frames from an earlier round may miss calls.
static ROUND: AtomicU32 = AtomicU32::new(0);
/// Held while native code is withdrawn or put to use.
pub(crate) static CHANGING: Mutex<()> = Mutex::new(());

pub(crate) fn round() -> u32 {
    ROUND.load(SeqCst)
}

pub(crate) fn is_anything_watched() -> bool {
    WATCHED.load(SeqCst) != 0
}

#[inline(always)]
pub(crate) fn is_any_bif_watched() -> bool {
    WATCHED_BIFS.load(Relaxed) != 0
}

/// A process that saves its calls watches every BIF, as far as the interpreter is concerned.
pub(crate) fn count_saving_process(starts: bool) {
    WATCHED_BIFS.fetch_add(if starts { 1 } else { usize::MAX }, SeqCst);
}

/// True if a function is newly watched. Then its calls are seen only in time slices that start later.
pub fn set<'a>(changes: impl IntoIterator<Item = (&'a Function, Watch)>) -> bool {
    let _changing = CHANGING.lock();
    let (mut modules, mut bifs) = (HashSet::default(), HashSet::default());
    for (function, watch) in changes {
        let (was, is) = (function.watch.swap(watch as u8, SeqCst) != 0, watch != Watch::Nobody);
        if was == is {
            continue;
        }
        let name = (function.module().name, function.name, function.arity);
        let is_bif = Bif::find(name.0, name.1, name.2 as usize).is_some();
        let step = if is { 1 } else { usize::MAX };
        WATCHED.fetch_add(step, SeqCst);
        WATCHED_BIFS.fetch_add(if is_bif { step } else { 0 }, SeqCst);
        if is {
            modules.insert(name.0);
            bifs.extend(is_bif.then_some(name));
        }
    }
    let is_new = !modules.is_empty();
    if is_new {
        ROUND.fetch_add(1, SeqCst);
        withdraw_native_code(modules, &bifs);
    }
    is_new
}

/// Sends back to the interpreter all code that may contain a function of `modules` or a call of `bifs`.
fn withdraw_native_code(mut modules: HashSet<Atom>, bifs: &HashSet<(Atom, Atom, u32)>) {
    if !crate::native::is_enabled() {
        return;
    }
    let all = super::all_modules();
    let calls_bif = |module: &&Arc<Module>| {
        let atom = |index: u32| module.atoms[index as usize];
        let mut imports = module.file.imports.iter();
        imports.any(|import| bifs.contains(&(atom(import.module), atom(import.function), import.arity)))
    };
    modules.extend(all.iter().filter(|_| !bifs.is_empty()).filter(calls_bif).map(|module| module.name));
    for module in &all {
        let is_affected = |module: &Arc<Module>| modules.contains(&module.name);
        if is_affected(module)
            || module.native.lock().iter().flatten().any(|code| code.inlined.iter().any(is_affected))
        {
            module.functions.iter().for_each(|function| function.tiering.interpret_again(function));
        }
    }
}

impl Function {
    #[inline(always)]
    pub(crate) fn is_watched(&self) -> bool {
        self.watch.load(Relaxed) != Watch::Nobody as u8
    }

    pub(crate) fn is_watched_in_everybody(&self) -> bool {
        self.watch.load(Relaxed) == Watch::Everybody as u8
    }

    /// Whether it may be neither compiled nor inlined.
    pub fn must_be_interpreted(&self) -> bool {
        self.is_watched()
            || is_any_bif_watched() && self.code().bif_calls.iter().any(|call| watched(call.1).is_some())
    }

    /// The watched BIF that the instruction at `position` calls by name, and the function that stands for it.
    pub(crate) fn watched_bif_at(
        &self,
        position: Position,
    ) -> Option<(&'static Callable, &'static Function)> {
        let callable = self.bif_called_at(position)?;
        Some((callable, watched(callable)?))
    }

    pub(crate) fn bif_called_at(&self, position: Position) -> Option<&'static Callable> {
        let calls = &self.code().bif_calls;
        Some(calls[calls.binary_search_by_key(&position, |call| call.0).ok()?].1)
    }
}

fn watched(callable: &Callable) -> Option<&'static Function> {
    Function::bound_to(callable).filter(|function| function.is_watched())
}
