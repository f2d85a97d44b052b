//! Listings of what the compiler makes of a function, for `purlin explain`. The code is thrown away.

mod listings;
mod notes;

use purlin_vm::code::bytecode::Position;
use purlin_vm::code::{Function, Module};
use serde::{Deserialize, Serialize};

use crate::{MOST_INSTRUCTIONS, build, is_on, lir, x64};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Ssa,
    /// The SSA as it is built, and after each pass that changes it.
    Passes,
    Lir,
    Machine,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub function: String,
    pub file: String,
    pub line: u32,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Line {
    /// Starts a listing.
    Title(String),
    Note(Option<Location>, String),
    /// Where the lines that follow came from.
    Source(Location),
    /// Starts a block. Blocks are numbered from 0 in each listing.
    Block {
        heading: String,
        successors: Vec<usize>,
    },
    Code(String),
    /// Instructions, with the names that go in at some offsets. Offsets count from the start of the function.
    Machine {
        offset: usize,
        bytes: Vec<u8>,
        names: Vec<(usize, String)>,
    },
}

fn location(function: &Function, position: Position) -> Option<Location> {
    let (file, line) = function.location(position)?;
    Some(Location { function: function.to_string(), file: file.into(), line })
}

/// Compiles one of the module's functions from the profile that it has now.
pub fn explain(module: &Module, index: usize, stage: Stage) -> Vec<Line> {
    // SAFETY: the module outlives this call, and the lines refer to nothing in it.
    let function: &'static Function = unsafe { &*std::ptr::from_ref(&module.functions[index]) };
    let mut lines = vec![Line::Title(function.to_string())];
    if function.code().instructions.len() > MOST_INSTRUCTIONS {
        lines.push(Line::Note(
            None,
            format!("stays interpreted: it has over {MOST_INSTRUCTIONS} instructions"),
        ));
        return lines;
    }
    let effort = function.effort();
    let (mut ssa, tables) = build::build(function, effort, true);
    let (mut passes, mut former) = (Vec::new(), String::new());
    let mut list_change = |ssa: &purlin_ssa::Function, after: &str| {
        if stage == Stage::Passes && std::mem::replace(&mut former, ssa.to_string()) != former {
            passes.push(Line::Title(format!("{function} after {after}")));
            passes.extend(listings::ssa(ssa, &tables));
        }
    };
    list_change(&ssa, "building");
    for (name, pass) in purlin_ssa::passes::PIPELINE.into_iter().filter(|(name, _)| is_on(name)) {
        pass(&mut ssa);
        list_change(&ssa, name);
    }
    lines.extend(notes::all(function, &ssa, &tables));
    let lir = lir::lower(&ssa, &tables.symbols, x64::ARGUMENTS.len());
    lines.extend(match stage {
        Stage::Ssa => listings::ssa(&ssa, &tables),
        Stage::Passes => passes,
        Stage::Lir => listings::lir(&lir, &tables),
        Stage::Machine => {
            let emit = |allocation: &_| x64::emit(&lir, allocation, &tables, function, effort);
            match lir::allocate::allocate(&lir, x64::machine(), emit) {
                Ok(artifact) => listings::machine(&artifact, &tables),
                Err(error) => vec![Line::Note(None, format!("stays interpreted: {error:?}"))],
            }
        }
    });
    lines
}

fn location_of(tables: &build::Tables, place: Option<u16>) -> Option<Location> {
    let place = tables.origins.places[usize::from(place?)];
    location(place.function, place.position)
}
