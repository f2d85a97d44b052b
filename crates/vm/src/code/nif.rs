//! How a NIF takes the place of an Erlang function.
//!
//! A function that could be replaced starts by looking in its slot. That is ordinary bytecode, so it
//! holds for every call in every tier, and loading a library invalidates nothing.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use parking_lot::Mutex;
use purlin_beamfile::BeamFile;
use purlin_term::{Resource, Term};

use crate::{BifResult, Context, Raise, bif, scheduler};

pub trait Nif: Send + Sync {
    fn call<'a>(&self, cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a>;
}

/// Null, or a box that is freed only through [`scheduler::retire`].
type Slot = AtomicPtr<Box<dyn Nif>>;

/// The NIFs of one version of a module.
#[derive(Default)]
pub struct Nifs {
    /// By function. Empty if the module never calls `erlang:load_nif/2`.
    slots: Vec<Option<Arc<Resource>>>,
    pub library: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
}

impl Nifs {
    pub(super) fn new(file: &BeamFile) -> Nifs {
        let is = |index: u32, text: &str| &*file.atoms[index as usize] == text;
        if !file.imports.iter().any(|import| is(import.module, "erlang") && is(import.function, "load_nif")) {
            return Nifs::default();
        }
        // Without a `-nifs` attribute, any function may be replaced.
        let declares = file.functions.iter().any(|info| info.is_nif);
        let slots = (file.functions.iter())
            .map(|info| (info.is_nif || !declares).then(|| Resource::new(Slot::default(), 0)))
            .collect();
        Nifs { slots, library: Mutex::default() }
    }

    pub(super) fn slot(&self, function: u32) -> Option<&Arc<Resource>> {
        self.slots.get(function as usize)?.as_ref()
    }

    pub fn can_replace(&self, function: u32) -> bool {
        self.slot(function).is_some()
    }

    pub fn replace(&self, function: u32, nif: Option<Box<dyn Nif>>) {
        let Some(slot) = self.slot(function).and_then(|slot| slot.get::<Slot>()) else { return };
        let new = nif.map_or_else(std::ptr::null_mut, |nif| Box::into_raw(Box::new(nif)));
        let old = slot.swap(new, Ordering::AcqRel);
        if !old.is_null() {
            // SAFETY: the slot owned it, and calls that are under way end before it is dropped.
            scheduler::retire(unsafe { Box::from_raw(old) });
        }
    }

    /// The NIF that has replaced the function. Use it only within this time slice.
    pub fn get(&self, function: u32) -> Option<&dyn Nif> {
        nif_of(self.slot(function)?)
    }

    /// Lets go of the library, which must not wait for native code that has inlined the purged module.
    pub(super) fn unload(&self) {
        (0..self.slots.len() as u32).for_each(|function| self.replace(function, None));
        self.library.lock().take();
    }
}

fn nif_in(slot: Term<'_>) -> Option<&dyn Nif> {
    nif_of(slot.as_resource()?)
}

fn nif_of(slot: &Resource) -> Option<&dyn Nif> {
    // SAFETY: the box outlasts this time slice, and so the reference.
    unsafe { slot.get::<Slot>()?.load(Ordering::Acquire).as_ref() }.map(|nif| &**nif)
}

/// Packs a slot and the arguments after it, or fails if the slot is empty.
#[bif(variadic, reads)]
pub(super) fn prepare_nif_call<'a>(cx: &'a Context, call: &'a [Term<'a>]) -> BifResult<'a> {
    nif_in(call[0]).map(|_| cx.tuple(call)).ok_or(Raise::BADARG)
}

#[bif]
pub(super) fn call_nif<'a>(cx: &'a Context, call: Term<'a>) -> BifResult<'a> {
    let (slot, arguments) = call.as_tuple().and_then(<[_]>::split_first).ok_or(Raise::BADARG)?;
    nif_in(*slot).ok_or(Raise::BADARG)?.call(cx, arguments)
}
