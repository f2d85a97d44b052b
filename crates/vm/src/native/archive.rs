//! Where native code is kept between runs.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::backend::installed;
use super::{Artifact, compiler_thread, is_kept_quick};
use crate::code::{Function, Module};

pub trait Archive: Send + Sync {
    /// What there is for this version of a module. It may block.
    fn open(&self, module: &Module) -> Option<Box<dyn Shelf>>;
    /// Notes new code, for `flush` to write out.
    fn keep(&self, function: &'static Function, artifact: &Artifact);
    fn flush(&self);
}

/// The stored code of one module, in memory.
pub trait Shelf: Send + Sync {
    /// Gives a function its profile back, and gives up its code. Until every module that
    /// it has inlined is loaded, there is none.
    fn take(&self, function: &'static Function) -> Option<Restored>;
}

pub struct Restored {
    pub artifact: Artifact,
    /// How many calls the profile covers.
    pub calls: u32,
}

#[derive(Default)]
pub(crate) struct ShelfSlot {
    is_requested: AtomicBool,
    shelf: OnceLock<Option<Box<dyn Shelf>>>,
}

fn archive() -> Option<&'static dyn Archive> {
    installed()?.settings.archive.as_deref()
}

pub(super) fn open(module: &Module) {
    module.shelf.shelf.get_or_init(|| archive().filter(|_| !is_kept_quick(module.name))?.open(module));
}

/// Whether the function's module has stored code in memory. The first call sends for it.
pub(super) fn is_at_hand(function: &Function) -> bool {
    let slot = &function.module().shelf;
    if archive().is_some() && !slot.is_requested.swap(true, Relaxed) {
        compiler_thread::open_shelf(function.hold());
    }
    slot.shelf.get().is_some_and(Option::is_some)
}

pub(super) fn take(function: &'static Function) -> Option<Restored> {
    function.module().shelf.shelf.get()?.as_ref()?.take(function)
}

pub(super) fn keep(function: &'static Function, artifact: &Artifact) {
    archive()
        .filter(|_| artifact.effort.speculate)
        .into_iter()
        .for_each(|archive| archive.keep(function, artifact));
}

pub(super) fn flush() {
    archive().into_iter().for_each(Archive::flush);
}
