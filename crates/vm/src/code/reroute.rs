//! Exports that are called by another name, which lets one module stand in front of another.

use std::sync::OnceLock;

use purlin_term::{Atom, Callable};

/// Gives the module and name by which an exported function is called.
pub type Reroute = fn(module: Atom, function: Atom, arity: u32) -> (Atom, Atom);

static REROUTE: OnceLock<Reroute> = OnceLock::new();

/// Applies to the modules that are loaded afterwards. Only the first call counts.
pub fn reroute_exports(reroute: Reroute) {
    _ = REROUTE.set(reroute);
}

pub(super) fn export(module: Atom, function: Atom, arity: u32) -> &'static Callable {
    let (module, function) =
        REROUTE.get().map_or((module, function), |reroute| reroute(module, function, arity));
    Callable::export(module, function, arity)
}
