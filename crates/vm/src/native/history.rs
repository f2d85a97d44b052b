//! What has become of a function in this node, for `purlin explain`.

use std::sync::Arc;

use super::SiteKind;
use crate::code::bytecode::Position;
use crate::code::{Function, Module};

/// A guess of one version of a function's code that has sent it back to the interpreter.
pub struct FailedGuess {
    /// From 1.
    pub version: u32,
    pub count: u32,
    /// Where the interpreter took over, which may be in an inlined function.
    pub module: Arc<Module>,
    pub function: usize,
    pub position: Position,
}

pub fn failed_guesses(function: &Function) -> Vec<FailedGuess> {
    let versions = function.module().native.lock();
    let sites = versions.iter().flatten().flat_map(|code| &code.sites).map(|(_, site)| site);
    let guesses =
        sites.filter(|site| site.kind == SiteKind::GuessedWrong && std::ptr::eq(site.owner, function));
    let failed = guesses.filter_map(|site| {
        let (count, frame) = (site.state.wrong_guesses().filter(|&count| count > 0)?, site.frames.last()?);
        let (module, function) = (frame.function.hold(), frame.function.index as usize);
        Some(FailedGuess { version: site.generation + 1, count, module, function, position: frame.position })
    });
    failed.collect()
}
