//! How a NIF takes the place of an Erlang function.
//!
//! A function that could be replaced starts by looking in its slot. That is ordinary bytecode, so it
//! holds for every call in every tier, and loading a library invalidates nothing.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use purlin_beamfile::BeamFile;
use purlin_term::{Resource, Term};

use crate::{BifResult, Context, Raise, bif};

pub trait Nif: Send + Sync {
    fn call<'a>(&self, cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a>;
}

type Slot = OnceLock<Box<dyn Nif>>;

/// The NIFs of one version of a module.
#[derive(Default)]
pub struct Nifs {
    /// By function. Empty if the module never calls `erlang:load_nif/2`.
    slots: Vec<Option<Arc<Resource>>>,
    pub library: OnceLock<Arc<dyn Any + Send + Sync>>,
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
            .map(|info| (info.is_nif || !declares).then(|| Resource::new(Slot::new(), 0)))
            .collect();
        Nifs { slots, library: OnceLock::new() }
    }

    pub(super) fn slot(&self, function: u32) -> Option<&Arc<Resource>> {
        self.slots.get(function as usize)?.as_ref()
    }

    pub fn can_replace(&self, function: u32) -> bool {
        self.slot(function).is_some()
    }

    /// Only the first replacement of a function counts.
    pub fn replace(&self, function: u32, nif: Box<dyn Nif>) {
        if let Some(slot) = self.slot(function).and_then(|slot| slot.get::<Slot>()) {
            slot.get_or_init(|| nif);
        }
    }
}

fn nif_in(slot: Term<'_>) -> Option<&dyn Nif> {
    Some(&**slot.as_resource()?.get::<Slot>()?.get()?)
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
